#include "table.h"

#include <stdlib.h>

#include "cell.h"
#include "layout.h"

enum {
    /* An open table keeps track of this many keys. Later ones are typed cell by cell. */
    TRACKED_KEYS = 1 << 16,
    FIRST_CAPACITY = 64,
    LISTED_COLUMNS = 8,
};

const char *const decimal_names[2] = {"point", "comma"};
const char *const date_order_names[2] = {"dmy", "mdy"};

enum way way_named(saew_name name, const char *const names[2])
{
    if (text_equals(name, text_of(names[WAY_FIRST])))
        return WAY_FIRST;
    return text_equals(name, text_of(names[WAY_SECOND])) ? WAY_SECOND : WAY_UNKNOWN;
}

static int read_way(const char *flag, const char *value, const char *const names[2], enum way *way,
                    saew_error *error)
{
    *way = way_named(text_of(value ? value : ""), names);
    if (!value || *way != WAY_UNKNOWN)
        return SAEW_OK;
    return error_set(error, SAEW_INVALID, "--%s is %s or %s, not \"%s\"", flag, names[0], names[1],
                     value);
}

int table_new(struct reader *reader, bool open, saew_error *error)
{
    struct table *table = reader->table = calloc(1, sizeof *table);
    if (!table)
        return error_no_memory(error);
    table->reader = reader;
    table->open = open;
    table->points_are_plain = true;
    table->places = json_object();
    int code = table->places ? SAEW_OK : error_no_memory(error);
    if (!code)
        code = read_way("decimal", reader->options.decimal, decimal_names, &table->decimal, error);
    if (!code)
        code = read_way("dates", reader->options.dates, date_order_names, &table->dates, error);
    return code ? code : layout_load(table, error);
}

static void clear_column(struct column *column)
{
    json_decref(column->name);
    json_decref(column->unit);
    json_decref(column->spellings);
    json_decref(column->evidence.word_counts);
    *column = (struct column){0};
}

void table_free(struct table *table)
{
    if (!table)
        return;
    for (size_t place = 0; place < table->count; place++) {
        clear_column(table->columns[place]);
        free(table->columns[place]);
    }
    for (size_t place = 0; place < sizeof table->scratch / sizeof *table->scratch; place++)
        buffer_free(&table->scratch[place]);
    clear_column(&table->spare);
    free(table->columns);
    json_decref(table->places);
    json_decref(table->hints);
    free(table);
}

struct column *table_find(const struct table *table, saew_name name)
{
    const json_t *place = json_object_getn(table->places, name.text, name.length);
    return place ? table->columns[json_integer_value(place)] : NULL;
}

static struct column *append_column(struct table *table, saew_name name)
{
    if (table->count == table->capacity) {
        const size_t capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY;
        struct column **columns = realloc(table->columns, capacity * sizeof(struct column *));
        if (!columns)
            return NULL;
        table->columns = columns;
        table->capacity = capacity;
    }
    struct column *column = calloc(1, sizeof *column);
    if (!column || json_object_setn_new_nocheck(table->places, name.text, name.length,
                                                json_integer((json_int_t)table->count))) {
        free(column);
        return NULL;
    }
    return table->columns[table->count++] = column;
}

/* Whether the user's `wanted` names the column, or an object or list that holds it. */
static bool is_named(struct table *table, const struct column *column, saew_name wanted)
{
    const saew_name name = text_of_json(column->name);
    const bool is_inside = table->open && name.length > wanted.length &&
                           name.text[wanted.length] == '.' &&
                           memcmp(name.text, wanted.text, wanted.length) == 0;
    const struct column *exact = table_find(table, wanted);
    if (is_inside || exact)
        return is_inside || exact == column;
    return text_equals(text_fold(name, &table->scratch[0]), text_fold(wanted, &table->scratch[1]));
}

/* A list is split at commas, unless the whole of it is a column's name. */
static saew_name take_listed(const struct table *table, saew_name *list)
{
    return text_trim(text_take_until(list, table_find(table, *list) ? '\0' : ','));
}

static bool is_listed(struct table *table, const struct column *column, const char *list)
{
    for (saew_name rest = text_of(list ? list : ""); rest.length;)
        if (is_named(table, column, take_listed(table, &rest)))
            return true;
    return false;
}

static saew_name wanted_name(const struct table *table, const char *option, const char *key)
{
    return option ? text_of(option)
                  : text_of_json(json_object_get(table->reader->options.layout, key));
}

static int assign_role(struct table *table, struct column *column, saew_error *error)
{
    const struct reader_options *options = &table->reader->options;
    const int code = layout_apply(table, column, error);
    if (code)
        return code;
    if (is_listed(table, column, options->categorical))
        column->kind = KIND_CATEGORY;
    if (is_listed(table, column, options->ignore))
        column->role = ROLE_IGNORED;
    const saew_name wanted[] = {
        [ROLE_TARGET] = wanted_name(table, options->target, "target"),
        [ROLE_WEIGHT] = wanted_name(table, options->weight, "weight"),
        [ROLE_TASK] = text_of(options->task ? options->task : ""),
    };
    for (enum role role = ROLE_TASK; role >= ROLE_TARGET; role--)
        if (wanted[role].length && is_named(table, column, wanted[role]))
            column->role = options->features_only && role != ROLE_TASK ? ROLE_IGNORED : role;
    return SAEW_OK;
}

int table_column(struct table *table, saew_name name, struct column **column, saew_error *error)
{
    if (name.length > NAME_LIMIT)
        return error_set(error, SAEW_MALFORMED,
                         "the name \"%.*s...\" is longer than the limit of %d bytes", QUOTED(name),
                         NAME_LIMIT);
    name = text_compose(name, &table->scratch[2]);
    *column = table_find(table, name);
    if (*column)
        return SAEW_OK;
    clear_column(&table->spare);
    const bool tracked = !table->open || table->count < TRACKED_KEYS;
    *column = tracked ? append_column(table, name) : &table->spare;
    if (!*column)
        return error_no_memory(error);
    (*column)->name = json_of_text(name);
    if (!(*column)->name)
        return error_no_memory(error);
    return table->settled ? assign_role(table, *column, error) : SAEW_OK;
}

int table_cell(struct table *table, struct column *column, struct cell cell, saew_error *error)
{
    if (column->role == ROLE_IGNORED)
        return SAEW_OK;
    const int code = table->settled ? cell_read(table, column, cell, error)
                                    : cell_observe(table, column, cell, error);
    if (table->scratch[0].failed || table->scratch[1].failed || table->scratch[2].failed)
        return error_no_memory(error);
    return code ? error_wrap(error, code, "column \"%.*s\"", QUOTED(text_of_json(column->name)))
                : SAEW_OK;
}

static struct column *find_named(struct table *table, saew_name wanted)
{
    for (size_t place = 0; place < table->count; place++)
        if (is_named(table, table->columns[place], wanted))
            return table->columns[place];
    return NULL;
}

int table_refuse_absent(struct table *table, const char *whose, saew_name wanted, saew_error *error)
{
    struct buffer *list = &table->scratch[2];
    list->length = 0;
    for (size_t place = 0; place < table->count && place < LISTED_COLUMNS; place++) {
        const saew_name name = text_of_json(table->columns[place]->name);
        buffer_append(list, text_of(place ? ", " : ""));
        buffer_append(list, (saew_name){name.text, (size_t)text_quoted_length(name)});
    }
    return error_set(error, SAEW_INVALID, "there is no column \"%.*s\" (%s); the file has %.*s%s",
                     QUOTED(wanted), whose, (int)list->length, buffer_text(list).text,
                     table->count > LISTED_COLUMNS ? ", ..." : "");
}

static int require(struct table *table, const char *whose, saew_name wanted, saew_error *error)
{
    if (!wanted.length || find_named(table, wanted))
        return SAEW_OK;
    return table_refuse_absent(table, whose, wanted, error);
}

/* A key of an open table may turn up later, so there a list can name one not yet seen. */
static int require_listed(struct table *table, const char *flag, const char *list,
                          saew_error *error)
{
    int code = SAEW_OK;
    for (saew_name rest = text_of(list ? list : ""); rest.length && !code;) {
        const saew_name wanted = take_listed(table, &rest);
        if (!table->open)
            code = require(table, flag, wanted, error);
        else if (!find_named(table, wanted))
            reader_note(table->reader, "the first rows have no \"%.*s\" (%s)", QUOTED(wanted),
                        flag);
    }
    return code;
}

static int require_columns(struct table *table, saew_error *error)
{
    const struct reader_options *options = &table->reader->options;
    int code = require(table, "--task", text_of(options->task ? options->task : ""), error);
    if (code || options->features_only)
        return code;
    code = require(table, "--target", wanted_name(table, options->target, "target"), error);
    if (!code)
        code = require(table, "--weight", text_of(options->weight ? options->weight : ""), error);
    if (!code && !options->layout)
        code = require_listed(table, "--ignore", options->ignore, error);
    return code ? code : require_listed(table, "--categorical", options->categorical, error);
}

static struct column *default_target(struct table *table)
{
    static const char *const usual[] = {"target", "label", "y"};
    for (size_t place = 0; place < sizeof usual / sizeof *usual; place++) {
        struct column *column = find_named(table, text_of(usual[place]));
        if (column && column->role == ROLE_FEATURE)
            return column;
    }
    for (size_t place = table->first_row_columns; place-- > 0;)
        if (table->columns[place]->role == ROLE_FEATURE)
            return table->columns[place];
    return NULL;
}

static int choose_target(struct table *table, saew_error *error)
{
    for (size_t place = 0; place < table->count; place++) {
        struct column *column = table->columns[place];
        if (column->role != ROLE_TARGET)
            continue;
        if (table->target)
            return error_set(error, SAEW_INVALID,
                             "--target names both \"%.*s\" and \"%.*s\", and only one label a row "
                             "is supported",
                             QUOTED(text_of_json(table->target->name)),
                             QUOTED(text_of_json(column->name)));
        table->target = column;
    }
    if (table->target)
        return SAEW_OK;
    table->target = default_target(table);
    if (!table->target)
        return error_set(error, SAEW_INVALID, "no column is left for the labels; give --target");
    table->target->role = ROLE_TARGET;
    reader_note(table->reader, "the labels are in \"%.*s\"; --target names another column",
                QUOTED(text_of_json(table->target->name)));
    return SAEW_OK;
}

static int observe_sample(struct table *table, saew_error *error)
{
    struct reader *reader = table->reader;
    input_rewind(&reader->input);
    do {
        const int code = reader->format->read_row(reader, error);
        if (code && code != SAEW_MALFORMED)
            return code;
        if (!table->first_row_columns)
            table->first_row_columns = table->count;
    } while (reader->row.line);
    return SAEW_OK;
}

int table_settle(struct table *table, saew_error *error)
{
    int code = observe_sample(table, error);
    table->settled = true;
    if (code || !table->count)
        return code;
    for (size_t place = 0; place < table->count && !code; place++)
        code = assign_role(table, table->columns[place], error);
    if (!code)
        code = require_columns(table, error);
    if (!code)
        code = layout_require(table, error);
    if (!code && !table->reader->options.features_only)
        code = choose_target(table, error);
    return code ? code : table_infer_kinds(table, error);
}
