/* BOA, with a rate for each expert, on the 2d corners of an l1 ball: centre +- radius e_j.
 *
 * Coordinates that no gradient has touched all have the same history, so one expert stands for all
 * of their corners, and memory follows the slots in use and not d. */
#ifndef SAEW_CORNERS_H
#define SAEW_CORNERS_H

#include "base/block.h"
#include "saew/boa.h"
#include "saew/learner.h"

struct coordinate {
    struct boa_expert plus, minus;
    double centre;
    double offset;     /* the point is centre + offset */
    double offset_sum; /* over the session's examples */
    double best;       /* the average point that the estimate is projected from */
    uint64_t kept;     /* 0 or 1 */
};

/* All zeros but `dimension` and `radius` is a ball around the origin. */
struct corners {
    size_t dimension; /* at least `used` */
    double radius;
    size_t used, reserved;
    struct boa_expert untouched;
    struct block coordinate;
    struct block scratch; /* two doubles a slot */
};

static inline struct coordinate *corners_coordinates(const struct corners *ball)
{
    return ball->coordinate.bytes;
}

bool corners_reserve(struct corners *ball, size_t slots);

/* Brings a reserved slot, and all below it, into use. */
struct coordinate *corners_use(struct corners *ball, uint32_t slot);

/* Adds the point to the session's sum, then moves it by `share` times the gradient. */
void corners_update(struct corners *ball, const struct learner_gradient *gradient, double share);

/* Starts a fresh BOA around the coordinates' `centre`. */
void corners_restart(struct corners *ball, double radius);

void corners_free(struct corners *ball);

#endif
