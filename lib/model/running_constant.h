/* The rival that a model should beat: an intercept alone, fitted to the rows so far with their
 * offsets. It predicts each row before it learns it, as the model does. Its sums are halved now and
 * then, so it follows the last few thousand rows. */
#ifndef SAEW_MODEL_RUNNING_CONSTANT_H
#define SAEW_MODEL_RUNNING_CONSTANT_H

#include "base/block.h"
#include "ensemble/peaks.h"
#include "loss/loss.h"

/* All zeros has seen nothing. */
struct running_constant {
    double intercept;
    double rows, events; /* an event is a label above 0 */
    double weight;
    double numerator, denominator; /* the intercept follows from their ratio */
    struct peaks targets;
    struct block class_weight;
    size_t classes; /* that have come */
};

/* Returns false with no memory. */
bool running_constant_reserve(struct running_constant *constant, size_t classes);
void running_constant_free(struct running_constant *constant);

/* Returns its loss on the row, which it then learns. `weight` is above 0. */
double running_constant_learn(struct running_constant *constant, struct loss loss, double label,
                              double offset, double weight);

/* The rows that it takes to see one of the rarer outcome, or 1 if the labels are not events. */
double running_constant_rarity(const struct running_constant *constant, struct loss loss);

void running_constant_transfer(struct running_constant *constant, struct archive *archive);

#endif
