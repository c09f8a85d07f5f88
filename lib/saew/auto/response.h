/* How the gradients have responded to the point, along the path.
 *
 * A session of n rows at the point x has a sum of gradients of about n (s + C (x - w) / phi), with
 * the covariance n C, where w is the estimate and s the risk's gradient there. A regression gives
 * phi and s. The learner's own phi is often off by a factor of two: that costs it little, but
 * standard errors are in proportion to it. */
#ifndef SAEW_AUTO_RESPONSE_H
#define SAEW_AUTO_RESPONSE_H

#include "saew/auto/session.h"
#include "saew/information.h"

/* Of one row's gradient. */
static inline double member_variance(const struct automatic *a, size_t member)
{
    const uint32_t slot = ((const uint32_t *)a->active.slot.bytes)[member];
    const double squares = ((const struct coordinate *)a->coordinates.bytes)[slot].squares;
    return squares / a->memory.rows;
}

struct response {
    double dispersion;         /* its posterior mean */
    double inflation;          /* of the variance of a session's sum, over n C */
    double rows;               /* as many of equal weight would tell as much of s */
    double slope[ACTIVE_MOST]; /* s */

    /* The standard error that the path of each weight shows by itself, with no phi and no C. */
    double wander[ACTIVE_MOST];

    /* The sessions in which each weight's gradient had the rarer of the two signs. */
    size_t dissent[ACTIVE_MOST];

    bool inferred; /* phi is from the regression, since no rows have told the curvature */
};

/* `members` has their roles, w, and C as its matrix. `intercept_seat` is 0 if it has none. Its
 * batches get the sessions' residuals, whose squares add up to the variance of s. Returns false
 * with no memory. */
bool response_fit(const struct automatic *a, struct information *members, size_t intercept_seat,
                  struct response *response);

#endif
