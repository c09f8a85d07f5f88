#include "rows.h"

#include <math.h>
#include <stdlib.h>

#include "base/error.h"

enum {
    BATCH_ENTRIES = 1 << 16,
    BATCH_TEXT = 1 << 20,
};

int rows_init(struct rows *rows, size_t limit, bool named, saew_error *error)
{
    const size_t room = limit + 1; /* the last line may give two rows */
    *rows = (struct rows){
        .builder.named = named,
        .limit = limit,
        .line = calloc(room, sizeof *rows->line),
        .time = calloc(room, sizeof *rows->time),
        .tags.of_row = calloc(room, sizeof(saew_name)),
        .tasks.of_row = calloc(room, sizeof(saew_name)),
    };
    const bool complete = rows->line && rows->time && rows->tags.of_row && rows->tasks.of_row &&
                          row_builder_reserve(&rows->builder, limit, 0);
    return complete ? SAEW_OK : error_no_memory(error);
}

void rows_free(struct rows *rows)
{
    row_builder_free(&rows->builder);
    free(rows->line);
    free(rows->time);
    free(rows->tags.of_row);
    free(rows->tasks.of_row);
    buffer_free(&rows->tags.bytes);
    buffer_free(&rows->tasks.bytes);
}

void rows_clear(struct rows *rows)
{
    row_builder_truncate(&rows->builder, 0);
    rows->tags.kept = rows->tasks.kept = 0;
    rows_drop(rows);
}

bool rows_are_full(const struct rows *rows)
{
    const struct row_builder *builder = &rows->builder;
    return builder->rows >= rows->limit || builder->entries >= BATCH_ENTRIES ||
           builder->text_size + rows->tags.kept + rows->tasks.kept >= BATCH_TEXT;
}

int rows_refuse_name(saew_name prefix, saew_name name, size_t length, saew_error *error)
{
    if (length > NAME_LIMIT)
        return error_set(error, SAEW_MALFORMED,
                         "the feature \"%.*s%.*s...\" is longer than the limit of %d bytes; name "
                         "its column in --text or --ignore",
                         QUOTED(prefix), QUOTED(name), NAME_LIMIT);
    return error_set(error, SAEW_MALFORMED, "the row's feature names pass the limit of %d MiB",
                     NAMES_LIMIT >> 20);
}

saew_vector rows_open_entries(struct rows *rows)
{
    const struct row_builder *builder = &rows->builder;
    const size_t first = builder->ended_entries, size = builder->entries - first;
    if (!size)
        return (saew_vector){0};
    saew_name *name = (saew_name *)builder->name.bytes + first;
    const char *text = (const char *)builder->text.bytes + builder->ended_text_size;
    for (size_t at = 0; at < size; text += name[at++].length)
        name[at].text = text;
    return (saew_vector){size, (const double *)builder->value.bytes + first, NULL, name};
}

static void keep_text(struct row_texts *texts, size_t row)
{
    texts->of_row[row].length = texts->bytes.length - texts->kept;
    texts->kept = texts->bytes.length;
}

int rows_keep(struct rows *rows, const struct row *row, saew_error *error)
{
    const size_t place = rows->builder.rows;
    if (rows->tags.bytes.failed || rows->tasks.bytes.failed ||
        !row_builder_end_row_with(&rows->builder, row->label, row->weight, row->offset, row->count))
        return error_no_memory(error);
    rows->line[place] = row->line;
    rows->time[place] = row->time;
    keep_text(&rows->tags, place);
    keep_text(&rows->tasks, place);
    return SAEW_OK;
}

/* Opens a row with the entries of the one that was kept last. */
static bool repeat_row(struct rows *rows, size_t size, size_t text_size)
{
    struct row_builder *builder = &rows->builder;
    if (!row_builder_reserve(builder, builder->rows + 1, builder->entries + size) ||
        !block_reserve(&builder->text, builder->text_size + text_size, 1))
        return false;
    const size_t key_bytes = builder->named ? sizeof(saew_name) : sizeof(uint64_t);
    char *key = builder->named ? builder->name.bytes : builder->index.bytes;
    double *value = (double *)builder->value.bytes + builder->entries;
    char *text = (char *)builder->text.bytes + builder->text_size;
    key += builder->entries * key_bytes;
    memcpy(key, key - size * key_bytes, size * key_bytes);
    memcpy(value, value - size, size * sizeof *value);
    memcpy(text, text - text_size, text_size);
    builder->entries += size;
    builder->text_size += text_size;
    return true;
}

/* A rate that was rounded gives no whole number of rows, and the weight makes up the difference. */
static struct row side_of(struct row row, double label, double share)
{
    const double exact = share * row.count;
    row.label = label;
    row.count = fmax(round(exact), 1);
    row.weight *= exact / row.count;
    return row;
}

int rows_keep_rate(struct rows *rows, const struct row *row, saew_error *error)
{
    const size_t size = rows->builder.entries - rows->builder.ended_entries;
    const size_t text_size = rows->builder.text_size - rows->builder.ended_text_size;
    const struct row positives = side_of(*row, 1, row->label);
    const struct row negatives = side_of(*row, 0, 1 - row->label);
    const int code = rows_keep(rows, &positives, error);
    if (code)
        return code;
    return repeat_row(rows, size, text_size) ? rows_keep(rows, &negatives, error)
                                             : error_no_memory(error);
}

void rows_drop(struct rows *rows)
{
    row_builder_drop_row(&rows->builder);
    rows->tags.bytes.length = rows->tags.kept;
    rows->tasks.bytes.length = rows->tasks.kept;
}

static const saew_name *hand_over_texts(struct row_texts *texts, size_t rows)
{
    const char *at = buffer_text(&texts->bytes).text;
    for (size_t row = 0; row < rows; at += texts->of_row[row++].length)
        texts->of_row[row].text = at;
    return texts->of_row;
}

void rows_hand_over(struct rows *rows, struct reader_batch *batch)
{
    *batch = (struct reader_batch){
        .examples = row_builder_examples(&rows->builder),
        .extras = row_builder_extras(&rows->builder),
        .line = rows->line,
        .time = rows->time,
        .has_bare_times = rows->has_bare_times,
        .tag = hand_over_texts(&rows->tags, rows->builder.rows),
        .task = hand_over_texts(&rows->tasks, rows->builder.rows),
    };
}
