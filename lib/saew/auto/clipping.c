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

void clipping_judge(struct clipping *clipping, struct size_sums sums, struct lesson *lesson)
{
    const double limit = fmax(LEAST_LIMIT, RANGES * clipping->range);
    const double size = sums.weight > 0 ? exp2(sums.logs / sums.weight) / lesson->count : 0;
    lesson->cut = size > limit ? sqrt(limit / size) : 1;
    lesson->most_square = SLACK * limit;
    clipping->clipped += size > limit;
    clipping->range = fmax(clipping->range, fmin(size, limit));
    clipping->session_sum += fmin(size, limit);
    clipping->session_largest = fmax(clipping->session_largest, fmin(size, limit));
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
