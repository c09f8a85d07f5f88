/* The batch being built: the library's rows, and beside each its line, time, tag and task. A row's
 * entries are added one by one; the row is then kept or dropped whole. */
#ifndef RECORDS_ROWS_H
#define RECORDS_ROWS_H

#include "base/error.h"
#include "base/row_builder.h"
#include "clients/records/batch.h"
#include "clients/records/text/text.h"

/* Between the names of a product's two features. */

enum {
    NAME_LIMIT = 1024, /* the protocol's default */
    /* Bounds a row whose short features each repeat a long namespace or key, or are crossed. */
    NAMES_LIMIT = 64 << 20,
};

/* What is known of the row being read, beside its entries. */
struct row {
    uint64_t line;
    bool labelled;
    double label;
    double weight;
    double count;
    double offset;
    double time;
    bool unexposed; /* it gave an exposure of 0 */
    unsigned roles; /* a bit for each role of a table's columns that it had a cell of */
};

/* A text for each row. The row being read appends its own to `bytes`, which may move, so only the
 * lengths in `of_row` are kept up until the batch is handed over. */
struct row_texts {
    struct buffer bytes;
    size_t kept; /* the length of `bytes` without the row being read */
    saew_name *of_row;
};

struct rows {
    struct row_builder builder;
    size_t limit;
    bool keep_zeros; /* of named features */
    uint64_t *line;
    double *time;
    bool has_bare_times;
    struct row_texts tags;
    struct row_texts tasks;
};

int rows_init(struct rows *rows, size_t limit, bool named, saew_error *error);
void rows_free(struct rows *rows);
void rows_clear(struct rows *rows);
bool rows_are_full(const struct rows *rows);

static inline bool rows_name_fits(const struct rows *rows, size_t length)
{
    return length <= NAME_LIMIT && rows->builder.text_size <= NAMES_LIMIT;
}

/* Says why a name of `length` bytes, which starts with `prefix` and `name`, does not fit. */
int rows_refuse_name(saew_name prefix, saew_name name, size_t length, saew_error *error);

/* Each leaves out a value of 0. The first returns false with no memory. In the second, the
 * feature's name is `prefix` followed by `name`. */
static inline bool rows_add_index(struct rows *rows, uint64_t index, double value)
{
    return value == 0 || row_builder_add_index(&rows->builder, index, value);
}

static inline int rows_add_name(struct rows *rows, saew_name prefix, saew_name name, double value,
                                saew_error *error)
{
    const size_t length = prefix.length + name.length;
    if (!rows_name_fits(rows, length))
        return rows_refuse_name(prefix, name, length, error);
    if (value == 0 && !rows->keep_zeros)
        return SAEW_OK;
    char *text = row_builder_open_name(&rows->builder, length, 0, value);
    if (!text)
        return error_no_memory(error);
    memcpy(mempcpy(text, prefix.text, prefix.length), name.text, name.length);
    return SAEW_OK;
}

/* The named entries of the row being read, valid until the next is added. */
saew_vector rows_open_entries(struct rows *rows);

/* A counted row whose label is a rate is kept as two: its positives and its negatives. */
int rows_keep_rate(struct rows *rows, const struct row *row, saew_error *error);
int rows_keep(struct rows *rows, const struct row *row, saew_error *error);
void rows_drop(struct rows *rows);
void rows_hand_over(struct rows *rows, struct reader_batch *batch);

#endif
