#include "copies.h"

#include <math.h>
#include <stdlib.h>

/* Bounds on the copies of one batch, beyond one of each row. */
static const double MOST_COPIES = 1 << 17, MOST_ENTRIES = 1 << 21;

static double share_to_copy(const saew_matrix *x, const double *count)
{
    double rows = 0, entries = 0;
    for (size_t row = 0; row < x->rows; row++) {
        rows += count[row];
        entries += count[row] * (double)(matrix_row_start(x, row + 1) - matrix_row_start(x, row));
    }
    return fmin(1, fmin(MOST_COPIES / rows, MOST_ENTRIES / fmax(entries, 1)));
}

/* The row of each copy, shuffled; to be freed. */
static uint32_t *draw_order(const double *count, size_t rows, double share, size_t *total)
{
    *total = 0;
    for (size_t row = 0; row < rows; row++)
        *total += (size_t)ceil(share * count[row]);
    uint32_t *order = calloc(*total + 1, sizeof *order);
    unsigned short seed[3] = {1, 2, 3};
    for (size_t row = 0, placed = 0; order && row < rows; row++) {
        for (size_t left = (size_t)ceil(share * count[row]); left > 0; left--, placed++) {
            const size_t other = (size_t)nrand48(seed) % (placed + 1);
            order[placed] = order[other];
            order[other] = (uint32_t)row;
        }
    }
    return order;
}

bool copies_make(struct row_builder *copies, saew_examples *examples, saew_extras *extras)
{
    const double *count = extras->count;
    if (!count || !examples->x.rows)
        return true;
    const double share = share_to_copy(&examples->x, count);
    size_t total = 0;
    uint32_t *order = draw_order(count, examples->x.rows, share, &total);
    extras->count = NULL;
    row_builder_truncate(copies, 0);
    bool made = order != NULL;
    for (size_t copy = 0; made && copy < total; copy++)
        made = row_builder_append(copies, examples, extras, order[copy], 1);
    double *weight = copies->weight.bytes;
    for (size_t copy = 0; made && copy < total; copy++)
        weight[copy] *= count[order[copy]] / ceil(share * count[order[copy]]);
    free(order);
    *examples = row_builder_examples(copies);
    examples->weight = weight;
    extras->offset = row_builder_extras(copies).offset;
    return made;
}
