/* Sparse vectors over slots: the numbers 0, 1, 2... that a map gives to its keys. */
#ifndef SAEW_BASE_SPARSE_H
#define SAEW_BASE_SPARSE_H

#include <stdint.h>

#include "base/block.h"

/* A view of arrays that belong to someone else. With no `slot`, the values are at 0, 1, 2... */
struct sparse {
    size_t size;
    const uint32_t *slot;
    const double *value;
};

static inline uint32_t sparse_slot(struct sparse vector, size_t entry)
{
    return vector.slot ? vector.slot[entry] : (uint32_t)entry;
}

/* The arrays of a sparse vector that is being built. All zeros is empty. */
struct sparse_buffer {
    size_t size;
    struct block slot, value;
};

/* Makes room for `size` entries in all. Returns false with no memory. */
static inline bool sparse_reserve(struct sparse_buffer *buffer, size_t size)
{
    return block_reserve(&buffer->slot, size, sizeof(uint32_t)) &&
           block_reserve(&buffer->value, size, sizeof(double));
}

/* The room must have been reserved. */
static inline void sparse_append(struct sparse_buffer *buffer, uint32_t slot, double value)
{
    ((uint32_t *)buffer->slot.bytes)[buffer->size] = slot;
    ((double *)buffer->value.bytes)[buffer->size++] = value;
}

static inline struct sparse sparse_view(const struct sparse_buffer *buffer)
{
    return (struct sparse){buffer->size, buffer->slot.bytes, buffer->value.bytes};
}

static inline void sparse_free(struct sparse_buffer *buffer)
{
    block_free(&buffer->slot);
    block_free(&buffer->value);
    buffer->size = 0;
}

#endif
