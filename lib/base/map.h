/* A hash map that gives each key a slot: 0, 1, 2... in the order that the keys first come. What
 * belongs to a key goes in the caller's own array, at its slot. The keys of one map are all
 * 64-bit indices or all names, which are any bytes, and are copied.
 *
 * An index is found in the first of these that has it:
 *   - below `identical`, it is its own slot, as it may be below `once_identical`;
 *   - below `covered`, in a plain array, which grows while the indices are dense enough for it;
 *   - in the buckets, like a name. */
#ifndef SAEW_BASE_MAP_H
#define SAEW_BASE_MAP_H

#include "base/buckets.h"
#include "base/names.h"

#define MAP_ABSENT UINT32_MAX
#define MAP_VACANT UINT64_MAX /* in place of a removed key */

enum {
    MAP_SLOT_BYTES = 26, /* its key and its share of the buckets, at most */
    MAP_SPARSEST = 4,    /* places in the plain array for each key, at most; each is 4 bytes */
    MAP_MOST_SLOTS = 2000000000,
};

struct map {
    size_t count;  /* of slots */
    size_t vacant; /* slots whose key was removed */
    bool named;    /* means nothing while `count` is 0 */
    size_t identical, once_identical, covered;
    uint64_t largest;    /* index ever added */
    struct block direct; /* uint32_t an index: its slot + 1, or 0 */
    struct block key;    /* uint64_t a slot: its index, or the offset of its name */
    struct names names;
    struct buckets buckets;
};

/* The map's address seeds its hash, so a sender cannot pick keys that pile up. Slots do not depend
 * on the seed. A map of all zeros may be freed, and a freed map is empty. */
void map_init(struct map *map);
void map_free(struct map *map);
size_t map_memory(const struct map *map);
size_t map_text(const struct map *map); /* bytes in all the names */

/* Writes the slot of each key, or MAP_ABSENT. The vector's values are not read. Many keys in one
 * call are quicker than one at a time, since their cache misses overlap. */
void map_find(const struct map *map, const saew_vector *keys, uint32_t *slot);

/* The same, but keys that are absent get a slot. Returns the number of keys done: fewer than all
 * with no memory, or if the map would pass `most` slots or MAP_MOST_SLOTS. */
size_t map_add(struct map *map, const saew_vector *keys, uint32_t *slot, size_t most);

/* Makes the plain array cover the indices below `end`, for a caller that knows that enough of them
 * will come. Returns false with no memory. */
bool map_cover(struct map *map, size_t end);

/* One key's slot. MAP_ABSENT says that it is not there, or that it could not be added. */
uint32_t map_find_index(const struct map *map, uint64_t index);
uint32_t map_find_name(const struct map *map, saew_name name);
uint32_t map_add_index(struct map *map, uint64_t index);
uint32_t map_add_name(struct map *map, saew_name name);

/* Forgets all but the first `count` slots. None of the others may be vacant. */
void map_truncate(struct map *map, size_t count);

/* Removing takes no memory once it has been allowed. The slot stays vacant until map_put gives it
 * another key, which must be absent. The index MAP_VACANT cannot be removed. */
bool map_allow_removal(struct map *map);
void map_remove(struct map *map, uint32_t slot);

/* These return false with no memory. */
bool map_put(struct map *map, uint32_t slot, const saew_vector *keys, size_t entry);
bool map_add_vacant(struct map *map, bool named);

/* The keys, by slot. They are valid until the next is added. */
static inline const uint64_t *map_indices(const struct map *map)
{
    return map->key.bytes;
}

static inline bool map_is_vacant(const struct map *map, uint32_t slot)
{
    return map_indices(map)[slot] == MAP_VACANT;
}

static inline saew_name map_name(const struct map *map, uint32_t slot)
{
    return map_is_vacant(map, slot) ? (saew_name){"", 0}
                                    : names_at(&map->names, map_indices(map)[slot]);
}

#endif
