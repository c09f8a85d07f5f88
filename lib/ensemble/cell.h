/* All that the ensemble holds for one feature, in one cache line. All zeros has seen nothing. */
#ifndef SAEW_ENSEMBLE_CELL_H
#define SAEW_ENSEMBLE_CELL_H

#include "ensemble/row.h"

enum {
    ADAGRADS = 4 /* four floats are one vector register on every target */
};

/* A number for each AdaGrad learner. */
typedef float lanes __attribute__((vector_size(ADAGRADS * sizeof(float))));

enum sparse_kind {
    SPARSE_ESTIMATE,
    SPARSE_REFIT,
    SPARSE_KINDS,
};

struct cell {
    /* AdaGrad's. The feature is in units of its scale, and the label of its spread. */
    lanes weight;
    lanes squares;        /* the sum of squared gradients */
    double inverse_scale; /* the scale is the mean size of the non-zero values */
    float count;          /* values that the scale rests on */
    uint32_t misfits;     /* values in a row that were far from the scale */

    double sparse[SPARSE_KINDS]; /* the sparse candidates' weights, in the data's units */
};

_Static_assert(sizeof(struct cell) == 64, "a cell is one cache line");

/* For the first loop over a row, at entry i. Cells are fetched one at a time, since a processor
 * drops a burst of hints. GCC would delete a call that does nothing else, unless it is inlined
 * first. */
static inline __attribute__((always_inline)) void cell_fetch_ahead(const struct cell *cell,
                                                                   const struct row *row, size_t i)
{
    const size_t distance = 128;
    if (i + distance < row->size + row->following)
        __builtin_prefetch(&cell[row->slot[i + distance]], 1);
}

#endif
