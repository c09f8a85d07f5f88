/* What the ensemble knows of the rows so far, whatever their features: the size of their weights
 * and labels, and whether they are sorted by label. Rows of weight 0 are never shown to it. */
#ifndef SAEW_ENSEMBLE_ROW_STATS_H
#define SAEW_ENSEMBLE_ROW_STATS_H

#include "ensemble/median_of_means.h"
#include "ensemble/row.h"

/* All zeros has seen nothing. */
struct row_stats {
    uint64_t rows;
    struct median_of_means weight, label, squared_deviation;

    double last_label;
    uint64_t rises, falls; /* from one label to the next */
    uint64_t positives;
};

/* Returns the row's weight over the typical weight. */
double row_stats_add(struct row_stats *stats, struct loss loss, const struct row *row);

/* Whether the labels are sorted, or are all the same so far and may yet prove to be. */
bool labels_may_be_sorted(const struct row_stats *stats, struct loss loss);
bool labels_are_sorted(const struct row_stats *stats, struct loss loss);

void row_stats_transfer(struct row_stats *stats, struct archive *archive);

#endif
