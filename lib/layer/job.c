#include "job.h"

#include <stdlib.h>

#include "contest.h"
#include "excerpt.h"
#include "lib/error.h"
#include "lib/tune/tune.h"
#include "verdict.h"

/* The multiply-adds after which the tuner settles for its best penalty so far: about a second. */
static const double WORK_BUDGET = 1e9;

struct job {
    struct refit_job base;
    struct window window;
    struct loss loss;
    uint64_t rows_seen;
    double label_centre;
    size_t slots, memory;
    void *result;

    size_t max_nonzero;
    size_t keep_count;
    uint64_t keep[];
};

/* Only the newer half of the rows counts: on the older half, SAEW was still learning. */
static struct contest judge(const struct job *job, const struct excerpt *excerpt,
                            const double *held_out_margin)
{
    const double *label = excerpt->label.bytes;
    const double *weight = excerpt->weight.bytes;
    const double *estimate_margin = excerpt->estimate_margin.bytes;
    struct typical usual_weight = {0};
    struct contest contest = {0};
    for (size_t i = 0; i < excerpt->rows; i++) {
        typical_add(&usual_weight, weight[i]);
        if (i < excerpt->rows / 2 || isnan(held_out_margin[i]))
            continue;
        const double margin = clip(held_out_margin[i], LARGEST_MARGIN);
        contest_add(&contest, loss_value(job->loss, estimate_margin[i], label[i]),
                    loss_value(job->loss, margin, label[i]),
                    relative_weight(&usual_weight, weight[i]), 1);
    }
    return contest;
}

static int tune(const struct job *job, const struct excerpt *excerpt,
                struct tune_settings *settings, saew_tuning **tuning, struct verdict *verdict,
                saew_error *error)
{
    double *held_out_margin = malloc((excerpt->rows + 1) * sizeof *held_out_margin);
    if (!held_out_margin)
        return error_no_memory(error);
    settings->held_out = held_out_margin;
    const saew_examples examples = excerpt_examples(excerpt);
    const int code = tune_lasso(tuning, &examples, NULL, settings, error);
    if (code == SAEW_OK) {
        const struct contest contest = judge(job, excerpt, held_out_margin);
        verdict->fitted = true;
        verdict->size = (*tuning)->size;
        verdict->intercept = (*tuning)->intercept;
        verdict->gain = contest.gain;
        verdict->squares = contest.squares;
    }
    free(held_out_margin);

    /* Having nothing to learn from is a result too: applying it puts off the next refit. */
    return code == SAEW_INVALID ? SAEW_OK : code;
}

static int refit(struct job *job, const struct excerpt *excerpt, struct tune_settings *settings,
                 size_t *size, saew_error *error)
{
    saew_tuning *tuning = NULL;
    struct verdict verdict = {.rows_seen = job->rows_seen};
    const int code = tune(job, excerpt, settings, &tuning, &verdict, error);
    if (code)
        return code;
    free(job->result);
    job->result = tuning ? verdict_encode(&verdict, tuning->index, tuning->weight, size)
                         : verdict_encode(&verdict, NULL, NULL, size);
    saew_tuning_free(tuning);
    return job->result ? SAEW_OK : error_no_memory(error);
}

static int run(struct refit_job *base, saew_progress *progress, void *context, const void **result,
               size_t *size, saew_error *error)
{
    struct job *job = (struct job *)base;
    struct tune_settings settings = {
        .logistic = job->loss.kind == LOSS_LOGISTIC,
        .budget = WORK_BUDGET,
        .memory = (double)job->memory,
        .progress = progress,
        .context = context,
        .max_nonzero = job->max_nonzero,
        .keep = job->keep,
        .keep_count = job->keep_count,
    };
    struct excerpt excerpt = {0};
    int code = SAEW_OK;
    if (!excerpt_make(&excerpt, &job->window, job->slots, job->label_centre, job->memory))
        code = error_no_memory(error);
    else if (excerpt.rows == 0)
        code = error_set(error, SAEW_LIMIT, "a refit's memory limit of %zu bytes holds no row",
                         job->memory);
    else
        code = refit(job, &excerpt, &settings, size, error);
    excerpt_free(&excerpt);
    *result = job->result;
    return code;
}

static void job_free(struct refit_job *base)
{
    struct job *job = (struct job *)base;
    window_free(&job->window);
    free(job->result);
    free(job);
}

struct refit_job *job_new(const struct window *window, const struct stream *stream,
                          const struct settings *settings, size_t slots, size_t memory)
{
    struct job *job = malloc(sizeof *job + settings->keep_count * sizeof *job->keep);
    if (!job)
        return NULL;
    *job = (struct job){
        .base = {run, job_free},
        .loss = settings->loss,
        .rows_seen = stream->rows,
        .label_centre = stream->label.value,
        .slots = slots,
        .memory = memory,
        .max_nonzero = settings->max_nonzero,
        .keep_count = settings->keep_count,
    };
    for (size_t k = 0; k < settings->keep_count; k++)
        job->keep[k] = settings->keep[k];
    if (window_share(window, &job->window))
        return &job->base;
    free(job);
    return NULL;
}
