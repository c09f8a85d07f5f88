/* Keeps a feature table within its memory. It does nothing until the table is full. From then on:
 *
 *   - A new feature gets a vacant slot at its second sight. The first is noted as a fingerprint in
 *     the doorkeeper, where later ones overwrite it. Until then its values are left out.
 *   - Each sight of a feature adds 1 to its heat. When vacant slots run short, a hand goes round
 * the slots, halves each one's heat, and evicts those that had none (generalised CLOCK).
 *
 * Every choice depends only on the input and on saved state. */
#ifndef SAEW_FEATURES_EVICTOR_H
#define SAEW_FEATURES_EVICTOR_H

#include "features/table.h"

/* All zeros has not yet seen a full table. */
struct evictor {
    bool active;
    struct block heat;   /* uint8_t a slot */
    struct block vacant; /* the table's vacant slots, as a stack of uint32_t */
    struct block door;   /* uint16_t a place */
    size_t door_size;
    size_t hand;
    size_t peak; /* the most bytes that the features have taken */
    uint64_t evicted, left_out;

    /* What staging the pending input has done. */
    struct admissions {
        bool activated;
        size_t admitted, left_out;
        size_t unplaced; /* of those left out, the ones that lacked only room */
        size_t door_changes;
    } pending;
    struct block door_undo;

    size_t wanted, visits; /* left to the sweep that is under way */
};

/* What it holds for each slot. */
enum {
    EVICTOR_SLOT_BYTES = 10
};

/* table_add, but once `room.bytes` are taken it may write MAP_ABSENT. Then call one of the next
 * two. */
int evictor_add(struct map *table, const saew_vector *vector, uint32_t *slot,
                struct table_room room, saew_error *error);

/* Gives an absent key a slot at once: a vacant one, or else a new one. False with no memory. */
bool evictor_insist(struct evictor *evictor, struct map *table, const saew_vector *key,
                    uint32_t *slot);

/* Undoes all but the slots that were appended. */
void evictor_abandon(struct evictor *evictor, struct map *table);

/* Returns whether a sweep begins. Then the caller pins the slots that must stay. */
bool evictor_commit(struct evictor *evictor, const struct map *table, size_t slot_bytes);

/* Notes a sight of each of these slots, or with NULL of 0, 1, 2... */
void evictor_warm(struct evictor *evictor, const uint32_t *slot, size_t size);
void evictor_pin(struct evictor *evictor, uint32_t slot);

static inline bool evictor_is_sweeping(const struct evictor *evictor)
{
    return evictor->wanted > 0 && evictor->visits > 0;
}

/* Moves the hand by one slot, but not below `first`. Returns the slot if it was evicted, or else
 * MAP_ABSENT. */
uint32_t evictor_step(struct evictor *evictor, struct map *table, size_t first);

size_t evictor_memory(const struct evictor *evictor);
void evictor_transfer(struct evictor *evictor, struct map *table, struct archive *archive);
void evictor_free(struct evictor *evictor);

#endif
