/* A function that can stop half way and be resumed, for work that has no slices of its own. It has
 * a thread for its stack, but never runs at the same time as its caller, so it needs no locks. */
#ifndef SAEWD_BASE_FIBER_H
#define SAEWD_BASE_FIBER_H

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>

/* Set the first two members, and zero the rest. Resume it until it has ended. */
struct fiber {
    void (*run)(void *context);
    void *context;
    bool has_thread, ended;
    pthread_t thread;
    sem_t resumed, paused;
};

/* Runs it to its next pause, and returns whether it has ended. With no thread to be had, it does
 * not pause. */
bool fiber_resume(struct fiber *fiber);

/* For `run` to call. */
void fiber_pause(struct fiber *fiber);

#endif
