#include "kernel/products.h"

#include <string.h>

enum {
    SPARSE_PART = 6 /* a row with under this part of the variables is added pair by pair */
};

/* The variables are put in order first, so that each pass stays in one row of the matrix. */
static void add_pairs(double *matrix, const struct triangle_values *own, double factor)
{
    uint64_t present[TRIANGLE_MOST / 64] = {0};
    double by_variable[TRIANGLE_MOST], value[TRIANGLE_MOST];
    for (size_t i = 0; i < own->size; i++) {
        present[own->variable[i] / 64] |= UINT64_C(1) << own->variable[i] % 64;
        by_variable[own->variable[i]] = own->value[i];
    }
    uint16_t variable[TRIANGLE_MOST];
    size_t size = 0;
    for (size_t word = 0; word < TRIANGLE_MOST / 64; word++)
        for (uint64_t bits = present[word]; bits; bits &= bits - 1, size++) {
            variable[size] = (uint16_t)(64 * word + (size_t)__builtin_ctzll(bits));
            value[size] = by_variable[variable[size]];
        }
    for (size_t a = 0; a < size; a++) {
        double *row = matrix + triangle_row(variable[a]);
        const double scaled = factor * value[a];
        for (size_t b = 0; b <= a; b++)
            row[variable[b]] += scaled * value[b];
    }
}

void products_add(struct products *products, const struct triangle_values *row, double factor)
{
    if (row->size == 0 || row->size * SPARSE_PART < products->size) {
        add_pairs(products->matrix, row, factor);
        return;
    }
    struct panel *waiting = &products->waiting;
    double *vector = waiting->vector[waiting->count];
    memset(vector, 0, triangle_width(products->size - 1) * sizeof *vector);
    for (size_t i = 0; i < row->size; i++)
        vector[row->variable[i]] = row->value[i];
    waiting->factor[waiting->count++] = factor;
    if (waiting->count == PANEL_VECTORS)
        products_flush(products);
}

void products_flush(struct products *products)
{
    if (products->waiting.count > 0)
        products->kernel->add_products(products->matrix, products->size, &products->waiting);
    products->waiting.count = 0;
}
