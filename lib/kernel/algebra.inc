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
