/* Rests the AdaGrad learners, which cost more than all the other candidates, while they are of no
 * use.
 *
 * A stream is cut into trials. After one in which SAEW's estimate beat the best of them by far,
 * they rest for seven trials' rows, and then have another. They wake at once when the estimate's
 * loss rises above what it was in the trial, by Page's CUSUM test. */
#ifndef SAEW_ENSEMBLE_REST_H
#define SAEW_ENSEMBLE_REST_H

#include "ensemble/mixer.h"
#include "ensemble/paired_test.h"

/* All zeros is awake. */
struct rest {
    bool resting;
    uint64_t rows; /* of this trial or rest */
    struct paired_test test;
    double loss_sum, loss_squares; /* the estimate's, in the trial */
    double cusum;                  /* in standard deviations of that loss */
};

/* A row that neither side had learned. `adagrad` is not read during a rest. */
struct rest_row {
    uint64_t number; /* in the stream */
    double label, weight;
    double estimate, adagrad;               /* margins */
    const struct mixer_candidate *learners; /* AdaGrad's */
};

void rest_add(struct rest *rest, struct loss loss, const struct rest_row *row);
void rest_transfer(struct rest *rest, struct archive *archive);

#endif
