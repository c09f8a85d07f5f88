/* A hash table from 32-bit tags to 32-bit marks, none of them 0. A tag may have several marks.
 *
 * A bucket is one cache line, and a full one spills into the next. The table grows without a pause:
 * each insertion moves a few buckets into a larger array. A bucket's place rises with the hash, so
 * the new array fills, and the old one is given back, from front to back. */
#ifndef SAEW_BASE_BUCKETS_H
#define SAEW_BASE_BUCKETS_H

#include <stdint.h>
#include <string.h>

#include "base/block.h"

enum {
    BUCKET_ENTRIES = 8
};

/* Entries fill it from the front. */
struct bucket {
    uint32_t tag[BUCKET_ENTRIES];
    uint32_t mark[BUCKET_ENTRIES];
};

struct bucket_array {
    struct block block;
    size_t count;
};

/* All zeros but the seed is an empty table. */
struct buckets {
    uint64_t seed;
    bool thrifty; /* it takes less memory, and moves its entries twice as often */
    size_t entries;
    struct bucket_array current;
    struct bucket_array old; /* empty unless the table is growing */
    size_t moved;            /* buckets of `old` whose entries are now in `current` */
};

/* Two rounds of multiply and shift, so that strides and other patterns spread out evenly. */
static inline uint32_t buckets_hash(uint64_t seed, uint64_t key)
{
    key = (key ^ seed) * 0x9e3779b97f4a7c15U;
    return (uint32_t)((key ^ (key >> 32)) * 0xd6e8feb86659fd93U >> 32);
}

static inline size_t bucket_place(const struct bucket_array *array, uint32_t hash)
{
    return (size_t)((uint64_t)hash * array->count >> 32);
}

static inline const struct bucket_array *buckets_array(const struct buckets *table, uint32_t hash)
{
    const bool waiting = table->old.count && bucket_place(&table->old, hash) >= table->moved;
    return waiting ? &table->old : &table->current;
}

/* Where the search for a tag starts. The table must not be empty. */
static inline const struct bucket *buckets_home(const struct buckets *table, uint32_t tag)
{
    const uint32_t hash = buckets_hash(table->seed, tag);
    const struct bucket_array *array = buckets_array(table, hash);
    return (const struct bucket *)array->block.bytes + bucket_place(array, hash);
}

/* The bitwise OR of the tag's marks in one bucket, with no branch to mispredict. */
static inline uint32_t bucket_match(const struct bucket *bucket, uint32_t tag)
{
    typedef uint32_t four __attribute__((vector_size(16)));
    four part[4];
    memcpy(part, bucket, sizeof part);
    const four found = ((four)(part[0] == tag) & part[2]) | ((four)(part[1] == tag) & part[3]);
    uint64_t half[2];
    memcpy(half, &found, sizeof half);
    const uint64_t both = half[0] | half[1];
    return (uint32_t)(both | both >> 32);
}

/* The same, and with no match it starts to fetch the next bucket, where the search may go on. */
static inline uint32_t bucket_match_ahead(const struct bucket *bucket, uint32_t tag)
{
    const uint32_t mark = bucket_match(bucket, tag);
    __builtin_prefetch(bucket + (!mark & (bucket->mark[BUCKET_ENTRIES - 1] != 0)));
    return mark;
}

/* The tag's next mark, or 0 after the last. `cursor` starts at 0. */
uint32_t buckets_next(const struct buckets *table, uint32_t tag, size_t *cursor);

/* Returns false with no memory. */
bool buckets_insert(struct buckets *table, uint32_t tag, uint32_t mark);

/* Does nothing if the entry is not there. */
void buckets_remove(struct buckets *table, uint32_t tag, uint32_t mark);

size_t buckets_memory(const struct buckets *table);
void buckets_free(struct buckets *table);

#endif
