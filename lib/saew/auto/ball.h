/* SAEW's l1 ball. A session plays centre + share (target - centre), where the target is the mixture
 * of the truncations. Lengths are l1 norms in standard errors, so the ball shrinks as they do.
 *
 * The radius bounds the step. Within it BOA weighs two experts, the centre and the ball's edge on
 * the way to the target, so that fresh gradients judge each step before it is published. */
#ifndef SAEW_AUTO_BALL_H
#define SAEW_AUTO_BALL_H

#include "saew/auto/experts.h"

struct ball {
    struct experts experts;
    double earned; /* the part of the radius that the last sessions' moves have earned */
    double radius;
    double reach; /* the share of the way to the target that lies in the ball */
};

void ball_init(struct ball *ball);

/* Opens a session. The last one `moved` its centre so far, and the target is at `distance` and has
 * `support` non-zeros. */
void ball_open(struct ball *ball, double moved, double distance, size_t support);

/* `slope` is g . (target - centre), for an epoch's gradients g. They may have been `outliers`. */
void ball_update(struct ball *ball, double slope, double rate, bool outliers);

double ball_share(const struct ball *ball);

void ball_transfer(struct ball *ball, struct archive *archive);

#endif
