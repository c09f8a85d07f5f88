/* What the rows say of one weight of an estimate. model/detail.c makes intervals and importance of
 * it. */
#ifndef SAEW_ASSESSMENT_H
#define SAEW_ASSESSMENT_H

#include <math.h>
#include <stdbool.h>

struct assessment {
    double unbiased; /* the weight with no shrinkage, given the estimate's support */
    double error;    /* the standard error of that; INFINITY if it is not known */
    double spread;   /* the feature's standard deviation, up to a factor that all share; or 0 */
};

static inline struct assessment unassessed(double weight)
{
    return (struct assessment){.unbiased = weight, .error = INFINITY};
}

static inline bool assessment_is_valid(struct assessment own)
{
    return isfinite(own.unbiased) && own.error > 0 && isfinite(own.spread) && own.spread >= 0;
}

#endif
