/* A sparse candidate: a list of weights that stays put while the rows go by. Each weight is also
 * written in its feature's cell, where a row finds it without another cache miss. */
#ifndef SAEW_ENSEMBLE_SPARSE_CANDIDATE_H
#define SAEW_ENSEMBLE_SPARSE_CANDIDATE_H

#include "base/sparse.h"
#include "ensemble/cell.h"
#include "ensemble/window.h"

/* All zeros, but for its kind, has no weights. */
struct sparse_candidate {
    enum sparse_kind kind;
    struct sparse_buffer weights;
    double intercept;
    struct block assessments; /* a refit's, in the order of its weights, which is by slot */
};

/* Room beyond the weights is never touched, and takes no memory. */
static inline size_t candidate_memory(const struct sparse_candidate *sparse)
{
    const size_t assessed = sparse->kind == SPARSE_REFIT ? sizeof(struct assessment) : 0;
    return sparse->weights.size * (sizeof(uint32_t) + sizeof(double) + assessed);
}

/* Returns false with no memory. */
bool candidate_reserve_refit(struct sparse_candidate *sparse, size_t size);
void candidate_free(struct sparse_candidate *sparse);

/* Each replaces the weights, for which there must be room. `result` is as in refit_result.h. */
void candidate_copy(struct sparse_candidate *sparse, struct cell *cell, struct sparse weights,
                    double intercept);
void candidate_take_refit(struct sparse_candidate *sparse, struct cell *cell,
                          const struct window *window, const void *result);

/* Sets a slot's weight to 0, in one candidate of each kind. */
void candidates_forget(struct sparse_candidate *sparse, struct cell *cell, uint32_t slot);

/* Writes what the refit found of these weights, which are its own. A feature that had left the
 * window keeps the spread that it has. */
void candidate_assess(const struct sparse_candidate *sparse, struct sparse weights,
                      struct assessment *assessment);

/* The margins of one candidate of each kind. `fetches` says that no loop over the row came before.
 */
static inline void candidate_margins(const struct sparse_candidate *sparse, const struct cell *cell,
                                     const struct row *row, bool fetches, double *margin)
{
    double sum[SPARSE_KINDS] = {0};
    for (size_t i = 0; i < row->size; i++) {
        if (fetches)
            cell_fetch_ahead(cell, row, i);
        for (int kind = 0; kind < SPARSE_KINDS; kind++)
            sum[kind] += cell[row->slot[i]].sparse[kind] * row->value[i];
    }
    for (int kind = 0; kind < SPARSE_KINDS; kind++)
        margin[kind] = row->offset + sparse[kind].intercept + sum[kind];
}

void candidate_transfer(struct sparse_candidate *sparse, struct cell *cell, size_t slots,
                        struct archive *archive);

#endif
