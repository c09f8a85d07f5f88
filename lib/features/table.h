/* The feature table gives each index or name a slot: 0, 1, 2... in the order that they first come.
 * Two coordinates never share one. An index is found in the first of these that has it:
 *   - below `identical`, it is its own slot;
 *   - below `covered`, in a plain array, which grows while the indices are dense enough for it;
 *   - in the buckets, like a name. */
#ifndef SAEW_FEATURES_TABLE_H
#define SAEW_FEATURES_TABLE_H

#include "base/archive.h"
#include "base/buckets.h"

#define TABLE_ABSENT UINT32_MAX

enum {
    TABLE_SLOT_BYTES = 26, /* its key and its share of the buckets, at most */
    TABLE_SPARSEST = 4, /* places in the plain array for each feature, at most; each is 4 bytes */
    TABLE_MOST_SLOTS = 2000000000,
};

struct table {
    size_t count;
    bool named; /* means nothing while `count` is 0 */
    size_t identical, covered;
    uint64_t largest;    /* index ever added */
    struct block direct; /* uint32_t an index: its slot + 1, or 0 */
    struct block key;    /* uint64_t a slot: its index, or where its name ends in `text` */
    struct block text;
    struct buckets buckets;
};

/* What table_add may do. */
struct table_room {
    size_t slots; /* in all */
    size_t name_bytes;
};

/* The table's address seeds its hash, so a sender cannot pick indices that pile up. Slots do not
 * depend on the seed. */
void table_init(struct table *table);
void table_free(struct table *table);
size_t table_memory(const struct table *table);
size_t table_text(const struct table *table); /* bytes in all the names */

/* Writes the slot of each of the vector's coordinates, or TABLE_ABSENT. Fails on names for a table
 * of indices, or the other way round, and on coordinates that no table could hold. */
int table_find(const struct table *table, const saew_vector *vector, uint32_t *slot,
               saew_error *error);

/* The same, but coordinates that are absent get a slot. After a failure, some may have: see
 * table_truncate. Running out of room for slots is SAEW_LIMIT with `count` at `room.slots`. */
int table_add(struct table *table, const saew_vector *vector, uint32_t *slot,
              struct table_room room, saew_error *error);

/* Forgets all but the first `count` slots. */
void table_truncate(struct table *table, size_t count);

static inline const uint64_t *table_indices(const struct table *table)
{
    return table->key.bytes;
}

/* Valid until the next table_add. */
static inline saew_name table_name(const struct table *table, uint32_t slot)
{
    const uint64_t *end = table->key.bytes;
    const size_t start = slot ? end[slot - 1] : 0;
    return (saew_name){(const char *)table->text.bytes + start, end[slot] - start};
}

/* Loading takes memory only as the coordinates arrive, whatever count the archive claims. */
void table_save(const struct table *table, struct archive *archive);
void table_load(struct table *table, struct archive *archive);

#endif
