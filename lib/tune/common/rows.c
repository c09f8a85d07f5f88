#include "tune/common/rows.h"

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

size_t rows_column_size(const struct rows *rows, size_t column)
{
    const size_t *start = rows->by_column.start;
    return column < rows->dense_columns ? rows->count : start[column + 1] - start[column];
}

size_t rows_size(const struct rows *rows)
{
    return rows->count * rows->dense_columns + rows->by_row.start[rows->count];
}

double rows_column_dot(const struct rows *rows, size_t column, const double *vector)
{
    if (column < rows->dense_columns)
        return cblas_ddot((int)rows->count, rows_dense_column(rows, column), 1, vector, 1);
    return line_dot(&rows->by_column, column, vector);
}

void rows_column_add(const struct rows *rows, size_t column, double factor, double *vector)
{
    if (column < rows->dense_columns)
        cblas_daxpy((int)rows->count, factor, rows_dense_column(rows, column), 1, vector, 1);
    else
        line_add(&rows->by_column, column, factor, vector);
}

void rows_column_add_weighted(const struct rows *rows, size_t column, double factor,
                              const double *weight, double *vector)
{
    if (column < rows->dense_columns) {
        const double *value = rows_dense_column(rows, column);
        for (size_t i = 0; i < rows->count; i++)
            vector[i] += factor * weight[i] * value[i];
        return;
    }
    const struct compressed *lines = &rows->by_column;
    for (size_t k = lines->start[column]; k < lines->start[column + 1]; k++)
        vector[lines->at[k]] += factor * weight[lines->at[k]] * lines->value[k];
}

void rows_column_moments(const struct rows *rows, size_t column, const double *weight, double *sum,
                         double *squares)
{
    const struct compressed *lines = &rows->by_column;
    const size_t size = rows_column_size(rows, column);
    const int dense = column < rows->dense_columns;
    const double *value = rows_column_values(rows, column);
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

size_t rows_predict(const struct rows *rows, const double *weights, double intercept,
                    double *margin)
{
    size_t work = rows->count + rows->columns;
    for (size_t i = 0; i < rows->count; i++)
        margin[i] = intercept;
    for (size_t j = 0; j < rows->columns; j++) {
        if (weights[j] != 0) {
            rows_column_add(rows, j, weights[j], margin);
            work += rows_column_size(rows, j);
        }
    }
    return work;
}

void rows_multiply(const struct rows *rows, size_t first, size_t count, const double *weights,
                   double *margin)
{
    for (size_t i = 0; i < count; i++)
        margin[i] = line_dot(&rows->by_row, first + i, weights);
    cblas_dgemv(CblasColMajor, CblasNoTrans, (int)count, (int)rows->dense_columns, 1,
                rows->block + (rows->dense_columns ? first : 0), (int)rows->count, weights, 1, 1,
                margin, 1);
}

void rows_accumulate(const struct rows *rows, size_t first, size_t count, const double *factor,
                     double *sum)
{
    for (size_t i = 0; i < count; i++)
        if (factor[i] != 0)
            line_add(&rows->by_row, first + i, factor[i], sum);
    cblas_dgemv(CblasColMajor, CblasTrans, (int)count, (int)rows->dense_columns, 1,
                rows->block + (rows->dense_columns ? first : 0), (int)rows->count, factor, 1, 1,
                sum, 1);
}

void rows_expand(const struct rows *rows, size_t row, double *values)
{
    memset(values, 0, rows->columns * sizeof *values);
    for (size_t j = 0; j < rows->dense_columns; j++)
        values[j] = rows_dense_column(rows, j)[row];
    line_add(&rows->by_row, row, 1, values);
}
