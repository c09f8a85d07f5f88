/* A paired test of whether a challenger has a lower loss than SAEW's estimate, on rows that neither
 * had learned. With d the difference of their losses on a row, the challenger leads by
 *
 *     z = sum d / sqrt(sum d^2)
 *
 * standard errors. Pairing cancels the noise that the two share. */
#ifndef SAEW_ENSEMBLE_PAIRED_TEST_H
#define SAEW_ENSEMBLE_PAIRED_TEST_H

#include <math.h>

#include "ensemble/median_of_means.h"

/* A lead that chance does not reach, even in a test that is read after every row. */
static const double CLEAR_LEAD = 3;

/* All zeros is no evidence. */
struct paired_test {
    double gain, squares; /* sums of the challenger's gains in loss, and of their squares */
    struct median_of_means loss_size;
};

/* `kept` is the share of the earlier evidence that still counts. */
static inline void paired_test_add(struct paired_test *test, double estimate_loss,
                                   double challenger_loss, double weight, double kept)
{
    /* d is cut to this many times the usual loss. That bounds one row, and still lets a confident
     * mistake on a rare label count. */
    const double outlier_factor = 64;

    median_of_means_add(&test->loss_size, estimate_loss + challenger_loss);
    const double gain =
        weight *
        median_of_means_clip(&test->loss_size, estimate_loss - challenger_loss, outlier_factor);
    test->gain = kept * test->gain + gain;
    test->squares = kept * test->squares + gain * gain;
}

/* The challenger's lead, in standard errors. */
static inline double paired_test_lead(const struct paired_test *test)
{
    return test->squares > 0 ? test->gain / sqrt(test->squares) : 0;
}

static inline void paired_test_transfer(struct paired_test *test, struct archive *archive)
{
    archive_finite(archive, &test->gain, 1);
    archive_finite(archive, &test->squares, 1);
    median_of_means_transfer(&test->loss_size, archive);
}

#endif
