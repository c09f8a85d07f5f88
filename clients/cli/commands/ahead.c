#include "ahead.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/map.h"
#include "model/host.h"

enum {
    /* A batch is about 1 MB. With more of them, each would leave the cache before its turn. */
    SLOTS = 4,
    /* The learner waits for the model during this many look-ups at most. */
    FINDS_PER_LOCK = 512,
};

typedef struct slot {
    ahead_batch batch;
    saew_error error;
    struct row_builder rows; /* behind the batch's examples */
    struct block found;
} slot;

struct read_ahead {
    batch_maker *make;
    void *context;
    const saew_model *model; /* NULL if features cannot be looked up ahead */
    pthread_rwlock_t model_lock;
    pthread_t thread;
    sem_t filled;
    sem_t vacant;
    atomic_bool stopping;
    size_t taken;
    slot slots[SLOTS];
};

/* Returns whether more may follow. */
static bool fill(const read_ahead *ahead, slot *into)
{
    into->batch = (ahead_batch){0};
    return !ahead->make(ahead->context, &into->rows, &into->batch, &into->error) &&
           into->batch.examples.x.rows;
}

static bool learner_has_work(read_ahead *ahead)
{
    int batches = 0;
    sem_getvalue(&ahead->filled, &batches);
    return batches > 0;
}

static void find_features(read_ahead *ahead, slot *in)
{
    const saew_vector all = in->batch.examples.x.entries;
    if (!ahead->model || !learner_has_work(ahead) ||
        !block_reserve(&in->found, all.size, sizeof(uint32_t)))
        return;
    uint32_t *found = in->found.bytes;
    size_t done = 0;
    while (done < all.size && learner_has_work(ahead)) {
        const saew_vector keys = {.size = all.size - done < FINDS_PER_LOCK ? all.size - done
                                                                           : FINDS_PER_LOCK,
                                  .index = all.index ? all.index + done : NULL,
                                  .name = all.name ? all.name + done : NULL};
        pthread_rwlock_rdlock(&ahead->model_lock);
        model_find(ahead->model, &keys, found + done);
        pthread_rwlock_unlock(&ahead->model_lock);
        done += keys.size;
    }
    while (done < all.size)
        found[done++] = MAP_ABSENT;
    in->batch.found = found;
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
        more = !ahead->stopping && fill(ahead, &ahead->slots[count % SLOTS]);
        if (more)
            find_features(ahead, &ahead->slots[count % SLOTS]);
        sem_post(&ahead->filled);
    }
    return NULL;
}

static void release(read_ahead *ahead)
{
    for (size_t i = 0; i < SLOTS; i++) {
        row_builder_free(&ahead->slots[i].rows);
        block_free(&ahead->slots[i].found);
    }
    pthread_rwlock_destroy(&ahead->model_lock);
    sem_destroy(&ahead->filled);
    sem_destroy(&ahead->vacant);
    free(ahead);
}

int ahead_start(read_ahead **ahead, batch_maker *make, void *context, const saew_model *model,
                saew_error *error)
{
    read_ahead *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(error);
    made->make = make;
    made->context = context;
    made->model = model && model_keeps_slots(model) ? model : NULL;
    made->model_lock = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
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

void ahead_lock_model(read_ahead *ahead)
{
    pthread_rwlock_wrlock(&ahead->model_lock);
}

void ahead_unlock_model(read_ahead *ahead)
{
    pthread_rwlock_unlock(&ahead->model_lock);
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
