/* From a sample covariance to correlations that are safe to solve with.
 *
 * Chance correlations must be damped, and near-exact dependences, such as that of a column far from
 * zero on the intercept, must not be. So each variable's diagonal gains a multiple of its residual:
 * the share of its variance that the other variables leave unexplained. */
#ifndef SAEW_AUTO_SHRINKAGE_H
#define SAEW_AUTO_SHRINKAGE_H

#include <stddef.h>

struct shrinkage_job {
    size_t size;
    const double *residual; /* by variable, from the last solve; 1 for a newcomer */
    const double *hits;     /* by variable: the sampled gradients that have it */
    double gradients;       /* in the sample */
    double effective;       /* as many independent ones of equal size would tell as much */
};

/* Turns the triangle into correlations, and multiplies each `deviation` by the root of its
 * diagonal. */
void shrinkage_apply(const struct shrinkage_job *job, double *deviation, double *matrix);

#endif
