#include "saew/auto/scale.h"

#include <math.h>

/* The value and its inverse stay below this. */
static const double VAST = 1e100;

/* "Recent" is about this many steps. */
static const double RECENT_STEPS = 8;

/* The agreement of the recent gains is their squared mean over their mean square: about 0.07 by
 * chance. Each unit of it above the first adds the second to the step. */
static const double CHANCE_AGREEMENT = 0.3;
static const double ACCELERATION = 3;

/* In the logarithm. An overshoot by more than this is hard to take back under an exponential loss.
 */
static const double LONGEST_STEP = 1.5;

/* A step of s with full agreement keeps exp(-2 s) of the information. With less than 1 for the 2,
 * steps that all point one way would still shrink. */
void scale_update(struct scale *scale, double gain, double variance)
{
    if (!isnormal(gain * gain))
        return;
    scale->mean += (gain - scale->mean) / RECENT_STEPS;
    scale->mean_square += (gain * gain - scale->mean_square) / RECENT_STEPS;
    const double agreement = scale->mean * scale->mean / fmax(scale->mean_square, variance);

    const double support = fmin(gain / scale->mean, 1); /* that this gain gives them */

    /* Gains far above 1 come from correlated rows or an overshoot, and say little but their sign.
     */
    gain /= sqrt(fmax(scale->mean_square, 1));
    scale->information += fmin(gain * gain, 1);
    double step = fmin(fabs(gain) / (1 + scale->information), 1);
    if (support > 0)
        step = fmin(step + support * ACCELERATION * fmax(agreement - CHANCE_AGREEMENT, 0),
                    LONGEST_STEP);
    scale->information *= exp(-2 * step * fmin(2 * agreement, 1));
    scale_set(scale, scale->value * exp(copysign(step, gain)));
}

void scale_set(struct scale *scale, double value)
{
    scale->value = fmax(1 / VAST, fmin(value, VAST));
}

bool scale_is_vast(const struct scale *scale)
{
    return scale->value > VAST / 2;
}

void scale_forget(struct scale *scale, double kept)
{
    scale->information *= kept;
}

void scale_transfer(struct scale *scale, struct archive *archive)
{
    archive_finite(archive, &scale->value, 1);
    archive_finite(archive, &scale->information, 1);
    archive_finite(archive, &scale->mean, 1);
    archive_finite(archive, &scale->mean_square, 1);
}
