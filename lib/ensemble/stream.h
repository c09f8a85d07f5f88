/* What the layer knows of the rows so far, whatever their features: the size of their weights and
 * labels, and whether they are sorted by label. Rows of weight 0 are never shown to it. */
#ifndef SAEW_ENSEMBLE_STREAM_H
#define SAEW_ENSEMBLE_STREAM_H

#include "ensemble/median_of_means.h"
#include "ensemble/row.h"

/* All zeros has seen nothing. */
struct stream {
    uint64_t rows;
    struct typical weight, label, squared_deviation;

    double last_label;
    uint64_t rises, falls; /* from one label to the next */
    uint64_t positives;
};

/* Returns the row's weight over the typical weight. */
double stream_add(struct stream *stream, struct loss loss, const struct row *row);

/* Whether the labels are sorted, or are all the same so far and may yet prove to be. */
bool stream_may_be_sorted(const struct stream *stream, struct loss loss);
bool stream_is_sorted(const struct stream *stream, struct loss loss);

void stream_transfer(struct stream *stream, struct archive *archive);

#endif
