/* The refit: a tuned Lasso on the window's rows, and its paired test against SAEW's estimate. */
#ifndef SAEW_ENSEMBLE_REFIT_JOB_H
#define SAEW_ENSEMBLE_REFIT_JOB_H

#include "ensemble/history.h"
#include "ensemble/start.h"
#include "ensemble/window.h"

struct job_order {
    const struct window *window;
    const struct row_stats *stats;
    const struct settings *settings;
    const struct start *start; /* it is in the offsets of the window; NULL if none */
    /* Rows that have left the window, noted with the margins that SAEW's estimate has now. The job
     * moves them out. NULL if none. */
    struct history *old;
    size_t slots;
    size_t estimate_size; /* SAEW's non-zeros */
    size_t memory;
    size_t classes; /* 0 but for the multinomial loss */
};

/* The job shares the window's chunks and copies the little else that it needs, so it may outlive
 * all that the order points to. Its result is as in refit_result.h. NULL with no memory. */
struct refit_job *job_new(const struct job_order *order);

#endif
