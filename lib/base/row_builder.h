/* Builds labelled rows in compressed sparse row form, and shows them as saew_examples.
 *
 * Entries are added to the open row, which is then ended or dropped whole. A function that returns
 * bool returns false with no memory, and has then added nothing. */
#ifndef SAEW_BASE_ROW_BUILDER_H
#define SAEW_BASE_ROW_BUILDER_H

#include <string.h>

#include "base/block.h"
#include "saew.h"

/* All zeros but `named` is empty. */
struct row_builder {
    bool named;    /* entries have names, not indices; it may change while there are none */
    bool weighted; /* some row's weight is not 1 */
    size_t rows;
    size_t entries, text_size;             /* with the open row */
    size_t ended_entries, ended_text_size; /* without it */
    struct block indptr, label, weight;
    bool has_offsets, has_counts;
    struct block offset, count; /* kept only once a row has one */
    struct block value, index;
    struct block name; /* saew_name an entry; `text` may move, so only lengths are kept up */
    struct block text; /* the names, end to end */
};

/* Makes room for this much in all. Adding makes room too, so this only saves growing in steps. */
bool row_builder_reserve(struct row_builder *builder, size_t rows, size_t entries);

static inline bool row_builder_add_index(struct row_builder *builder, uint64_t index, double value)
{
    const size_t entry = builder->entries;
    if (!block_reserve(&builder->index, entry + 1, sizeof index) ||
        !block_reserve(&builder->value, entry + 1, sizeof value))
        return false;
    builder->entries = entry + 1;
    ((uint64_t *)builder->index.bytes)[entry] = index;
    ((double *)builder->value.bytes)[entry] = value;
    return true;
}

/* Adds an entry with a name of `length` bytes, and returns where the caller is to write them, or
 * NULL with no memory. There is room for `slack` bytes more, for copies of a fixed size. */
static inline char *row_builder_open_name(struct row_builder *builder, size_t length, size_t slack,
                                          double value)
{
    const size_t entry = builder->entries;
    const size_t start = builder->text_size;
    if (!block_reserve(&builder->name, entry + 1, sizeof(saew_name)) ||
        !block_reserve(&builder->value, entry + 1, sizeof value) ||
        !block_reserve(&builder->text, start + length + slack, 1))
        return NULL;
    builder->entries = entry + 1;
    builder->text_size = start + length;
    ((saew_name *)builder->name.bytes)[entry].length = length;
    ((double *)builder->value.bytes)[entry] = value;
    return (char *)builder->text.bytes + start;
}

static inline bool row_builder_add_name(struct row_builder *builder, saew_name name, double value)
{
    char *text = row_builder_open_name(builder, name.length, 0, value);
    if (text && name.length)
        memcpy(text, name.text, name.length);
    return text != NULL;
}

bool row_builder_end_row(struct row_builder *builder, double label, double weight);
bool row_builder_end_row_with(struct row_builder *builder, double label, double weight,
                              double offset, double count);
void row_builder_drop_row(struct row_builder *builder);

/* Copies `count` rows from row `first` on. No row may be open, and an empty builder takes on their
 * kind of feature. Rows with no `y` get labels of 0, and `extras` may be NULL. */
bool row_builder_append(struct row_builder *builder, const saew_examples *examples,
                        const saew_extras *extras, size_t first, size_t count);

/* The ended rows, valid until the builder changes. `weight` is NULL if all are 1. */
saew_examples row_builder_examples(struct row_builder *builder);
saew_extras row_builder_extras(const struct row_builder *builder);

/* Keeps the first `rows` rows, and all the memory. */
void row_builder_truncate(struct row_builder *builder, size_t rows);
void row_builder_free(struct row_builder *builder);

/* The extras of the rows from `first` on. */
static inline saew_extras extras_from(saew_extras extras, size_t first)
{
    extras.offset = extras.offset ? extras.offset + first : NULL;
    extras.count = extras.count ? extras.count + first : NULL;
    return extras;
}

/* Where a row's entries start, in either form of matrix. */
static inline size_t matrix_row_start(const saew_matrix *x, size_t row)
{
    return x->indptr ? x->indptr[row] : row * x->columns;
}

#endif
