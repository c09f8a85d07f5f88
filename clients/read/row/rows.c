#include "rows.h"

#include <stdlib.h>

#include "base/error.h"

enum {
    BATCH_ENTRIES = 1 << 16,
    BATCH_TEXT = 1 << 20,
    FIRST_CAPACITY = 1 << 10,
};

int rows_init(struct rows *rows, size_t limit, bool named, saew_error *error)
{
    *rows = (struct rows){
        .named = named,
        .limit = limit,
        .indptr = calloc(limit + 1, sizeof *rows->indptr),
        .line = calloc(limit, sizeof *rows->line),
        .label = calloc(limit, sizeof *rows->label),
        .weight = calloc(limit, sizeof *rows->weight),
        .tag = calloc(limit, sizeof *rows->tag),
        .task = calloc(limit, sizeof *rows->task),
    };
    const bool complete = rows->indptr && rows->line && rows->label && rows->weight && rows->tag &&
                          rows->task && rows_grow(rows);
    return complete ? SAEW_OK : error_no_memory(error);
}

void rows_free(struct rows *rows)
{
    free(rows->indptr);
    free(rows->line);
    free(rows->label);
    free(rows->weight);
    free(rows->tag);
    free(rows->task);
    free(rows->value);
    free(rows->index);
    free(rows->name);
    buffer_free(&rows->names);
    buffer_free(&rows->tags);
    buffer_free(&rows->tasks);
}

void rows_clear(struct rows *rows)
{
    rows->count = 0;
    rows->weighted = false;
    memset(&rows->kept, 0, sizeof rows->kept);
    rows_drop(rows);
}

bool rows_are_full(const struct rows *rows)
{
    return rows->count == rows->limit || rows->entries >= BATCH_ENTRIES ||
           rows->names.length + rows->tags.length + rows->tasks.length >= BATCH_TEXT;
}

bool rows_grow(struct rows *rows)
{
    const size_t capacity = rows->capacity ? 2 * rows->capacity : FIRST_CAPACITY;
    double *value = realloc(rows->value, capacity * sizeof *value);
    if (!value)
        return false;
    rows->value = value;
    if (rows->named) {
        saew_name *name = realloc(rows->name, capacity * sizeof *name);
        if (!name)
            return false;
        rows->name = name;
    } else {
        uint64_t *index = realloc(rows->index, capacity * sizeof *index);
        if (!index)
            return false;
        rows->index = index;
    }
    rows->capacity = capacity;
    return true;
}

int rows_add_name(struct rows *rows, saew_name prefix, saew_name name, double value,
                  saew_error *error)
{
    const size_t length = prefix.length + name.length;
    if (length > NAME_LIMIT)
        return error_set(error, SAEW_MALFORMED,
                         "the feature \"%.*s%.*s...\" is longer than the limit of %d bytes; leave "
                         "it out with --ignore",
                         QUOTED(prefix), QUOTED(name), NAME_LIMIT);
    if (rows->names.length > NAMES_LIMIT)
        return error_set(error, SAEW_MALFORMED, "the row's feature names pass the limit of %d MiB",
                         NAMES_LIMIT >> 20);
    if (value == 0)
        return SAEW_OK;
    if (rows->entries == rows->capacity && !rows_grow(rows))
        return error_no_memory(error);
    buffer_append(&rows->names, prefix);
    buffer_append(&rows->names, name);
    rows->name[rows->entries].length = length;
    rows->value[rows->entries++] = value;
    return SAEW_OK;
}

int rows_keep(struct rows *rows, const struct row *row, saew_error *error)
{
    if (rows->names.failed || rows->tags.failed || rows->tasks.failed)
        return error_no_memory(error);
    const size_t place = rows->count++;
    rows->indptr[place + 1] = rows->entries;
    rows->line[place] = row->line;
    rows->label[place] = row->label;
    rows->weight[place] = row->weight;
    rows->weighted |= row->weight != 1;
    rows->tag[place].length = rows->tags.length - rows->kept.tags;
    rows->task[place].length = rows->tasks.length - rows->kept.tasks;
    rows->kept.names = rows->names.length;
    rows->kept.tags = rows->tags.length;
    rows->kept.tasks = rows->tasks.length;
    return SAEW_OK;
}

void rows_drop(struct rows *rows)
{
    rows->entries = rows->indptr[rows->count];
    rows->names.length = rows->kept.names;
    rows->tags.length = rows->kept.tags;
    rows->tasks.length = rows->kept.tasks;
}

static void point_into(const struct buffer *buffer, saew_name *names, size_t count)
{
    const char *at = buffer_text(buffer).text;
    for (size_t place = 0; place < count; place++) {
        names[place].text = at;
        at += names[place].length;
    }
}

void rows_hand_over(struct rows *rows, struct reader_batch *batch)
{
    if (rows->named)
        point_into(&rows->names, rows->name, rows->entries);
    point_into(&rows->tags, rows->tag, rows->count);
    point_into(&rows->tasks, rows->task, rows->count);
    const saew_vector entries = {rows->entries, rows->value, rows->index, rows->name};
    *batch = (struct reader_batch){
        .examples = {.x = {.rows = rows->count, .indptr = rows->indptr, .entries = entries},
                     .y = rows->label,
                     .weight = rows->weighted ? rows->weight : NULL},
        .line = rows->line,
        .tag = rows->tag,
        .task = rows->task,
    };
}
