/* The caller's rows as signals: a feature's index is its place in time. */
#ifndef SAEW_TUNE_WAVELET_SIGNALS_H
#define SAEW_TUNE_WAVELET_SIGNALS_H

#include "tune/common/run.h"

struct signals {
    size_t count, length;
    const double *value; /* signal after signal */
    const double *weight;
};

/* Takes the rows that weigh anything, in random order. With `length` 0 the rows set it. */
int signals_load(struct signals *signals, struct run *run, const saew_examples *examples,
                 size_t length);

static inline struct signals signals_part(struct signals all, size_t first, size_t count)
{
    return (struct signals){count, all.length, all.value + first * all.length, all.weight + first};
}

/* The weighted sum of the squares about each signal's own mean. */
double signals_variation(struct signals signals);

#endif
