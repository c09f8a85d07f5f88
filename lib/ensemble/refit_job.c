#include "ensemble/refit_job.h"

#include <stdlib.h>

#include "base/error.h"
#include "ensemble/departed.h"
#include "ensemble/line_fit.h"
#include "ensemble/paired_test.h"
#include "ensemble/refit_data.h"
#include "ensemble/refit_errors.h"
#include "ensemble/shift.h"
#include "tune/common/tune.h"

/* The multiply-adds after which the tuner settles for its best penalty so far: about a second. */
static const double WORK_BUDGET = 1e9;

enum {
    FEWEST_OF_CLASS = 10,
    MOST_BUDGETS = 16, /* many classes get a budget each, up to this many */
};

struct job {
    struct refit_job base;
    struct window window;
    struct start start;
    struct history old;
    struct loss loss;
    uint64_t rows_seen;
    double label_centre;
    bool sorted;
    size_t slots, estimate_size, memory, classes;
    void *result;

    size_t max_nonzero;
    size_t keep_count;
    uint64_t keep[];
};

/* Only the newer half of the rows counts: on the older half, SAEW was still learning. But where
 * that half has hardly any of one class, it would favour an estimate that ignores the class. */
static size_t first_tested(const struct job *job, const struct refit_data *data)
{
    if (data->first_old)
        return data->first_old;
    const double *label = data->builder.label.bytes;
    const size_t half = data->builder.rows / 2;
    size_t of_class[2] = {0};
    for (size_t i = half; i < data->builder.rows; i++)
        of_class[label[i] > 0]++;
    const bool lacks_class = of_class[0] < FEWEST_OF_CLASS || of_class[1] < FEWEST_OF_CLASS;
    return loss_entry(job->loss)->two_classes && lacks_class ? 0 : half;
}

static struct paired_test test_held_out(const struct job *job, const struct refit_data *data,
                                        const double *held_out_margin)
{
    const double *label = data->builder.label.bytes;
    const struct past_margins *past = data->past.bytes;
    struct row_weights weights = {0};
    struct paired_test test = {0};
    const size_t first = first_tested(job, data);
    for (size_t i = 0; i < data->builder.rows; i++) {
        const double weight = row_weights_add(&weights, refit_data_weight(data, i));
        if (i < first || isnan(held_out_margin[i]))
            continue;
        const double margin = clip(held_out_margin[i], LARGEST_MARGIN);
        paired_test_add(&test, loss_value(job->loss, past[i].estimate, label[i]),
                        loss_value(job->loss, margin, label[i]), weight, 1);
    }
    return test;
}

struct attempt {
    saew_tuning *tuning; /* NULL with nothing to learn from */
    struct paired_test test;
    double share;
};

static void judge(const struct job *job, const struct refit_data *data, const double *held_out,
                  struct attempt *attempt)
{
    attempt->test = test_held_out(job, data, held_out);
    if (!job->classes)
        attempt->share = fit_share(data, job->loss, held_out, first_tested(job, data));
}

/* Frees the one that does worse on the held-out rows. */
static void keep_better(struct attempt *best, struct attempt other)
{
    const bool wins = other.tuning && (!best->tuning || other.tuning->validation_loss <=
                                                            best->tuning->validation_loss);
    saew_tuning_free(wins ? best->tuning : other.tuning);
    if (wins)
        *best = other;
}

static int tune(const struct job *job, struct refit_data *data, struct tune_settings settings,
                struct attempt *attempt, saew_error *error)
{
    settings.held_out = malloc(data->builder.rows * sizeof *settings.held_out);
    if (!settings.held_out)
        return error_no_memory(error);
    const saew_examples examples = row_builder_examples(&data->builder);
    int code = job->classes
                   ? tune_multinomial(&attempt->tuning, &examples, job->classes, &settings, error)
                   : tune_lasso(&attempt->tuning, &examples, NULL, &settings, error);
    if (code == SAEW_OK && loss_entry(job->loss)->has_tau &&
        !shift_to_quantile(data, job->loss.tau, settings.held_out, &attempt->tuning->intercept))
        code = error_no_memory(error);
    if (code == SAEW_OK)
        judge(job, data, settings.held_out, attempt);
    free(settings.held_out);

    /* Having nothing to learn from is a result too: applying it puts off the next refit. */
    return code == SAEW_INVALID ? SAEW_OK : code;
}

/* Whether the Lasso has over twice SAEW's features and only an unclear lead. A Lasso tuned for
 * prediction keeps many false features, so the truth may then be as sparse as SAEW's estimate. */
static bool may_be_too_dense(const struct job *job, const struct attempt *attempt)
{
    const double lead = paired_test_lead(&attempt->test);
    return attempt->tuning && job->estimate_size > job->keep_count &&
           attempt->tuning->size > 2 * job->estimate_size && fabs(lead) < CLEAR_LEAD;
}

/* Tunes again on as many features as SAEW has, and keeps what does better on the held-out rows. */
static int try_sparser(const struct job *job, struct refit_data *data,
                       struct tune_settings settings, struct attempt *best, saew_error *error)
{
    struct attempt other = {0};
    settings.max_nonzero = job->estimate_size - job->keep_count;
    const int code = tune(job, data, settings, &other, error);
    keep_better(best, other);
    return code;
}

/* The Lasso that shrinks towards 0. It takes the start out of the offsets, as the rows may
 * contradict it. */
static int try_from_zero(const struct job *job, struct refit_data *data,
                         struct tune_settings settings, struct attempt *best, saew_error *error)
{
    double *offset = NULL;
    if (start_is_given(&job->start)) {
        offset = malloc(data->builder.rows * sizeof *offset);
        if (!offset)
            return error_no_memory(error);
        const saew_matrix x = row_builder_examples(&data->builder).x;
        for (size_t i = 0; i < x.rows; i++) {
            offset[i] = refit_data_offset(data, i) - job->start.intercept;
            for (size_t k = x.indptr[i]; k < x.indptr[i + 1]; k++)
                offset[i] -= start_weight(&job->start, x.entries.index[k]) * x.entries.value[k];
        }
        settings.extras.offset = offset;
    }
    int code = tune(job, data, settings, best, error);
    if (!code && may_be_too_dense(job, best))
        code = try_sparser(job, data, settings, best, error);
    free(offset);
    return code;
}

/* The Lasso that shrinks towards the start. */
static int try_from_start(const struct job *job, struct refit_data *data,
                          struct tune_settings settings, struct attempt *best, saew_error *error)
{
    struct attempt other = {0};
    int code = tune(job, data, settings, &other, error);
    if (!code && other.tuning && !start_add_to(&job->start, &other.tuning))
        code = error_no_memory(error);
    if (other.tuning && job->max_nonzero && other.tuning->size > job->max_nonzero)
        saew_tuning_free(other.tuning);
    else
        keep_better(best, other);
    return code;
}

/* For rows that are too few or too alike to tune on. None is held out. */
static int try_constant(const struct job *job, const struct refit_data *data, struct attempt *best,
                        saew_error *error)
{
    double *margin = malloc(data->builder.rows * sizeof *margin);
    best->tuning = margin ? calloc(1, sizeof *best->tuning) : NULL;
    if (best->tuning) {
        best->tuning->intercept = fit_constant(data, job->loss);
        for (size_t i = 0; i < data->builder.rows; i++)
            margin[i] = best->tuning->intercept + refit_data_offset(data, i);
        judge(job, data, margin, best);
    }
    free(margin);
    return best->tuning ? SAEW_OK : error_no_memory(error);
}

/* Adds the second stage's weights to the first's, and its evidence on the old rows too. Where that
 * is clear it stands alone, since recent rows cannot show what either side has forgotten. */
static bool join_stages(struct attempt *first, struct attempt *second)
{
    struct start weights = {0};
    second->tuning->intercept = 0;
    const bool joined = start_from_tuning(&weights, second->tuning, &(struct start){0}) &&
                        start_add_to(&weights, &first->tuning);
    start_free(&weights);
    if (fabs(paired_test_lead(&second->test)) > CLEAR_LEAD) {
        first->test = second->test;
        first->share = second->share;
    } else {
        first->test.gain += second->test.gain;
        first->test.squares += second->test.squares;
    }
    return joined;
}

static int add_departed(const struct job *job, struct refit_data *recent,
                        struct tune_settings settings, struct attempt *best, saew_error *error)
{
    if (job->max_nonzero && best->tuning->size >= job->max_nonzero)
        return SAEW_OK;
    settings.max_nonzero = job->max_nonzero ? job->max_nonzero - best->tuning->size : 0;
    settings.keep_count = 0;

    struct start first_stage = {0};
    struct refit_data data = {.first_old = recent->builder.rows};
    struct attempt second = {0};
    int code = SAEW_OK;
    if (!start_from_tuning(&first_stage, best->tuning, &job->start) ||
        !departed_data_make(&data, recent, &job->old, &first_stage, job->slots, job->loss))
        code = error_no_memory(error);
    settings.extras = row_builder_extras(&data.builder);
    if (!code && data.builder.rows > 0)
        code = tune(job, &data, settings, &second, error);
    if (!code && second.tuning && !join_stages(best, &second))
        code = error_no_memory(error);
    saew_tuning_free(second.tuning);
    refit_data_free(&data);
    start_free(&first_stage);
    return code;
}

static void *encode(const struct job *job, struct refit_data *data, const struct attempt *attempt,
                    size_t *size)
{
    const saew_tuning tuning = attempt->tuning ? *attempt->tuning : (saew_tuning){0};
    struct refit_result result = {.rows_seen = job->rows_seen,
                                  .fitted = attempt->tuning != NULL,
                                  .gain = attempt->test.gain,
                                  .squares = attempt->test.squares,
                                  .share = attempt->share};
    const size_t parts = result.fitted && job->classes ? job->classes : 1;
    *size = (parts - 1) * refit_result_bytes(0) + refit_result_bytes(tuning.size);
    struct refit_weight *weight =
        refit_errors(&(struct refit_fit){data, &tuning, &job->start, job->loss, job->slots,
                                         job->classes, job->keep, job->keep_count, job->sorted});
    char *bytes = weight ? malloc(*size) : NULL;
    for (size_t part = 0, at = 0, first = 0; bytes && part < parts; part++) {
        result.size = parts > 1 ? (size_t)tuning.task_size[part] : tuning.size;
        result.intercept = parts > 1 ? tuning.task_intercept[part] : tuning.intercept;
        refit_result_encode(&result, weight + first, bytes + at);
        at += refit_result_bytes(result.size);
        first += result.size;
    }
    free(weight);
    return bytes;
}

static int widen(struct job *job, struct refit_data *data, struct tune_settings *settings,
                 saew_error *error)
{
    struct widener *widener = job->base.widener;
    const int code = widener->choose(widener, &data->builder, settings, &job->slots, error);
    return code || history_widen(&job->old, widener) ? code : error_no_memory(error);
}

static int refit(struct job *job, struct refit_data *data, struct tune_settings settings,
                 size_t *size, saew_error *error)
{
    struct attempt best = {0};
    settings.extras = row_builder_extras(&data->builder);
    int code = job->base.widener ? widen(job, data, &settings, error) : SAEW_OK;
    if (!code)
        code = try_from_zero(job, data, settings, &best, error);
    if (!code && start_is_given(&job->start))
        code = try_from_start(job, data, settings, &best, error);
    else if (!code && !best.tuning && !job->classes &&
             (job->window.rows == job->rows_seen || job->old.rows > 0))
        code = try_constant(job, data, &best, error);
    if (!code && best.tuning && job->old.rows > 0)
        code = add_departed(job, data, settings, &best, error);
    free(job->result);
    job->result = code ? NULL : encode(job, data, &best, size);
    saew_tuning_free(best.tuning);
    return code || job->result ? code : error_no_memory(error);
}

static int run(struct refit_job *base, saew_progress *progress, void *context, const void **result,
               size_t *size, saew_error *error)
{
    struct job *job = (struct job *)base;
    const struct loss_entry *entry = loss_entry(job->loss);
    const struct tune_settings settings = {
        .loss = entry->curvature ? job->loss.kind : entry->surrogate,
        .budget = WORK_BUDGET * fmin(fmax((double)job->classes, 1), MOST_BUDGETS),
        .memory = (double)job->memory,
        .progress = progress,
        .context = context,
        /* With found crosses, a rough search ends a third denser for little gain. */
        .rough = !job->base.widener,
        .max_nonzero = job->max_nonzero,
        .keep = job->keep,
        .keep_count = job->keep_count,
    };
    struct refit_data data = {0};
    int code = SAEW_OK;
    if (!refit_data_make(&data, &job->window, job->slots, job->loss, job->label_centre,
                         job->memory))
        code = error_no_memory(error);
    else if (data.builder.rows == 0)
        code = error_set(error, SAEW_LIMIT, "a refit's memory limit of %zu bytes holds no row",
                         job->memory);
    else
        code = refit(job, &data, settings, size, error);
    refit_data_free(&data);
    *result = job->result;
    return code;
}

static void job_free(struct refit_job *base)
{
    struct job *job = (struct job *)base;
    window_free(&job->window);
    start_free(&job->start);
    history_free(&job->old);
    free(job->result);
    free(job);
}

struct refit_job *job_new(const struct job_order *order)
{
    const struct settings *settings = order->settings;
    struct job *job = malloc(sizeof *job + settings->keep.size * sizeof *job->keep);
    if (!job)
        return NULL;
    *job = (struct job){
        .base = {.run = run, .free = job_free},
        .loss = settings->loss,
        .rows_seen = order->stats->rows,
        .label_centre = order->stats->label.value,
        .sorted = labels_are_sorted(order->stats, settings->loss),
        .slots = order->slots,
        .estimate_size = order->estimate_size,
        .memory = order->memory,
        .classes = order->classes,
        .max_nonzero = settings->max_nonzero,
        .keep_count = settings->keep.size,
    };
    if (order->old) {
        job->old = *order->old;
        *order->old = (struct history){0};
    }
    for (size_t k = 0; k < settings->keep.size; k++)
        job->keep[k] = sparse_view(&settings->keep).slot[k];
    if (window_share(order->window, &job->window) &&
        (!order->start || start_copy(&job->start, order->start)))
        return &job->base;
    job_free(&job->base);
    return NULL;
}
