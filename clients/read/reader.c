/* The loop that all formats share: read a row, then keep it, count it or stop. */
#include "reader.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "format.h"
#include "layout.h"
#include "number.h"

enum {
    DEFAULT_BATCH_ROWS = 1024,
    NOTED_SKIPS = 5,
};

void reader_note(const struct reader *reader, const char *format, ...)
{
    if (!reader->options.note)
        return;
    saew_error note;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(note.message, sizeof note.message, format, arguments);
    va_end(arguments);
    error_wrap(&note, SAEW_OK, "%s", reader->name);
    reader->options.note(reader->options.note_context, note.message);
}

int reader_line(struct reader *reader, saew_name *line, saew_error *error)
{
    int code = SAEW_OK;
    do
        code = input_line(&reader->input, line, error);
    while (!code && line->text && skip_blanks(line->text, text_end(*line)) == text_end(*line));
    reader->row.line = line->text || code == SAEW_LIMIT ? reader->input.line : 0;
    return code;
}

int refuse_large_value(saew_name text, saew_error *error)
{
    return error_set(error, SAEW_MALFORMED, "\"%.*s\" is past the limit of 1e30 in size",
                     QUOTED(text));
}

int refuse_table_options(const struct reader *reader, saew_error *error)
{
    const struct reader_options *options = &reader->options;
    if (!options->target && !options->weight && !options->categorical)
        return SAEW_OK;
    const char *other = options->weight ? "weight" : "categorical";
    return error_set(error, SAEW_INVALID,
                     "--%s names a column, but %s has none; if the file is a table, give --format",
                     options->target ? "target" : other, reader->format->name);
}

int reader_set_weight(struct reader *reader, saew_name text, double weight, saew_error *error)
{
    if (reader->options.features_only)
        return SAEW_OK;
    if (weight < 0)
        return error_set(error, SAEW_MALFORMED, "the weight %.*s is negative", QUOTED(text));
    reader->row.weight = weight;
    return weight > VALUE_LIMIT ? refuse_large_value(text, error) : SAEW_OK;
}

int reader_set_label(struct reader *reader, saew_name text, double label, saew_error *error)
{
    if (reader->options.features_only)
        return SAEW_OK;
    reader->row.labelled = true;
    reader->row.label = label;
    if (labels_have_classes(&reader->labels))
        return labels_read_class(&reader->labels, text, &reader->row.label, error);
    if (fabs(label) > VALUE_LIMIT)
        return refuse_large_value(text, error);
    return labels_read_number(&reader->labels, text, &reader->row.label, error);
}

static int locate(const struct reader *reader, int code, saew_error *error)
{
    if (!reader->row.line)
        return error_wrap(error, code, "%s", reader->name);
    return error_wrap(error, code, "%s: line %" PRIu64, reader->name, reader->row.line);
}

static int start(struct reader *reader, const char *path, saew_error *error)
{
    const struct reader_options *options = &reader->options;
    int code = input_open(&reader->input, path, options->live, error);
    if (!code)
        code = layout_check(options->layout, error);
    if (!code)
        code = labels_init(&reader->labels, options, error);
    if (!code)
        code = format_choose(reader, path, error);
    if (!code)
        code =
            rows_init(&reader->rows, options->batch_rows ? options->batch_rows : DEFAULT_BATCH_ROWS,
                      reader->format->named, error);
    if (!code)
        code = reader->format->open(reader, error);
    input_end_sample(&reader->input);
    return code ? locate(reader, code, error) : SAEW_OK;
}

static int open_one(struct reader **opened, const char *path, const struct reader_options *options,
                    saew_error *error)
{
    struct reader *reader = calloc(1, sizeof *reader);
    if (!reader)
        return error_no_memory(error);
    reader->options = *options;
    reader->input.descriptor = -1;
    reader->name = strdup(strcmp(path, "-") == 0 ? "standard input" : path);
    /* Bad rows of the sample leave their messages in `cause`, even if the file opens. */
    saew_error cause;
    const int code = reader->name ? start(reader, path, &cause) : error_no_memory(&cause);
    if (code) {
        reader_close(reader);
        return error_set(error, code, "%s", cause.message);
    }
    *opened = reader;
    return SAEW_OK;
}

/* The layout of the training file that `like` names. */
static int read_like(const struct reader_options *options, json_t **layout, saew_error *error)
{
    const struct reader_options training = {
        .target = options->target,
        .weight = options->weight,
        .ignore = options->ignore,
        .categorical = options->categorical,
        .positive = options->positive,
        .decimal = options->decimal,
        .dates = options->dates,
        .task = options->task,
    };
    struct reader *reader = NULL;
    const int code = open_one(&reader, options->like, &training, error);
    if (code)
        return code;
    *layout = reader_layout(reader);
    reader_close(reader);
    return SAEW_OK;
}

int reader_open(struct reader **reader, const char *path, const struct reader_options *options,
                saew_error *error)
{
    *reader = NULL;
    json_t *like_layout = NULL;
    int code = options->like ? read_like(options, &like_layout, error) : SAEW_OK;
    struct reader_options settled = *options;
    if (like_layout)
        settled.layout = like_layout;
    if (!code)
        code = open_one(reader, path, &settled, error);
    if (*reader)
        (*reader)->like_layout = like_layout;
    else
        json_decref(like_layout);
    return code;
}

void reader_close(struct reader *reader)
{
    if (!reader)
        return;
    if (reader->state)
        reader->format->close(reader->state);
    sheet_free(reader->sheet);
    rows_free(&reader->rows);
    labels_free(&reader->labels);
    input_close(&reader->input);
    json_decref(reader->like_layout);
    free(reader->name);
    free(reader);
}

static int finish_row(struct reader *reader, saew_error *error)
{
    struct rows *rows = &reader->rows;
    if (!reader->row.labelled && !reader->options.features_only) {
        reader->counts.unlabelled++;
        return SAEW_OK;
    }
    if (reader->options.task && rows->tasks.length == rows->kept.tasks)
        return error_set(error, SAEW_MALFORMED, "the row has no task in \"%s\"",
                         reader->options.task);
    return reader->row.weight > 0 ? rows_keep(rows, &reader->row, error) : SAEW_OK;
}

/* Returns whether there may be more rows at hand. An error is left in `failure`. */
static bool read_row(struct reader *reader)
{
    saew_error error;
    reader->row = (struct row){.weight = 1};
    reader->input.impatient = reader->rows.count > 0;
    int code = reader->format->read_row(reader, &error);
    if (!code && reader->row.line)
        code = finish_row(reader, &error);
    rows_drop(&reader->rows);
    if (code == SAEW_MALFORMED && reader->options.skip_bad_rows) {
        if (++reader->counts.skipped <= NOTED_SKIPS)
            reader_note(reader, "skipped line %" PRIu64 ": %s", reader->row.line, error.message);
        return true;
    }
    if (!code)
        return reader->row.line != 0;
    locate(reader, code, &error);
    error_set(&reader->failure, code, "%s%s", error.message,
              code == SAEW_MALFORMED ? " (--skip-bad-rows skips such rows)" : "");
    return false;
}

int reader_next(struct reader *reader, struct reader_batch *batch, saew_error *error)
{
    rows_clear(&reader->rows);
    while (!reader->failure.code && !rows_are_full(&reader->rows) && read_row(reader))
        continue;
    rows_hand_over(&reader->rows, batch);
    reader->counts.rows += reader->rows.count;
    if (reader->rows.count || !reader->failure.code)
        return SAEW_OK;
    return error_set(error, reader->failure.code, "%s", reader->failure.message);
}

struct reader_counts reader_counts(const struct reader *reader)
{
    struct reader_counts counts = reader->counts;
    counts.bytes = reader->input.bytes_read;
    counts.size = reader->input.size;
    return counts;
}

bool reader_has_names(const struct reader *reader)
{
    return reader->format->named;
}

bool reader_has_text_labels(const struct reader *reader)
{
    return labels_have_classes(&reader->labels);
}

json_t *reader_layout(const struct reader *reader)
{
    json_t *layout = json_object();
    if (layout && labels_save(&reader->labels, layout) &&
        (!reader->sheet || layout_save(reader->sheet, layout)) && json_object_size(layout))
        return layout;
    json_decref(layout);
    return NULL;
}
