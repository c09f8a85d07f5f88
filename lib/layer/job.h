/* The refit: a tuned Lasso on the window's rows, and its contest with SAEW's estimate. */
#ifndef SAEW_LAYER_JOB_H
#define SAEW_LAYER_JOB_H

#include "window.h"

/* The job shares the window's chunks and copies the little else that it needs, so it may outlive
 * all of its arguments. Its result is a verdict. NULL with no memory. */
struct refit_job *job_new(const struct window *window, const struct stream *stream,
                          const struct settings *settings, size_t slots, size_t memory);

#endif
