/* Turns rows into sums of gradients, at points that it fetches from the daemon. No sum has fewer
 * than a few rows, because one row's gradient is a multiple of that row. */
#ifndef CLI_GRADIENTS_H
#define CLI_GRADIENTS_H

#include "clients/client/client.h"
#include "clients/read/row/rows.h"
#include "loss/loss.h"

enum {
    SUM_FEWEST_ROWS = 4,
};

/* Starts zeroed, but for the first three fields. After a failure it can only be freed. */
typedef struct gradient_sender {
    saew_client *client;
    struct loss loss;
    uint64_t step;             /* the model's, as far as this sender knows */
    struct rows held;          /* a copy of the latest rows */
    struct reader_batch batch; /* the same, handed over */
    size_t sent;               /* of those */
} gradient_sender;

/* Sends all but the last few rows, so that however the input ends, there are enough for a last sum.
 * `examples` must have `indptr`, and `index` or `name`. */
int gradients_send(gradient_sender *sender, const saew_examples *examples, saew_error *error);

/* Sends that last sum. */
int gradients_finish(gradient_sender *sender, saew_error *error);
void gradients_free(gradient_sender *sender);

#endif
