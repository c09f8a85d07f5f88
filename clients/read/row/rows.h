/* The batch being built. A row's entries are added one by one; the row is then kept or dropped
 * whole. */
#ifndef READ_ROWS_H
#define READ_ROWS_H

#include "clients/read/batch.h"
#include "clients/read/text/text.h"

enum {
    NAME_LIMIT = 1024, /* the protocol's default */
    /* Bounds a row whose short features each repeat a long namespace or key. */
    NAMES_LIMIT = 64 << 20,
};

/* What is known of the row being read, beside its entries. */
struct row {
    uint64_t line;
    bool labelled;
    double label;
    double weight;
};

struct rows {
    bool named;
    size_t count;
    size_t limit;
    uint64_t *indptr;
    uint64_t *line;
    double *label;
    double *weight;
    saew_name *tag;
    saew_name *task;
    bool weighted;

    size_t entries;
    size_t capacity;
    double *value;
    uint64_t *index;
    saew_name *name;

    /* These hold their texts end to end. They may move, so only lengths are kept until the batch
     * is handed over. `kept` is their length without the row being read. */
    struct buffer names;
    struct buffer tags;
    struct buffer tasks;
    struct {
        size_t names;
        size_t tags;
        size_t tasks;
    } kept;
};

int rows_init(struct rows *rows, size_t limit, bool named, saew_error *error);
void rows_free(struct rows *rows);
void rows_clear(struct rows *rows);
bool rows_are_full(const struct rows *rows);

bool rows_grow(struct rows *rows);

static inline bool rows_add_index(struct rows *rows, uint64_t index, double value)
{
    if (value == 0)
        return true;
    if (rows->entries == rows->capacity && !rows_grow(rows))
        return false;
    const size_t entry = rows->entries++;
    rows->index[entry] = index;
    rows->value[entry] = value;
    return true;
}

/* The feature's name is `prefix` followed by `name`. */
int rows_add_name(struct rows *rows, saew_name prefix, saew_name name, double value,
                  saew_error *error);

int rows_keep(struct rows *rows, const struct row *row, saew_error *error);
void rows_drop(struct rows *rows);
void rows_hand_over(struct rows *rows, struct reader_batch *batch);

#endif
