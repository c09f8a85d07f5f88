#include "daemon/store/journal_writer.h"

#include "base/error.h"

static void run(void *context)
{
    struct scribe *scribe = context;
    for (uv_sem_wait(&scribe->begun); scribe->ledger; uv_sem_wait(&scribe->begun)) {
        scribe->error.code = ledger_append(scribe->ledger, &scribe->chain, scribe->piece.data,
                                           scribe->piece.size, &scribe->error);
        scribe->done = true;
        uv_sem_post(&scribe->ended);
    }
}

int scribe_start(struct scribe *scribe, saew_error *error)
{
    int failure = uv_sem_init(&scribe->begun, 0);
    if (!failure)
        failure = uv_sem_init(&scribe->ended, 0);
    if (!failure)
        failure = uv_thread_create(&scribe->thread, run, scribe);
    scribe->running = !failure;
    return failure ? error_set(error, SAEW_LIMIT, "cannot start a thread: %s", uv_strerror(failure))
                   : SAEW_OK;
}

void scribe_stop(struct scribe *scribe)
{
    if (!scribe->running)
        return;
    scribe->ledger = NULL;
    uv_sem_post(&scribe->begun);
    uv_thread_join(&scribe->thread);
    uv_sem_destroy(&scribe->begun);
    uv_sem_destroy(&scribe->ended);
    msgpack_sbuffer_destroy(&scribe->piece);
    scribe->running = false;
}

void scribe_begin(struct scribe *scribe, struct ledger *ledger, struct chain chain,
                  msgpack_sbuffer *piece)
{
    const msgpack_sbuffer spare = scribe->piece;
    scribe->piece = *piece;
    *piece = spare;
    piece->size = 0;
    scribe->ledger = ledger;
    scribe->chain = chain;
    scribe->busy = true;
    scribe->done = false;
    uv_sem_post(&scribe->begun);
}

int scribe_wait(struct scribe *scribe, struct chain *chain, saew_error *error)
{
    uv_sem_wait(&scribe->ended);
    scribe->busy = false;
    *chain = scribe->chain;
    if (scribe->error.code)
        *error = scribe->error;
    return scribe->error.code;
}
