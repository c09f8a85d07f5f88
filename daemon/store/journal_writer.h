/* A thread that appends one piece to the journal while the loop learns from the next requests. It
 * is not of libuv's pool, since the loop must be able to wait for it without turning. */
#ifndef SAEWD_STORE_JOURNAL_WRITER_H
#define SAEWD_STORE_JOURNAL_WRITER_H

#include <msgpack.h>
#include <stdatomic.h>
#include <uv.h>

#include "common/store/blob_log.h"

struct journal_writer {
    bool running;
    bool busy; /* from journal_writer_begin() to journal_writer_wait() */
    atomic_bool done;
    uv_thread_t thread;
    uv_sem_t begun, ended;

    struct blob_log *journal; /* NULL tells the thread to end */
    struct chain chain;
    msgpack_sbuffer piece;
    saew_error error;
};

int journal_writer_start(struct journal_writer *writer, saew_error *error);
void journal_writer_stop(struct journal_writer *writer);

/* Takes `piece`, and leaves an empty buffer. Do not use `journal` until the wait has returned. */
void journal_writer_begin(struct journal_writer *writer, struct blob_log *journal,
                          struct chain chain, msgpack_sbuffer *piece);

/* Returns what blob_log_append() did, with its effect on `chain`. */
int journal_writer_wait(struct journal_writer *writer, struct chain *chain, saew_error *error);

#endif
