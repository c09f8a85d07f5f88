#include "ensemble/refit_job.h"

#include <stdlib.h>

#include "base/bounds.h"
#include "base/error.h"
#include "ensemble/line_fit.h"
#include "ensemble/paired_test.h"
#include "ensemble/refit_data.h"
#include "ensemble/refit_errors.h"
#include "ensemble/sorting.h"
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
    struct loss loss;
    uint64_t rows_seen;
    double label_centre;
    bool labels_in_runs, sorted;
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
    const double *label = data->builder.label.bytes;
    const size_t half = (data->first + data->builder.rows) / 2;
    size_t of_class[2] = {0};
    for (size_t i = half; i < data->builder.rows; i++)
        of_class[label[i] > 0]++;
    const bool lacks_class = of_class[0] < FEWEST_OF_CLASS || of_class[1] < FEWEST_OF_CLASS;
    return loss_entry(job->loss)->two_classes && lacks_class ? data->first : half;
}

struct attempt {
    saew_tuning *tuning; /* NULL with nothing to learn from */
    struct paired_test test;
    double share;
};

/* The rows that a Lasso is fitted on, and from which one on it is tested. */
struct trial {
    saew_examples examples;
    struct tune_settings settings;
    size_t first_tested, end_tested;
};

static void judge(const struct job *job, const struct refit_data *data, const struct trial *trial,
                  const double *held_out, struct attempt *attempt)
{
    struct row_weights weights = {0};
    for (size_t i = trial->first_tested; i < trial->end_tested; i++) {
        if (isnan(held_out[i]))
            continue;
        const struct kept_row *row = refit_data_source(data, i);
        paired_test_add(&attempt->test, loss_value(job->loss, row->estimate, row->label),
                        loss_value(job->loss, clip(held_out[i], LARGEST_MARGIN), row->label),
                        row_weights_add(&weights, refit_data_weight(data, i)), 1);
    }
    if (!job->classes)
        attempt->share =
            fit_share(data, job->loss, held_out, trial->first_tested, trial->end_tested);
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

/* A quantile is the mean, moved to that quantile of the held-out residuals. */
static int tune(const struct job *job, const struct refit_data *data, struct trial trial,
                struct attempt *attempt, saew_error *error)
{
    double *held_out = trial.settings.held_out = malloc(data->builder.rows * sizeof *held_out);
    if (!held_out)
        return error_no_memory(error);
    saew_tuning **tuning = &attempt->tuning;
    const int code =
        job->classes
            ? tune_multinomial(tuning, &trial.examples, job->classes, &trial.settings, error)
            : tune_lasso(tuning, &trial.examples, NULL, &trial.settings, error);
    if (code == SAEW_OK && loss_entry(job->loss)->has_tau) {
        const double shift = fit_shift(data, job->loss, held_out);
        (*tuning)->intercept += shift;
        for (size_t i = 0; i < data->builder.rows; i++)
            held_out[i] += shift;
    }
    if (code == SAEW_OK)
        judge(job, data, &trial, held_out, attempt);
    free(held_out);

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

/* The Lasso that shrinks towards 0. It takes the start out of the offsets, as the rows may
 * contradict it. */
static int try_from_zero(const struct job *job, const struct refit_data *data, struct trial trial,
                         struct attempt *best, saew_error *error)
{
    double *offset = NULL;
    if (start_is_given(&job->start)) {
        const saew_matrix x = trial.examples.x;
        if (!(trial.settings.extras.offset = offset = malloc(x.rows * sizeof *offset)))
            return error_no_memory(error);
        for (size_t i = 0; i < x.rows; i++)
            offset[i] = refit_data_offset(data, i) - start_margin(&job->start, &x, i);
    }
    struct attempt full = {0}, sparser = {0};
    int code = tune(job, data, trial, &full, error);
    trial.settings.max_nonzero = job->estimate_size - job->keep_count;
    if (!code && may_be_too_dense(job, &full))
        code = tune(job, data, trial, &sparser, error);
    keep_better(best, full);
    keep_better(best, sparser);
    free(offset);
    return code;
}

/* The Lasso that shrinks towards the start. `speaks_for_all` says whether each of the start's
 * features varies in the rows. If not, only this Lasso can keep what is known of the others. */
static int try_from_start(const struct job *job, const struct refit_data *data, struct trial trial,
                          struct attempt *best, bool *speaks_for_all, saew_error *error)
{
    const int code = tune(job, data, trial, best, error);
    if (code || !best->tuning)
        return code;
    size_t silent = 0;
    for (size_t slot = 0; slot < job->start.slots; slot++)
        silent += start_weight(&job->start, slot) != 0;
    for (size_t k = 0; k < best->tuning->features; k++)
        silent -= start_weight(&job->start, best->tuning->feature[k]) != 0;
    if (!start_add_to(&job->start, &best->tuning))
        return error_no_memory(error);
    if (job->max_nonzero && best->tuning->size > job->max_nonzero) {
        saew_tuning_free(best->tuning);
        *best = (struct attempt){0};
    }
    *speaks_for_all = silent == 0 || !best->tuning;
    return SAEW_OK;
}

/* For rows that are too few or too alike to tune on. None is held out. */
static int try_constant(const struct job *job, const struct refit_data *data, struct trial trial,
                        struct attempt *best, saew_error *error)
{
    const size_t rows = data->builder.rows;
    double *margin = malloc(rows * sizeof *margin);
    best->tuning = margin ? calloc(1, sizeof *best->tuning) : NULL;
    if (best->tuning) {
        for (size_t i = 0; i < rows; i++)
            margin[i] = refit_data_offset(data, i);
        best->tuning->intercept = fit_shift(data, job->loss, margin);
        for (size_t i = 0; i < rows; i++)
            margin[i] += best->tuning->intercept;
        judge(job, data, &trial, margin, best);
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

/* Copies the values of the departed features, and the weights of the window's rows, which hold the
 * intercept in place, and of the old rows that have such a feature. Returns whether any has. */
static bool pick_departed(const struct refit_data *data, saew_matrix x, int32_t *surplus,
                          double *value, double *weight)
{
    const int32_t by_chance = 1;
    for (size_t at = 0; at < x.entries.size; at++)
        surplus[x.entries.index[at]] += at < x.indptr[data->old] ? 1 : -1;
    bool any = false;
    for (size_t i = 0; i < x.rows; i++) {
        bool has_one = false;
        for (size_t at = x.indptr[i]; at < x.indptr[i + 1]; at++) {
            value[at] = surplus[x.entries.index[at]] > by_chance ? x.entries.value[at] : 0;
            has_one |= value[at] != 0;
        }
        weight[i] = has_one || i >= data->old ? ((const double *)data->builder.weight.bytes)[i] : 0;
        any |= has_one;
    }
    return any;
}

static int add_departed(const struct job *job, struct refit_data *data, struct trial trial,
                        struct attempt *best, saew_error *error)
{
    const struct history *history = &job->window.history;
    const saew_matrix x = trial.examples.x;
    int32_t *surplus = calloc(job->slots + 1, sizeof *surplus);
    double *weight = malloc((2 * x.rows + x.entries.size) * sizeof *weight);
    struct start first_stage = {0};
    struct attempt second = {0};
    int code = SAEW_OK;
    refit_data_weigh_old(data, history,
                         1 / fmax(history_stride(history, 0), history_stride(history, 1)));
    if (!surplus || !weight || !start_from_tuning(&first_stage, best->tuning, &job->start)) {
        code = error_no_memory(error);
    } else if (pick_departed(data, x, surplus, weight + 2 * x.rows, weight)) {
        double *offset = weight + x.rows;
        for (size_t i = 0; i < x.rows; i++)
            offset[i] = clip(refit_data_offset(data, i) + start_margin(&first_stage, &x, i),
                             MODEL_LARGEST_VALUE);
        trial.examples.weight = weight;
        trial.examples.x.entries.value = weight + 2 * x.rows;
        trial.settings.extras.offset = offset;
        trial.settings.max_nonzero = job->max_nonzero ? job->max_nonzero - best->tuning->size : 0;
        trial.settings.keep_count = trial.first_tested = 0;
        trial.end_tested = data->old;
        code = tune(job, data, trial, &second, error);
    }
    if (!code && second.tuning && !join_stages(best, &second))
        code = error_no_memory(error);
    refit_data_weigh_old(data, history, 0);
    saew_tuning_free(second.tuning);
    start_free(&first_stage);
    free(surplus);
    free(weight);
    return code;
}

static void *encode(const struct job *job, struct refit_data *data, const struct attempt *attempt,
                    size_t *size)
{
    const saew_tuning tuning = attempt->tuning ? *attempt->tuning : (saew_tuning){0};
    struct refit_result result = {.rows_seen = job->rows_seen,
                                  .fitted = attempt->tuning != NULL,
                                  .sorted = job->sorted,
                                  .gain = attempt->test.gain,
                                  .squares = attempt->test.squares,
                                  .share = attempt->share};
    const size_t parts = result.fitted && job->classes ? job->classes : 1;
    *size = (parts - 1) * refit_result_bytes(0) + refit_result_bytes(tuning.size);
    struct refit_weight *weight = refit_errors(
        &(struct refit_fit){data, &tuning, &job->start, job->loss, job->slots, job->classes,
                            job->keep, job->keep_count, job->sorted || job->labels_in_runs});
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

static int find_best(const struct job *job, struct refit_data *data, struct tune_settings settings,
                     struct attempt *best, saew_error *error)
{
    const struct trial trial = {row_builder_examples(&data->builder), settings,
                                first_tested(job, data), data->builder.rows};
    const bool has_start = start_is_given(&job->start);
    bool speaks_for_all = true;
    int code = has_start ? try_from_start(job, data, trial, best, &speaks_for_all, error) : SAEW_OK;
    if (!code && speaks_for_all)
        code = try_from_zero(job, data, trial, best, error);
    if (code || job->classes)
        return code;
    if (!best->tuning && !has_start && (data->old > 0 || job->window.rows == job->rows_seen))
        code = try_constant(job, data, trial, best, error);
    if (code || !best->tuning || data->first == 0 ||
        (job->max_nonzero && best->tuning->size >= job->max_nonzero))
        return code;
    return add_departed(job, data, trial, best, error);
}

static int refit(struct job *job, struct refit_data *data, struct tune_settings settings,
                 size_t *size, saew_error *error)
{
    refit_data_weigh_old(data, &job->window.history, 1);
    if (!find_sorting(data, job->slots, job->labels_in_runs, &job->sorted))
        return error_no_memory(error);
    refit_data_weigh_old(data, &job->window.history, job->sorted);
    settings.extras = row_builder_extras(&data->builder);
    struct widener *widener = job->base.widener;
    struct attempt best = {0};
    int code =
        widener ? widener->choose(widener, &data->builder, &settings, &job->slots, error) : SAEW_OK;
    if (!code)
        code = find_best(job, data, settings, &best, error);
    free(job->result);
    job->result = code ? NULL : encode(job, data, &best, size);
    saew_tuning_free(best.tuning);
    return code || job->result ? code : error_no_memory(error);
}

/* In text and ids, most of a window's features come only once, and they take most of a refit's time
 * and memory. Once SAEW has seen twice as many rows, a refit has nothing to add on those. */
static bool may_omit_singles(const struct job *job)
{
    return job->rows_seen >= 2 * (uint64_t)job->window.rows && !job->keep_count &&
           !start_is_given(&job->start) && !job->base.widener;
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
        .contrasts = true,
        .max_nonzero = job->max_nonzero,
        .keep = job->keep,
        .keep_count = job->keep_count,
    };
    struct refit_data data = {.omits_singles = may_omit_singles(job)};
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
        .labels_in_runs = labels_come_in_runs(order->stats),
        .slots = order->slots,
        .estimate_size = order->estimate_size,
        .memory = order->memory,
        .classes = order->classes,
        .max_nonzero = settings->max_nonzero,
        .keep_count = settings->keep.size,
    };
    for (size_t k = 0; k < settings->keep.size; k++)
        job->keep[k] = sparse_view(&settings->keep).slot[k];
    if (!window_share(order->window, &job->window) ||
        (order->start && !start_copy(&job->start, order->start))) {
        job_free(&job->base);
        return NULL;
    }
    /* Old rows can show only what the estimate has forgotten since. */
    for (struct kept_row *old = NULL;
         order->present_margin && (old = history_next(&job->window.history, old));) {
        for (size_t i = 0; i < old->size; i++)
            old->value[i] = window_value(&job->window, old, i);
        const struct row row = kept_row_view(old);
        old->estimate = order->present_margin(order->context, &row);
        old->to_mixture = 0;
    }
    return &job->base;
}
