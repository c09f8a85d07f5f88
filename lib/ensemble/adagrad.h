/* Four dense per-coordinate learners that differ in their step sizes, run side by side. They are
 * AdaGrad (Duchi, Hazan and Singer, 2011) on scaled features and labels, with steps that stop short
 * of the label. They predict well from the first rows, on dense truths and under drift. */
#ifndef SAEW_ENSEMBLE_ADAGRAD_H
#define SAEW_ENSEMBLE_ADAGRAD_H

#include "base/block.h"
#include "ensemble/cell.h"
#include "ensemble/stream.h"

/* All zeros has seen nothing. */
struct tracker {
    struct cell intercept;
    double centre, unit; /* a margin is centre + unit * (the weights . the scaled row) */
    struct typical row_size;

    /* Left by tracker_margins for tracker_learn. */
    struct block entries;
    float output[TRACKERS];
    float reach[TRACKERS]; /* how far a step of size 1 moves the output */
    float squared_norm;
};

bool tracker_reserve(struct tracker *tracker, size_t widest);
void tracker_free(struct tracker *tracker);

/* Changes nothing but scratch space. */
void tracker_margins(struct tracker *tracker, const struct cell *cell, const struct row *row,
                     double *margin);

/* Learns the row whose margins were last asked for, once `stream` has seen it. `weight` is the
 * row's relative weight. */
void tracker_learn(struct tracker *tracker, struct cell *cell, const struct row *row, double weight,
                   const struct stream *stream, struct loss loss);

void tracker_transfer(struct tracker *tracker, struct cell *cell, size_t slots,
                      struct archive *archive);

#endif
