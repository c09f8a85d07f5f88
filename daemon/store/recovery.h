/* Rebuilding the service from the snapshot and the journals. Nothing here changes them. */
#ifndef SAEWD_STORE_RECOVERY_H
#define SAEWD_STORE_RECOVERY_H

#include "daemon/store/deaths.h"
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
    bool follows;                /* the pieces come from the primary */
    struct deaths *deaths;       /* NULL unless the daemon is starting */

    struct position snapshot;
    uint64_t generation; /* of the last journal that counts */
    struct chain chain;
    uint64_t requests;
    uint64_t aside_version; /* above every version of the models that were set aside */
};

/* Fills in the last five members. The service must have no models. */
int recovery_run(struct recovery *recovery, saew_error *error);

/* Applies a piece of the primary's journal. If that fails, the service has a part of it. */
int recovery_follow(struct service *service, saew_name piece, saew_error *error);

#endif
