#include "daemon/store/journal_writer.h"

#include "base/error.h"

static void run(void *context)
{
    struct journal_writer *writer = context;
    for (uv_sem_wait(&writer->begun); writer->journal; uv_sem_wait(&writer->begun)) {
        writer->error.code = blob_log_append(writer->journal, &writer->chain, writer->piece.data,
                                             writer->piece.size, &writer->error);
        writer->done = true;
        uv_sem_post(&writer->ended);
    }
}

int journal_writer_start(struct journal_writer *writer, saew_error *error)
{
    int failure = uv_sem_init(&writer->begun, 0);
    if (!failure)
        failure = uv_sem_init(&writer->ended, 0);
    if (!failure)
        failure = uv_thread_create(&writer->thread, run, writer);
    writer->running = !failure;
    return failure ? error_set(error, SAEW_LIMIT, "cannot start a thread: %s", uv_strerror(failure))
                   : SAEW_OK;
}

void journal_writer_stop(struct journal_writer *writer)
{
    if (!writer->running)
        return;
    writer->journal = NULL;
    uv_sem_post(&writer->begun);
    uv_thread_join(&writer->thread);
    uv_sem_destroy(&writer->begun);
    uv_sem_destroy(&writer->ended);
    msgpack_sbuffer_destroy(&writer->piece);
    writer->running = false;
}

void journal_writer_begin(struct journal_writer *writer, struct blob_log *journal,
                          struct chain chain, msgpack_sbuffer *piece)
{
    const msgpack_sbuffer spare = writer->piece;
    writer->piece = *piece;
    *piece = spare;
    piece->size = 0;
    writer->journal = journal;
    writer->chain = chain;
    writer->busy = true;
    writer->done = false;
    uv_sem_post(&writer->begun);
}

int journal_writer_wait(struct journal_writer *writer, struct chain *chain, saew_error *error)
{
    uv_sem_wait(&writer->ended);
    writer->busy = false;
    *chain = writer->chain;
    if (writer->error.code)
        *error = writer->error;
    return writer->error.code;
}
