/* One task under one split: making it, and its mean squared error. */
#ifndef SAEW_TUNE_COMMON_PROBLEM_H
#define SAEW_TUNE_COMMON_PROBLEM_H

#include "tune/common/tasks.h"

/* Sets all of a problem but its penalty and share. The subsets are lists, which are copied, and
 * `validation` may have no rows. */
void problem_make(struct problem *problem, struct tasks *tasks, struct subset train,
                  struct subset validation);

/* Returns the mean of (x . w - label_factor y)^2 over a problem's subset and, unless `gradient` is
 * NULL, sets its gradient in w. With label_factor = 0 that is the Hessian times w. */
double problem_error(struct tasks *tasks, const struct problem *problem,
                     const struct subset *subset, const double *w, double label_factor,
                     double *gradient);

#endif
