/* The design matrix X as the solvers read it, with its rows' labels and weights. Columns that are
 * mostly non-zero come first, as one block for BLAS. The rest are stored by row and by column. */
#ifndef SAEW_TUNE_COMMON_DESIGN_H
#define SAEW_TUNE_COMMON_DESIGN_H

#include <stddef.h>
#include <stdint.h>

/* Compressed sparse rows or columns: line k is entries start[k] up to start[k + 1]. */
struct compressed {
    size_t *start;
    uint32_t *at;
    double *value;
};

struct design {
    size_t rows, columns, dense_columns;
    double *block; /* column after column */
    struct compressed by_row, by_column;
    double *y, *weight;
    uint32_t *origin; /* each row's place in the caller's order */
};

static inline const double *design_dense_column(const struct design *design, size_t column)
{
    return design->block + column * design->rows;
}

static inline const double *design_column_values(const struct design *design, size_t column)
{
    return column < design->dense_columns
               ? design_dense_column(design, column)
               : design->by_column.value + design->by_column.start[column];
}

/* The values stored, in one column and in all. */
size_t design_column_size(const struct design *design, size_t column);
size_t design_size(const struct design *design);

double design_column_dot(const struct design *design, size_t column, const double *vector);

/* vector += factor * column, and the same with each row times its `weight`. */
void design_column_add(const struct design *design, size_t column, double factor, double *vector);
void design_column_add_weighted(const struct design *design, size_t column, double factor,
                                const double *weight, double *vector);

/* The weighted sums of a column's values and of their squares. */
void design_column_moments(const struct design *design, size_t column, const double *weight,
                           double *sum, double *squares);

/* margin = intercept + X weights. Returns the multiply-adds, as zero weights cost nothing. */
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
