#include "base/block.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum {
    CACHE_LINE = 64,
    PAGE = 64 << 10, /* a multiple of every usual page size */
    HUGE_PAGE = 2 << 20,
    SMALLEST_MAPPED = 256 << 10,
    SMALLEST_HUGE = 2 * HUGE_PAGE, /* below it, a half-used huge page would be too large a share */
};

static size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

/* Huge pages survive a move only between addresses that are aligned to them. */
static void *map_aligned(size_t size)
{
    char *wide =
        mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (wide == MAP_FAILED)
        return NULL;
    const size_t before = round_up((uintptr_t)wide, HUGE_PAGE) - (uintptr_t)wide;
    if (before)
        munmap(wide, before);
    munmap(wide + before + size, HUGE_PAGE - before);
    return wide + before;
}

static void *allocate(size_t size)
{
    if (size >= SMALLEST_MAPPED)
        return map_aligned(size);
    void *bytes = aligned_alloc(CACHE_LINE, size);
    return bytes ? memset(bytes, 0, size) : NULL;
}

bool block_grow(struct block *block, size_t count, size_t item_size)
{
    if (count > SIZE_MAX / 4 / item_size)
        return false;
    /* A mapped block is not copied, so it can grow in small steps, and stay close to a budget. */
    size_t size = block->size + block->size / (block->size < SMALLEST_MAPPED ? 2 : 16);
    if (size <= count * item_size)
        size = count ? count * item_size : 1;
    size = round_up(size, size < SMALLEST_MAPPED ? CACHE_LINE : PAGE);
    void *bytes = allocate(size);
    if (!bytes)
        return false;
    if (block->size < SMALLEST_MAPPED) {
        if (block->bytes)
            memcpy(bytes, block->bytes, block->size);
        free(block->bytes);
    } else if (mremap(block->bytes, block->size, size, MREMAP_MAYMOVE | MREMAP_FIXED, bytes) ==
               MAP_FAILED) {
        munmap(bytes, size);
        return false;
    }
    if (size >= SMALLEST_HUGE)
        madvise(bytes, size, MADV_HUGEPAGE);
    *block = (struct block){bytes, size};
    return true;
}

void block_discard(struct block *block, size_t from, size_t to)
{
    from = round_up(from, PAGE);
    to -= to % PAGE;
    if (block->size >= SMALLEST_MAPPED && from < to)
        madvise((char *)block->bytes + from, to - from, MADV_DONTNEED);
}

void block_free(struct block *block)
{
    if (block->size >= SMALLEST_MAPPED)
        munmap(block->bytes, block->size);
    else
        free(block->bytes);
    *block = (struct block){0};
}
