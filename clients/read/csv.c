/* CSV: from records to the sheet's cells. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "record.h"
#include "scan.h"
#include "shape.h"
#include "sheet.h"

struct csv {
    struct shape shape;
    struct record record;
    struct record header;
    size_t named; /* the columns up to the last that has a name */
};

static void close_csv(void *state)
{
    struct csv *csv = state;
    record_free(&csv->record);
    record_free(&csv->header);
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
static int add_column(struct reader *reader, const struct csv *csv, size_t place, saew_error *error)
{
    saew_name name = record_field(&csv->header, place);
    if (place == 0 && text_take_prefix(&name, "# "))
        name = text_trim(name);
    const bool unnamed = !name.length;
    char number[32];
    if (unnamed) {
        (void)snprintf(number, sizeof number, csv->shape.header_line ? "(column %zu)" : "%zu",
                       place + 1);
        name = text_of(number);
    }
    struct column *column = NULL;
    const int code = sheet_column(reader->sheet, name, &column, error);
    if (code)
        return code;
    if (reader->sheet->count == place)
        return error_set(error, SAEW_INVALID,
                         "two columns are called \"%.*s\"; rename one, or give --header-line if "
                         "this is not the header",
                         QUOTED(name));
    if (unnamed && csv->shape.header_line) {
        column->role = ROLE_IGNORED;
        reader_note(reader, "column %zu has no name, and is left out", place + 1);
    }
    return SAEW_OK;
}

static int read_header(struct reader *reader, struct csv *csv, saew_error *error)
{
    csv->named = csv->shape.width;
    int code = SAEW_OK;
    if (csv->shape.header_line) {
        input_rewind(&reader->input);
        code = skip_lines(&reader->input, csv->shape.header_line - 1, error);
        if (!code)
            code = record_read(&csv->header, reader, error);
        if (!code && reader->row.line != csv->shape.header_line) {
            reader->row.line = 0;
            return error_set(error, SAEW_INVALID, "there is no header on line %" PRIu64,
                             csv->shape.header_line);
        }
        csv->shape.first_line = reader->input.line + 1;
        csv->named = csv->header.filled;
    }
    for (size_t place = 0; place < csv->named && !code; place++)
        code = add_column(reader, csv, place, error);
    return code;
}

static int open_csv(struct reader *reader, saew_error *error)
{
    struct csv *csv = reader->state = calloc(1, sizeof *csv);
    if (!csv)
        return error_no_memory(error);
    reader->input.wanted_lines = 2;
    int code = sheet_new(reader, false, error);
    if (!code)
        code = shape_find(reader, &csv->shape, error);
    if (code)
        return code;
    /* Where semicolons separate, a point may well group the thousands. */
    reader->sheet->points_are_plain = csv->shape.separator != ';';
    record_init(&csv->record, csv->shape.separator);
    record_init(&csv->header, csv->shape.separator);
    code = read_header(reader, csv, error);
    return code ? code : sheet_settle(reader->sheet, error);
}

/* Files joined end to end repeat their header. */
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

static int refuse_totals(struct reader *reader, const struct csv *csv, saew_error *error)
{
    static const char *const words[] = {"total", "totals", "total:", "grand total", "sum", NULL};
    size_t place = 0;
    while (!record_field(&csv->record, place).length)
        place++;
    const saew_name first = record_field(&csv->record, place);
    if (!text_is_one_of(first, words))
        return SAEW_OK;
    const char filler[] = {' ', '"', csv->shape.separator, '\0'};
    bool is_last = false;
    const int code = input_is_exhausted(&reader->input, filler, &is_last, error);
    if (code || !is_last)
        return code;
    return error_set(error, SAEW_MALFORMED,
                     "the last row starts with \"%.*s\", like a row of totals; remove it",
                     QUOTED(first));
}

/* A feature's number, as programs print it, needs none of the care that the sheet takes of text. */
static struct cell cell_of(const struct sheet *sheet, const struct column *column, saew_name text)
{
    struct cell cell = {.text = text};
    cell.is_number = sheet->settled && column->role == ROLE_FEATURE &&
                     column->kind == KIND_NUMBER && !column->unit && text.length &&
                     (sheet->decimal == WAY_FIRST || !text_has(text, '.')) &&
                     scan_number(text.text, text_end(text), &cell.number) == text_end(text);
    return cell;
}

static int read_csv_row(struct reader *reader, saew_error *error)
{
    struct csv *csv = reader->state;
    struct sheet *sheet = reader->sheet;
    const struct record *record = &csv->record;
    int code =
        skip_lines(&reader->input, csv->shape.first_line - (csv->shape.first_line > 0), error);
    do
        code = code ? code : record_read(&csv->record, reader, error);
    while (!code && reader->row.line && repeats_header(csv));
    if (code || !reader->row.line)
        return code;
    code = refuse_totals(reader, csv, error);
    if (!code && (record->count < csv->named || record->filled > csv->named))
        return error_set(error, SAEW_MALFORMED,
                         "the row that starts with \"%.*s\" has %zu cells, but the table has %zu "
                         "columns; check its quotes, or give --separator or --header-line",
                         QUOTED(record_field(record, 0)), record->count, csv->named);
    for (size_t place = 0; place < csv->named && !code; place++) {
        struct column *column = sheet->columns[place];
        code =
            sheet_cell(sheet, column, cell_of(sheet, column, record_field(record, place)), error);
    }
    return code;
}

const struct format csv_format = {"CSV", true, open_csv, read_csv_row, close_csv};
