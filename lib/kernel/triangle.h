/* A symmetric matrix, kept as its lower triangle by rows. Rows come in bands, and each is as wide
 * as its band's last, so that the kernel can work in whole tiles. What lies above the diagonal, or
 * in the rest of the last band, means nothing. */
#ifndef SAEW_KERNEL_TRIANGLE_H
#define SAEW_KERNEL_TRIANGLE_H

#include <stddef.h>

enum {
    TRIANGLE_BAND = 16,
    TRIANGLE_MOST = 512, /* rows */
    PANEL_VECTORS = 16,
};

/* Vectors whose outer products wait to be added together, in one pass over the matrix. Each is 0
 * from the matrix's size to the end of its band. */
struct panel {
    /* Without the spare band, a column's values would all compete for one set of the cache. */
    _Alignas(64) double vector[PANEL_VECTORS][TRIANGLE_MOST + TRIANGLE_BAND];
    double factor[PANEL_VECTORS];
    size_t count;
};

static inline size_t triangle_width(size_t row)
{
    return (row / TRIANGLE_BAND + 1) * TRIANGLE_BAND;
}

/* Where a row starts. */
static inline size_t triangle_row(size_t row)
{
    const size_t within = row % TRIANGLE_BAND;
    return ((row - within) / 2 + within) * triangle_width(row);
}

/* The entries that a matrix of `size` rows takes. */
static inline size_t triangle_entries(size_t size)
{
    return size ? triangle_row(triangle_width(size - 1)) : 0;
}

#endif
