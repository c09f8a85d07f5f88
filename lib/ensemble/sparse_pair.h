/* The two sparse candidates: a copy of SAEW's estimate, and the refit. Each is a list of weights
 * that stays put while the rows go by. Each weight is also written in its feature's cell, where a
 * row finds it without another cache miss. */
#ifndef SAEW_ENSEMBLE_SPARSE_PAIR_H
#define SAEW_ENSEMBLE_SPARSE_PAIR_H

#include "base/sparse.h"
#include "ensemble/cell.h"
#include "ensemble/median_of_means.h"
#include "ensemble/window.h"

/* All zeros has no weights. */
struct sparse_pair {
    struct block cells; /* by slot */
    struct sparse_buffer weights[SPARSE_KINDS];
    double intercept[SPARSE_KINDS];
    struct block assessments; /* the refit's, in the order of its weights, which is by slot */
};

/* These return false with no memory. */
bool pair_reserve(struct sparse_pair *pair, size_t slots);
bool pair_reserve_refit(struct sparse_pair *pair, size_t size);
size_t pair_memory(const struct sparse_pair *pair);
void pair_free(struct sparse_pair *pair);

/* Each replaces a candidate, for which there must be room. `result` is as in refit_result.h. */
void pair_copy_estimate(struct sparse_pair *pair, struct sparse weights, double intercept);
void pair_take_refit(struct sparse_pair *pair, const struct window *window, const void *result);

/* Clears a slot's cell, and sets its weights to 0. */
void pair_forget(struct sparse_pair *pair, uint32_t slot);

/* Writes what the refit found of these weights, which are its own. A feature that had left the
 * window keeps the spread that it has. */
void pair_assess_refit(const struct sparse_pair *pair, struct sparse weights,
                       struct assessment *assessment);

/* The weights are SAEW's, and assessed. One with few events can run far out, where gradients say
 * next to nothing of it. It then takes what the refit found in the rows. */
void pair_lend_assessments(const struct sparse_pair *pair, struct sparse weights,
                           struct assessment *assessment);

/* One margin of each kind. `fetches` says that no loop over the row came before. */
static inline void pair_margins(const struct sparse_pair *pair, const struct row *row, bool fetches,
                                double *margin)
{
    const struct cell *cell = pair->cells.bytes;
    double sum[SPARSE_KINDS] = {0};
    for (size_t i = 0; i < row->size; i++) {
        if (fetches)
            cell_fetch_ahead(cell, row, i);
        for (int kind = 0; kind < SPARSE_KINDS; kind++)
            sum[kind] += cell[row->slot[i]].sparse[kind] * row->value[i];
    }
    for (int kind = 0; kind < SPARSE_KINDS; kind++)
        margin[kind] = clip(row->offset + pair->intercept[kind] + sum[kind], LARGEST_MARGIN);
}

void pair_transfer(struct sparse_pair *pair, size_t slots, struct archive *archive);

#endif
