#include "base/buckets.h"

enum {
    /* It grows at this many entries a bucket. An entry then costs 11 to 16 bytes, or up to 14 if
     * the table is thrifty, and grows by a quarter and not by half. */
    MOST_ENTRIES = 6,
    /* So the last old bucket has moved before the load passes 6.5 entries. */
    MOVES_PER_INSERTION = 2,
    FIRST_BUCKETS = 4,
    /* Buckets given back at a time: 2 MiB, so that no huge page is split. The first lot is kept to
     * the end, because the last buckets spill into it. */
    DISCARDED_TOGETHER = 32768,
};

static struct bucket *bucket_at(const struct bucket_array *array, size_t place)
{
    return (struct bucket *)array->block.bytes + place;
}

static size_t next_place(const struct bucket_array *array, size_t place)
{
    return place + 1 == array->count ? 0 : place + 1;
}

/* By bisection: a vector load would wait for the entry that was just stored. */
static size_t bucket_size(const struct bucket *bucket)
{
    size_t size = 0;
    for (size_t step = BUCKET_ENTRIES / 2; step > 0; step /= 2)
        size += bucket->mark[size + step - 1] ? step : 0;
    return size + (bucket->mark[size] != 0);
}

static bool bucket_full(const struct bucket *bucket)
{
    return bucket->mark[BUCKET_ENTRIES - 1] != 0;
}

uint32_t buckets_next(const struct buckets *table, uint32_t tag, size_t *cursor)
{
    if (table->entries == 0)
        return 0;
    const uint32_t hash = buckets_hash(table->seed, tag);
    const struct bucket_array *array = buckets_array(table, hash);
    size_t place = bucket_place(array, hash) + *cursor / BUCKET_ENTRIES;
    if (place >= array->count)
        place -= array->count;
    for (;; place = next_place(array, place)) {
        const struct bucket *bucket = bucket_at(array, place);
        const size_t passed = *cursor - *cursor % BUCKET_ENTRIES;
        const size_t first = bucket_match(bucket, tag) ? *cursor - passed : BUCKET_ENTRIES;
        for (size_t i = first; i < BUCKET_ENTRIES; i++) {
            if (bucket->tag[i] == tag) {
                *cursor = passed + i + 1;
                return bucket->mark[i];
            }
        }
        if (!bucket_full(bucket))
            return 0;
        *cursor = passed + BUCKET_ENTRIES;
    }
}

static void put(const struct bucket_array *array, uint32_t hash, uint32_t tag, uint32_t mark)
{
    size_t place = bucket_place(array, hash);
    while (bucket_full(bucket_at(array, place)))
        place = next_place(array, place);
    struct bucket *bucket = bucket_at(array, place);
    const size_t size = bucket_size(bucket);
    bucket->tag[size] = tag;
    bucket->mark[size] = mark;
}

/* Copies the entries whose home is the next old bucket. The originals stay, out of reach, so that
 * the buckets which others spilled over remain full. */
static void move_bucket(struct buckets *table)
{
    const size_t home = table->moved++;
    for (size_t place = home;; place = next_place(&table->old, place)) {
        const struct bucket *bucket = bucket_at(&table->old, place);
        for (size_t i = 0; i < BUCKET_ENTRIES && bucket->mark[i]; i++) {
            const uint32_t hash = buckets_hash(table->seed, bucket->tag[i]);
            if (bucket_place(&table->old, hash) == home)
                put(&table->current, hash, bucket->tag[i], bucket->mark[i]);
        }
        if (!bucket_full(bucket))
            break;
    }
    if (table->moved == table->old.count) {
        block_free(&table->old.block);
        table->old.count = table->moved = 0;
    } else if (table->moved % DISCARDED_TOGETHER == 0 && table->moved > DISCARDED_TOGETHER) {
        block_discard(&table->old.block,
                      (table->moved - DISCARDED_TOGETHER) * sizeof(struct bucket),
                      table->moved * sizeof(struct bucket));
    }
}

static bool start_growing(struct buckets *table)
{
    const size_t count = table->current.count;
    struct bucket_array larger = {.count = count ? count + count / (table->thrifty ? 4 : 2)
                                                 : FIRST_BUCKETS};
    if (!block_reserve(&larger.block, larger.count, sizeof(struct bucket)))
        return false;
    table->old = table->current;
    table->current = larger;
    return true;
}

bool buckets_insert(struct buckets *table, uint32_t tag, uint32_t mark)
{
    if (table->entries >= MOST_ENTRIES * table->current.count && !start_growing(table))
        return false;
    for (int move = 0; move < MOVES_PER_INSERTION && table->old.count; move++)
        move_bucket(table);
    const uint32_t hash = buckets_hash(table->seed, tag);
    put(buckets_array(table, hash), hash, tag, mark);
    table->entries++;
    return true;
}

static void take_out(struct bucket *bucket, size_t entry)
{
    const size_t last = bucket_size(bucket) - 1;
    bucket->tag[entry] = bucket->tag[last];
    bucket->mark[entry] = bucket->mark[last];
    bucket->tag[last] = bucket->mark[last] = 0;
}

static size_t distance(const struct bucket_array *array, size_t from, size_t to)
{
    return to >= from ? to - from : to + array->count - from;
}

/* The bucket at `gap` was full and no longer is. Brings back what had spilled over it. */
static void close_gap(const struct bucket_array *array, uint64_t seed, size_t gap)
{
    bool spills = true;
    for (size_t place = next_place(array, gap); spills; place = next_place(array, place)) {
        struct bucket *bucket = bucket_at(array, place);
        spills = bucket_full(bucket);
        for (size_t i = 0; i < BUCKET_ENTRIES && bucket->mark[i]; i++) {
            const size_t home = bucket_place(array, buckets_hash(seed, bucket->tag[i]));
            if (distance(array, home, place) >= distance(array, gap, place)) {
                bucket_at(array, gap)->tag[BUCKET_ENTRIES - 1] = bucket->tag[i];
                bucket_at(array, gap)->mark[BUCKET_ENTRIES - 1] = bucket->mark[i];
                take_out(bucket, i);
                gap = place;
                break;
            }
        }
    }
}

void buckets_remove(struct buckets *table, uint32_t tag, uint32_t mark)
{
    size_t cursor = 0;
    for (uint32_t found; (found = buckets_next(table, tag, &cursor)) != mark;)
        if (!found)
            return;
    const uint32_t hash = buckets_hash(table->seed, tag);
    const struct bucket_array *array = buckets_array(table, hash);
    const size_t place = (bucket_place(array, hash) + (cursor - 1) / BUCKET_ENTRIES) % array->count;
    const bool spilled = bucket_full(bucket_at(array, place));
    take_out(bucket_at(array, place), (cursor - 1) % BUCKET_ENTRIES);
    if (spilled)
        close_gap(array, table->seed, place);
    table->entries--;
}

size_t buckets_memory(const struct buckets *table)
{
    return table->current.count * sizeof(struct bucket);
}

void buckets_free(struct buckets *table)
{
    block_free(&table->current.block);
    block_free(&table->old.block);
    *table = (struct buckets){.seed = table->seed};
}
