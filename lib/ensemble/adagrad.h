/* Four dense AdaGrad learners (Duchi, Hazan and Singer, 2011) that differ in their step size s. For
 * a row x of scaled features, with the loss's slope g and curvature h at their output, each does
 *
 *     d_j  = x_j / sqrt(G_j + x_j^2 / 4)     where G_j is the sum of squared gradients
 *     w_j -= d_j s g / (1 + s h d . x)
 *
 * The denominator makes the step implicit, so it stops short of the label however large s is. They
 * predict well from the first rows, on dense truths and under drift. */
#ifndef SAEW_ENSEMBLE_ADAGRAD_H
#define SAEW_ENSEMBLE_ADAGRAD_H

#include "ensemble/cell.h"
#include "ensemble/row_stats.h"

/* All zeros has seen nothing. */
struct adagrad {
    struct cell intercept;
    double centre, unit; /* a margin is offset + centre + unit * (weights . scaled row) */
    struct median_of_means row_size;

    /* Left by adagrad_margins for adagrad_learn. */
    lanes output;
    lanes sensitivity; /* d . x: how far a step of length 1 moves the output */
    float squared_norm;
};

/* Changes nothing but scratch space. */
void adagrad_margins(struct adagrad *adagrad, const struct cell *cell, const struct row *row,
                     double *margin);

/* Learns the row whose margins were last asked for, once `stats` has seen it. `weight` is the
 * row's relative weight. */
void adagrad_learn(struct adagrad *adagrad, struct cell *cell, const struct row *row, double weight,
                   const struct row_stats *stats, struct loss loss);

void adagrad_transfer(struct adagrad *adagrad, struct cell *cell, size_t slots,
                      struct archive *archive);

#endif
