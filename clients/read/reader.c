/* The loop that all formats share: read a row, then keep it, count it or stop. */
#include "reader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "clients/records/table/columns.h"
#include "clients/records/table/schema.h"
#include "clients/records/table/schema_save.h"
#include "format/format.h"

enum {
    DEFAULT_BATCH_ROWS = 1024,
    NOTED_SKIPS = 5,
};

struct reader {
    struct file file;
    const struct format *format;
    void (*note)(void *context, const char *text); /* put aside during a preview */
    struct reader_counts counts;
    saew_error failure; /* kept back until the good rows before it are handed over */
};

static int locate(const struct reader *reader, int code, saew_error *error)
{
    const struct parser *parser = &reader->file.parser;
    if (!parser->row.line)
        return error_wrap(error, code, "%s", parser->name);
    return error_wrap(error, code, "%s: line %" PRIu64, parser->name, parser->row.line);
}

/* Settles how rows are read, from the options, the schema and the sample. */
static int settle(struct reader *reader, saew_error *error)
{
    struct parser *parser = &reader->file.parser;
    int code = schema_check(parser->options.schema, error);
    if (!code)
        code = labels_init(&parser->labels, &parser->options, error);
    if (!code)
        code = reader->format->open(parser, error);
    input_end_sample(input_of(parser));
    return code;
}

static void unsettle(struct reader *reader)
{
    struct parser *parser = &reader->file.parser;
    if (parser->state)
        reader->format->close(parser->state);
    columns_free(parser->columns);
    labels_free(&parser->labels);
    crosses_free(&parser->crosses);
    parser->state = parser->columns = NULL;
    parser->labels = (struct labels){0};
}

static int start(struct reader *reader, const char *path, saew_error *error)
{
    struct parser *parser = &reader->file.parser;
    const struct reader_options *options = &parser->options;
    int code = input_open(input_of(parser), options->stand_in ? options->stand_in : path,
                          options->encoding, options->live, error);
    if (!code)
        code = format_choose(parser, path, &reader->format, error);
    if (!code)
        code =
            rows_init(&parser->rows, options->batch_rows ? options->batch_rows : DEFAULT_BATCH_ROWS,
                      reader->format->named, error);
    parser->rows.keep_zeros = options->whole_rows;
    if (!code)
        code = settle(reader, error);
    return code ? locate(reader, code, error) : SAEW_OK;
}

int reader_follow(struct reader *reader, const json_t *schema, saew_error *error)
{
    unsettle(reader);
    reader->file.parser.options.schema = schema;
    reader->file.parser.row.line = 0;
    input_resume_sample(&reader->file.input);
    saew_error cause;
    const int code = settle(reader, &cause);
    return code ? error_set(error, locate(reader, code, &cause), "%s", cause.message) : SAEW_OK;
}

int reader_open(struct reader **opened, const char *path, const struct reader_options *options,
                saew_error *error)
{
    *opened = NULL;
    struct reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return error_no_memory(error);
    reader->file.parser.options = *options;
    reader->file.input.descriptor = -1;
    reader->file.parser.ended = &reader->file.input.ended;
    reader->file.parser.name = strdup(strcmp(path, "-") == 0 ? "standard input" : path);
    /* Bad rows of the sample leave their messages in `cause`, even if the file opens. */
    saew_error cause;
    const int code =
        reader->file.parser.name ? start(reader, path, &cause) : error_no_memory(&cause);
    if (code) {
        reader_close(reader);
        return error_set(error, code, "%s", cause.message);
    }
    *opened = reader;
    return SAEW_OK;
}

void reader_close(struct reader *reader)
{
    if (!reader)
        return;
    unsettle(reader);
    buffer_free(&reader->file.line);
    rows_free(&reader->file.parser.rows);
    input_close(&reader->file.input);
    free(reader->file.parser.name);
    free(reader);
}

static int finish_row(struct reader *reader, saew_error *error)
{
    struct parser *parser = &reader->file.parser;
    struct rows *rows = &parser->rows;
    if (!parser->row.labelled && !parser->options.features_only && !parser->options.labels_apart) {
        reader->counts.unlabelled++;
        return SAEW_OK;
    }
    if (parser->options.task && rows->tasks.bytes.length == rows->tasks.kept)
        return error_set(error, SAEW_MALFORMED, "the row has no task in \"%s\"",
                         parser->options.task);
    if (parser->options.id && rows->tags.bytes.length == rows->tags.kept)
        return error_set(error, SAEW_MALFORMED, "the row has no id in \"%s\"", parser->options.id);
    if (parser->options.time && !(parser->row.roles & 1U << COLUMN_TIME))
        return error_set(error, SAEW_MALFORMED, "the row has no time in \"%s\"",
                         parser->options.time);
    if (parser->row.weight == 0 || parser->row.count == 0)
        return SAEW_OK;
    if (parser->row.unexposed && !parser->options.features_only)
        return parser->row.label == 0
                   ? SAEW_OK
                   : error_set(error, SAEW_MALFORMED, "the exposure is 0, but the label is %g",
                               parser->row.label);
    const int code = crosses_multiply(&parser->crosses, rows, error);
    if (code)
        return code;
    return labels_is_rate(&parser->labels, parser->row.label)
               ? rows_keep_rate(rows, &parser->row, error)
               : rows_keep(rows, &parser->row, error);
}

/* Returns whether there may be more rows at hand. An error is left in `failure`. */
static bool read_row(struct reader *reader)
{
    struct parser *parser = &reader->file.parser;
    saew_error error;
    parser->row = (struct row){.weight = 1, .count = 1};
    input_of(parser)->impatient = parser->rows.builder.rows > 0;
    int code = reader->format->read_row(parser, &error);
    if (!code && parser->row.line)
        code = finish_row(reader, &error);
    rows_drop(&parser->rows);
    crosses_forget_row(&parser->crosses);
    if (code == SAEW_MALFORMED && parser->options.skip_bad_rows) {
        if (++reader->counts.skipped <= NOTED_SKIPS)
            parser_note(parser, "skipped line %" PRIu64 ": %s", parser->row.line, error.message);
        return true;
    }
    if (!code)
        return parser->row.line != 0;
    locate(reader, code, &error);
    error_set(&reader->failure, code, "%s%s", error.message,
              code == SAEW_MALFORMED ? " (--skip-bad-rows skips such rows)" : "");
    return false;
}

int reader_next(struct reader *reader, struct reader_batch *batch, saew_error *error)
{
    struct parser *parser = &reader->file.parser;
    rows_clear(&parser->rows);
    while (!reader->failure.code && !rows_are_full(&parser->rows) && read_row(reader))
        continue;
    rows_hand_over(&parser->rows, batch);
    if (parser->labels.many) {
        batch->extras.classes = parser->labels.many->name;
        batch->extras.class_count = parser->labels.many->count;
    }
    reader->counts.rows += parser->rows.builder.rows;
    if (parser->rows.builder.rows || !reader->failure.code)
        return SAEW_OK;
    return error_set(error, reader->failure.code, "%s", reader->failure.message);
}

int reader_rewind(struct reader *reader, saew_error *error)
{
    struct reader_options *options = &reader->file.parser.options;
    reader->counts = (struct reader_counts){0};
    reader->failure.code = SAEW_OK;
    const int code = reader_follow(reader, options->schema, error);
    options->note = reader->note;
    return code;
}

void reader_preview(struct reader *reader)
{
    reader->note = reader->file.parser.options.note;
    reader->file.parser.options.note = NULL;
    input_resume_sample(&reader->file.input);
}

void reader_swap_rows(struct reader *reader, struct row_builder *rows)
{
    const struct row_builder filled = reader->file.parser.rows.builder;
    reader->file.parser.rows.builder = *rows;
    reader->file.parser.rows.builder.named = filled.named;
    *rows = filled;
}

struct reader_counts reader_counts(const struct reader *reader)
{
    struct reader_counts counts = reader->counts;
    counts.bytes = reader->file.input.bytes_read;
    counts.size = reader->file.input.size;
    return counts;
}

bool reader_has_names(const struct reader *reader)
{
    return reader->format->named;
}

bool reader_has_text_labels(const struct reader *reader)
{
    return labels_have_classes(&reader->file.parser.labels);
}

json_t *reader_schema(const struct reader *reader)
{
    return schema_of(&reader->file.parser);
}

json_t *reader_schema_over(const struct reader *reader, const json_t *kept)
{
    return schema_merged(kept, reader_schema(reader));
}
