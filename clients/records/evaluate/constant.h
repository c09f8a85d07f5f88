/* The best constant on some rows: the model with no features, but with the rows' offsets and the
 * intercept that has the least loss on them. */
#ifndef RECORDS_EVALUATE_CONSTANT_H
#define RECORDS_EVALUATE_CONSTANT_H

#include "model/host.h"
#include "row.h"
#include "tally.h"

/* Starts zeroed, but for `loss`, whose kind says which part is used. */
struct constant {
    struct loss loss;
    double weight;
    double class_weight[MODEL_MOST_CLASSES];
    struct tally offsets[2]; /* of each of two classes */
    struct tally residuals;  /* a quantile's labels, less their offsets */
    struct {
        double weight, mean, loss_sum;
    } pooled; /* for a loss that predicts the mean */
};

/* Returns false with no memory. */
bool constant_add(struct constant *constant, const struct scored_row *row);

/* Its mean loss, and the share of the commonest class. Both need a row. */
double constant_loss(struct constant *constant);
double constant_accuracy(const struct constant *constant);
void constant_free(struct constant *constant);

#endif
