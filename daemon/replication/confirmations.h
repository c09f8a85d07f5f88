/* From the pieces that enough standbys hold to the groups of requests that may be answered. */
#ifndef SAEWD_REPLICATION_CONFIRMATIONS_H
#define SAEWD_REPLICATION_CONFIRMATIONS_H

#include <stddef.h>
#include <stdint.h>

/* With more commits unconfirmed, the latest are confirmed together. */
#define MOST_CONFIRMATIONS 256

/* All zeros has none. */
struct confirmations {
    size_t first, count;
    struct confirmation {
        uint64_t piece, group;
    } ring[MOST_CONFIRMATIONS];
};

/* Every group below `group` is in the pieces up to `piece`. */
void confirmations_add(struct confirmations *waiting, uint64_t piece, uint64_t group);

/* Raises `*confirmed` to the group below which all are in the pieces up to `piece`. */
void confirmations_take(struct confirmations *waiting, uint64_t piece, uint64_t *confirmed);

#endif
