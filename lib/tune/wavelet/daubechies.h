/* The filters with the most vanishing moments for their length, which suit smooth signals. They
 * share one magnitude response and differ in phase: Daubechies' own and the symlet are two. */
#ifndef SAEW_TUNE_WAVELET_DAUBECHIES_H
#define SAEW_TUNE_WAVELET_DAUBECHIES_H

#include "tune/common/tune.h"

static inline size_t daubechies_phases(size_t taps)
{
    return (size_t)1 << taps / 4;
}

/* For 4 taps or more. Phase 0 is the minimum phase. */
void daubechies_filter(size_t taps, size_t phase, double *filter);

#endif
