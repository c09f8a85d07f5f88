/* The recent mean of a stream of numbers, in a form that one outlier cannot move: the median of the
 * means of the last three blocks. Blocks start at one value, so it is ready at once. */
#ifndef SAEW_ENSEMBLE_MEDIAN_OF_MEANS_H
#define SAEW_ENSEMBLE_MEDIAN_OF_MEANS_H

#include "base/archive.h"

/* All zeros has seen nothing. */
struct typical {
    double value;
    double mean[2]; /* of the last two blocks, newest first */
    double sum;     /* of the open block */
    uint64_t filled;
    uint64_t count; /* values in closed blocks */
};

void typical_close_block(struct typical *typical);
void typical_transfer(struct typical *typical, struct archive *archive);

/* Returns whether `value` may have changed. */
static inline bool typical_add(struct typical *typical, double value)
{
    /* A lasting change shows after two blocks, so they stay short. */
    enum {
        LONGEST_BLOCK = 1024,
        BLOCKS_IN_THE_PAST = 4,
    };
    typical->sum += value;
    typical->filled++;
    if (typical->filled < LONGEST_BLOCK && typical->filled * BLOCKS_IN_THE_PAST < typical->count)
        return false;
    typical_close_block(typical);
    return true;
}

/* fmin and fmax are library calls, too slow for every row. NaN gives -limit. */
static inline double clip(double value, double limit)
{
    return value > limit ? limit : value >= -limit ? value : -limit;
}

/* Cuts `value` down to `factor` times the typical size, once there is one. */
static inline double typical_clip(const struct typical *size, double value, double factor)
{
    return size->value > 0 ? clip(value, factor * size->value) : value;
}

static inline double relative_weight(const struct typical *usual, double weight)
{
    /* One row may stand for thousands, but one absurd weight must not erase the rest. */
    const double largest = 1e4;
    return clip(weight / usual->value, largest);
}

#endif
