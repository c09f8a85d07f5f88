/* The few largest sizes in a stream of numbers, which tell an outlier from a heavy tail: a number
 * is an outlier if it is ten times the fourth largest, among enough values. Rare large values that
 * keep coming back pass. */
#ifndef SAEW_ENSEMBLE_PEAKS_H
#define SAEW_ENSEMBLE_PEAKS_H

#include <math.h>

#include "base/archive.h"

enum {
    PEAKS = 4,
    PEAKS_FEWEST_VALUES = 16,
    PEAKS_OUTLIER_FACTOR = 10,
};

/* All zeros has seen nothing. */
struct peaks {
    double size[PEAKS]; /* falling */
    uint64_t count;     /* of non-zero values */
};

static inline void peaks_add(struct peaks *peaks, double value)
{
    const double size = fabs(value);
    peaks->count += size > 0;
    if (size <= peaks->size[PEAKS - 1])
        return;
    int place = PEAKS - 1;
    for (; place > 0 && peaks->size[place - 1] < size; place--)
        peaks->size[place] = peaks->size[place - 1];
    peaks->size[place] = size;
}

/* The largest size that is no outlier. */
static inline double peaks_limit(const struct peaks *peaks)
{
    return peaks->count < PEAKS_FEWEST_VALUES ? INFINITY
                                              : PEAKS_OUTLIER_FACTOR * peaks->size[PEAKS - 1];
}

/* Adds a size, and returns it, cut down if it is an outlier. */
static inline double peaks_cut(struct peaks *peaks, double size)
{
    peaks_add(peaks, size);
    return size < peaks_limit(peaks) ? size : peaks_limit(peaks);
}

static inline void peaks_transfer(struct peaks *peaks, struct archive *archive)
{
    if (archive_loads_old(archive, PART_PEAKS, NULL))
        return;
    archive_finite(archive, peaks->size, PEAKS);
    archive_u64(archive, &peaks->count, 1);
}

#endif
