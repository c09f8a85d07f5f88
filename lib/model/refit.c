/* Refits, passed on to the row learner that has them. */
#include "base/error.h"
#include "ensemble/window.h"
#include "model/cross_refit.h"
#include "tune/common/tune.h"

static int check_refits(const saew_model *model, saew_error *error)
{
    if (model->engine.input == INPUT_GRADIENTS)
        return error_set(error, SAEW_INVALID, "this model learns from gradients: it has no rows");
    if (model->engine.input == INPUT_NONE)
        return error_set(error, SAEW_INVALID, "this model has no rows yet");
    if (!model->engine.row_learner->ops->take_refit)
        return error_set(error, SAEW_INVALID, "this model keeps no rows: its layer is off");
    return SAEW_OK;
}

bool model_refit_due(const saew_model *model)
{
    const struct row_learner *learner = model->engine.row_learner;
    return learner && learner->ops->refit_due && learner->ops->refit_due(learner);
}

bool model_refit_pays(const saew_model *model, bool rows_are_over)
{
    const struct row_learner *learner = model->engine.row_learner;
    const bool searches = learner && model->settings.cross && learner->window->rows;
    if (searches &&
        (rows_are_over || (learner->window->rows < model->counters.step && model_refit_due(model))))
        return true;
    return learner && learner->ops->refit_pays && learner->ops->refit_pays(learner, rows_are_over);
}

int model_refit_take(saew_model *model, size_t memory, struct refit_job **job, saew_error *error)
{
    *job = NULL;
    if (check_refits(model, error))
        return SAEW_INVALID;
    if (model->settings.cross)
        return cross_refit_take(model, memory, job, error);
    return model->engine.row_learner->ops->take_refit(model->engine.row_learner, memory, job,
                                                      error);
}

int refit_job_run(struct refit_job *job, saew_progress *progress, void *context,
                  const void **result, size_t *size, saew_error *error)
{
    return tune_warm_up() ? job->run(job, progress, context, result, size, error)
                          : error_no_memory(error);
}

void refit_job_free(struct refit_job *job)
{
    if (job)
        job->free(job);
}

int model_prepare_refit(saew_model *model, const void *result, size_t size, saew_error *error)
{
    if (check_refits(model, error))
        return SAEW_INVALID;
    struct row_learner *learner = model->engine.row_learner;
    model->pending = (struct pending){.kind = PENDING_REFIT, .slots_before = model->table.count};
    int code = model->settings.cross ? cross_refit_prepare(model, &result, &size, error) : SAEW_OK;
    if (!code)
        code = learner->ops->prepare_refit(learner, model->table.count, result, size, error);
    model->pending.refit = result;
    model->pending.refit_size = size;
    if (code)
        model_abandon(model);
    return code;
}

int model_refit(saew_model *model, saew_progress *progress, void *context, saew_error *error)
{
    struct refit_job *job = NULL;
    const void *result = NULL;
    size_t size = 0;
    int code = model_refit_take(model, SIZE_MAX, &job, error);
    if (!code)
        code = refit_job_run(job, progress, context, &result, &size, error);
    if (!code)
        code = model_prepare_refit(model, result, size, error);
    if (!code)
        model_commit(model, NULL);
    refit_job_free(job);
    return code;
}
