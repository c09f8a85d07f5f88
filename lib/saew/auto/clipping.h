/* Gradient clipping. A gradient's size is the geometric mean of its squared values over their
 * coordinates' mean squares, so it has no unit, and one odd coordinate does not decide it. One
 * above the limit is scaled down to it, and counts for that much less. */
#ifndef SAEW_AUTO_CLIPPING_H
#define SAEW_AUTO_CLIPPING_H

#include "base/archive.h"
#include "kernel/kernel.h"

/* An outlier has more than this size. Normal noise has about 0.3. */
static const double OUTLIER = 16;

/* All zeros has seen nothing. */
struct clipping {
    double range;     /* the largest recent size, after clipping */
    double frequency; /* of outliers, outside surges */
    uint64_t clipped;
};

/* Sets the lesson's `cut`, `most_square` and `smallness`, for a gradient of its `count` and `unit`,
 * and returns its size. If its point is `suspect`, the range is no precedent for it. */
double clipping_judge(struct clipping *clipping, struct size_sums sums, bool suspect,
                      struct lesson *lesson);

/* Counts an epoch, by the share of `outliers` in it, and its share of all the `rows`. */
void clipping_count(struct clipping *clipping, double outliers, double rows);

/* Whether so many outliers in a few gradients may be chance, as two clicks in a row are. */
bool clipping_expects(const struct clipping *clipping, uint64_t outliers);

/* Ends a session: the range is multiplied by this. */
void clipping_forget(struct clipping *clipping, double factor);

void clipping_transfer(struct clipping *clipping, struct archive *archive);

#endif
