#include "record.h"

#include <inttypes.h>

enum {
    FIELD_BLOCK = 1 << 16, /* libcsv grows a field's buffer by this much at a time */
};

void record_init(struct record *record, char separator)
{
    *record = (struct record){.separator = separator};
    csv_init(&record->parser, 0);
}

void record_free(struct record *record)
{
    csv_free(&record->parser);
    buffer_free(&record->text);
    buffer_free(&record->spans);
}

static void on_field(void *bytes, size_t length, void *context)
{
    struct record *record = context;
    if ((!bytes && record->separator == ' ') || ++record->count > COLUMN_LIMIT)
        return;
    const saew_name field = bytes ? text_trim((saew_name){bytes, length}) : text_of("");
    struct span *span = buffer_extend(&record->spans, sizeof *span, 0);
    char *text = buffer_extend(&record->text, field.length, SHORT_FIELD);
    if (!span || !text)
        return;
    *span = (struct span){record->text.length - field.length, field.length};
    if (!field.length)
        return;
    record->filled = record->count;
    /* A copy of a fixed size needs no call. libcsv's buffer is at least a block long. */
    if (length <= SHORT_FIELD)
        memcpy(text, field.text, SHORT_FIELD);
    else
        memcpy(text, field.text, field.length);
}

static void on_end(int terminator, void *context)
{
    (void)terminator;
    ((struct record *)context)->complete = true;
}

/* A bad record may have left the parser in the middle of a field. */
static void restart(struct record *record)
{
    if (!record->complete) {
        csv_free(&record->parser);
        csv_init(&record->parser, 0);
        csv_set_delim(&record->parser, (unsigned char)record->separator);
        csv_set_blk_size(&record->parser, FIELD_BLOCK);
    }
    csv_set_opts(&record->parser, CSV_EMPTY_IS_NULL);
    record->text.length = record->spans.length = record->count = record->filled = 0;
    record->complete = false;
}

/* Parses a line and its end. */
static bool parse(struct record *record, saew_name line)
{
    struct csv_parser *parser = &record->parser;
    return csv_parse(parser, line.text, line.length, on_field, on_end, record) == line.length &&
           csv_parse(parser, "\n", 1, on_field, on_end, record) == 1;
}

/* Reads the further lines of a quoted field. Wrong quotes there end the file, and are not a row to
 * skip, since the rows that they swallowed cannot be told apart. */
static int read_continuation(struct record *record, struct parser *parser, saew_error *error)
{
    struct input *input = input_of(parser);
    csv_set_opts(&record->parser, CSV_EMPTY_IS_NULL | CSV_STRICT);
    input->impatient = false;
    for (size_t length = 0; !record->complete;) {
        saew_name line;
        const int code = input_line(input, &line, error);
        if (code && (code != SAEW_MALFORMED || !input->sampling))
            return error_wrap(error, code == SAEW_MALFORMED ? SAEW_INVALID : code,
                              "a quoted cell runs on to line %" PRIu64, input->line);
        length += line.length + 1;
        if (code || !line.text || length > LINE_LIMIT || !parse(record, line))
            return error_set(error, input->sampling ? SAEW_MALFORMED : SAEW_INVALID,
                             "a quote opens here and is not properly closed by line %" PRIu64
                             "; close it, and double any quote inside a quoted cell",
                             input->line);
    }
    return SAEW_OK;
}

/* Many programs write tabs between cells and never quote one, so that a quote is just text. That is
 * so in a line that has all the table's cells, if one of them opens a quote and either goes on
 * after closing it, or leaves it open though the next line has all its cells too. */
static int has_literal_quotes(const struct record *record, struct input *input, saew_name line,
                              bool *literal, saew_error *error)
{
    *literal = false;
    if (record->separator != '\t' || record->width < 2 || !text_has(line, '"') ||
        text_count(line, '\t') + 1 != record->width)
        return SAEW_OK;
    bool is_open = false;
    while (line.length && !*literal && !is_open) {
        saew_name cell = text_trim(text_take_until(&line, '\t'));
        if (!text_take_prefix(&cell, "\""))
            continue;
        is_open = text_count(cell, '"') % 2 == 0 && (!cell.length || text_end(cell)[-1] != '"');
        *literal = !is_open && text_end(cell)[-1] != '"';
    }
    saew_name next = {0};
    const int code = is_open ? input_peek(input, &next, error) : SAEW_OK;
    *literal |= is_open && (!next.length || text_count(next, '\t') + 1 == record->width);
    return code;
}

/* A lone quote, as in 5" pipe, is text. A line that ends inside a cell goes on only if it has an
 * odd number of quotes, since otherwise a misplaced one would swallow the rows below it. */
static int split(struct record *record, struct parser *parser, saew_name line, saew_error *error)
{
    const size_t from_end =
        input_of(parser)->start - (size_t)(line.text - input_of(parser)->text.bytes);
    bool literal = false;
    const int code = has_literal_quotes(record, input_of(parser), line, &literal, error);
    if (code)
        return code;
    /* Looking ahead may have moved the input's text. */
    line.text = input_of(parser)->text.bytes + input_of(parser)->start - from_end;
    restart(record);
    csv_set_quote(&record->parser, literal ? '\0' : '"');
    if (!parse(record, line))
        return error_no_memory(error);
    if (record->complete)
        return SAEW_OK;
    if (text_count(line, '"') % 2)
        return read_continuation(record, parser, error);
    return error_set(error, SAEW_MALFORMED,
                     "a quote is out of place; quote the whole cell, and double any quote in it");
}

int record_read(struct record *record, struct parser *parser, saew_error *error)
{
    for (;;) {
        saew_name line;
        int code = parser_line(parser, &line, error);
        if (!code && line.text)
            code = split(record, parser, line, error);
        if (record->text.failed || record->spans.failed)
            return error_no_memory(error);
        if (code || !line.text)
            return code;
        if (record->count > COLUMN_LIMIT)
            return error_set(error, SAEW_LIMIT, "the row has more than the limit of %d columns",
                             COLUMN_LIMIT);
        if (record->filled || (record->lone_column && text_has(line, '"')))
            return SAEW_OK;
        if (!record->empty_line)
            record->empty_line = parser->row.line;
    }
}
