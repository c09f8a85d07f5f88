/* A model's producers, each with the last `seq` that was applied. */
#ifndef SAEWD_SERVICE_PRODUCERS_H
#define SAEWD_SERVICE_PRODUCERS_H

#include <stdbool.h>
#include <sys/queue.h>

#include "saew.h"

#define LONGEST_PRODUCER_NAME 1024
#define GAPS_UNKNOWN ((uint64_t)INT64_MAX)

struct producer {
    saew_name name; /* first, so that a name can stand for its producer in a search */
    uint64_t last_seq;
    uint64_t step;      /* of its examples that the model has */
    uint64_t last_time; /* Unix seconds */
    uint64_t key;       /* that owns the name, as in a stamp; 0 if none does */
    /* How far it had come in a model that this one replaced, until its next message; else 0. */
    uint64_t replaced_seq, replaced_step;
    uint64_t lasting; /* 1 if silence does not make the daemon forget it */
    /* The examples that a rollback took from the middle of what it sent. With more than one such
     * gap, `gap_start` is GAPS_UNKNOWN and `gap_size` their sum. */
    uint64_t gap_start, gap_size;
    TAILQ_ENTRY(producer) link;
    char text[];
};

struct producers {
    void *tree;
    TAILQ_HEAD(producer_list, producer) by_age; /* the longest silent is first */
    size_t count;
    size_t memory;
};

void producers_init(struct producers *producers);
void producers_destroy(struct producers *producers);

struct producer *producers_find(struct producers *producers, saew_name name);

/* The name must be new. Returns NULL with no memory. */
struct producer *producers_add(struct producers *producers, saew_name name);
void producers_remove(struct producers *producers, struct producer *producer);
void producers_advance(struct producers *producers, struct producer *producer, uint64_t seq,
                       uint64_t time);

/* Counts a message's examples. `refill` is the end of the gap that its producer is sending again,
 * or 0. `jumps` says that it goes on from where it was in a replaced model. */
void producer_count(struct producer *producer, uint64_t examples, uint64_t refill, bool jumps);

/* Lets those who were sending to a replaced model go on. Returns false with no memory. */
bool producers_inherit(struct producers *producers, const struct producers *replaced);

/* The bytes that a producer of this name takes. */
size_t producer_memory(saew_name name);

#endif
