/* A model's late labels: the checks of their input, the predictions that are served, and the
 * learning of the rows that are due. */
#include <stdlib.h>

#include "base/error.h"
#include "loss/validate.h"
#include "model/budget.h"

static int check_waits(const saew_model *model, saew_error *error)
{
    if (model->settings.label_wait > 0)
        return SAEW_OK;
    return error_set(error, SAEW_CONFLICT,
                     "this model keeps no rows for late labels: create one with label_wait");
}

static int check_ids(const saew_name *id, size_t count, saew_error *error)
{
    for (size_t i = 0; i < count; i++)
        if (id[i].length == 0 || id[i].length > MODEL_ROW_ID_BYTES)
            return error_set(error, SAEW_INVALID, "row_id[%zu] has %zu bytes: it must have 1 to %d",
                             i, id[i].length, MODEL_ROW_ID_BYTES);
    return SAEW_OK;
}

/* Refuses what `examples` would refuse of the rows, so that none fails when it is due. */
static int check_rows(saew_model *model, const saew_observed *rows, double *scratch,
                      saew_error *error)
{
    for (size_t row = 0; row < rows->x.rows; row++)
        scratch[row] = 1; /* a label of every loss */
    const int code =
        model_prepare_examples(model, &(saew_examples){rows->x, scratch, rows->weight},
                               &(saew_extras){.offset = rows->offset, .count = rows->count}, error);
    model_abandon(model);
    return code;
}

int model_prepare_observe(saew_model *model, const saew_observed *rows, double *prediction,
                          saew_error *error)
{
    const struct settings *settings = &model->settings;
    int code = check_waits(model, error);
    if (!code && settings->negative_rate < 1 && !rows->time)
        return error_set(error, SAEW_CONFLICT,
                         "a live row has no label yet, so its negatives cannot have been sampled: "
                         "create the model without negative_rate or, to replay a sampled log, give "
                         "the rows' time");
    if (code || (code = check_ids(rows->row_id, rows->x.rows, error)) ||
        (code = check_rows(model, rows, prediction, error)) ||
        (code = model_margins(model, &rows->x, rows->offset, prediction, error)))
        return code;
    waiting_begin(&model->waiting);
    code = waiting_observe(&model->waiting, settings, budget_for_waiting(model), rows, prediction,
                           error);
    if (code)
        model_abandon(model);
    for (size_t row = 0; row < rows->x.rows; row++)
        prediction[row] = loss_prediction(settings->loss, prediction[row]);
    return code;
}

int model_prepare_label(saew_model *model, const saew_labels *labels, uint64_t *matched,
                        saew_error *error)
{
    int code = check_waits(model, error);
    if (code || (code = check_ids(labels->row_id, labels->count, error)) ||
        (code = check_labels_and_weights(&(saew_examples){.x.rows = labels->count, .y = labels->y},
                                         model->settings.loss, error)))
        return code;
    waiting_begin(&model->waiting);
    code = waiting_label(&model->waiting, &model->settings, labels, matched, error);
    if (code)
        model_abandon(model);
    return code;
}

void model_set_clock(saew_model *model, double time)
{
    waiting_set_clock(&model->waiting, model->settings.label_wait, time);
}

struct model_clock model_clock(const saew_model *model)
{
    const struct waiting_state *state = &model->waiting.state;
    return (struct model_clock){model->settings.label_wait, state->now, state->timed};
}

bool model_wants_clock(const saew_model *model, double time)
{
    return waiting_wants_clock(&model->waiting, model->settings.label_wait, time);
}

bool model_has_due(const saew_model *model)
{
    return waiting_has_due(&model->waiting, model->settings.label_wait, budget_for_waiting(model));
}

/* The rows met the limits when they were observed, and cannot be refused to their sender now. */
static int prepare_due_rows(saew_model *model, saew_error *error)
{
    const struct model_limits limits = model->limits;
    model->limits = MODEL_NO_LIMITS;
    model->limits.memory = limits.memory;
    const saew_examples examples = row_builder_examples(&model->waiting.due);
    const saew_extras extras = row_builder_extras(&model->waiting.due);
    const int code = model_prepare_examples(model, &examples, &extras, error);
    model->limits = limits;
    model->pending.served = model->waiting.served.bytes;
    return code;
}

int model_prepare_due(saew_model *model, size_t *rows, size_t *values, saew_error *error)
{
    struct waiting *waiting = &model->waiting;
    waiting_begin(waiting);
    int code = waiting_take_due(waiting, &model->settings, budget_for_waiting(model))
                   ? SAEW_OK
                   : error_no_memory(error);
    if (!code && waiting->due.rows)
        code = prepare_due_rows(model, error);
    if (code)
        model_abandon(model);
    *rows = waiting->due.rows;
    *values = waiting->due.entries;
    return code;
}
