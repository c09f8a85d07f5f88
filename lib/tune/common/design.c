#include "tune/common/design.h"

#include <cblas.h>
#include <string.h>

static double line_dot(const struct compressed *lines, size_t line, const double *vector)
{
    double sum = 0;
    for (size_t k = lines->start[line]; k < lines->start[line + 1]; k++)
        sum += lines->value[k] * vector[lines->at[k]];
    return sum;
}

static void line_add(const struct compressed *lines, size_t line, double factor, double *vector)
{
    for (size_t k = lines->start[line]; k < lines->start[line + 1]; k++)
        vector[lines->at[k]] += factor * lines->value[k];
}

size_t design_column_size(const struct design *design, size_t column)
{
    const size_t *start = design->by_column.start;
    return column < design->dense_columns ? design->rows : start[column + 1] - start[column];
}

size_t design_size(const struct design *design)
{
    return design->rows * design->dense_columns + design->by_row.start[design->rows];
}

double design_column_dot(const struct design *design, size_t column, const double *vector)
{
    if (column < design->dense_columns)
        return cblas_ddot((int)design->rows, design_dense_column(design, column), 1, vector, 1);
    return line_dot(&design->by_column, column, vector);
}

void design_column_add(const struct design *design, size_t column, double factor, double *vector)
{
    if (column < design->dense_columns)
        cblas_daxpy((int)design->rows, factor, design_dense_column(design, column), 1, vector, 1);
    else
        line_add(&design->by_column, column, factor, vector);
}

void design_column_add_weighted(const struct design *design, size_t column, double factor,
                                const double *weight, double *vector)
{
    if (column < design->dense_columns) {
        const double *value = design_dense_column(design, column);
        for (size_t i = 0; i < design->rows; i++)
            vector[i] += factor * weight[i] * value[i];
        return;
    }
    const struct compressed *lines = &design->by_column;
    for (size_t k = lines->start[column]; k < lines->start[column + 1]; k++)
        vector[lines->at[k]] += factor * weight[lines->at[k]] * lines->value[k];
}

void design_column_moments(const struct design *design, size_t column, const double *weight,
                           double *sum, double *squares)
{
    const struct compressed *lines = &design->by_column;
    const size_t size = design_column_size(design, column);
    const int dense = column < design->dense_columns;
    const double *value = design_column_values(design, column);
    const uint32_t *at = lines->at + lines->start[column];
    double first = 0, second = 0;
    for (size_t k = 0; k < size; k++) {
        const double weighted = weight[dense ? k : at[k]] * value[k];
        first += weighted;
        second += weighted * value[k];
    }
    *sum = first;
    *squares = second;
}

size_t design_predict(const struct design *design, const double *weights, double intercept,
                      double *margin)
{
    size_t work = design->rows + design->columns;
    for (size_t i = 0; i < design->rows; i++)
        margin[i] = intercept;
    for (size_t j = 0; j < design->columns; j++) {
        if (weights[j] != 0) {
            design_column_add(design, j, weights[j], margin);
            work += design_column_size(design, j);
        }
    }
    return work;
}

void design_multiply(const struct design *design, size_t first, size_t count, const double *weights,
                     double *margin)
{
    for (size_t i = 0; i < count; i++)
        margin[i] = line_dot(&design->by_row, first + i, weights);
    cblas_dgemv(CblasColMajor, CblasNoTrans, (int)count, (int)design->dense_columns, 1,
                design->block + (design->dense_columns ? first : 0), (int)design->rows, weights, 1,
                1, margin, 1);
}

void design_accumulate(const struct design *design, size_t first, size_t count,
                       const double *factor, double *sum)
{
    for (size_t i = 0; i < count; i++)
        if (factor[i] != 0)
            line_add(&design->by_row, first + i, factor[i], sum);
    cblas_dgemv(CblasColMajor, CblasTrans, (int)count, (int)design->dense_columns, 1,
                design->block + (design->dense_columns ? first : 0), (int)design->rows, factor, 1,
                1, sum, 1);
}

void design_expand(const struct design *design, size_t row, double *values)
{
    memset(values, 0, design->columns * sizeof *values);
    for (size_t j = 0; j < design->dense_columns; j++)
        values[j] = design_dense_column(design, j)[row];
    line_add(&design->by_row, row, 1, values);
}
