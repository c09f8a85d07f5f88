#include "ensemble/sparse.h"

#include "ensemble/fields.h"

bool sparse_reserve(struct sparse *sparse, size_t size)
{
    return block_reserve(&sparse->slot, size, sizeof(uint32_t)) &&
           block_reserve(&sparse->value, size, sizeof(double));
}

void sparse_free(struct sparse *sparse)
{
    block_free(&sparse->slot);
    block_free(&sparse->value);
}

void sparse_clear(struct sparse *sparse, struct cell *cell, double intercept)
{
    const uint32_t *slot = sparse->slot.bytes;
    for (size_t i = 0; i < sparse->size; i++)
        cell[slot[i]].sparse[sparse->kind] = 0;
    sparse->size = 0;
    sparse->intercept = intercept;
}

void sparse_append(struct sparse *sparse, struct cell *cell, uint32_t slot, double value)
{
    ((uint32_t *)sparse->slot.bytes)[sparse->size] = slot;
    ((double *)sparse->value.bytes)[sparse->size++] = value;
    cell[slot].sparse[sparse->kind] = value;
}

struct learner_estimate sparse_weights(const struct sparse *sparse, double *intercept)
{
    *intercept = sparse->intercept;
    return (struct learner_estimate){sparse->size, sparse->slot.bytes, sparse->value.bytes};
}

static void load(struct sparse *sparse, struct cell *cell, size_t size, size_t slots,
                 struct archive *archive)
{
    sparse_clear(sparse, cell, sparse->intercept);
    if (!sparse_reserve(sparse, size)) {
        archive_no_memory(archive);
        return;
    }
    uint32_t *slot = sparse->slot.bytes;
    double *value = sparse->value.bytes;
    archive_slots(archive, slot, size, slots);
    archive_finite(archive, value, size);
    for (size_t i = 0; i < size && archive_ok(archive); i++)
        sparse_append(sparse, cell, slot[i], value[i]);
}

void sparse_transfer(struct sparse *sparse, struct cell *cell, size_t slots,
                     struct archive *archive)
{
    archive_finite(archive, &sparse->intercept, 1);
    size_t size = sparse->size;
    transfer_size(archive, &size, slots, "a sparse candidate's size");
    if (archive_loading(archive)) {
        load(sparse, cell, size, slots, archive);
        return;
    }
    archive_u32(archive, sparse->slot.bytes, size);
    archive_f64(archive, sparse->value.bytes, size);
}
