/* Gradient clipping. A gradient's size is the geometric mean of its squared values over their
 * coordinates' mean squares, so it has no unit, and one odd coordinate does not decide it. An
 * outlier is scaled down to the limit, and counts for that much less. */
#ifndef SAEW_AUTO_CLIPPING_H
#define SAEW_AUTO_CLIPPING_H

#include "base/archive.h"
#include "kernel/kernel.h"

/* All zeros has seen nothing. */
struct clipping {
    double range;                        /* the largest recent size, after clipping */
    double session_sum, session_largest; /* of the sizes, after clipping */
    uint64_t clipped;
};

/* Sets the lesson's `cut` and `most_square`, for a gradient of its `count`. */
void clipping_judge(struct clipping *clipping, struct size_sums size, struct lesson *lesson);

/* Whether the session's sizes add up to several of its largest. */
bool clipping_is_sustained(const struct clipping *clipping);

/* Ends a session. Keeps this share of the range, after the mean squares changed by the factor
 * `growth`. */
void clipping_forget(struct clipping *clipping, double kept, double growth);

void clipping_transfer(struct clipping *clipping, struct archive *archive);

#endif
