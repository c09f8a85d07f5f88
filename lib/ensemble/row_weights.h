/* Only the ratios of the rows' weights matter, so a learner takes each over the typical one. An
 * outlier is cut down first, or it would outweigh all the rows that follow. */
#ifndef SAEW_ENSEMBLE_ROW_WEIGHTS_H
#define SAEW_ENSEMBLE_ROW_WEIGHTS_H

#include "ensemble/median_of_means.h"
#include "ensemble/peaks.h"

/* All zeros has seen nothing. */
struct row_weights {
    struct median_of_means typical;
    struct peaks peaks;
};

/* The relative weight of one that has been added. */
static inline double row_weights_relative(const struct row_weights *weights, double weight)
{
    /* For weights that come too early or too often to be told as outliers. */
    const double largest = 1e4;

    return clip(clip(weight, peaks_limit(&weights->peaks)) / weights->typical.value, largest);
}

/* Adds a weight above 0, and returns its relative weight. */
static inline double row_weights_add(struct row_weights *weights, double weight)
{
    median_of_means_add(&weights->typical, peaks_cut(&weights->peaks, weight));
    return row_weights_relative(weights, weight);
}

static inline void row_weights_transfer(struct row_weights *weights, struct archive *archive)
{
    median_of_means_transfer(&weights->typical, archive);
    peaks_transfer(&weights->peaks, archive);
}

#endif
