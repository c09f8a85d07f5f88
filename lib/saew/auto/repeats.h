/* Finds batches that come round again, as when a producer loops over a few. Their sum over whole
 * rounds is an exact gradient, and their covariance has too few directions to be of use. */
#ifndef SAEW_AUTO_REPEATS_H
#define SAEW_AUTO_REPEATS_H

#include "base/archive.h"

enum {
    /* Batches that come round after more than so many give the sample enough to go on. */
    LONGEST_PERIOD = 8
};

/* Of the gradients at one point. All zeros has seen none. */
struct repeats {
    uint64_t seen;
    uint64_t period; /* each has come again after so many; or 0 */
    bool probing;
    double fingerprint[LONGEST_PERIOD]; /* of the first ones */
};

void repeats_add(struct repeats *repeats, struct sparse gradient);

/* Whether the last `gradients` are whole rounds, or have shown a probe that there are none. */
bool repeats_are_whole(const struct repeats *repeats, uint64_t gradients);

/* Goes on to a new point. The period is taken to last, unless this is a `probe`: that waits until
 * any period would have shown. */
void repeats_restart(struct repeats *repeats, bool probe);

void repeats_transfer(struct repeats *repeats, struct archive *archive);

#endif
