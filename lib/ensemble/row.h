/* One row of a batch, as the parts of the ensemble see it. */
#ifndef SAEW_ENSEMBLE_ROW_H
#define SAEW_ENSEMBLE_ROW_H

#include "ensemble/examples.h"

/* Margins are cut to this, far beyond any label, so that squares of losses stay finite. */
#define LARGEST_MARGIN 1e60

/* 2^64 over the golden ratio. Its multiples, modulo 2^64, are spread as evenly as can be. */
static const uint64_t GOLDEN_FRACTION = 0x9E3779B97F4A7C15U;

struct row {
    size_t size;
    const uint32_t *slot;
    const double *value;
    double label;
    double weight; /* of all its copies together */
    double offset;
    double copies;
    size_t following; /* slots of later rows that lie after its own */
};

static inline double row_weight(const struct row_batch *rows, size_t i)
{
    return (rows->weight ? rows->weight[i] : 1) * (rows->copies ? rows->copies[i] : 1);
}

static inline double row_offset(const struct row_batch *rows, size_t i)
{
    return rows->offset ? rows->offset[i] : 0;
}

static inline struct row row_at(const struct row_batch *rows, size_t i)
{
    return (struct row){
        .size = rows->start[i + 1] - rows->start[i],
        .slot = rows->slot + rows->start[i],
        .value = rows->value + rows->start[i],
        .label = rows->label ? rows->label[i] : 0,
        .following = rows->following + rows->start[rows->count] - rows->start[i + 1],
        .weight = row_weight(rows, i),
        .offset = row_offset(rows, i),
        .copies = rows->copies ? rows->copies[i] : 1,
    };
}

/* The rows from `first` on, but no more than `most`. */
static inline struct row_batch row_batch_slice(const struct row_batch *rows, size_t first,
                                               size_t most)
{
    struct row_batch slice = *rows;
    slice.count = rows->count - first < most ? rows->count - first : most;
    slice.start += first;
    slice.following += rows->start[rows->count] - slice.start[slice.count];
    slice.label = rows->label ? rows->label + first : NULL;
    slice.weight = rows->weight ? rows->weight + first : NULL;
    slice.offset = rows->offset ? rows->offset + first : NULL;
    slice.copies = rows->copies ? rows->copies + first : NULL;
    slice.estimate_margin = rows->estimate_margin ? rows->estimate_margin + first : NULL;
    return slice;
}

#endif
