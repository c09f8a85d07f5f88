/* A positive number that is learned from its hypergradient: the dispersion, or the prior's weight.
 *
 * `gain` is the slope of the log-likelihood of fresh gradients in the number's logarithm, which
 * takes the online Newton step gain / (1 + sum of gain^2). While the recent gains agree the step is
 * longer and that sum is dropped, so a guess that is a million times off is mended in about a
 * hundred steps. */
#ifndef SAEW_AUTO_SCALE_H
#define SAEW_AUTO_SCALE_H

#include "base/archive.h"

/* All zeros but for the value is a scale that has seen nothing. */
struct scale {
    double value;
    double information; /* about its logarithm */
    double mean;        /* of the recent gains */
    double mean_square; /* of the recent gains */
};

/* `variance` is what a gain would have by chance. Skewed gains can agree for long without it. */
void scale_update(struct scale *scale, double gain, double variance);

/* Sets the value, as far as its square stays finite. */
void scale_set(struct scale *scale, double value);

/* Whether it has run up against that bound. */
bool scale_is_vast(const struct scale *scale);

/* Keeps this share of the information. */
void scale_forget(struct scale *scale, double kept);

void scale_transfer(struct scale *scale, struct archive *archive);

#endif
