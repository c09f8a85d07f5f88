#include "kernel/products.h"

#include <string.h>

enum {
    SPARSE_PART = 6 /* a row with under this part of the variables is added pair by pair */
};

static void add_pairs(double *matrix, const struct triangle_values *own, double factor)
{
    size_t row[TRIANGLE_MOST];
    for (size_t a = 0; a < own->size; a++) {
        const double scaled = factor * own->value[a];
        row[a] = triangle_row(own->variable[a]);
        for (size_t b = 0; b <= a; b++) {
            const size_t one = row[a] + own->variable[b];
            const size_t other = row[b] + own->variable[a];
            matrix[one > other ? one : other] += scaled * own->value[b];
        }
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
