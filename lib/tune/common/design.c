#include "tune/common/design.h"

#include <cblas.h>
#include <string.h>

/* Four sums, so that additions overlap. */
static inline double dot(struct sparse x, const double *vector)
{
    if (!x.slot)
        return cblas_ddot((int)x.size, x.value, 1, vector, 1);
    double sum[4] = {0};
    size_t k = 0;
    for (; k + 4 <= x.size; k += 4)
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++)
            sum[i] += x.value[k + i] * vector[x.slot[k + i]];
    for (; k < x.size; k++)
        sum[0] += x.value[k] * vector[x.slot[k]];
    return (sum[0] + sum[1]) + (sum[2] + sum[3]);
}

/* The same as if the values were all 1. */
static inline double sum_at(struct sparse x, const double *vector)
{
    double sum[4] = {0};
    size_t k = 0;
    for (; k + 4 <= x.size; k += 4)
#pragma GCC unroll 4
        for (size_t i = 0; i < 4; i++)
            sum[i] += vector[x.slot[k + i]];
    for (; k < x.size; k++)
        sum[0] += vector[x.slot[k]];
    return (sum[0] + sum[1]) + (sum[2] + sum[3]);
}

static inline void add(struct sparse x, double factor, double *vector)
{
    if (!x.slot)
        cblas_daxpy((int)x.size, factor, x.value, 1, vector, 1);
    for (size_t k = 0; x.slot && k < x.size; k++)
        vector[x.slot[k]] += factor * x.value[k];
}

size_t design_size(const struct design *design)
{
    return design->rows * design->dense_columns + design->by_row.start[design->rows];
}

double design_column_dot(const struct design *design, size_t column, const double *vector)
{
    const struct sparse x = design_column(design, column);
    const double level = design->level[column];
    return x.slot && level != 0 ? level * sum_at(x, vector) : dot(x, vector);
}

void design_column_add(const struct design *design, size_t column, double factor, double *vector)
{
    const struct sparse x = design_column(design, column);
    const double level = design->level[column];
    if (!x.slot || level == 0)
        add(x, factor, vector);
    else
#pragma GCC unroll 4
        for (size_t k = 0; k < x.size; k++)
            vector[x.slot[k]] += factor * level;
}

void design_column_add_weighted(const struct design *design, size_t column, double factor,
                                const double *weight, double *vector)
{
    const struct sparse x = design_column(design, column);
    const double level = design->level[column];
    if (!x.slot)
#pragma omp simd
        for (size_t k = 0; k < x.size; k++)
            vector[k] += factor * weight[k] * x.value[k];
    else if (level == 0)
        for (size_t k = 0; k < x.size; k++)
            vector[x.slot[k]] += factor * weight[x.slot[k]] * x.value[k];
    else
#pragma GCC unroll 4
        for (size_t k = 0; k < x.size; k++)
            vector[x.slot[k]] += factor * level * weight[x.slot[k]];
}

void design_column_moments(const struct design *design, size_t column, const double *weight,
                           double *sum, double *squares)
{
    const struct sparse x = design_column(design, column);
    const double level = design->level[column];
    double first = 0, second = 0;
    if (x.slot && level != 0) {
        first = level * sum_at(x, weight);
        second = level * first;
    } else if (x.slot) {
        for (size_t k = 0; k < x.size; k++) {
            first += weight[x.slot[k]] * x.value[k];
            second += weight[x.slot[k]] * x.value[k] * x.value[k];
        }
    } else {
#pragma omp simd reduction(+ : first, second)
        for (size_t k = 0; k < x.size; k++) {
            first += weight[k] * x.value[k];
            second += weight[k] * x.value[k] * x.value[k];
        }
    }
    *sum = first;
    *squares = second;
}

size_t design_predict(const struct design *design, const double *weights, double intercept,
                      double *margin)
{
    size_t work = design->rows + design->columns;
    for (size_t i = 0; i < design->rows; i++)
        margin[i] = intercept + design_offset(design, i);
    for (size_t j = 0; j < design->columns; j++) {
        if (weights[j] != 0) {
            design_column_add(design, j, weights[j], margin);
            work += design_column(design, j).size;
        }
    }
    return work;
}

void design_multiply(const struct design *design, size_t first, size_t count, const double *weights,
                     double *margin)
{
    for (size_t i = 0; i < count; i++)
        margin[i] = dot(compressed_line(&design->by_row, first + i), weights);
    cblas_dgemv(CblasColMajor, CblasNoTrans, (int)count, (int)design->dense_columns, 1,
                design->block + (design->dense_columns ? first : 0), (int)design->rows, weights, 1,
                1, margin, 1);
}

void design_accumulate(const struct design *design, size_t first, size_t count,
                       const double *factor, double *sum)
{
    for (size_t i = 0; i < count; i++)
        if (factor[i] != 0)
            add(compressed_line(&design->by_row, first + i), factor[i], sum);
    cblas_dgemv(CblasColMajor, CblasTrans, (int)count, (int)design->dense_columns, 1,
                design->block + (design->dense_columns ? first : 0), (int)design->rows, factor, 1,
                1, sum, 1);
}

void design_expand(const struct design *design, size_t row, double *values)
{
    memset(values, 0, design->columns * sizeof *values);
    for (size_t j = 0; j < design->dense_columns; j++)
        values[j] = design_column(design, j).value[row];
    add(compressed_line(&design->by_row, row), 1, values);
}
