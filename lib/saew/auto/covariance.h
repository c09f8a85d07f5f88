/* The covariance of the active set's gradients, from the sample. It stands in for the Hessian, of
 * which it is a multiple for the usual losses of a linear model. */
#ifndef SAEW_AUTO_COVARIANCE_H
#define SAEW_AUTO_COVARIANCE_H

#include "kernel/kernel.h"
#include "saew/auto/sample.h"

struct covariance_job {
    const struct kernel *kernel;
    const struct sample *sample;
    const struct coordinate *coordinates; /* their seats give the variables */
    size_t size;
    const uint32_t *slot;   /* by variable */
    const double *residual; /* by variable: the share of its variance that the others leave */
    double inflation;       /* sampled gradients that are as good as one independent one */
};

/* Writes the triangle of correlations. `deviation` comes with rough standard deviations, and leaves
 * with the sample's. Returns the evenness: about the share of the gradients that are large enough
 * to count, which is 1 unless events are rare. */
double covariance_estimate(const struct covariance_job *job, double *deviation, double *matrix);

#endif
