/* The kernel's dense algebra. BLAS would do it, but may allocate, which a commit must not. */
#include "kernel/kernel.h"

static void add(double *restrict to, double factor, const double *restrict from, size_t size)
{
    size_t i = 0;
    for (; i + LANES <= size; i += LANES)
        store(to + i, load(to + i) + factor * load(from + i));
    for (; i < size; i++)
        to[i] += factor * from[i];
}

/* LANES rows by two vectors of columns stay in registers while the whole panel is added. */
INLINE void add_tile(double *matrix, size_t row, size_t column, const struct panel *panel,
                     double (*scaled)[LANES])
{
    double *corner = matrix + triangle_row(row) + column;
    const size_t stride = triangle_width(row);
    real sum[LANES][2];
    EACH_LANE (i)
        UNROLLED (k, 2)
            sum[i][k] = load(corner + i * stride + k * LANES);
    for (size_t r = 0; r < panel->count; r++) {
        const double *across = panel->vector[r] + column;
        EACH_LANE (i)
            UNROLLED (k, 2)
                sum[i][k] += scaled[r][i] * load(across + k * LANES);
    }
    EACH_LANE (i)
        UNROLLED (k, 2)
            store(corner + i * stride + k * LANES, sum[i][k]);
}

static void add_products(double *matrix, size_t size, const struct panel *panel)
{
    for (size_t row = 0; row < size; row += LANES) {
        double scaled[PANEL_VECTORS][LANES];
        for (size_t r = 0; r < panel->count; r++)
            store(scaled[r], panel->factor[r] * load(panel->vector[r] + row));
        for (size_t column = 0; column < row + LANES; column += (size_t)2 * LANES)
            add_tile(matrix, row, column, panel, scaled);
    }
}

/* The `count` rows from `row` on. Each entry is read once, for itself and its mirror image. */
INLINE void multiply_rows(const double *restrict matrix, size_t row, size_t count,
                          const double *restrict vector, double *restrict product)
{
    const double *corner = matrix + triangle_row(row);
    const size_t stride = triangle_width(row), whole = row - row % LANES;
    real sum[LANES] = {{0}};
    for (size_t column = 0; column < whole; column += LANES) {
        real mirrored = load(product + column);
        UNROLLED (i, count) {
            const real entries = load(corner + i * stride + column);
            sum[i] += entries * load(vector + column);
            mirrored += entries * vector[row + i];
        }
        store(product + column, mirrored);
    }
    UNROLLED (i, count) {
        const double *own = corner + i * stride;
        product[row + i] = total(sum[i]) + own[row + i] * vector[row + i];
        for (size_t j = whole; j < row + i; j++) {
            product[row + i] += own[j] * vector[j];
            product[j] += own[j] * vector[row + i];
        }
    }
}

static double multiply(const double *matrix, size_t size, const double *vector, double *product)
{
    size_t row = 0;
    for (; row + LANES <= size; row += LANES)
        multiply_rows(matrix, row, LANES, vector, product);
    for (; row < size; row++)
        multiply_rows(matrix, row, 1, vector, product);
    double form = 0;
#pragma omp simd reduction(+ : form)
    for (size_t i = 0; i < size; i++)
        form += vector[i] * product[i];
    return form;
}
