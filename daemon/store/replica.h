/* All that replication asks of a store: a primary's pieces and snapshot, and a standby's way to
 * take them in. None of these may be called while a commit is under way. */
#ifndef SAEWD_STORE_REPLICA_H
#define SAEWD_STORE_REPLICA_H

#include "daemon/store/store.h"

#define DIVERGED_FOLDER "diverged"

/* Whether the store still knows the checksum of the piece `number`, and has all after it. */
bool replica_find(const struct store *store, uint64_t number, uint64_t *checksum);

/* Moves the cursor to a piece. Close it whether or not this succeeds. */
int replica_read(const struct store *store, uint64_t number, struct blob_log_cursor *cursor,
                 uint64_t *checksum, saew_error *error);

/* Keeps the journals from the piece `needed` on, as far as the disk can spare the room. */
void replica_keep(struct store *store, uint64_t needed);

/* A descriptor of the snapshot, if it covers the piece `number`; or else -1. */
int replica_open_snapshot(const struct store *store, uint64_t number);

/* A standby takes pieces in a batch, which shares one wait for the disk. Start from zeros. */
struct replica_batch {
    bool is_open;
    struct chain chain; /* the last piece taken */
    saew_error error;   /* after a failure it takes no more */
    bool is_unsound;    /* the failure was a piece's, and not the disk's */
};

/* Applies the next piece, which must lead to `chain`. */
void replica_take(struct store *store, struct replica_batch *batch, saew_name piece,
                  struct chain chain);

/* Commits the batch. If it has failed, or does now, the service goes back to the last commit, and
 * only a failure of that is returned. */
int replica_commit(struct store *store, struct replica_batch *batch, saew_error *error);

/* Replaces the whole state with the snapshot at `path`, or changes nothing. With `aside`, the
 * present files are kept in a folder of that name. No snapshot may be under way. */
int replica_install(struct store *store, const char *path, const char *aside, saew_error *error);

#endif
