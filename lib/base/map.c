#include "base/map.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* In the buckets, a mark is a slot + 1. An index below 2^32 is its own tag, so a match settles it.
 * Any other key's tag is a hash: its mark carries this bit, and its key must be compared. */
static const uint32_t HASHED = UINT32_C(1) << 31;

/* Keys looked up together, so that their cache misses overlap. */
enum {
    BATCH = 128
};

/* The seed comes from an address, so a sender cannot choose keys that pile up. Slots, and so all
 * results, do not depend on it. */
void map_init(struct map *map)
{
    *map = (struct map){.buckets.seed = (uintptr_t)map * 0xbf58476d1ce4e5b9U};
}

void map_free(struct map *map)
{
    block_free(&map->direct);
    block_free(&map->key);
    names_free(&map->names);
    buckets_free(&map->buckets);
    *map = (struct map){.buckets = map->buckets};
}

size_t map_text(const struct map *map)
{
    return map->names.text;
}

size_t map_memory(const struct map *map)
{
    return map->count * sizeof(uint64_t) + map->covered * sizeof(uint32_t) + map->names.end +
           buckets_memory(&map->buckets);
}

static uint64_t index_at(const saew_vector *vector, size_t entry)
{
    return vector->index ? vector->index[entry] : entry;
}

static uint32_t index_tag(const struct map *map, uint64_t index)
{
    return index > UINT32_MAX ? buckets_hash(~map->buckets.seed, index) : (uint32_t)index;
}

static uint32_t name_tag(const struct map *map, saew_name name)
{
    return (uint32_t)XXH3_64bits_withSeed(name.text, name.length, map->buckets.seed);
}

static uint32_t marked_slot(uint32_t mark)
{
    return (mark & ~HASHED) - 1;
}

static uint64_t word_at(const char *text)
{
    uint64_t word = 0;
    memcpy(&word, text, sizeof word);
    return word;
}

/* Word by word, since memcmp reads past a short name, into a cache line that was not fetched. */
static inline bool same_text(const char *a, const char *b, size_t length)
{
    if (length < sizeof(uint64_t))
        return !length || !memcmp(a, b, length);
    const size_t last = length - sizeof(uint64_t);
    uint64_t differences = word_at(a + last) ^ word_at(b + last);
    for (size_t at = 0; at < last; at += sizeof(uint64_t))
        differences |= word_at(a + at) ^ word_at(b + at);
    return !differences;
}

static inline bool has_name(const struct map *map, uint32_t slot, saew_name name)
{
    const saew_name own = map_name(map, slot);
    return own.length == name.length && !map_is_vacant(map, slot) &&
           same_text(own.text, name.text, own.length);
}

static bool has_index(const struct map *map, uint32_t mark, uint64_t index)
{
    return mark & HASHED ? map_indices(map)[marked_slot(mark)] == index : index <= UINT32_MAX;
}

static uint32_t *direct_marks(const struct map *map)
{
    return map->direct.bytes;
}

static uint32_t tag_at(const struct map *map, const saew_vector *vector, size_t entry)
{
    return vector->name ? name_tag(map, vector->name[entry])
                        : index_tag(map, index_at(vector, entry));
}

/* The plain search, for whatever the batches below leave open. */
static uint32_t search(const struct map *map, const saew_vector *vector, size_t entry, uint32_t tag)
{
    const uint64_t index = index_at(vector, entry);
    if (!vector->name && index < map->once_identical && map_indices(map)[index] == index)
        return (uint32_t)index;
    if (!vector->name && index < map->covered && direct_marks(map)[index])
        return direct_marks(map)[index] - 1;
    size_t cursor = 0;
    for (uint32_t mark; (mark = buckets_next(&map->buckets, tag, &cursor));) {
        const uint32_t slot = marked_slot(mark);
        if (vector->name ? has_name(map, slot, vector->name[entry]) : has_index(map, mark, index))
            return slot;
    }
    return MAP_ABSENT;
}

/* Each guess function writes slots that are certain, and MAP_ABSENT for the rest. */
static void guess_small_indices(const struct map *map, const uint64_t *index, size_t count,
                                uint32_t *restrict slot)
{
    const struct bucket *home[BATCH];
    for (size_t i = 0; i < count; i++) {
        home[i] = buckets_home(&map->buckets, (uint32_t)index[i]);
        __builtin_prefetch(home[i]);
    }
    for (size_t i = 0; i < count; i++) {
        const uint32_t mark = bucket_match_ahead(home[i], (uint32_t)index[i]);
        slot[i] = mark & HASHED ? MAP_ABSENT : mark - 1;
    }
}

/* Turns tags into the slots that they probably stand for, and starts fetching those slots' keys. */
static void tags_to_slots(const struct map *map, uint32_t *restrict tag, size_t count)
{
    const struct bucket *home[BATCH];
    for (size_t i = 0; i < count; i++) {
        home[i] = buckets_home(&map->buckets, tag[i]);
        __builtin_prefetch(home[i]);
    }
    for (size_t i = 0; i < count; i++) {
        const uint32_t slot = marked_slot(bucket_match_ahead(home[i], tag[i]));
        tag[i] = slot < map->count ? slot : 0;
        __builtin_prefetch(map_indices(map) + tag[i]);
    }
}

static void guess_hashed_indices(const struct map *map, const uint64_t *index, size_t count,
                                 uint32_t *slot)
{
    for (size_t i = 0; i < count; i++)
        slot[i] = index_tag(map, index[i]);
    tags_to_slots(map, slot, count);
    for (size_t i = 0; i < count; i++)
        if (map_indices(map)[slot[i]] != index[i] || index[i] == MAP_VACANT)
            slot[i] = MAP_ABSENT;
}

static void guess_indices(const struct map *map, const uint64_t *index, size_t count,
                          uint32_t *restrict slot)
{
    const uint32_t *direct = direct_marks(map);
    const size_t covered = map->covered;
    const size_t identical = map->identical;
    uint64_t beyond[BATCH];
    uint32_t place[BATCH];
    size_t others = 0;
    uint64_t bits = 0;
    for (size_t i = 0; covered && i < count; i++)
        __builtin_prefetch(direct + (index[i] < covered ? index[i] : 0), 0, 2);
    for (uint32_t i = 0; i < count; i++) {
        if (index[i] < covered) {
            slot[i] = direct[index[i]] - 1;
            /* One that is missing is left to the plain search, so that map_add copies it here. */
            if (slot[i] == MAP_ABSENT && map->buckets.entries)
                __builtin_prefetch(buckets_home(&map->buckets, (uint32_t)index[i]));
        } else if (index[i] < identical) {
            slot[i] = (uint32_t)index[i];
        } else {
            slot[i] = MAP_ABSENT;
            bits |= beyond[others] = index[i];
            place[others++] = i;
        }
    }
    if (others == 0 || map->buckets.entries == 0)
        return;
    uint32_t found[BATCH];
    if (bits <= UINT32_MAX)
        guess_small_indices(map, beyond, others, found);
    else
        guess_hashed_indices(map, beyond, others, found);
    for (size_t i = 0; i < others; i++)
        slot[place[i]] = found[i];
}

static void guess_names(const struct map *map, const saew_name *name, size_t count, uint32_t *slot)
{
    for (size_t i = 0; i < count; i++)
        slot[i] = map->buckets.entries ? name_tag(map, name[i]) : MAP_ABSENT;
    if (map->buckets.entries == 0)
        return;
    tags_to_slots(map, slot, count);
    for (size_t i = 0; i < count; i++)
        if (!map_is_vacant(map, slot[i]))
            names_prefetch(&map->names, map_indices(map)[slot[i]], name[i].length);
    for (size_t i = 0; i < count; i++)
        if (!has_name(map, slot[i], name[i]))
            slot[i] = MAP_ABSENT;
}

/* Guesses the batch that starts at entry `first`, and returns where it ends. */
static size_t guess(const struct map *map, const saew_vector *vector, size_t first, uint32_t *slot)
{
    const size_t count = vector->size - first < BATCH ? vector->size - first : BATCH;
    if (vector->name) {
        guess_names(map, vector->name + first, count, slot + first);
    } else if (vector->index) {
        guess_indices(map, vector->index + first, count, slot + first);
    } else {
        uint64_t index[BATCH];
        for (size_t i = 0; i < count; i++)
            index[i] = first + i;
        guess_indices(map, index, count, slot + first);
    }
    return first + count;
}

static bool other_kind(const struct map *map, const saew_vector *keys)
{
    return map->count && map->named != (keys->name != NULL);
}

void map_find(const struct map *map, const saew_vector *keys, uint32_t *slot)
{
    const bool possible = !other_kind(map, keys);
    for (size_t first = 0; possible && first < keys->size; first += BATCH)
        guess(map, keys, first, slot);
    for (size_t i = 0; i < keys->size; i++)
        if (!possible || slot[i] == MAP_ABSENT)
            slot[i] = possible ? search(map, keys, i, tag_at(map, keys, i)) : MAP_ABSENT;
}

uint32_t map_find_index(const struct map *map, uint64_t index)
{
    const saew_vector key = {.size = 1, .index = &index};
    return other_kind(map, &key) ? MAP_ABSENT : search(map, &key, 0, tag_at(map, &key, 0));
}

uint32_t map_find_name(const struct map *map, saew_name name)
{
    const saew_vector key = {.size = 1, .name = &name};
    return other_kind(map, &key) ? MAP_ABSENT : search(map, &key, 0, tag_at(map, &key, 0));
}

static uint32_t mark_of(const struct map *map, uint32_t slot)
{
    return (slot + 1) | (map->named || map_indices(map)[slot] > UINT32_MAX ? HASHED : 0);
}

enum {
    /* Places that the plain array gains with one new index, at most. Its pages are then first
     * touched over many calls, and not all in one. */
    COVER_STEP = 64,
    SMALL_RANGE = 1 << 20,
};

/* A large array is not added to buckets that already hold most keys. */
static bool is_worth_covering(const struct map *map, uint64_t largest)
{
    const size_t keys = largest < SMALL_RANGE ? map->count : map->count - map->buckets.entries;
    return largest / MAP_SPARSEST <= keys;
}

/* Indices that it comes to cover stay in the buckets, and are copied when next added. So growing
 * it visits nothing. */
bool map_cover(struct map *map, size_t end)
{
    if (!block_reserve(&map->direct, end, sizeof(uint32_t)))
        return false;
    map->covered = end > map->covered ? end : map->covered;
    return true;
}

/* Once a small plain array covers all the indices, they are all copied there. A new index then
 * needs no search of the buckets. Those must hold most of the keys, so that the copying is rare. */
static void empty_buckets(struct map *map)
{
    if (map->covered > SMALL_RANGE || map->covered <= map->largest ||
        2 * map->buckets.entries <= map->count)
        return;
    for (uint32_t slot = 0; slot < map->count; slot++)
        if (map_indices(map)[slot] < map->covered)
            direct_marks(map)[map_indices(map)[slot]] = slot + 1;
    buckets_free(&map->buckets);
}

static bool cover(struct map *map, uint64_t index)
{
    const uint64_t largest = index > map->largest ? index : map->largest;
    if (largest >= map->covered && is_worth_covering(map, largest) &&
        !map_cover(map,
                   largest < map->covered + COVER_STEP ? largest + 1 : map->covered + COVER_STEP))
        return false;
    map->largest = largest;
    empty_buckets(map);
    return true;
}

/* Makes the key that is stored at `slot` findable. */
static bool enter(struct map *map, uint32_t slot, uint32_t tag)
{
    const uint64_t key = map_indices(map)[slot];
    if (!map->named && key == slot && slot == map->count && slot == map->identical) {
        map->once_identical = ++map->identical;
        return true;
    }
    if (!map->named && !cover(map, key))
        return false;
    if (!map->named && key < map->covered) {
        direct_marks(map)[key] = slot + 1;
        return true;
    }
    map->buckets.thrifty = !map->named; /* beside a name, the buckets are small */
    return buckets_insert(&map->buckets, tag, mark_of(map, slot));
}

static void erase_key(struct map *map, uint32_t slot)
{
    if (map->named)
        names_remove(&map->names, map_indices(map)[slot]);
    ((uint64_t *)map->key.bytes)[slot] = MAP_VACANT;
}

static bool store(struct map *map, uint32_t slot, const saew_vector *vector, size_t at,
                  uint32_t tag)
{
    uint64_t key = index_at(vector, at);
    map->named = vector->name != NULL;
    if (map->named && !names_add(&map->names, vector->name[at], &key))
        return false;
    ((uint64_t *)map->key.bytes)[slot] = key;
    if (enter(map, slot, tag))
        return true;
    erase_key(map, slot);
    return false;
}

static bool append(struct map *map, const saew_vector *vector, size_t at, uint32_t tag)
{
    if (!block_reserve(&map->key, map->count + 1, sizeof(uint64_t)) ||
        !store(map, (uint32_t)map->count, vector, at, tag))
        return false;
    map->count++;
    return true;
}

size_t map_add(struct map *map, const saew_vector *keys, uint32_t *slot, size_t most)
{
    if (other_kind(map, keys))
        return 0;
    for (size_t i = 0; i < keys->size;) {
        for (const size_t end = guess(map, keys, i, slot); i < end; i++) {
            if (slot[i] != MAP_ABSENT)
                continue;
            const uint32_t tag = tag_at(map, keys, i);
            slot[i] = search(map, keys, i, tag);
            if (slot[i] == MAP_ABSENT) {
                if (map->count >= most || map->count >= MAP_MOST_SLOTS ||
                    !append(map, keys, i, tag))
                    return i;
                slot[i] = (uint32_t)map->count - 1;
            }
            if (!keys->name && index_at(keys, i) < map->covered)
                direct_marks(map)[index_at(keys, i)] = slot[i] + 1;
        }
    }
    return keys->size;
}

static uint32_t add_one(struct map *map, const saew_vector *key)
{
    uint32_t slot = 0;
    return map_add(map, key, &slot, SIZE_MAX) ? slot : MAP_ABSENT;
}

uint32_t map_add_index(struct map *map, uint64_t index)
{
    return add_one(map, &(saew_vector){.size = 1, .index = &index});
}

uint32_t map_add_name(struct map *map, saew_name name)
{
    return add_one(map, &(saew_vector){.size = 1, .name = &name});
}

static void take_out(struct map *map, uint32_t slot)
{
    const uint64_t key = map_indices(map)[slot];
    if (!map->named && key < map->covered)
        direct_marks(map)[key] = 0;
    const uint32_t tag = map->named ? name_tag(map, map_name(map, slot)) : index_tag(map, key);
    buckets_remove(&map->buckets, tag, mark_of(map, slot));
    erase_key(map, slot);
    map->identical = slot < map->identical ? slot : map->identical;
}

void map_truncate(struct map *map, size_t count)
{
    for (; map->count > count; map->count--)
        take_out(map, (uint32_t)map->count - 1);
    map->once_identical = count < map->once_identical ? count : map->once_identical;
    if (map->buckets.entries == 0)
        buckets_free(&map->buckets);
}

bool map_allow_removal(struct map *map)
{
    return names_allow_removal(&map->names);
}

void map_remove(struct map *map, uint32_t slot)
{
    take_out(map, slot);
    map->vacant++;
}

bool map_put(struct map *map, uint32_t slot, const saew_vector *keys, size_t entry)
{
    const bool stored = store(map, slot, keys, entry, tag_at(map, keys, entry));
    map->vacant -= stored;
    return stored;
}

bool map_add_vacant(struct map *map, bool named)
{
    if (!block_reserve(&map->key, map->count + 1, sizeof(uint64_t)))
        return false;
    map->named = named;
    ((uint64_t *)map->key.bytes)[map->count++] = MAP_VACANT;
    map->vacant++;
    return true;
}
