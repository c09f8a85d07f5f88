#include "saew/auto/dispersion.h"

#include <math.h>

/* The value and its inverse stay below this. */
static const double VAST = 1e100;

/* A session lowers the dispersion by at most this, since an exponential loss overstates the
 * curvature after an overshoot. One that refutes it may lower it by the cube. */
static const double FASTEST = 3;

/* The curvature changes with the point, so the logarithm is never known better than by this. That
 * leaves it a standard error of a fifth. */
static const double MOST_INFORMATION = 20;

/* A dispersion of which nothing is known is refuted by this chi-squared. */
static const double REFUTING = 3.5;

/* The doubt is that of about seven sessions, and decides at this chi-squared, plus this share of
 * the information about the dispersion: one that is well known is less often far off. */
static const double DOUBT_KEPT = 0.85;
static const double SURE = 8;
static const double KNOWN_SHARE = 0.25;

/* Only sessions with less information add to it. With a third, chance passed for sure in
 * one steady stream of fifty, which then lost its past. */
static const double NEXT_TO_NOTHING = 0.1;

void dispersion_update(struct dispersion *dispersion, struct secant secant, const struct ball *ball)
{
    if (!isfinite(secant.gain + secant.information))
        return;
    const double total = fmax(dispersion->information, 1) + secant.information;
    const double step = secant.gain / total, share = secant.information / total;

    /* The regression is linear in the curvature, and what is known is of its logarithm. */
    const double wanted = (1 - share * step) * exp((share - 1) * step);
    const double growth = fmax(ball->growth, FASTEST);
    const double tried = fmax(growth * ball->reach, fmax(ball->radius / dispersion->value, 1));
    const double most_rise = fmin(tried, fmax(sqrt(total), growth));
    const double curvature = fmin(fmax(wanted, 1 / most_rise), FASTEST);
    dispersion->information = fmin(total * curvature * curvature, MOST_INFORMATION);
    dispersion_scale(dispersion, 1 / curvature);
}

bool dispersion_is_refuted(const struct dispersion *dispersion, double errors)
{
    return errors > sqrt(REFUTING + dispersion->information);
}

void dispersion_reconsider(struct dispersion *dispersion, double former, struct secant secant)
{
    struct secant *doubt = &dispersion->doubt;
    doubt->gain = DOUBT_KEPT * doubt->gain + secant.gain;
    doubt->information = DOUBT_KEPT * doubt->information + secant.information;
    const double curvature = 1 - doubt->gain / doubt->information;
    if (!(curvature > FASTEST && secant.information < NEXT_TO_NOTHING))
        *doubt = (struct secant){0};
    const double value = fmax(former / fmin(curvature, pow(FASTEST, 3)), 1 / VAST);
    const double sure = SURE + KNOWN_SHARE * dispersion->information;
    if (doubt->gain * doubt->gain > sure * doubt->information && value < dispersion->value)
        *dispersion = (struct dispersion){.value = value};
}

void dispersion_confine(struct dispersion *dispersion, double reach, const struct ball *ball)
{
    dispersion_scale(dispersion, fmin(fmax(FASTEST * reach, ball->radius / dispersion->value), 1));
}

void dispersion_scale(struct dispersion *dispersion, double factor)
{
    dispersion->value = fmax(1 / VAST, fmin(dispersion->value * factor, VAST));
}

bool dispersion_is_vast(const struct dispersion *dispersion)
{
    return dispersion->value > VAST / 2;
}

void dispersion_transfer(struct dispersion *dispersion, struct archive *archive)
{
    archive_finite(archive, &dispersion->value, 1);
    archive_finite(archive, &dispersion->information, 1);
    archive_f64(archive, &dispersion->doubt.gain, 1);
    archive_f64(archive, &dispersion->doubt.information, 1);
}
