#include "ensemble/sparse_candidate.h"

void candidate_clear(struct sparse_candidate *sparse, struct cell *cell, double intercept)
{
    const uint32_t *slot = sparse->weights.slot.bytes;
    for (size_t i = 0; i < sparse->weights.size; i++)
        cell[slot[i]].sparse[sparse->kind] = 0;
    sparse->weights.size = 0;
    sparse->intercept = intercept;
}

void candidate_append(struct sparse_candidate *sparse, struct cell *cell, uint32_t slot,
                      double value)
{
    sparse_append(&sparse->weights, slot, value);
    cell[slot].sparse[sparse->kind] = value;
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
