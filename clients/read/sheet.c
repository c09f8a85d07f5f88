#include "sheet.h"

#include <stdlib.h>

#include "cell.h"
#include "layout.h"

enum {
    /* An open sheet keeps track of this many keys. Later ones are typed cell by cell. */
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

int sheet_new(struct reader *reader, bool open, saew_error *error)
{
    struct sheet *sheet = reader->sheet = calloc(1, sizeof *sheet);
    if (!sheet)
        return error_no_memory(error);
    sheet->reader = reader;
    sheet->open = open;
    sheet->points_are_plain = true;
    sheet->places = json_object();
    int code = sheet->places ? SAEW_OK : error_no_memory(error);
    if (!code)
        code = read_way("decimal", reader->options.decimal, decimal_names, &sheet->decimal, error);
    if (!code)
        code = read_way("dates", reader->options.dates, date_order_names, &sheet->dates, error);
    return code ? code : layout_load(sheet, error);
}

static void clear_column(struct column *column)
{
    json_decref(column->name);
    json_decref(column->unit);
    json_decref(column->spellings);
    json_decref(column->evidence.word_counts);
    *column = (struct column){0};
}

void sheet_free(struct sheet *sheet)
{
    if (!sheet)
        return;
    for (size_t place = 0; place < sheet->count; place++) {
        clear_column(sheet->columns[place]);
        free(sheet->columns[place]);
    }
    for (size_t place = 0; place < sizeof sheet->scratch / sizeof *sheet->scratch; place++)
        buffer_free(&sheet->scratch[place]);
    clear_column(&sheet->spare);
    free(sheet->columns);
    json_decref(sheet->places);
    json_decref(sheet->hints);
    json_decref(sheet->ignored.exact);
    json_decref(sheet->ignored.folded);
    json_decref(sheet->categorical.exact);
    json_decref(sheet->categorical.folded);
    free(sheet);
}

struct column *sheet_find(const struct sheet *sheet, saew_name name)
{
    const json_t *place = json_object_getn(sheet->places, name.text, name.length);
    return place ? sheet->columns[json_integer_value(place)] : NULL;
}

static struct column *append_column(struct sheet *sheet, saew_name name)
{
    if (sheet->count == sheet->capacity) {
        const size_t capacity = sheet->capacity ? 2 * sheet->capacity : FIRST_CAPACITY;
        struct column **columns = realloc(sheet->columns, capacity * sizeof(struct column *));
        if (!columns)
            return NULL;
        sheet->columns = columns;
        sheet->capacity = capacity;
    }
    struct column *column = calloc(1, sizeof *column);
    if (!column || json_object_setn_new_nocheck(sheet->places, name.text, name.length,
                                                json_integer((json_int_t)sheet->count))) {
        free(column);
        return NULL;
    }
    return sheet->columns[sheet->count++] = column;
}

/* Whether the user's `wanted` names the column, or an object or list that holds it. */
static bool is_named(struct sheet *sheet, const struct column *column, saew_name wanted)
{
    const saew_name name = text_of_json(column->name);
    const bool is_inside = sheet->open && name.length > wanted.length &&
                           name.text[wanted.length] == '.' &&
                           memcmp(name.text, wanted.text, wanted.length) == 0;
    const struct column *exact = sheet_find(sheet, wanted);
    if (is_inside || exact)
        return is_inside || exact == column;
    return text_equals(text_fold(name, &sheet->scratch[0]), text_fold(wanted, &sheet->scratch[1]));
}

/* Indexes a list of names, so that a long one costs no more for each column. It is split at commas,
 * unless the whole of it is a column's name. As in is_named, a name that is no column's stands for
 * its every letter case. Each is stored with whether a column has answered to it. */
static bool list_load(struct sheet *sheet, struct column_list *list, const char *text)
{
    *list = (struct column_list){json_object(), json_object()};
    saew_name rest = text_of(text ? text : "");
    const char separator = sheet_find(sheet, rest) ? '\0' : ',';
    int failed = !list->exact || !list->folded;
    while (rest.length && !failed) {
        const saew_name name = text_trim(text_take_until(&rest, separator));
        if (!name.length)
            continue;
        const saew_name key = text_fold(name, &sheet->scratch[0]);
        failed = json_object_setn_new_nocheck(list->exact, name.text, name.length, json_false()) ||
                 (!sheet_find(sheet, name) &&
                  json_object_setn_new_nocheck(list->folded, key.text, key.length, json_false()));
    }
    return !failed;
}

static bool answer(json_t *names, saew_name name)
{
    return json_object_getn(names, name.text, name.length) &&
           !json_object_setn_new_nocheck(names, name.text, name.length, json_true());
}

static bool is_listed(struct sheet *sheet, const struct column *column, struct column_list list)
{
    if (!json_object_size(list.exact))
        return false;
    const saew_name name = text_of_json(column->name);
    bool listed = answer(list.exact, name);
    listed |= answer(list.folded, text_fold(name, &sheet->scratch[0]));
    for (size_t at = 0; sheet->open && at < name.length; at++)
        listed |= name.text[at] == '.' && answer(list.exact, (saew_name){name.text, at});
    return listed;
}

static saew_name wanted_name(const struct sheet *sheet, const char *option, const char *key)
{
    return option ? text_of(option)
                  : text_of_json(json_object_get(sheet->reader->options.layout, key));
}

static int assign_role(struct sheet *sheet, struct column *column, saew_error *error)
{
    const struct reader_options *options = &sheet->reader->options;
    const int code = layout_apply(sheet, column, error);
    if (code)
        return code;
    if (is_listed(sheet, column, sheet->categorical))
        column->kind = KIND_CATEGORY;
    if (is_listed(sheet, column, sheet->ignored))
        column->role = ROLE_IGNORED;
    const saew_name wanted[] = {
        [ROLE_TARGET] = wanted_name(sheet, options->target, "target"),
        [ROLE_WEIGHT] = wanted_name(sheet, options->weight, "weight"),
        [ROLE_TASK] = text_of(options->task ? options->task : ""),
    };
    for (enum role role = ROLE_TASK; role >= ROLE_TARGET; role--)
        if (wanted[role].length && is_named(sheet, column, wanted[role]))
            column->role = options->features_only && role != ROLE_TASK ? ROLE_IGNORED : role;
    return SAEW_OK;
}

int sheet_column(struct sheet *sheet, saew_name name, struct column **column, saew_error *error)
{
    if (name.length > NAME_LIMIT)
        return error_set(error, SAEW_MALFORMED,
                         "the name \"%.*s...\" is longer than the limit of %d bytes", QUOTED(name),
                         NAME_LIMIT);
    name = text_compose(name, &sheet->scratch[2]);
    *column = sheet_find(sheet, name);
    if (*column)
        return SAEW_OK;
    clear_column(&sheet->spare);
    const bool tracked = !sheet->open || sheet->count < TRACKED_KEYS;
    *column = tracked ? append_column(sheet, name) : &sheet->spare;
    if (!*column)
        return error_no_memory(error);
    (*column)->name = json_of_text(name);
    if (!(*column)->name)
        return error_no_memory(error);
    return sheet->settled ? assign_role(sheet, *column, error) : SAEW_OK;
}

int sheet_cell(struct sheet *sheet, struct column *column, struct cell cell, saew_error *error)
{
    if (column->role == ROLE_IGNORED)
        return SAEW_OK;
    const int code = sheet->settled ? cell_read(sheet, column, cell, error)
                                    : cell_observe(sheet, column, cell, error);
    if (sheet->scratch[0].failed || sheet->scratch[1].failed || sheet->scratch[2].failed)
        return error_no_memory(error);
    return code ? error_wrap(error, code, "column \"%.*s\"", QUOTED(text_of_json(column->name)))
                : SAEW_OK;
}

/* The column's place, or the count of columns if there is none. */
static size_t place_of(struct sheet *sheet, saew_name wanted)
{
    size_t place = 0;
    while (place < sheet->count && !is_named(sheet, sheet->columns[place], wanted))
        place++;
    return place;
}

int sheet_refuse_absent(struct sheet *sheet, const char *whose, saew_name wanted, saew_error *error)
{
    struct buffer *list = &sheet->scratch[2];
    list->length = 0;
    for (size_t place = 0; place < sheet->count && place < LISTED_COLUMNS; place++) {
        const saew_name name = text_of_json(sheet->columns[place]->name);
        buffer_append(list, text_of(place ? ", " : ""));
        buffer_append(list, (saew_name){name.text, (size_t)text_quoted_length(name)});
    }
    return error_set(error, SAEW_INVALID, "there is no column \"%.*s\" (%s); the file has %.*s%s",
                     QUOTED(wanted), whose, (int)list->length, buffer_text(list).text,
                     sheet->count > LISTED_COLUMNS ? ", ..." : "");
}

static int require(struct sheet *sheet, const char *whose, saew_name wanted, saew_error *error)
{
    if (!wanted.length || place_of(sheet, wanted) < sheet->count)
        return SAEW_OK;
    return sheet_refuse_absent(sheet, whose, wanted, error);
}

/* A key of an open sheet may turn up later, so there a list can name one not yet seen. */
static int require_listed(struct sheet *sheet, const char *flag, struct column_list list,
                          saew_error *error)
{
    for (void *at = json_object_iter(list.exact); at; at = json_object_iter_next(list.exact, at)) {
        const saew_name wanted = text_of(json_object_iter_key(at));
        const saew_name key = text_fold(wanted, &sheet->scratch[0]);
        if (json_is_true(json_object_iter_value(at)) ||
            json_is_true(json_object_getn(list.folded, key.text, key.length)))
            continue;
        if (!sheet->open)
            return sheet_refuse_absent(sheet, flag, wanted, error);
        reader_note(sheet->reader, "the first rows have no \"%.*s\" (%s)", QUOTED(wanted), flag);
    }
    return SAEW_OK;
}

static int require_columns(struct sheet *sheet, saew_error *error)
{
    const struct reader_options *options = &sheet->reader->options;
    int code = require(sheet, "--task", text_of(options->task ? options->task : ""), error);
    if (code || options->features_only)
        return code;
    code = require(sheet, "--target", wanted_name(sheet, options->target, "target"), error);
    if (!code)
        code = require(sheet, "--weight", text_of(options->weight ? options->weight : ""), error);
    if (!code && !options->layout)
        code = require_listed(sheet, "--ignore", sheet->ignored, error);
    return code ? code : require_listed(sheet, "--categorical", sheet->categorical, error);
}

static struct column *default_target(struct sheet *sheet)
{
    static const char *const usual[] = {"target", "label", "y"};
    for (size_t choice = 0; choice < sizeof usual / sizeof *usual; choice++) {
        const size_t place = place_of(sheet, text_of(usual[choice]));
        if (place < sheet->count && sheet->columns[place]->role == ROLE_FEATURE)
            return sheet->columns[place];
    }
    for (size_t place = sheet->first_row_columns; place-- > 0;)
        if (sheet->columns[place]->role == ROLE_FEATURE)
            return sheet->columns[place];
    return NULL;
}

static int choose_target(struct sheet *sheet, saew_error *error)
{
    for (size_t place = 0; place < sheet->count; place++) {
        struct column *column = sheet->columns[place];
        if (column->role != ROLE_TARGET)
            continue;
        if (sheet->target)
            return error_set(error, SAEW_INVALID,
                             "--target names both \"%.*s\" and \"%.*s\", and only one label a row "
                             "is supported",
                             QUOTED(text_of_json(sheet->target->name)),
                             QUOTED(text_of_json(column->name)));
        sheet->target = column;
    }
    if (sheet->target)
        return SAEW_OK;
    sheet->target = default_target(sheet);
    if (!sheet->target)
        return error_set(error, SAEW_INVALID, "no column is left for the labels; give --target");
    sheet->target->role = ROLE_TARGET;
    reader_note(sheet->reader, "the labels are in \"%.*s\"; --target names another column",
                QUOTED(text_of_json(sheet->target->name)));
    return SAEW_OK;
}

static int observe_sample(struct sheet *sheet, saew_error *error)
{
    struct reader *reader = sheet->reader;
    input_rewind(&reader->input);
    do {
        const int code = reader->format->read_row(reader, error);
        if (code && code != SAEW_MALFORMED)
            return code;
        if (!sheet->first_row_columns)
            sheet->first_row_columns = sheet->count;
    } while (reader->row.line);
    return SAEW_OK;
}

int sheet_settle(struct sheet *sheet, saew_error *error)
{
    int code = observe_sample(sheet, error);
    sheet->settled = true;
    const struct reader_options *options = &sheet->reader->options;
    if (!code && (!list_load(sheet, &sheet->ignored, options->ignore) ||
                  !list_load(sheet, &sheet->categorical, options->categorical)))
        code = error_no_memory(error);
    if (code || !sheet->count)
        return code;
    for (size_t place = 0; place < sheet->count && !code; place++)
        code = assign_role(sheet, sheet->columns[place], error);
    if (!code)
        code = require_columns(sheet, error);
    if (!code)
        code = layout_require(sheet, error);
    if (!code && !options->features_only)
        code = choose_target(sheet, error);
    return code ? code : sheet_infer_kinds(sheet, error);
}
