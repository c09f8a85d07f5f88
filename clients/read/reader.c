/* The loop that all formats share: read a row, then keep it, count it or stop. */
#include "reader.h"

#include <inttypes.h>
#include <stdlib.h>

#include "format/format.h"
#include "table/columns.h"
#include "table/schema.h"

enum {
    DEFAULT_BATCH_ROWS = 1024,
    NOTED_SKIPS = 5,
};

struct reader {
    struct parser parser;
    const struct format *format;
    json_t *like_schema;
    struct reader_counts counts;
    saew_error failure; /* kept back until the good rows before it are handed over */
};

static int locate(const struct reader *reader, int code, saew_error *error)
{
    const struct parser *parser = &reader->parser;
    if (!parser->row.line)
        return error_wrap(error, code, "%s", parser->name);
    return error_wrap(error, code, "%s: line %" PRIu64, parser->name, parser->row.line);
}

static int start(struct reader *reader, const char *path, saew_error *error)
{
    struct parser *parser = &reader->parser;
    const struct reader_options *options = &parser->options;
    int code = input_open(&parser->input, path, options->live, error);
    if (!code)
        code = schema_check(options->schema, error);
    if (!code)
        code = labels_init(&parser->labels, options, error);
    if (!code)
        code = format_choose(parser, path, &reader->format, error);
    if (!code)
        code =
            rows_init(&parser->rows, options->batch_rows ? options->batch_rows : DEFAULT_BATCH_ROWS,
                      reader->format->named, error);
    if (!code)
        code = reader->format->open(parser, error);
    input_end_sample(&parser->input);
    return code ? locate(reader, code, error) : SAEW_OK;
}

static int open_one(struct reader **opened, const char *path, const struct reader_options *options,
                    saew_error *error)
{
    struct reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return error_no_memory(error);
    reader->parser.options = *options;
    reader->parser.input.descriptor = -1;
    reader->parser.name = strdup(strcmp(path, "-") == 0 ? "standard input" : path);
    /* Bad rows of the sample leave their messages in `cause`, even if the file opens. */
    saew_error cause;
    const int code = reader->parser.name ? start(reader, path, &cause) : error_no_memory(&cause);
    if (code) {
        reader_close(reader);
        return error_set(error, code, "%s", cause.message);
    }
    *opened = reader;
    return SAEW_OK;
}

/* The schema of the training file that `like` names. */
static int read_like(const struct reader_options *options, json_t **schema, saew_error *error)
{
    const struct reader_options training = {
        .target = options->target,
        .weight = options->weight,
        .count = options->count,
        .offset = options->offset,
        .exposure = options->exposure,
        .ignore = options->ignore,
        .categorical = options->categorical,
        .positive = options->positive,
        .decimal = options->decimal,
        .dates = options->dates,
        .task = options->task,
        .loss = options->exposure ? "poisson" : NULL,
    };
    struct reader *reader = NULL;
    const int code = open_one(&reader, options->like, &training, error);
    if (code)
        return code;
    *schema = reader_schema(reader);
    reader_close(reader);
    return SAEW_OK;
}

int reader_open(struct reader **reader, const char *path, const struct reader_options *options,
                saew_error *error)
{
    *reader = NULL;
    json_t *like_schema = NULL;
    int code = options->like ? read_like(options, &like_schema, error) : SAEW_OK;
    struct reader_options settled = *options;
    if (like_schema)
        settled.schema = like_schema;
    if (!code)
        code = open_one(reader, path, &settled, error);
    if (*reader)
        (*reader)->like_schema = like_schema;
    else
        json_decref(like_schema);
    return code;
}

void reader_close(struct reader *reader)
{
    if (!reader)
        return;
    if (reader->parser.state)
        reader->format->close(reader->parser.state);
    columns_free(reader->parser.columns);
    rows_free(&reader->parser.rows);
    labels_free(&reader->parser.labels);
    input_close(&reader->parser.input);
    json_decref(reader->like_schema);
    free(reader->parser.name);
    free(reader);
}

static int finish_row(struct reader *reader, saew_error *error)
{
    struct parser *parser = &reader->parser;
    struct rows *rows = &parser->rows;
    if (!parser->row.labelled && !parser->options.features_only) {
        reader->counts.unlabelled++;
        return SAEW_OK;
    }
    if (parser->options.task && rows->tasks.bytes.length == rows->tasks.kept)
        return error_set(error, SAEW_MALFORMED, "the row has no task in \"%s\"",
                         parser->options.task);
    return parser->row.weight > 0 && parser->row.count > 0 ? rows_keep(rows, &parser->row, error)
                                                           : SAEW_OK;
}

/* Returns whether there may be more rows at hand. An error is left in `failure`. */
static bool read_row(struct reader *reader)
{
    struct parser *parser = &reader->parser;
    saew_error error;
    parser->row = (struct row){.weight = 1, .count = 1};
    parser->input.impatient = parser->rows.builder.rows > 0;
    int code = reader->format->read_row(parser, &error);
    if (!code && parser->row.line)
        code = finish_row(reader, &error);
    rows_drop(&parser->rows);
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
    struct parser *parser = &reader->parser;
    rows_clear(&parser->rows);
    while (!reader->failure.code && !rows_are_full(&parser->rows) && read_row(reader))
        continue;
    rows_hand_over(&parser->rows, batch);
    reader->counts.rows += parser->rows.builder.rows;
    if (parser->rows.builder.rows || !reader->failure.code)
        return SAEW_OK;
    return error_set(error, reader->failure.code, "%s", reader->failure.message);
}

void reader_swap_rows(struct reader *reader, struct row_builder *rows)
{
    const struct row_builder filled = reader->parser.rows.builder;
    reader->parser.rows.builder = *rows;
    reader->parser.rows.builder.named = filled.named;
    *rows = filled;
}

struct reader_counts reader_counts(const struct reader *reader)
{
    struct reader_counts counts = reader->counts;
    counts.bytes = reader->parser.input.bytes_read;
    counts.size = reader->parser.input.size;
    return counts;
}

bool reader_has_names(const struct reader *reader)
{
    return reader->format->named;
}

bool reader_has_text_labels(const struct reader *reader)
{
    return labels_have_classes(&reader->parser.labels);
}

json_t *reader_schema(const struct reader *reader)
{
    json_t *schema = json_object();
    if (schema && labels_save(&reader->parser.labels, schema) &&
        (!reader->parser.columns || schema_save(reader->parser.columns, schema)) &&
        json_object_size(schema))
        return schema;
    json_decref(schema);
    return NULL;
}
