#include "features/evictor.h"

#include <endian.h>
#include <xxhash.h>

#include "base/error.h"

enum {
    DOOR_PLACES_PER_SLOT = 4,
    /* A place of the doorkeeper is a fingerprint and, in its low bits, the sights so far. */
    SIGHTS_MASK = 3,
    /* On a Zipf stream at a quarter of its memory, 1 loses 1.6% of the gain, and 2 or 3 0.1%. */
    SIGHTS_TO_ADMIT = 2,

    PINNED = 0x80,
    MOST_HEAT = PINNED - 1,

    /* A sweep leaves twice the vacant slots that the last input wanted, within these bounds. */
    USUAL_VACANT = 256,
    MOST_VACANT_PART = 8,
    VISITS_PER_EVICTION = 64,
};

struct door_change {
    size_t place;
    uint16_t before;
};

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t held(const struct map *table, size_t slot_bytes)
{
    return table->count * slot_bytes + table->names.held;
}

static size_t name_cost(const saew_vector *vector, size_t entry)
{
    return vector->name ? names_record_bytes(vector->name[entry].length) : 0;
}

static bool surely_fits(const struct map *table, const saew_vector *vector, struct table_room room)
{
    size_t text = 0;
    for (size_t i = 0; vector->name && i < vector->size; i++)
        text += vector->name[i].length;
    const size_t names = vector->name ? names_most_bytes(vector->size, text) : 0;
    return held(table, room.slot_bytes) + vector->size * room.slot_bytes + names <= room.bytes;
}

static size_t door_size_for(const struct map *table)
{
    return DOOR_PLACES_PER_SLOT * (table->count + 1);
}

/* Takes what a sweep needs too. */
static bool reserve(struct evictor *evictor, struct map *table)
{
    return map_allow_removal(table) && block_reserve(&evictor->heat, table->count, 1) &&
           block_reserve(&evictor->vacant, table->vacant + table->count / MOST_VACANT_PART + 1,
                         sizeof(uint32_t)) &&
           block_reserve(&evictor->door, door_size_for(table), sizeof(uint16_t));
}

static bool activate(struct evictor *evictor, struct map *table)
{
    if (evictor->active)
        return true;
    evictor->active = evictor->pending.activated = true;
    evictor->door_size = door_size_for(table);
    return reserve(evictor, table);
}

/* Unlike the map's, this hash has no random seed. */
static uint64_t hash_of(const saew_vector *key)
{
    if (key->name)
        return XXH3_64bits(key->name->text, key->name->length);
    const uint64_t index = htole64(*key->index);
    return XXH3_64bits(&index, sizeof index);
}

/* Returns the sights of the key that the doorkeeper knows, this one included. */
static unsigned note_sight(struct evictor *evictor, const saew_vector *key)
{
    const uint64_t hash = hash_of(key);
    const size_t place = (hash >> 16) % evictor->door_size;
    uint16_t *door = (uint16_t *)evictor->door.bytes + place;
    ((struct door_change *)evictor->door_undo.bytes)[evictor->pending.door_changes++] =
        (struct door_change){place, *door};
    const unsigned fingerprint = (uint16_t)hash & ~(unsigned)SIGHTS_MASK;
    const unsigned sights =
        (*door & ~(unsigned)SIGHTS_MASK) == fingerprint ? *door & SIGHTS_MASK : 0;
    *door = (uint16_t)(fingerprint | smaller(sights + 1, SIGHTS_MASK));
    return sights + 1;
}

/* Returns false with no memory. */
static bool admit(struct map *table, const saew_vector *key, uint32_t *slot, struct table_room room)
{
    struct evictor *evictor = room.evictor;
    if (!activate(evictor, table) ||
        !block_reserve(&evictor->door_undo, evictor->pending.door_changes + 1,
                       sizeof(struct door_change)))
        return false;
    const bool earned = note_sight(evictor, key) >= SIGHTS_TO_ADMIT;
    const size_t after = held(table, room.slot_bytes) + name_cost(key, 0);
    if (!earned || !table->vacant || (after > room.bytes && after > evictor->peak)) {
        evictor->pending.left_out++;
        evictor->pending.unplaced += earned;
        return true;
    }
    *slot = ((const uint32_t *)evictor->vacant.bytes)[table->vacant - 1];
    if (!map_put(table, *slot, key, 0))
        return false;
    evictor->pending.admitted++;
    return true;
}

static int add_absent(struct map *table, const saew_vector *vector, size_t entry, uint32_t *slot,
                      struct table_room room, saew_error *error)
{
    const uint64_t index = vector->index ? vector->index[entry] : entry;
    const saew_vector key = {.size = 1,
                             .index = vector->name ? NULL : &index,
                             .name = vector->name ? vector->name + entry : NULL};
    *slot = key.name ? map_find_name(table, *key.name) : map_find_index(table, index);
    if (*slot != MAP_ABSENT)
        return SAEW_OK;
    if (key.name && key.name->length > room.name_bytes)
        return table_check_new(vector, entry, room.name_bytes, error);
    /* The room that evicted names leave is for the next names in those slots, not for more slots.
     */
    const size_t names = (table->vacant + 1) * name_cost(&key, 0);
    if (held(table, room.slot_bytes) + room.slot_bytes + names <= room.bytes)
        return table_add(table, &key, slot, room, error);
    return admit(table, &key, slot, room) ? SAEW_OK : error_no_memory(error);
}

int evictor_add(struct map *table, const saew_vector *vector, uint32_t *slot,
                struct table_room room, saew_error *error)
{
    if (!room.evictor->active && surely_fits(table, vector, room))
        return table_add(table, vector, slot, room, error);
    int code = table_find(table, vector, slot, error);
    for (size_t i = 0; !code && i < vector->size; i++)
        if (slot[i] == MAP_ABSENT)
            code = add_absent(table, vector, i, &slot[i], room, error);
    return code || !room.evictor->active || reserve(room.evictor, table) ? code
                                                                         : error_no_memory(error);
}

bool evictor_insist(struct evictor *evictor, struct map *table, const saew_vector *key,
                    uint32_t *slot)
{
    if (!table->vacant)
        return map_add(table, key, slot, MAP_MOST_SLOTS) &&
               (!evictor->active || reserve(evictor, table));
    *slot = ((const uint32_t *)evictor->vacant.bytes)[table->vacant - 1];
    if (!map_put(table, *slot, key, 0))
        return false;
    evictor->pending.admitted++;
    return true;
}

void evictor_abandon(struct evictor *evictor, struct map *table)
{
    struct admissions *pending = &evictor->pending;
    for (; pending->admitted > 0; pending->admitted--)
        map_remove(table, ((const uint32_t *)evictor->vacant.bytes)[table->vacant]);
    const struct door_change *change = evictor->door_undo.bytes;
    for (size_t i = pending->door_changes; i-- > 0;)
        ((uint16_t *)evictor->door.bytes)[change[i].place] = change[i].before;
    if (pending->activated)
        evictor_free(evictor);
    *pending = (struct admissions){0};
}

bool evictor_commit(struct evictor *evictor, const struct map *table, size_t slot_bytes)
{
    if (!evictor->active)
        return false;
    const struct admissions done = evictor->pending;
    evictor->pending = (struct admissions){0};
    block_free(&evictor->door_undo);
    evictor->left_out += done.left_out;
    if (held(table, slot_bytes) > evictor->peak)
        evictor->peak = held(table, slot_bytes);
    if (door_size_for(table) > 2 * evictor->door_size)
        evictor->door_size = door_size_for(table);
    /* The sights that the doorkeeper had. */
    evictor_warm(evictor, (const uint32_t *)evictor->vacant.bytes + table->vacant, done.admitted);

    const size_t demand = done.admitted + done.unplaced;
    const size_t most = table->count / MOST_VACANT_PART + 1;
    const size_t target = smaller(2 * demand > USUAL_VACANT ? 2 * demand : USUAL_VACANT, most);
    /* With slots to spare, what was unplaced lacked room for its name. */
    evictor->wanted =
        2 * table->vacant < target ? target - table->vacant : smaller(done.unplaced, most);
    evictor->visits =
        demand || done.activated ? smaller(VISITS_PER_EVICTION * evictor->wanted, table->count) : 0;
    return evictor_is_sweeping(evictor);
}

void evictor_warm(struct evictor *evictor, const uint32_t *slot, size_t size)
{
    uint8_t *heat = evictor->heat.bytes;
    for (size_t i = 0; evictor->active && i < size; i++) {
        uint8_t *own = &heat[slot ? slot[i] : i];
        *own += (*own & MOST_HEAT) < MOST_HEAT;
    }
}

void evictor_pin(struct evictor *evictor, uint32_t slot)
{
    ((uint8_t *)evictor->heat.bytes)[slot] |= PINNED;
}

/* The hand starts at the last slot, which came latest and so is likeliest to be rare. A sweep goes
 * round once at most, so it cannot return to a slot whose pin it took off. */
uint32_t evictor_step(struct evictor *evictor, struct map *table, size_t first)
{
    evictor->visits--;
    evictor->hand = (evictor->hand ? evictor->hand : table->count) - 1;
    const uint32_t slot = (uint32_t)evictor->hand;
    uint8_t *heat = (uint8_t *)evictor->heat.bytes + slot;
    const bool cold = *heat == 0;
    *heat = (*heat & MOST_HEAT) / 2;
    if (!cold || slot < first || map_is_vacant(table, slot))
        return MAP_ABSENT;
    ((uint32_t *)evictor->vacant.bytes)[table->vacant] = slot;
    map_remove(table, slot);
    evictor->evicted++;
    evictor->wanted--;
    return slot;
}

size_t evictor_memory(const struct evictor *evictor)
{
    return evictor->heat.size + evictor->vacant.size + evictor->door.size + evictor->door_undo.size;
}

void evictor_transfer(struct evictor *evictor, struct map *table, struct archive *archive)
{
    if (!archive_loads_old(archive, PART_EVICTOR, NULL))
        archive_flag(archive, &evictor->active);
    if (!archive_require(archive, evictor->active || !table->vacant, "a feature is missing") ||
        !evictor->active)
        return;
    if (archive_loading(archive) && !reserve(evictor, table)) {
        archive_no_memory(archive);
        return;
    }
    archive_size(archive, &evictor->door_size, door_size_for(table), "the doorkeeper's size");
    archive_size(archive, &evictor->hand, table->count, "the place of the next eviction");
    archive_size(archive, &evictor->peak, SIZE_MAX, "the features' memory");
    archive_u64(archive, &evictor->evicted, 1);
    archive_u64(archive, &evictor->left_out, 1);
    archive_bytes(archive, evictor->heat.bytes, table->count);
    archive_bytes(archive, evictor->door.bytes, evictor->door_size * sizeof(uint16_t));
    archive_slots(archive, evictor->vacant.bytes, table->vacant, table->count);
    bool sound = evictor->door_size > 0;
    for (size_t i = 0; i < table->vacant && archive_ok(archive); i++)
        sound = sound && map_is_vacant(table, ((const uint32_t *)evictor->vacant.bytes)[i]);
    archive_require(archive, sound, "its list of vacant slots");
}

void evictor_free(struct evictor *evictor)
{
    block_free(&evictor->heat);
    block_free(&evictor->vacant);
    block_free(&evictor->door);
    block_free(&evictor->door_undo);
    *evictor = (struct evictor){0};
}
