/* How sparse signals are in a wavelet (Frecon, Grazzi, Salzo and Pontil). The transform W is
 * periodic, and aligned as PyWavelets' "periodization" is. As it is orthogonal, the inner problem
 *
 *     min over x of  |y - W' x|^2 / 2 + lambda |x|_1
 *
 * is solved by a soft threshold of W y. The outer loss adds the error to a smooth count:
 *
 *     |y - W' x|^2 / (2 lambda^2) + sum_k (1 - 1 / (1 + |x_k| / lambda)^2) / 2
 *
 * A coefficient far above the threshold then costs 1. The derivative is continuous at the
 * threshold, and goes back through the levels to the filter. */
#ifndef SAEW_TUNE_WAVELET_SPARSITY_H
#define SAEW_TUNE_WAVELET_SPARSITY_H

#include "tune/wavelet/lattice.h"
#include "tune/wavelet/signals.h"

struct sparsity {
    struct run *run;
    size_t levels;
    double error;  /* allowed, as a share of the root of signals_variation() */
    double lambda; /* the threshold */

    size_t taps;
    double low[MOST_TAPS], high[MOST_TAPS];
    double *input; /* of each level, with its ends wrapped round */
    double *coefficient, *adjoint, *all_coefficients;
};

/* For up to `count` signals at a time. */
int sparsity_new(struct sparsity *sparsity, struct run *run, size_t count, size_t length,
                 size_t levels, double error);

/* Returns the outer loss's mean over the coefficients, and sets its gradient in the angles. */
double sparsity_loss(struct sparsity *sparsity, const struct lattice *lattice,
                     struct signals signals, double *gradient);

/* Returns how many coefficients a signal needs on average, if the largest of all signals are kept
 * until the error is as allowed. Sets lambda to the size at which that is. */
double sparsity_needed(struct sparsity *sparsity, const struct lattice *lattice,
                       struct signals signals);

#endif
