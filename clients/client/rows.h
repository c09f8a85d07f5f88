/* Cutting labelled rows into smaller batches. */
#ifndef CLIENT_ROWS_H
#define CLIENT_ROWS_H

#include "base/row_builder.h"

/* A view of some rows, with no copy. It points into `all` and into `indptr`, which has room for the
 * rows and one more. */
static inline saew_examples rows_slice(const saew_examples *all, size_t first, size_t rows,
                                       uint64_t *indptr)
{
    const saew_vector *entries = &all->x.entries;
    const size_t start = matrix_row_start(&all->x, first);
    for (size_t row = 0; row <= rows; row++)
        indptr[row] = matrix_row_start(&all->x, first + row) - start;
    const saew_vector part = {indptr[rows], start ? entries->value + start : entries->value,
                              entries->index ? entries->index + start : NULL,
                              entries->name ? entries->name + start : NULL};
    return (saew_examples){{rows, all->x.columns, all->x.indptr ? indptr : NULL, part},
                           all->y ? all->y + first : NULL,
                           all->weight ? all->weight + first : NULL};
}

#endif
