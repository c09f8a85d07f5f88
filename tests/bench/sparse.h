/* The generator of wide, sparse rows that the benchmarks share. */
#ifndef BENCH_SPARSE_H
#define BENCH_SPARSE_H

#include <stdbool.h>

#include "saew.h"

/* Draws `width` distinct indices for each row, unsorted: uniformly or, with `zipf`, index k with a
 * chance close to 1 / (k + 1.5). */
SAEW_API void bench_draw_indices(uint64_t seed, size_t rows, size_t width, size_t features,
                                 bool zipf, uint64_t *index);

/* Values of 0.01 to 1 for those indices, and logistic labels. One feature in 100 matters. */
SAEW_API void bench_draw_values(uint64_t seed, size_t rows, size_t width, const uint64_t *index,
                                double *value, double *y);

#endif
