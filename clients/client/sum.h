/* Rows whose gradients are to be sent as one sum. Rows are added, the sum is closed, its point is
 * taken from the daemon's reply, and the gradient there is computed. */
#ifndef CLIENT_SUM_H
#define CLIENT_SUM_H

#include <sys/queue.h>

#include "keys.h"
#include "saew-client.h"

/* All zeros is empty. A function that returns bool returns false with no memory. */
struct sum {
    STAILQ_ENTRY(sum) next;
    saew_loss *loss;
    void *context;
    size_t rows, entries;
    struct block row;         /* struct sum_row */
    struct block slot, value; /* uint32_t and double an entry */
    struct keys features, classes;

    /* Once it is closed. */
    const uint32_t *order; /* the slots of `at` */
    saew_vector at;
    uint64_t step; /* the model's, before this sum */
    bool asked;

    /* Once it has its point. An output is a class, or the one margin of a loss that has none. */
    bool has_point;
    uint64_t version;
    size_t outputs;
    struct block class_slot; /* uint32_t an output: the point's classes, and then the new ones */
    struct block weight;     /* double: for each output, its intercept and then its slots */
    struct block margin;     /* double: for each row, each output's margin and then its slope */
    struct block gradient;   /* double: the intercepts', and then `at`'s for each output */
};

STAILQ_HEAD(sum_queue, sum);

/* A client's sums. All zeros is not valid. */
struct sums {
    struct sum *open;
    struct sum_queue closed; /* oldest first */
    size_t count, entries;   /* of those */
    struct sum_queue spare;
    uint64_t step; /* the model's, with the closed sums */
};

void sums_init(struct sums *sums);
void sums_destroy(struct sums *sums);

/* Gives up on every row. */
void sums_discard(struct sums *sums);

/* Starts an open sum. There must be none. */
bool sums_open(struct sums *sums, saew_loss *loss, void *context, bool named);

/* Sorts the open sum's features, since the order in which they came would tell which of them each
 * row has. */
bool sums_close(struct sums *sums);
void sums_remove_oldest(struct sums *sums);

bool sum_add_row(struct sum *sum, const saew_examples *examples, const saew_extras *extras,
                 size_t row);
int sum_take_point(struct sum *sum, const saew_reply *point, saew_error *error);

/* `gradient` and `classes` point into the sum and to `loss_sum`. With no classes, their count is 0.
 */
bool sum_gradient(struct sum *sum, saew_gradient *gradient, saew_classes *classes,
                  double *loss_sum);

#endif
