#include "gradients.h"

#include <stdlib.h>

#include "clients/client/rows.h"
#include "interrupt.h"
#include "lib/error.h"
#include "lib/host.h"

enum {
    /* All rows of a round use one point, and so cost one round trip. A young model moves with every
     * row and an old one hardly at all, so a round is this small a part of the steps so far. */
    STEPS_PER_ROUND_ROW = 256,
    LONGEST_ROUND = 512,
};

/* Each row's gradient goes by itself: from a sum, the learner could not tell its noise as well. */
static int send_row(const gradient_sender *sender, const saew_examples *rows, size_t row,
                    double margin, uint64_t version, double *values, saew_error *error)
{
    uint64_t indptr[2];
    const saew_examples one = rows_slice(rows, row, 1, indptr);
    const double weight = one.weight ? *one.weight : 1;
    const double slope = weight * loss_slope(sender->loss, margin, *one.y);
    const double loss = weight * loss_value(sender->loss, margin, *one.y);
    saew_gradient gradient = {one.x.entries, version, 1, &slope,
                              loss <= MODEL_LARGEST_VALUE ? &loss : NULL};
    for (size_t at = 0; at < one.x.entries.size; at++)
        values[at] = slope * one.x.entries.value[at];
    gradient.vector.value = values;
    return saew_client_gradient(sender->client, &gradient, error);
}

static int send_round(const gradient_sender *sender, const saew_examples *rows, saew_error *error)
{
    const saew_matrix *x = &rows->x;
    const saew_reply *point = NULL;
    int code = saew_client_point(sender->client, &x->entries, &point, error);
    if (code)
        return code;
    if (point->vector.size != x->entries.size)
        return error_set(error, SAEW_MALFORMED, "the daemon sent a point of the wrong size");
    const uint64_t version = point->version;
    double margin[LONGEST_ROUND] = {0};
    for (size_t row = 0; row < x->rows; row++) {
        margin[row] = point->intercept;
        for (size_t at = row_start(x, row); at < row_start(x, row + 1); at++)
            margin[row] += x->entries.value[at] * point->vector.value[at];
    }
    double *values = malloc((x->entries.size + 1) * sizeof *values);
    if (!values)
        return error_no_memory(error);
    for (size_t row = 0; !code && row < x->rows; row++)
        code = send_row(sender, rows, row, margin[row], version, values, error);
    free(values);
    return code;
}

int gradients_send(gradient_sender *sender, const saew_examples *examples, saew_error *error)
{
    sender->client->pipeline.depth = LONGEST_ROUND + 1;
    int code = SAEW_OK;
    for (size_t first = 0, count = 0; !code && first < examples->x.rows; first += count) {
        if (interrupted())
            return error_set(error, SAEW_CANCELLED, "interrupted");
        count = 1 + sender->step / STEPS_PER_ROUND_ROW;
        count = count < LONGEST_ROUND ? count : LONGEST_ROUND;
        count = count < examples->x.rows - first ? count : examples->x.rows - first;
        uint64_t indptr[LONGEST_ROUND + 1];
        const saew_examples rows = rows_slice(examples, first, count, indptr);
        code = send_round(sender, &rows, error);
        sender->step += count;
    }
    return code;
}
