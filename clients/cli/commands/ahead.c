#include "ahead.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    /* A batch is about 1 MB. With more of them, each would leave the cache before its turn. */
    SLOTS = 4,
};

typedef struct slot {
    ahead_batch batch;
    saew_error error;
    struct row_builder rows; /* behind the batch's examples */
} slot;

struct read_ahead {
    row_source *source;
    pthread_t thread;
    sem_t filled;
    sem_t vacant;
    atomic_bool stopping;
    size_t taken;
    slot slots[SLOTS];
};

/* Returns whether more may follow. */
static bool fill(slot *into, row_source *source)
{
    struct reader_batch batch;
    into->batch = (ahead_batch){0};
    if (source_next(source, &batch, &into->error) || !batch.examples.x.rows)
        return false;
    into->batch.path = source->path;
    into->batch.first_line = batch.line[0];
    into->batch.last_line = batch.line[batch.examples.x.rows - 1];
    into->batch.counts = source_counts(source);
    into->batch.examples = batch.examples;
    into->batch.extras = batch.extras;
    reader_swap_rows(source->reader, &into->rows);
    return true;
}

static void wait_for(sem_t *semaphore)
{
    while (sem_wait(semaphore) != 0 && errno == EINTR)
        continue;
}

static void *read_all(void *context)
{
    read_ahead *ahead = context;
    bool more = true;
    for (size_t count = 0; more; count++) {
        wait_for(&ahead->vacant);
        more = !ahead->stopping && fill(&ahead->slots[count % SLOTS], ahead->source);
        sem_post(&ahead->filled);
    }
    return NULL;
}

static void release(read_ahead *ahead)
{
    for (size_t i = 0; i < SLOTS; i++)
        row_builder_free(&ahead->slots[i].rows);
    sem_destroy(&ahead->filled);
    sem_destroy(&ahead->vacant);
    free(ahead);
}

int ahead_start(read_ahead **ahead, row_source *source, saew_error *error)
{
    read_ahead *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(error);
    made->source = source;
    sem_init(&made->filled, 0, 0);
    sem_init(&made->vacant, 0, SLOTS);
    const int failure = pthread_create(&made->thread, NULL, read_all, made);
    if (failure) {
        release(made);
        return error_set(error, SAEW_LIMIT, "cannot start a thread: %s", strerror(failure));
    }
    *ahead = made;
    return SAEW_OK;
}

void ahead_stop(read_ahead *ahead)
{
    if (!ahead)
        return;
    ahead->stopping = true;
    sem_post(&ahead->vacant);
    pthread_join(ahead->thread, NULL);
    release(ahead);
}

int ahead_next(read_ahead *ahead, const ahead_batch **batch, saew_error *error)
{
    if (ahead->taken)
        sem_post(&ahead->vacant);
    wait_for(&ahead->filled);
    const slot *next = &ahead->slots[ahead->taken++ % SLOTS];
    *batch = &next->batch;
    if (next->error.code)
        *error = next->error;
    return next->error.code;
}
