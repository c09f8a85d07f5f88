/* A first-in, first-out queue of records of any size, which can also be found by their ids.
 *
 * Records lie end to end in pages, and a hash table maps each id to its record's page and place. So
 * a record costs its own bytes and an entry of that table, and nothing is ever moved. */
#ifndef SAEW_MODEL_LATE_QUEUE_H
#define SAEW_MODEL_LATE_QUEUE_H

#include "base/archive.h"
#include "base/buckets.h"

#define RECORD_LAYOUT __attribute__((packed, aligned(4)))

/* The owner's bytes follow it, and the id comes last. It is saved as it lies. */
struct record {
    uint32_t size; /* of all three */
    uint16_t id_length;
    uint16_t flags; /* the owner's */
    double since;   /* the owner's */
} RECORD_LAYOUT;

/* Where a record lies. No record has the place 0. */
typedef uint32_t queue_place;

/* All zeros is an empty queue. */
struct queue {
    size_t count;
    size_t bytes; /* that the records and their table take, reckoned from their sizes alone */
    queue_place first;
    uint32_t last_page, free_page, page_count;
    struct block pages;
    struct buckets index;
};

/* The end of a queue at some time. */
struct queue_end {
    size_t count;
    uint32_t page, used;
};

void queue_free(struct queue *queue);

/* What a record of this size adds to `bytes`. */
size_t queue_cost(size_t size);

/* Adds a record with room for `body` bytes, all but the id zeroed. An empty id cannot be found, and
 * any other must be new. Returns NULL with no memory. Pointers to other records become invalid. */
struct record *queue_push(struct queue *queue, saew_name id, size_t body);
void queue_pop(struct queue *queue);

/* These give 0 if there is no such record. */
queue_place queue_find(const struct queue *queue, saew_name id);
queue_place queue_next(const struct queue *queue, queue_place place);

/* NULL for the place 0. */
struct record *queue_at(const struct queue *queue, queue_place place);

/* Takes back the records that were pushed since `end`. None may have been popped meanwhile. */
struct queue_end queue_end(const struct queue *queue);
void queue_truncate(struct queue *queue, struct queue_end end);

/* `is_valid` judges each record that is loaded. */
void queue_transfer(struct queue *queue, bool (*is_valid)(const struct record *record),
                    struct archive *archive);

static inline size_t record_body_size(const struct record *record)
{
    return record->size - sizeof *record - record->id_length;
}

static inline saew_name record_id(const struct record *record)
{
    return (saew_name){(const char *)record + record->size - record->id_length, record->id_length};
}

#endif
