#include "ensemble/sparse_candidate.h"

#include "ensemble/refit_result.h"

static void candidate_clear(struct sparse_candidate *sparse, struct cell *cell, double intercept)
{
    const uint32_t *slot = sparse->weights.slot.bytes;
    for (size_t i = 0; i < sparse->weights.size; i++)
        cell[slot[i]].sparse[sparse->kind] = 0;
    sparse->weights.size = 0;
    sparse->intercept = intercept;
}

static void candidate_append(struct sparse_candidate *sparse, struct cell *cell, uint32_t slot,
                             double value)
{
    sparse_append(&sparse->weights, slot, value);
    cell[slot].sparse[sparse->kind] = value;
}

void candidate_copy(struct sparse_candidate *sparse, struct cell *cell, struct sparse weights,
                    double intercept)
{
    candidate_clear(sparse, cell, intercept);
    for (size_t i = 0; i < weights.size; i++)
        if (weights.value[i] != 0)
            candidate_append(sparse, cell, weights.slot[i], weights.value[i]);
}

void candidate_take_refit(struct sparse_candidate *sparse, struct cell *cell,
                          const struct window *window, const void *result)
{
    const struct refit_result decoded = refit_result_decode(result);
    candidate_clear(sparse, cell, decoded.intercept);
    for (size_t i = 0; i < decoded.size; i++) {
        uint32_t slot = 0;
        const double weight = refit_result_weight(result, i, &slot);
        if (!window_evicted(window, slot, decoded.rows_seen))
            candidate_append(sparse, cell, slot, weight);
    }
}

void candidate_assess(const struct sparse_candidate *sparse, struct sparse weights,
                      struct assessment *assessment)
{
    (void)sparse;
    for (size_t i = 0; i < weights.size; i++)
        assessment[i].error = INFINITY;
}

void candidate_transfer(struct sparse_candidate *sparse, struct cell *cell, size_t slots,
                        struct archive *archive)
{
    if (archive_loading(archive))
        candidate_clear(sparse, cell, 0);
    size_t size = sparse->weights.size;
    archive_finite(archive, &sparse->intercept, 1);
    archive_size(archive, &size, slots, "a sparse candidate's size");
    archive_sparse(archive, &sparse->weights, size, slots);
    const struct sparse weights = sparse_view(&sparse->weights);
    for (size_t i = 0; archive_loading(archive) && i < weights.size; i++)
        cell[weights.slot[i]].sparse[sparse->kind] = weights.value[i];
}
