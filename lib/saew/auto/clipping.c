#include "saew/auto/clipping.h"

#include <math.h>

/* The limit on the size is at least this, which is about four standard deviations. */
static const double LEAST_LIMIT = 8;

/* And it may be this many times the range. Outliers that come back, such as clicks, are the signal,
 * and so raise the limit. */
static const double RANGES = 4;

/* A single value varies far more than the size, as that of a rare class does, and has this many
 * times its limit. */
static const double SLACK = 100;

/* Two rare events may fall in one session by chance. */
static const double SEVERAL = 2.5;

/* fmax is a library call, too slow for every gradient. */
static double larger(double a, double b)
{
    return a > b ? a : b;
}

void clipping_judge(struct clipping *clipping, struct size_sums sums, struct lesson *lesson)
{
    const double limit = larger(LEAST_LIMIT, RANGES * clipping->range);
    double size = sums.weight > 0 ? exp2(sums.logs / sums.weight) / lesson->count : 0;
    lesson->cut = 1;
    lesson->most_square = SLACK * limit;
    if (size > limit) {
        lesson->cut = sqrt(limit / size);
        clipping->clipped++;
        size = limit;
    }
    clipping->range = larger(clipping->range, size);
    clipping->session_sum += size;
    clipping->session_largest = larger(clipping->session_largest, size);
}

bool clipping_is_sustained(const struct clipping *clipping)
{
    return clipping->session_sum > SEVERAL * clipping->session_largest;
}

void clipping_forget(struct clipping *clipping, double kept, double growth)
{
    clipping->range *= kept / growth;
    clipping->session_sum = clipping->session_largest = 0;
}

void clipping_transfer(struct clipping *clipping, struct archive *archive)
{
    archive_f64(archive, &clipping->range, 1);
    archive_f64(archive, &clipping->session_sum, 1);
    archive_f64(archive, &clipping->session_largest, 1);
    archive_u64(archive, &clipping->clipped, 1);
}
