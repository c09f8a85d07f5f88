/* Sums the outer products of rows into a triangle. */
#ifndef SAEW_KERNEL_PRODUCTS_H
#define SAEW_KERNEL_PRODUCTS_H

#include "kernel/kernel.h"

/* A row's values at some of the triangle's variables. */
struct triangle_values {
    size_t size;
    uint16_t variable[TRIANGLE_MOST];
    double value[TRIANGLE_MOST];
};

/* Starts as all zeros but for the first three. */
struct products {
    const struct kernel *kernel;
    double *matrix;
    size_t size;
    struct panel waiting;
};

void products_add(struct products *products, const struct triangle_values *row, double factor);

/* The matrix is whole only after this. */
void products_flush(struct products *products);

#endif
