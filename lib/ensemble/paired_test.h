/* The evidence that a challenger has a lower loss than SAEW's estimate, from rows that neither had
 * learned. The two are compared row by row, so the noise that they share cancels. */
#ifndef SAEW_ENSEMBLE_PAIRED_TEST_H
#define SAEW_ENSEMBLE_PAIRED_TEST_H

#include <math.h>

#include "ensemble/median_of_means.h"

/* All zeros is no evidence. */
struct contest {
    double gain, squares; /* sums of the challenger's gains in loss, and of their squares */
    struct typical loss_size;
};

/* `kept` is the share of the earlier evidence that still counts. */
static inline void contest_add(struct contest *contest, double estimate_loss,
                               double challenger_loss, double weight, double kept)
{
    /* One row must not drown the others, though a confident mistake on a rare label counts. */
    const double outlier_factor = 64;

    typical_add(&contest->loss_size, estimate_loss + challenger_loss);
    const double gain =
        weight * typical_clip(&contest->loss_size, estimate_loss - challenger_loss, outlier_factor);
    contest->gain = kept * contest->gain + gain;
    contest->squares = kept * contest->squares + gain * gain;
}

/* The challenger's lead, in standard errors. */
static inline double contest_lead(const struct contest *contest)
{
    return contest->squares > 0 ? contest->gain / sqrt(contest->squares) : 0;
}

static inline void contest_transfer(struct contest *contest, struct archive *archive)
{
    archive_finite(archive, &contest->gain, 1);
    archive_finite(archive, &contest->squares, 1);
    typical_transfer(&contest->loss_size, archive);
}

#endif
