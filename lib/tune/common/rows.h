/* Labelled rows as the solvers read them, and their products with vectors. Columns that are mostly
 * non-zero come first, as one block for BLAS. The rest are stored both by row and by column. */
#ifndef SAEW_TUNE_COMMON_ROWS_H
#define SAEW_TUNE_COMMON_ROWS_H

#include <stddef.h>
#include <stdint.h>

/* Line k is entries start[k] up to start[k + 1]. */
struct compressed {
    size_t *start;
    uint32_t *at;
    double *value;
};

struct rows {
    size_t count, columns, dense_columns;
    double *block; /* column after column */
    struct compressed by_row, by_column;
    double *y, *weight;
    uint32_t *origin; /* each row's place in the caller's order */
};

static inline const double *rows_dense_column(const struct rows *rows, size_t column)
{
    return rows->block + column * rows->count;
}

static inline const double *rows_column_values(const struct rows *rows, size_t column)
{
    return column < rows->dense_columns ? rows_dense_column(rows, column)
                                        : rows->by_column.value + rows->by_column.start[column];
}

/* The values stored, in one column and in all. */
size_t rows_column_size(const struct rows *rows, size_t column);
size_t rows_size(const struct rows *rows);

double rows_column_dot(const struct rows *rows, size_t column, const double *vector);

/* vector += factor * column, and the same with each row times its `weight`. */
void rows_column_add(const struct rows *rows, size_t column, double factor, double *vector);
void rows_column_add_weighted(const struct rows *rows, size_t column, double factor,
                              const double *weight, double *vector);

/* The weighted sums of a column's values and of their squares. */
void rows_column_moments(const struct rows *rows, size_t column, const double *weight, double *sum,
                         double *squares);

/* margin = intercept + X weights. Returns the multiply-adds, as zero weights cost nothing. */
size_t rows_predict(const struct rows *rows, const double *weights, double intercept,
                    double *margin);

/* For the `count` rows from `first`: margin = X weights, and sum += X' factor. */
void rows_multiply(const struct rows *rows, size_t first, size_t count, const double *weights,
                   double *margin);
void rows_accumulate(const struct rows *rows, size_t first, size_t count, const double *factor,
                     double *sum);

/* One row in full. */
void rows_expand(const struct rows *rows, size_t row, double *values);

#endif
