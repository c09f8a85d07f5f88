/* A thread that appends one piece to the journal while the loop learns from the next requests. It
 * is not of libuv's pool, since the loop must be able to wait for it without turning. */
#ifndef SAEWD_STORE_JOURNAL_WRITER_H
#define SAEWD_STORE_JOURNAL_WRITER_H

#include <msgpack.h>
#include <stdatomic.h>
#include <uv.h>

#include "daemon/store/blob_log.h"

struct scribe {
    bool running;
    bool busy; /* from scribe_begin() to scribe_wait() */
    atomic_bool done;
    uv_thread_t thread;
    uv_sem_t begun, ended;

    struct ledger *ledger; /* NULL tells the thread to end */
    struct chain chain;
    msgpack_sbuffer piece;
    saew_error error;
};

int scribe_start(struct scribe *scribe, saew_error *error);
void scribe_stop(struct scribe *scribe);

/* Takes `piece`, and leaves an empty buffer in its place. Leave the ledger alone while it is busy.
 */
void scribe_begin(struct scribe *scribe, struct ledger *ledger, struct chain chain,
                  msgpack_sbuffer *piece);

/* Returns what ledger_append() did, with its effect on `chain`. */
int scribe_wait(struct scribe *scribe, struct chain *chain, saew_error *error);

#endif
