/* The refit: a tuned Lasso on the kept rows, and its paired test against SAEW's estimate.
 *
 * Sorted rows all count alike. Otherwise the window decides, and a second stage adds the departed
 * features: those that are more common in the history than in the whole window. So old rows count
 * only where later ones cannot contradict them. */
#ifndef SAEW_ENSEMBLE_REFIT_JOB_H
#define SAEW_ENSEMBLE_REFIT_JOB_H

#include "ensemble/row_stats.h"
#include "ensemble/start.h"
#include "ensemble/window.h"

struct job_order {
    const struct window *window;
    const struct row_stats *stats;
    const struct settings *settings;
    const struct start *start; /* it is in the offsets of the window; NULL if none */
    size_t slots;
    size_t estimate_size; /* SAEW's non-zeros */
    size_t memory;
    size_t classes; /* 0 but for the multinomial loss */

    /* The margin that SAEW's estimate now has on a kept row. NULL for the multinomial loss. */
    double (*present_margin)(const void *context, const struct row *row);
    const void *context;
};

/* The job shares the window's chunks and copies the little else that it needs, so it may outlive
 * all that the order points to. Its result is as in refit_result.h. NULL with no memory. */
struct refit_job *job_new(const struct job_order *order);

#endif
