/* The design matrix X as the solvers read it, with its rows' labels and weights. Columns that are
 * mostly non-zero come first, as one block for BLAS. The rest are stored by row and by column. */
#ifndef SAEW_TUNE_COMMON_DESIGN_H
#define SAEW_TUNE_COMMON_DESIGN_H

#include "base/sparse.h"

/* Compressed sparse rows or columns: line k is entries start[k] up to start[k + 1]. */
struct compressed {
    size_t *start;
    uint32_t *slot;
    double *value;
};

struct design {
    size_t rows, columns, dense_columns;
    double *block; /* column after column */
    struct compressed by_row, by_column;
    double *level; /* by column: the one value that a sparse column has, or else 0 */
    double *y, *weight;
    double *offset;   /* NULL if there are none, or if they were taken off the labels */
    double *copies;   /* the rows that each stands for, already in `weight`; or NULL */
    uint32_t *origin; /* each row's place in the caller's order */
};

static inline struct sparse compressed_line(const struct compressed *lines, size_t line)
{
    const size_t start = lines->start[line];
    return (struct sparse){lines->start[line + 1] - start, lines->slot + start,
                           lines->value + start};
}

/* A column's stored values, whose slots are rows. A dense one has no `slot`. */
static inline struct sparse design_column(const struct design *design, size_t column)
{
    if (column >= design->dense_columns)
        return compressed_line(&design->by_column, column);
    return (struct sparse){.size = design->rows, .value = design->block + column * design->rows};
}

static inline double design_offset(const struct design *design, size_t row)
{
    return design->offset ? design->offset[row] : 0;
}

/* The number of values stored. */
size_t design_size(const struct design *design);

double design_column_dot(const struct design *design, size_t column, const double *vector);

/* vector += factor * column, and the same with each row times its `weight`. */
void design_column_add(const struct design *design, size_t column, double factor, double *vector);
void design_column_add_weighted(const struct design *design, size_t column, double factor,
                                const double *weight, double *vector);

/* The weighted sums of a column's values and of their squares. */
void design_column_moments(const struct design *design, size_t column, const double *weight,
                           double *sum, double *squares);

/* margin = offset + intercept + X weights. Returns the multiply-adds, as zero weights cost nothing.
 */
size_t design_predict(const struct design *design, const double *weights, double intercept,
                      double *margin);

/* For the `count` rows from `first`: margin = X weights, and sum += X' factor. */
void design_multiply(const struct design *design, size_t first, size_t count, const double *weights,
                     double *margin);
void design_accumulate(const struct design *design, size_t first, size_t count,
                       const double *factor, double *sum);

/* One row in full. */
void design_expand(const struct design *design, size_t row, double *values);

#endif
