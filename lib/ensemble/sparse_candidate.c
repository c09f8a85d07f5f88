#include "ensemble/sparse_candidate.h"

#include "ensemble/fields.h"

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

static void load(struct sparse_candidate *sparse, struct cell *cell, size_t size, size_t slots,
                 struct archive *archive)
{
    candidate_clear(sparse, cell, sparse->intercept);
    if (!sparse_reserve(&sparse->weights, size)) {
        archive_no_memory(archive);
        return;
    }
    uint32_t *slot = sparse->weights.slot.bytes;
    double *value = sparse->weights.value.bytes;
    archive_slots(archive, slot, size, slots);
    archive_finite(archive, value, size);
    for (size_t i = 0; i < size && archive_ok(archive); i++)
        candidate_append(sparse, cell, slot[i], value[i]);
}

void candidate_transfer(struct sparse_candidate *sparse, struct cell *cell, size_t slots,
                        struct archive *archive)
{
    archive_finite(archive, &sparse->intercept, 1);
    size_t size = sparse->weights.size;
    transfer_size(archive, &size, slots, "a sparse candidate's size");
    if (archive_loading(archive)) {
        load(sparse, cell, size, slots, archive);
        return;
    }
    archive_u32(archive, sparse->weights.slot.bytes, size);
    archive_f64(archive, sparse->weights.value.bytes, size);
}
