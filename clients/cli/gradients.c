#include "gradients.h"

#include "base/error.h"

static double evaluate(void *context, double label, double *margin, size_t margins)
{
    const struct loss loss = *(const struct loss *)context;
    if (!loss_entry(loss)->many_classes) {
        const double value = loss_value(loss, *margin, label);
        *margin = loss_slope(loss, *margin, label);
        return value;
    }
    const double value = loss_value(loss, softmax_log_odds(margin, margins, (size_t)label), label);
    softmax(margin, margins);
    margin[(size_t)label] -= 1;
    return value;
}

static int learn(gradient_sender *sender, saew_examples examples, saew_extras extras, size_t rows,
                 saew_error *error)
{
    examples.x.rows = rows;
    extras.classes = sender->classes;
    extras.class_count = sender->class_count;
    return saew_client_learn(sender->client, &examples, &extras, evaluate, &sender->loss, error);
}

/* Hands over all but the last few of at least twice as many rows, which it then holds. */
static int learn_most(gradient_sender *sender, const saew_examples *examples,
                      const saew_extras *extras, saew_error *error)
{
    const size_t most = examples->x.rows - SUM_FEWEST_ROWS;
    struct row_builder rest = {0};
    const int code = row_builder_append(&rest, examples, extras, most, SUM_FEWEST_ROWS)
                         ? learn(sender, *examples, *extras, most, error)
                         : error_no_memory(error);
    row_builder_free(&sender->held);
    sender->held = rest;
    return code;
}

int gradients_send(gradient_sender *sender, const saew_examples *examples,
                   const saew_extras *extras, saew_error *error)
{
    struct row_builder *held = &sender->held;
    sender->classes = extras->classes;
    sender->class_count = extras->class_count;
    if (held->rows >= SUM_FEWEST_ROWS && examples->x.rows / SUM_FEWEST_ROWS > 1) {
        const int code = gradients_finish(sender, error);
        return code ? code : learn_most(sender, examples, extras, error);
    }
    if (!row_builder_append(held, examples, extras, 0, examples->x.rows))
        return error_no_memory(error);
    const saew_examples joined = row_builder_examples(held);
    const saew_extras joined_extras = row_builder_extras(held);
    return held->rows / SUM_FEWEST_ROWS > 1 ? learn_most(sender, &joined, &joined_extras, error)
                                            : SAEW_OK;
}

int gradients_finish(gradient_sender *sender, saew_error *error)
{
    struct row_builder *held = &sender->held;
    if (held->rows && held->rows < SUM_FEWEST_ROWS)
        return error_set(error, SAEW_INVALID,
                         "--gradients sums at least %d rows, so as not to show any one, but there "
                         "%s only %zu",
                         SUM_FEWEST_ROWS, held->rows == 1 ? "is" : "are", held->rows);
    return held->rows ? learn(sender, row_builder_examples(held), row_builder_extras(held),
                              held->rows, error)
                      : SAEW_OK;
}

void gradients_free(gradient_sender *sender)
{
    row_builder_free(&sender->held);
}
