/* The dispersion phi: the gradients' covariance over the risk's curvature. It is the only link
 * between the units of gradients and of weights.
 *
 * Fresh gradients differ from the model's by C (x - m) times the error in 1 / phi. So 1 / phi is
 * the slope of a regression, which each session updates by recursive least squares. */
#ifndef SAEW_AUTO_DISPERSION_H
#define SAEW_AUTO_DISPERSION_H

#include "saew/auto/ball.h"

/* What a session adds to that regression. */
struct secant {
    double gain;        /* the slope of its log-likelihood in log phi */
    double information; /* the variance of that */
};

struct dispersion {
    double value;        /* 0 until the first session has ended */
    double information;  /* about its logarithm */
    struct secant doubt; /* of the last sessions, for as long as together they speak for less */
};

/* The dispersion grows no further than the session's `ball` could have tried. */
void dispersion_update(struct dispersion *dispersion, struct secant secant,
                       const struct ball *ball);

/* Whether a slope of so many standard errors is too unlikely, given what is known of phi. */
bool dispersion_is_refuted(const struct dispersion *dispersion, double errors);

/* Under far too large a dispersion, steps are such a small part of a standard error that
 * dispersion_update learns next to nothing. So their secants are also added up as the doubt. Once
 * that is sure, the dispersion falls from its `former` value to what the doubt says. */
void dispersion_reconsider(struct dispersion *dispersion, double former, struct secant secant);

/* The ball held the step to `reach`, and it was still too long. */
void dispersion_confine(struct dispersion *dispersion, double reach, const struct ball *ball);

/* Multiplies it, as far as its square stays finite. */
void dispersion_scale(struct dispersion *dispersion, double factor);

/* Whether it has run up against that bound. */
bool dispersion_is_vast(const struct dispersion *dispersion);

void dispersion_transfer(struct dispersion *dispersion, struct archive *archive);

#endif
