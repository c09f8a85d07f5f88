#include "ensemble/rest.h"

#include "ensemble/cell.h"

enum {
    /* A shorter stream costs little, and AdaGrad is at its most useful there. */
    FIRST_TRIAL_ROW = 16384,
    TRIAL_ROWS = 1024,
    REST_ROWS = 7 * TRIAL_ROWS,
};

/* A rest leaves AdaGrad further behind, so chance must never begin one. The estimate must lead by
 * this many standard errors, and AdaGrad have under this share of the mixture. */
static const double LEAD_TO_REST = 5;
static const double LARGEST_SHARE = 0.1;

/* In standard deviations: what a row's loss may be above the mean for free, the most that it
 * counts, and the sum that wakes. A loss that has doubled is noticed in about 50 rows. */
static const double CUSUM_SLACK = 0.25, CUSUM_LARGEST = 4, CUSUM_ALARM = 20;

/* Losses are cut to this many times the usual, or one outlier would hide every later rise. */
static const double OUTLIER_FACTOR = 256;

static void add_to_trial(struct rest *rest, struct loss loss, const struct rest_row *row)
{
    const double own = loss_value(loss, row->estimate, row->label);
    paired_test_add(&rest->test, own, loss_value(loss, row->adagrad, row->label), row->weight, 1);
    const double counted = median_of_means_clip(&rest->test.loss_size, own, OUTLIER_FACTOR);
    rest->loss_sum += counted;
    rest->loss_squares += counted * counted;
    if (++rest->rows < TRIAL_ROWS)
        return;
    double share = 0;
    for (int t = 0; t < ADAGRADS; t++)
        share += row->learners[t].weight;
    rest->resting = paired_test_lead(&rest->test) < -LEAD_TO_REST && share < LARGEST_SHARE;
    rest->rows = 0;
    if (!rest->resting)
        *rest = (struct rest){0};
}

static void add_to_rest(struct rest *rest, struct loss loss, const struct rest_row *row)
{
    const double mean = rest->loss_sum / TRIAL_ROWS;
    const double variance = rest->loss_squares / TRIAL_ROWS - mean * mean;
    const double excess = loss_value(loss, row->estimate, row->label) - mean;
    const double score = variance > 0 ? excess / sqrt(variance) : excess > 0 ? INFINITY : 0;
    const double sum = rest->cusum + clip(score, CUSUM_LARGEST) - CUSUM_SLACK;
    rest->cusum = sum > 0 ? sum : 0;
    if (++rest->rows >= REST_ROWS || rest->cusum > CUSUM_ALARM)
        *rest = (struct rest){0};
}

void rest_add(struct rest *rest, struct loss loss, const struct rest_row *row)
{
    if (rest->resting)
        add_to_rest(rest, loss, row);
    else if (row->number > FIRST_TRIAL_ROW)
        add_to_trial(rest, loss, row);
}

/* Formats 1 and 2 have none. */
void rest_transfer(struct rest *rest, struct archive *archive)
{
    if (archive_format(archive) <= 2)
        return;
    archive_flag(archive, &rest->resting);
    archive_u64(archive, &rest->rows, 1);
    paired_test_transfer(&rest->test, archive);
    archive_finite(archive, &rest->loss_sum, 1);
    archive_finite(archive, &rest->loss_squares, 1);
    archive_finite(archive, &rest->cusum, 1);
}
