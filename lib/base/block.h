/* A growing array of bytes, aligned to a cache line. All zeros is an empty one.
 *
 * A large block is mapped from the kernel. It then grows without being copied, its untouched pages
 * take no memory, and it uses huge pages, so that random access does not wait for the page tables.
 */
#ifndef SAEW_BASE_BLOCK_H
#define SAEW_BASE_BLOCK_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct block {
    void *bytes;
    size_t size;
};

bool block_grow(struct block *block, size_t count, size_t item_size);

/* Makes room for `count` items, keeping the contents. New bytes are zero, and `bytes` is not NULL
 * even for no items. With no memory it returns false, and the block is as it was. */
static inline bool block_reserve(struct block *block, size_t count, size_t item_size)
{
    return (block->bytes && count <= block->size / item_size) ||
           block_grow(block, count, item_size);
}

/* Raises `*used` to `count`, which is reserved, and writes the zeros of the items in between. A new
 * page that is first read faults again when it is written, and that stops the other threads too. */
static inline void block_touch(struct block *block, size_t *used, size_t count, size_t item_size)
{
    if (count <= *used)
        return;
    memset((char *)block->bytes + *used * item_size, 0, (count - *used) * item_size);
    *used = count;
}

/* Says that bytes `from` up to `to` are not needed again, so that their pages can be given back. */
void block_discard(struct block *block, size_t from, size_t to);

void block_free(struct block *block);

#endif
