#include "columns.h"

#include <stdlib.h>

#include "encode.h"
#include "infer.h"
#include "roles.h"
#include "schema.h"

enum {
    /* This many JSON keys are remembered. Later ones are typed cell by cell. */
    TRACKED_KEYS = 1 << 16,
    /* A key that all of so many rows have is required from then on. */
    ROWS_TO_REQUIRE = 10,
};

static int read_way(const char *flag, const char *value, const char *const names[2], enum way *way,
                    saew_error *error)
{
    *way = way_named(text_of(value ? value : ""), names);
    if (!value || *way != WAY_UNKNOWN)
        return SAEW_OK;
    return error_set(error, SAEW_INVALID, "--%s is %s or %s, not \"%s\"", flag, names[0], names[1],
                     value);
}

static int read_missing_words(struct columns *columns, saew_error *error)
{
    const struct reader_options *options = &columns->parser->options;
    json_t *kept = json_object_get(options->schema, "missing");
    columns->missing = options->missing ? json_array() : json_incref(kept);
    if (!options->missing)
        return SAEW_OK;
    bool failed = !columns->missing;
    for (saew_name rest = text_of(options->missing); rest.length && !failed;) {
        const saew_name word = text_fold(text_take_item(&rest), &columns->scratch[0]);
        failed = json_array_append_new(columns->missing, json_of_text(word)) != 0;
    }
    if (failed)
        return error_no_memory(error);
    if (schema_columns(columns) && !json_equal(kept, columns->missing))
        return error_set(
            error, SAEW_INVALID,
            "--missing is not as it was in training; leave it out, or start a new model");
    return SAEW_OK;
}

int columns_new(struct parser *parser, bool extensible, saew_error *error)
{
    struct columns *columns = parser->columns = calloc(1, sizeof *columns);
    if (!columns)
        return error_no_memory(error);
    columns->parser = parser;
    columns->extensible = extensible;
    columns->points_are_plain = true;
    columns->words.with_symbols = parser->labels.are_codes = reader_rules(&parser->options) > 1;
    map_init(&columns->names);
    map_init(&columns->sampled);
    int code =
        read_way("decimal", parser->options.decimal, decimal_names, &columns->decimal, error);
    if (!code)
        code = read_way("dates", parser->options.dates, date_order_names, &columns->dates, error);
    if (!code)
        code = read_missing_words(columns, error);
    return code ? code : schema_load(columns, error);
}

static void clear_column(struct columns *columns, struct column *column)
{
    json_decref(column->name);
    json_decref(column->unit);
    categories_forget(&column->categories, &columns->speller);
    json_decref(column->evidence.word_counts);
    *column = (struct column){0};
}

void columns_free(struct columns *columns)
{
    if (!columns)
        return;
    for (size_t place = 0; place < columns->count; place++) {
        clear_column(columns, columns->at[place]);
        free(columns->at[place]);
    }
    for (size_t place = 0; place < sizeof columns->scratch / sizeof *columns->scratch; place++)
        buffer_free(&columns->scratch[place]);
    clear_column(columns, &columns->untracked);
    block_free(&columns->list);
    map_free(&columns->names);
    json_decref(columns->hints);
    json_decref(columns->ignored.exact);
    json_decref(columns->ignored.folded);
    json_decref(columns->categorical.exact);
    json_decref(columns->categorical.folded);
    json_decref(columns->texts.exact);
    json_decref(columns->texts.folded);
    json_decref(columns->missing);
    buffer_free(&columns->speller.key);
    buffer_free(&columns->speller.spelling);
    words_free(&columns->words);
    map_free(&columns->sampled);
    free(columns);
}

static struct column *append_column(struct columns *columns, saew_name name)
{
    if (!block_reserve(&columns->list, columns->count + 1, sizeof(struct column *)))
        return NULL;
    columns->at = columns->list.bytes;
    struct column *column = calloc(1, sizeof *column);
    if (!column || map_add_name(&columns->names, name) == MAP_ABSENT) {
        free(column);
        return NULL;
    }
    column->place = columns->count;
    return columns->at[columns->count++] = column;
}

int columns_add(struct columns *columns, saew_name name, struct column **column, saew_error *error)
{
    /* Records mostly have their keys in one order. */
    struct column *before = columns->latest;
    *column = before ? before->follower : NULL;
    if (*column && text_equals(map_name(&columns->names, (uint32_t)(*column)->place), name)) {
        columns->latest = *column;
        return SAEW_OK;
    }
    if (name.length > NAME_LIMIT)
        return error_set(error, SAEW_MALFORMED,
                         "the name \"%.*s...\" is longer than the limit of %d bytes", QUOTED(name),
                         NAME_LIMIT);
    name = text_compose(name, &columns->scratch[2]);
    *column = columns->latest = column_find(columns, name);
    if (before)
        before->follower = *column;
    if (*column)
        return SAEW_OK;
    clear_column(columns, &columns->untracked);
    const bool tracked = !columns->extensible || columns->count < TRACKED_KEYS;
    *column = tracked ? append_column(columns, name) : &columns->untracked;
    if (!*column)
        return error_no_memory(error);
    (*column)->name = json_of_text(name);
    if (!(*column)->name)
        return error_no_memory(error);
    return columns->settled ? roles_assign(columns, *column, error) : SAEW_OK;
}

void columns_restore_ways(struct columns *columns)
{
    const struct reader_options *options = &columns->parser->options;
    const json_t *decimal = json_object_get(options->schema, "decimal");
    const json_t *dates = json_object_get(options->schema, "dates");
    columns->decimal = way_named(
        options->decimal ? text_of(options->decimal) : text_of_json(decimal), decimal_names);
    columns->dates =
        way_named(options->dates ? text_of(options->dates) : text_of_json(dates), date_order_names);
}

int columns_read_cell(struct columns *columns, struct column *column, struct cell cell,
                      saew_error *error)
{
    struct parser *parser = columns->parser;
    if (column->role == COLUMN_IGNORED ||
        (column->role == COLUMN_FEATURE && parser->options.labels_only && columns->settled))
        return SAEW_OK;
    const struct entry_mark mark = crosses_mark(&parser->rows);
    const int code = columns->settled ? encode_cell(columns, column, cell, error)
                                      : infer_observe(columns, column, cell, error);
    if (column->sources)
        crosses_collect(&parser->crosses, column->sources, &parser->rows, mark);
    if (columns->scratch[0].failed || columns->scratch[1].failed || columns->scratch[2].failed)
        return error_no_memory(error);
    return code ? error_wrap(error, code, "column \"%.*s\"", QUOTED(text_of_json(column->name)))
                : SAEW_OK;
}

void columns_meet(struct columns *columns, struct column *column)
{
    const uint64_t line = columns->parser->row.line;
    if (columns->met_line != line)
        columns->required_met = 0;
    columns->met_line = line;
    if (column->last_line == line)
        return;
    column->last_line = line;
    column->evidence.rows++;
    columns->required_met += column->required;
}

int columns_end_row(struct columns *columns, saew_error *error)
{
    const uint64_t line = columns->parser->row.line;
    const unsigned absent = columns->needed_roles & ~columns->parser->row.roles;
    if (absent)
        return error_set(error, SAEW_MALFORMED, "the %s is missing",
                         role_name(__builtin_ctz(absent)));
    columns->rows += !columns->settled;
    if (!columns->required ||
        (columns->met_line == line && columns->required_met == columns->required))
        return SAEW_OK;
    for (size_t place = 0; place < columns->count; place++) {
        struct column *column = columns->at[place];
        if (!column->required || column->last_line == line)
            continue;
        if (column->inherited)
            return error_set(error, SAEW_MALFORMED,
                             "there is no \"%.*s\", which every row had in training; give it, or "
                             "null if it is not known",
                             QUOTED(text_of_json(column->name)));
        column->required = false;
        columns->required--;
    }
    return SAEW_OK;
}

static void settle_required(struct columns *columns)
{
    columns->met_line = 0;
    for (size_t place = 0; place < columns->count; place++) {
        struct column *column = columns->at[place];
        if (!schema_columns(columns))
            column->required = !columns->extensible || (columns->rows >= ROWS_TO_REQUIRE &&
                                                        column->evidence.rows >= columns->rows);
        column->required &= column->role == COLUMN_FEATURE;
        column->last_line = 0;
        columns->required += column->required;
    }
}

int columns_settle(struct columns *columns, parse_row *read_row, saew_error *error)
{
    struct parser *parser = columns->parser;
    do {
        const int code = read_row(parser, error);
        if (code && code != SAEW_MALFORMED)
            return code;
        if (!columns->first_row_columns)
            columns->first_row_columns = columns->count;
    } while (parser->row.line);
    columns->settled = true;
    map_free(&columns->sampled);
    columns->speller.frozen = !reader_trains(&parser->options) && schema_columns(columns);
    const int code = roles_settle(columns, error);
    settle_required(columns);
    return code || !columns->count ? code : infer_kinds(columns, error);
}
