#include "saew/auto/clipping.h"

#include <math.h>

/* The limit may be this many times the range. Outliers that come back, such as clicks, are the
 * signal, and so raise the limit. */
static const double RANGES = 4;

/* A single value varies far more than the size, as that of a rare class does, and has this many
 * times its limit. */
static const double SLACK = 50;

/* A stream has some thousands of epochs, and a false alarm in one can cost it most of its past. */
static const double LEAST_CHANCE = 1e-5;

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
    lesson->smallness = size > 0 ? 1 / size : 1;
    clipping->clipped += size > limit;
    clipping->range = larger(clipping->range, size > limit ? limit : size);
    return size;
}

/* Row t has the weight t, so that the first, wild gradients soon count for nothing. */
void clipping_count(struct clipping *clipping, double outliers, double rows)
{
    clipping->frequency += fmin(2 * rows, 1) * (outliers - clipping->frequency);
}

bool clipping_expects(const struct clipping *clipping, uint64_t outliers)
{
    return pow(clipping->frequency, outliers ? (double)outliers : 1) > LEAST_CHANCE;
}

void clipping_forget(struct clipping *clipping, double factor)
{
    clipping->range = fmin(clipping->range * factor, VAST_RANGE);
}

void clipping_transfer(struct clipping *clipping, struct archive *archive)
{
    archive_f64(archive, &clipping->range, 1);
    archive_finite(archive, &clipping->frequency, 1);
    archive_u64(archive, &clipping->clipped, 1);
}
