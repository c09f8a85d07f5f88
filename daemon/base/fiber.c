#include "daemon/base/fiber.h"

#include <errno.h>
#include <unistd.h>

static void *run_thread(void *context)
{
    struct fiber *fiber = context;
    fiber->run(fiber->context);
    fiber->ended = true;
    sem_post(&fiber->paused);
    return NULL;
}

static bool start_thread(struct fiber *fiber)
{
    sem_init(&fiber->resumed, 0, 0);
    sem_init(&fiber->paused, 0, 0);
    fiber->has_thread = true;
    if (pthread_create(&fiber->thread, NULL, run_thread, fiber) == 0)
        return true;
    fiber->has_thread = false;
    return false;
}

bool fiber_resume(struct fiber *fiber)
{
    if (fiber->ended)
        return true;
    if (fiber->has_thread)
        sem_post(&fiber->resumed);
    else if (!start_thread(fiber))
        run_thread(fiber);
    TEMP_FAILURE_RETRY(sem_wait(&fiber->paused));
    if (!fiber->ended)
        return false;
    if (fiber->has_thread)
        pthread_join(fiber->thread, NULL);
    sem_destroy(&fiber->resumed);
    sem_destroy(&fiber->paused);
    return true;
}

void fiber_pause(struct fiber *fiber)
{
    if (!fiber->has_thread)
        return;
    sem_post(&fiber->paused);
    TEMP_FAILURE_RETRY(sem_wait(&fiber->resumed));
}
