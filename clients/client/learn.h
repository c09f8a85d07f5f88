/* The loop of saew_client_learn(). */
#ifndef CLIENT_LEARN_H
#define CLIENT_LEARN_H

#include "saew-client.h"

enum {
    /* One row's gradient is a multiple of that row. If every call has at least this many rows, so
     * has every sum. */
    SUM_FEWEST_ROWS = 4,
};

/* Sends the gradients of all the rows that it holds. */
int learn_flush(saew_client *client, saew_error *error);

#endif
