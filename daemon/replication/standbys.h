/* The primary's side: sends each standby what it lacks, and counts what they hold. A piece leaves
 * only once it is committed here, so no standby is ever ahead of its primary. */
#ifndef SAEWD_REPLICATION_STANDBYS_H
#define SAEWD_REPLICATION_STANDBYS_H

#include "daemon/replication/confirmations.h"
#include "daemon/replication/duty.h"
#include "daemon/replication/lag.h"
#include "daemon/replication/messages.h"
#include "daemon/store/compactor.h"

/* That a standby has yet to report. It is well below the replies that ZeroMQ queues for a client.
 */
#define WINDOW_PIECES 256
#define LONGEST_CONNECTION_NAME 255

enum standby_stage {
    STANDBY_GONE, /* its next report begins afresh */
    STANDBY_NEW,
    STANDBY_REFUSED,
    STANDBY_COPYING, /* a snapshot */
    STANDBY_STREAMING,
};

struct standby {
    struct report report; /* its latest */
    char connection[LONGEST_CONNECTION_NAME];
    size_t connection_length;
    enum standby_stage stage;
    uint64_t heard_at, told_at;
    struct lag lag;
    uint64_t held;   /* the last piece of this primary's that it is known to have */
    uint64_t needed; /* the journal is kept from this piece on */

    uint64_t sent;                    /* the last piece, or bytes of the snapshot */
    uint64_t bytes_to[WINDOW_PIECES]; /* sent up to each piece, by the rest of its number */
    int snapshot;                     /* a descriptor, or -1 */
    bool diverged;
};

struct standbys {
    struct node *node;
    struct compactor *compactor;
    struct wire_writer writer;
    struct confirmations confirmations;
    size_t count;
    struct standby list[MOST_STANDBYS];
};

/* For use in a turn, while a commit may be under way. */
int standbys_hear(struct standbys *standbys, const struct report *report, saew_name connection,
                  saew_error *error);

/* Sends what is due, and brings the status up to date. No commit may be under way. */
void standbys_serve(struct standbys *standbys);

/* Forgets them all, and frees what they took. */
void standbys_clear(struct standbys *standbys);

#endif
