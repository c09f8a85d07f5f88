/* A model's figures on labelled rows. docs/evaluation.md defines them. */
#ifndef RECORDS_EVALUATE_SCORE_H
#define RECORDS_EVALUATE_SCORE_H

#include <jansson.h>

#include "model/host.h"
#include "row.h"
#include "tally.h"

/* Starts zeroed, but for `loss`. The sums are weighted. */
struct score {
    struct loss loss;
    double weight, loss_sum;
    double right, covered, squared_errors, predictions, labels;
    double unseen_rows;
    struct tally margins[2]; /* of each of two classes */
};

/* Returns false with no memory. */
bool score_add(struct score *score, const struct scored_row *row);

/* Adds those that suit the loss to an object, as null where the rows leave one undefined. */
bool score_describe(struct score *score, json_t *figures);
void score_free(struct score *score);

/* The same for any one figure. */
bool figure_set(json_t *figures, const char *name, double value);

#endif
