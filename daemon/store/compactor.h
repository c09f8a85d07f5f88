/* Takes snapshots while the daemon serves, so that the journal and the next start stay short.
 *
 *   1. The thread pool makes the next journal.
 *   2. The loop switches to it and forks. The child has the state of that very moment, and writes
 *      it to a file; the kernel copies only the pages that the daemon changes meanwhile.
 *   3. The thread pool waits for the child, installs the file and removes the earlier journals.
 *
 * The steps never overlap, so no thread is inside SQLite during the fork. */
#ifndef SAEWD_STORE_COMPACTOR_H
#define SAEWD_STORE_COMPACTOR_H

#include "daemon/store/backup.h"
#include "daemon/store/store.h"

struct compactor {
    struct store *store;
    uv_loop_t *loop;
    uv_work_t work;
    bool busy, for_backup, stopping;
    bool is_wanted; /* a standby waits for a snapshot */
    bool is_paused; /* the files are about to be replaced */

    uint64_t number;     /* of the latest snapshot begun */
    uint64_t changed_at; /* when a change was first seen that no snapshot has; else 0 */
    uint64_t retry_at, retry_delay;
    uint64_t room_at_failure; /* twice this much free room ends the delay early */
    struct backup backup;

    struct blob_log journal;
    struct position position;
    pid_t child;
    uint64_t progress, grown_at, stall_timeout;
    /* These are in memory that the child shares. */
    saew_error *outcome;
    volatile uint64_t *slices; /* of long requests, which it finishes first */
};

int compactor_start(struct compactor *compactor, uv_loop_t *loop, struct store *store,
                    saew_error *error);

/* Begins a snapshot if one is due. No group may be waiting for its commit. */
void compactor_notice(struct compactor *compactor);

/* Gives up the snapshot under way. Destroy the compactor after the loop has ended. */
void compactor_stop(struct compactor *compactor);
void compactor_destroy(struct compactor *compactor);

#endif
