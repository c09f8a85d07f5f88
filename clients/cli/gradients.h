/* Turns rows into gradients, at points that it fetches from the daemon. */
#ifndef CLI_GRADIENTS_H
#define CLI_GRADIENTS_H

#include "clients/client/client.h"
#include "lib/loss.h"

typedef struct gradient_sender {
    saew_client *client;
    struct loss loss;
    uint64_t step; /* the model's, as far as this sender knows */
} gradient_sender;

/* `examples` must have `indptr`, and `index` or `name`. */
int gradients_send(gradient_sender *sender, const saew_examples *examples, saew_error *error);

#endif
