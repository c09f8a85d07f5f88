/* Rebuilding the service from the snapshot and the journals. Nothing here changes a file. */
#ifndef SAEWD_STORE_RECOVERY_H
#define SAEWD_STORE_RECOVERY_H

#include "daemon/store/directory.h"
#include "daemon/store/snapshot.h"

/* A piece of journal is the time as 8 bytes, then requests, each after its length as 4 bytes
 * and, from format 2 on, its stamp. */
typedef uint64_t piece_time;
typedef uint32_t request_length;

struct recovery {
    const struct directory *directory;
    struct service *service;
    uint64_t last_generation;    /* of the journals to replay */
    uint64_t last_piece;         /* to replay */
    const struct blob_log *open; /* the last journal, if it is being written */
    bool may_stop_at_gap;        /* a journal may have lost its end, and then later ones are void */

    struct position snapshot;
    uint64_t generation; /* of the last journal that counts */
    struct chain chain;
    uint64_t requests;
};

/* Fills in the last four members. The service must have no models. */
int recovery_run(struct recovery *recovery, saew_error *error);

#endif
