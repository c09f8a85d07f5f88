/* Turns rows into sums of gradients, at points that it fetches from the daemon. No sum has fewer
 * than a few rows, because one row's gradient is a multiple of that row. */
#ifndef CLI_GRADIENTS_H
#define CLI_GRADIENTS_H

#include "base/row_builder.h"
#include "clients/client/client.h"
#include "model/host.h"

enum {
    SUM_FEWEST_ROWS = 4,
};

/* Starts zeroed, but for the first three fields. After a failure it can only be freed. */
typedef struct gradient_sender {
    saew_client *client;
    struct loss loss;
    uint64_t step;            /* the model's, as far as this sender knows */
    struct row_builder held;  /* a copy of the latest rows */
    saew_examples examples;   /* the same, as a view */
    const saew_name *classes; /* of the labels, for the multinomial loss */
    size_t class_count;
    size_t sent; /* of those */
} gradient_sender;

/* Sends all but the last few rows, so that however the input ends, there are enough for a last sum.
 */
int gradients_send(gradient_sender *sender, const saew_examples *examples,
                   const saew_extras *extras, saew_error *error);

/* Sends that last sum. */
int gradients_finish(gradient_sender *sender, saew_error *error);
void gradients_free(gradient_sender *sender);

#endif
