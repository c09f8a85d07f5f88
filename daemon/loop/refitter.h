/* Runs models' refits on libuv's thread pool, one at a time and within a share of a core. A result
 * goes through the journal like any request, so recovery does not have to compute it again. */
#ifndef SAEWD_LOOP_REFITTER_H
#define SAEWD_LOOP_REFITTER_H

#include "daemon/net/server.h"

struct refitter {
    struct server *server;
    uv_timer_t timer;
    uv_work_t first_work;
    atomic_bool cancelled;
    bool stopping;
    int64_t debt; /* CPU nanoseconds spent beyond refit-cpu, as of `paid_at` */
    uint64_t paid_at;

    /* The running job. Its model may be dropped meanwhile, so it is known by name and version. */
    uv_work_t work;
    struct refit_job *job;
    bool waiting; /* it has run, and its model is busy */
    char model[LONGEST_MODEL_NAME + 1];
    uint64_t first_version;
    const void *result;
    size_t result_size;
    int64_t spent;
    saew_error error;
};

void refitter_start(struct refitter *refitter, uv_loop_t *loop, struct server *server);

/* Cancels the running job. The loop ends once it has returned. */
void refitter_stop(struct refitter *refitter);

/* Call this when the models may have changed. */
void refitter_notice(struct refitter *refitter);

#endif
