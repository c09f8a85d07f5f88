/* The feature table: the map that gives each of a model's indices or names a slot, with the rules
 * for what may enter it, and its saved form. */
#ifndef SAEW_FEATURES_TABLE_H
#define SAEW_FEATURES_TABLE_H

#include "base/archive.h"
#include "base/map.h"

/* What table_add may do. */
struct table_room {
    size_t slots; /* in all */
    size_t name_bytes;

    /* For the stage. With an evictor, features may take `bytes`: their names, and so much a slot.
     */
    struct evictor *evictor;
    size_t bytes, slot_bytes;
    const uint32_t *found; /* what map_find gave for the same coordinates at some time, or NULL */
};

/* Whether a coordinate that is absent may enter a table. */
int table_check_new(const saew_vector *vector, size_t entry, size_t name_bytes, saew_error *error);

/* Writes the slot of each of the vector's coordinates, or MAP_ABSENT. Fails on names for a table
 * of indices, or the other way round, and on coordinates that no table could hold. */
int table_find(const struct map *table, const saew_vector *vector, uint32_t *slot,
               saew_error *error);

/* The same, but coordinates that are absent get a slot. After a failure, some may have: see
 * map_truncate. Running out of room for slots is SAEW_LIMIT with `count` at `room.slots`. */
int table_add(struct map *table, const saew_vector *vector, uint32_t *slot, struct table_room room,
              saew_error *error);

/* The same, but only for the coordinates that `room.found` has as absent. No slot may ever have
 * been given back. */
int table_add_unfound(struct map *table, const saew_vector *vector, uint32_t *slot,
                      struct table_room room, saew_error *error);

/* Loading takes memory only as the coordinates arrive, whatever count the archive claims. */
void table_save(const struct map *table, struct archive *archive);
void table_load(struct map *table, struct archive *archive);

#endif
