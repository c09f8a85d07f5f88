/* An orthogonal low-pass filter as a lattice of rotations, one for each pair of taps. Any angles
 * give sum_k h_k h_(k+2p) = [p = 0]. The last brings their sum to pi / 4, so that sum h = sqrt 2.
 */
#ifndef SAEW_TUNE_WAVELET_LATTICE_H
#define SAEW_TUNE_WAVELET_LATTICE_H

#include "tune/common/tune.h"

enum {
    MOST_ANGLES = MOST_TAPS / 2 - 1,
};

struct lattice {
    size_t angles; /* the free ones: with none it is Haar's filter */
    double angle[MOST_ANGLES];
};

static inline size_t lattice_taps(const struct lattice *lattice)
{
    return 2 * lattice->angles + 2;
}

void lattice_filter(const struct lattice *lattice, double *filter);

/* From a gradient in the taps to that in the angles. */
void lattice_gradient(const struct lattice *lattice, const double *by_tap, double *by_angle);

/* The inverse of lattice_filter(). */
struct lattice lattice_of(const double *filter, size_t taps);

#endif
