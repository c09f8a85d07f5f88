/* The state directory at work: recovery at the start, then the journal. See docs/storage.md.
 *
 * Requests are usually applied as they come and committed as a group, before any is acknowledged.
 * Should that commit fail, the service is loaded again from the files. That is slow, so while the
 * disk is short of room or failing, each request is committed singly, before it is applied. */
#ifndef SAEWD_STORE_H
#define SAEWD_STORE_H

#include <uv.h>

#include "daemon/store/journal_writer.h"
#include "daemon/store/past.h"
#include "daemon/store/recovery.h"

struct store {
    struct service *service; /* NULL when closed */
    struct directory directory;
    int high_water_mark; /* a descriptor, or -1 */
    uv_mutex_t files;    /* held to replace the snapshot, and to read it with its journals */

    struct blob_log journal; /* closed if it could not be made */
    bool journal_is_coming;  /* another thread is making the next one */
    uint64_t generation;     /* of the latest journal */
    struct chain chain;
    struct chain journal_start; /* the last piece before this journal */
    uint64_t earlier_bytes;     /* in the journals before this one that are still needed */

    struct past past;
    bool may_have_lost; /* commits that it once had: it was restored, or the power was cut */

    struct position snapshot;
    uint64_t snapshot_bytes;

    msgpack_sbuffer group; /* requests applied since the last commit began, as a piece */
    struct journal_writer writer;
    bool singly;   /* each request is committed by itself */
    uint64_t room; /* free bytes on the disk */
    uint64_t failed_at, logged_at;
};

/* Recovers the service, and from then on journals its changes. Damage is an error, and then nothing
 * in the directory has changed. */
int store_open(struct store *store, struct service *service, saew_error *error);
void store_close(struct store *store);

/* Call this before each request. If it returns false, the way of committing changes: commit and
 * answer all earlier requests first. */
bool store_admit(struct store *store, size_t size);

/* Has the next request committed before it is applied. No group may be waiting. */
void store_commit_singly(struct store *store);

/* Commits the group here, or begins to on another thread. One commit runs at a time, and
 * store_await() ends the one that was begun, if any. After a failure, call store_roll_back(). */
bool store_commit(struct store *store);
bool store_begin_commit(struct store *store);
bool store_await(struct store *store);
bool store_would_wait(const struct store *store);

/* Takes the service back to the last commit. If that fails, its state is of no use. */
int store_roll_back(struct store *store, saew_error *error);

void store_measure_room(struct store *store);

/* Looks at the folders that are set aside. Measures the room and, if writes are being refused,
 * tries an empty commit. That clears the error even when clients have stopped writing because of
 * it. No group may be waiting. */
void store_probe(struct store *store);

/* The room that the journal leaves for the next snapshot, without which it could never shrink. */
uint64_t store_reserve(const struct store *store);

/* Goes on in `journal`, which is of the next generation. No group may be waiting. */
void store_switch(struct store *store, struct blob_log journal);

/* Makes the new snapshot the one that counts, and removes what it replaces. For any thread. */
int store_install_snapshot(struct store *store, struct position position, saew_error *error);

/* Writes a snapshot here and now, and leaves no journal. For a clean stop. */
void store_compact(struct store *store);

/* The steps of a commit and of a snapshot, for replica.c. */
int store_prepare_commit(struct store *store, size_t size, saew_error *error);
int store_conclude_commit(struct store *store, int code, saew_error *error);
int store_write_snapshot(struct store *store, saew_error *error);

#endif
