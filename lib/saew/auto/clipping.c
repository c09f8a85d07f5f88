#include "saew/auto/clipping.h"

#include <math.h>

/* The limit may be this many times the range. Outliers that come back, such as clicks, are the
 * signal, and so raise the limit. */
static const double RANGES = 4;

/* A single value varies far more than the size, as that of a rare class does, and has this many
 * times its limit. */
static const double SLACK = 50;

/* So that the limits stay finite. */
static const double VAST_RANGE = 1e100;

/* fmax is a library call, too slow for every gradient. */
static double larger(double a, double b)
{
    return a > b ? a : b;
}

double clipping_judge(struct clipping *clipping, struct size_sums sums, bool suspect,
                      struct lesson *lesson)
{
    const double limit = suspect ? OUTLIER : larger(OUTLIER, RANGES * clipping->range);
    const double raw = sums.weight > 0 ? exp2(sums.logs / sums.weight) : 0;
    const double size = raw * lesson->unit * lesson->unit / lesson->count;
    lesson->cut = size > limit ? sqrt(limit / size) : 1;
    lesson->most_square = SLACK * limit;
    clipping->clipped += size > limit;
    clipping->range = larger(clipping->range, size > limit ? limit : size);
    return size;
}

void clipping_forget(struct clipping *clipping, double factor)
{
    clipping->range = fmin(clipping->range * factor, VAST_RANGE);
}

void clipping_transfer(struct clipping *clipping, struct archive *archive)
{
    archive_f64(archive, &clipping->range, 1);
    archive_u64(archive, &clipping->clipped, 1);
}
