/* CSV: from records to the cells of its columns. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "clients/records/table/columns.h"
#include "clients/records/table/schema.h"
#include "clients/records/text/number.h"
#include "dialect.h"
#include "format.h"
#include "recent_cells.h"
#include "record.h"

/* All that the usual cell needs of its column, in a size that is copied at one stroke. */
struct plain_column {
    char name[29];
    unsigned char length; /* 0 if the name is not here */
    bool is_plain;
    bool is_category; /* that no cross uses */
};

struct csv {
    struct dialect dialect;
    struct record record;
    struct record header;
    size_t named;               /* the columns up to the last that has a name */
    json_t *order;              /* the names that the schema gives to a file with no header */
    struct plain_column *plain; /* NULL until the columns are settled */
    struct block recent;        /* struct recent_cell, if there are category columns */
    bool doubted_header, noted_empty_row;
};

static void close_csv(void *state)
{
    struct csv *csv = state;
    record_free(&csv->record);
    record_free(&csv->header);
    json_decref(csv->order);
    free(csv->plain);
    block_free(&csv->recent);
    free(csv);
}

static int skip_lines(struct input *input, uint64_t last, saew_error *error)
{
    saew_name line = text_of("");
    while (input->line < last && line.text) {
        const int code = input_line(input, &line, error);
        if (code && code != SAEW_MALFORMED)
            return code;
    }
    return SAEW_OK;
}

/* A column with no name is called by its place, from 1. Under a header it holds row numbers, as
 * pandas and R write them, and so it is left out. */
static int add_column(struct parser *parser, const struct csv *csv, size_t place, saew_error *error)
{
    saew_name name = csv->order ? text_of_json(json_array_get(csv->order, place))
                                : record_field(&csv->header, place);
    if (place == 0 && text_take_prefix(&name, "# "))
        name = text_trim(name);
    const bool unnamed = !name.length;
    char number[32];
    if (unnamed) {
        (void)snprintf(number, sizeof number, csv->dialect.header_line ? "(column %zu)" : "%zu",
                       place + 1);
        name = text_of(number);
    }
    struct column *column = NULL;
    const int code = columns_add(parser->columns, name, &column, error);
    if (code)
        return code;
    if (parser->columns->count == place)
        return error_set(error, SAEW_INVALID,
                         "two columns are called \"%.*s\"; rename one, or give --header-line if "
                         "this is not the header",
                         QUOTED(name));
    if (unnamed && csv->dialect.header_line) {
        column->role = COLUMN_IGNORED;
        parser_note(parser, "column %zu has no name, and is left out", place + 1);
    }
    return SAEW_OK;
}

static int read_header(struct parser *parser, struct csv *csv, saew_error *error)
{
    csv->named = csv->dialect.width;
    int code = SAEW_OK;
    if (csv->dialect.header_line) {
        input_rewind(input_of(parser));
        code = skip_lines(input_of(parser), csv->dialect.header_line - 1, error);
        if (!code)
            code = record_read(&csv->header, parser, error);
        if (!code && parser->row.line != csv->dialect.header_line) {
            parser->row.line = 0;
            return error_set(error, SAEW_INVALID, "there is no header on line %" PRIu64,
                             csv->dialect.header_line);
        }
        csv->dialect.first_line = input_of(parser)->line + 1;
        csv->named = csv->header.filled;
    } else if (csv->named) {
        code = schema_order(parser->columns, csv->named, &csv->order, error);
        csv->named = csv->order ? json_array_size(csv->order) : csv->named;
    }
    csv->record.width = csv->dialect.header_line ? csv->header.count : csv->named;
    csv->record.lone_column = csv->named == 1;
    for (size_t place = 0; place < csv->named && !code; place++)
        code = add_column(parser, csv, place, error);
    return code;
}

/* Whether the record is the header again, as in files joined end to end. */
static bool repeats_header(const struct csv *csv)
{
    if (csv->record.filled != csv->header.filled)
        return false;
    bool has_word = false;
    for (size_t place = 0; place < csv->record.filled; place++) {
        const saew_name field = record_field(&csv->record, place);
        if (!text_equals(field, record_field(&csv->header, place)))
            return false;
        has_word |= field.length && !text_is_digits(field);
    }
    return has_word;
}

static int refuse_totals(struct parser *parser, const struct csv *csv, saew_error *error)
{
    static const char *const words[] = {"total", "totals", "total:", "grand total", "sum", NULL};
    size_t place = 0;
    while (place < csv->record.filled && !record_field(&csv->record, place).length)
        place++;
    const saew_name first = record_field(&csv->record, place);
    if (!text_is_one_of(first, words) || csv->named == 1)
        return SAEW_OK;
    const char filler[] = {' ', '"', csv->dialect.separator, '\0'};
    bool is_last = false;
    const int code = input_is_exhausted(input_of(parser), filler, &is_last, error);
    if (code || !is_last)
        return code;
    return error_set(error, SAEW_MALFORMED,
                     "the last row starts with \"%.*s\", like a row of totals; remove it",
                     QUOTED(first));
}

static int find_plain_columns(const struct columns *columns, struct csv *csv, saew_error *error)
{
    csv->plain = calloc(csv->named + 1, sizeof *csv->plain);
    if (!csv->plain)
        return error_no_memory(error);
    for (size_t place = 0; place < csv->named && !columns->missing; place++) {
        const struct column *column = columns->at[place];
        const saew_name name = text_of_json(column->name);
        struct plain_column *plain = &csv->plain[place];
        plain->is_plain =
            column->role == COLUMN_FEATURE && column->kind == KIND_NUMBER && !column->unit;
        plain->is_category =
            column->role == COLUMN_FEATURE && column->kind == KIND_CATEGORY && !column->sources;
        if (plain->is_category &&
            !block_reserve(&csv->recent, RECENT_CELLS, sizeof(struct recent_cell)))
            return error_no_memory(error);
        if (column->sources || name.length > sizeof plain->name)
            continue;
        plain->length = (unsigned char)name.length;
        memcpy(plain->name, name.text, name.length);
    }
    return SAEW_OK;
}

static bool is_short_category(const struct csv *csv, size_t place, saew_name text)
{
    return csv->plain && csv->plain[place].is_category && text.length > 0 &&
           text.length <= SHORT_FIELD;
}

static int read_category(struct parser *parser, const struct csv *csv, size_t place, saew_name text,
                         saew_error *error)
{
    struct row_builder *builder = &parser->rows.builder;
    struct recent_cell *cell = NULL;
    const bool is_repeat = recent_cell_find(csv->recent.bytes, (uint32_t)place, text, &cell);
    if (cell->length && rows_name_fits(&parser->rows, cell->length)) {
        char *name = row_builder_open_name(builder, cell->length, sizeof cell->feature, 1);
        if (!name)
            return error_no_memory(error);
        memcpy(name, cell->feature, sizeof cell->feature);
        return SAEW_OK;
    }
    const size_t start = builder->text_size;
    const int code = columns_read_cell(parser->columns, parser->columns->at[place],
                                       (struct cell){.text = text}, error);
    const size_t length = builder->text_size - start;
    if (!code && is_repeat && length > 0 && length <= sizeof cell->feature)
        memcpy(cell->feature, (const char *)builder->text.bytes + start,
               cell->length = (uint32_t)length);
    return code;
}

/* The usual cell, a plain number in a numeric feature, skips the checks for units and groups. Under
 * a short name that no cross uses, it goes straight into the row. */
static int read_cells(struct parser *parser, const struct csv *csv, saew_error *error)
{
    struct columns *columns = parser->columns;
    for (uint32_t place = 0; csv->recent.bytes && place < csv->named; place++) {
        const saew_name text = record_field(&csv->record, place);
        if (is_short_category(csv, place, text))
            __builtin_prefetch(recent_cell_place(csv->recent.bytes, place, text, (uint64_t[2]){0}));
    }
    for (size_t place = 0; place < csv->named; place++) {
        const saew_name text = record_field(&csv->record, place);
        const struct plain_column *plain = csv->plain ? &csv->plain[place] : NULL;
        double number = 0;
        const bool is_number = plain && plain->is_plain &&
                               (columns->decimal == WAY_FIRST || !text_has(text, '.')) &&
                               number_parse(text, &number);
        if (!is_number || !plain->length || fabs(number) > MODEL_LARGEST_VALUE) {
            const int code = is_short_category(csv, place, text)
                                 ? read_category(parser, csv, place, text, error)
                                 : columns_read_cell(columns, columns->at[place],
                                                     (struct cell){text, is_number, number}, error);
            if (code)
                return code;
        } else if (number != 0 || parser->rows.keep_zeros) {
            char *name =
                row_builder_open_name(&parser->rows.builder, plain->length, sizeof *plain, number);
            if (!name)
                return error_no_memory(error);
            memcpy(name, plain, sizeof *plain);
        }
    }
    return SAEW_OK;
}

/* A column seldom holds its own name. */
static void doubt_header(struct parser *parser, struct csv *csv)
{
    if (parser->options.header_line || schema_columns(parser->columns))
        return;
    for (size_t place = 0; place < csv->header.filled && !csv->doubted_header; place++) {
        const saew_name name = record_field(&csv->header, place);
        csv->doubted_header = name.length && !text_is_digits(name) &&
                              text_equals(name, record_field(&csv->record, place));
        if (csv->doubted_header)
            parser_note(parser,
                        "warning: line %" PRIu64
                        " is taken for the header, but \"%.*s\" also comes "
                        "below it; if there is no header, give --header-line 0",
                        csv->dialect.header_line, QUOTED(name));
    }
}

static void note_empty_row(struct parser *parser, struct csv *csv)
{
    if (csv->noted_empty_row || !parser->options.features_only || !csv->record.empty_line)
        return;
    csv->noted_empty_row = true;
    parser_note(parser,
                "warning: rows of empty cells, such as line %" PRIu64 ", are passed over; "
                "put ? in a cell to have one read",
                csv->record.empty_line);
}

static int read_csv_row(struct parser *parser, saew_error *error)
{
    struct csv *csv = parser->state;
    struct columns *columns = parser->columns;
    const struct record *record = &csv->record;
    int code = skip_lines(input_of(parser), csv->dialect.first_line - (csv->dialect.first_line > 0),
                          error);
    do
        code = code ? code : record_read(&csv->record, parser, error);
    while (!code && parser->row.line && repeats_header(csv));
    note_empty_row(parser, csv);
    if (code || !parser->row.line)
        return code;
    if (!columns->settled)
        doubt_header(parser, csv);
    code = refuse_totals(parser, csv, error);
    if (!code && (record->count < csv->named || record->filled > csv->named))
        return error_set(error, SAEW_MALFORMED,
                         "the row that starts with \"%.*s\" has %zu cells, but the table has %zu "
                         "columns; check its quotes, or give --separator or --header-line",
                         QUOTED(record_field(record, 0)), record->count, csv->named);
    return code ? code : read_cells(parser, csv, error);
}

static int open_csv(struct parser *parser, saew_error *error)
{
    struct csv *csv = parser->state = calloc(1, sizeof *csv);
    if (!csv)
        return error_no_memory(error);
    input_of(parser)->wanted_lines = 2;
    int code = columns_new(parser, false, error);
    if (!code)
        code = dialect_find(parser, &csv->dialect, error);
    if (code)
        return code;
    /* Where semicolons separate, a point may well group the thousands. */
    parser->columns->points_are_plain = csv->dialect.separator != ';';
    parser->columns->has_header = csv->dialect.header_line != 0;
    parser->columns->separator = csv->dialect.separator;
    record_init(&csv->record, csv->dialect.separator);
    record_init(&csv->header, csv->dialect.separator);
    code = read_header(parser, csv, error);
    input_rewind(input_of(parser));
    if (!code)
        code = columns_settle(parser->columns, read_csv_row, error);
    return code ? code : find_plain_columns(parser->columns, csv, error);
}

const struct format csv_format = {
    .named = true, .open = open_csv, .read_row = read_csv_row, .close = close_csv};
