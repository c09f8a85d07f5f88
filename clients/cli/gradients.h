/* Hands rows to saew_client_learn(), with one of our losses, so that no sum has fewer than
 * SUM_FEWEST_ROWS, wherever the input pauses or ends. */
#ifndef CLI_GRADIENTS_H
#define CLI_GRADIENTS_H

#include "base/row_builder.h"
#include "clients/client/learn.h"
#include "model/host.h"

/* Starts zeroed, but for the first two fields, and outlasts the client. After a failure it can only
 * be freed. */
typedef struct gradient_sender {
    saew_client *client;
    struct loss loss;
    struct row_builder held;  /* a copy of the last few rows */
    const saew_name *classes; /* of the labels, for the multinomial loss */
    size_t class_count;
} gradient_sender;

/* Holds back the last few rows, so that however the input ends, there are enough for a last sum. */
int gradients_send(gradient_sender *sender, const saew_examples *examples,
                   const saew_extras *extras, saew_error *error);

/* Hands over those rows. */
int gradients_finish(gradient_sender *sender, saew_error *error);
void gradients_free(gradient_sender *sender);

#endif
