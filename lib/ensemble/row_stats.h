/* What the ensemble knows of the rows so far, whatever their features: the size of their weights
 * and labels, and whether the labels come in runs. Rows of weight 0 are never shown to it. */
#ifndef SAEW_ENSEMBLE_ROW_STATS_H
#define SAEW_ENSEMBLE_ROW_STATS_H

#include "ensemble/row.h"
#include "ensemble/row_weights.h"

enum {
    LABEL_BUCKET_BITS = 4,
    LABEL_BUCKETS = 1 << LABEL_BUCKET_BITS,
};

/* All zeros has seen nothing. */
struct row_stats {
    uint64_t rows;
    struct row_weights weights;
    struct median_of_means label, squared_deviation; /* of row_target() */
    struct median_of_means offset;
    bool aggregated; /* some row stood for several */

    double last_label;
    uint64_t rises, falls;          /* from one label to the next */
    uint64_t turns;                 /* between the two; odd while the labels fall */
    uint64_t labels[LABEL_BUCKETS]; /* counts, by a hash of the label */
};

/* The label, less the offset where the loss depends only on the residual. */
static inline double row_target(const struct row *row, struct loss loss)
{
    return loss_entry(loss)->of_residual ? row->label - row->offset : row->label;
}

/* Its place in `labels`. */
size_t label_bucket(double label);

/* Returns the row's weight over the typical weight. */
double row_stats_add(struct row_stats *stats, struct loss loss, const struct row *row);

/* Whether the labels look sorted, all through or within periods: they change far less often than if
 * they were shuffled, or nearly always in one direction, or they hardly ever turn. */
bool labels_come_in_runs(const struct row_stats *stats);

void row_stats_transfer(struct row_stats *stats, struct archive *archive);

#endif
