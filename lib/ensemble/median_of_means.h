/* The recent mean of a stream of numbers, in a form that one outlier cannot move: the median of the
 * means of the last three blocks. Blocks start at one value, so it is ready at once. */
#ifndef SAEW_ENSEMBLE_MEDIAN_OF_MEANS_H
#define SAEW_ENSEMBLE_MEDIAN_OF_MEANS_H

#include "base/archive.h"

/* All zeros has seen nothing. */
struct median_of_means {
    double value;
    double mean[2]; /* of the last two blocks, newest first */
    double sum;     /* of the open block */
    uint64_t filled;
    uint64_t count; /* values in closed blocks */
};

void median_of_means_close_block(struct median_of_means *recent);
void median_of_means_transfer(struct median_of_means *recent, struct archive *archive);

/* Returns whether `value` may have changed. */
static inline bool median_of_means_add(struct median_of_means *recent, double value)
{
    /* A lasting change shows after two blocks, so they stay short. */
    enum {
        LONGEST_BLOCK = 1024,
        BLOCKS_IN_THE_PAST = 4,
    };
    recent->sum += value;
    recent->filled++;
    if (recent->filled < LONGEST_BLOCK && recent->filled * BLOCKS_IN_THE_PAST < recent->count)
        return false;
    median_of_means_close_block(recent);
    return true;
}

/* fmin and fmax are library calls, too slow for every row. NaN gives -limit. */
static inline double clip(double value, double limit)
{
    return value > limit ? limit : value >= -limit ? value : -limit;
}

/* Cuts `value` down to `factor` times the typical size, once there is one. */
static inline double median_of_means_clip(const struct median_of_means *size, double value,
                                          double factor)
{
    return size->value > 0 ? clip(value, factor * size->value) : value;
}

#endif
