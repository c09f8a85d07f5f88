/* Groups of tasks: grouping_find() over the trace norms, and the final fit. */
#include <cblas.h>

#include "base/error.h"
#include "tune/common/grouping.h"
#include "tune/common/result.h"
#include "tune/tasks/trace_norm.h"

enum {
    MOST_STEPS = 100,
    ROUND_STEPS = 1, /* in a round of the descent, which starts from the last fit of its fold */
};

/* delta, as a share of the size that the labels suggest for W. A wider rounding splits relaxed
 * groups less, but from about 0.1 it mixes them. Plain ones get nearly the trace norm itself. */
static const double RELAXED_DELTA = 0.02, PLAIN_DELTA = 3e-4;

static const double ROUND_ACCURACY = 0.01, SLOPE_ACCURACY = 1e-4;
static const double ONE_GROUP_PROGRESS = 0.05, DISCOVERY_PROGRESS = 0.9;

struct task_groups {
    struct trace_norm solver;
    uint32_t *group, *number;
    double *plain, *relaxed; /* theta */
    size_t relaxed_groups, round;
    double relaxed_lambda, size;
    double *gram; /* of each group's weights */
};

static size_t regroup(void *context)
{
    struct task_groups *state = context;
    const size_t count = state->solver.tasks->count;
    uint32_t groups = 0;
    memset(state->number, 0, count * sizeof *state->number);
    for (size_t t = 0; t < count; t++) {
        uint32_t *number = &state->number[state->group[t]];
        *number = *number ? *number : ++groups;
        state->group[t] = *number - 1;
    }
    for (size_t t = 0; t < count; t++)
        for (size_t l = 0; l < groups; l++)
            state->plain[t * groups + l] = state->group[t] == l;
    state->solver.theta = state->plain;
    state->solver.delta = PLAIN_DELTA * state->size;
    return state->solver.groups = groups;
}

static double fit_folds(struct trace_norm *solver, double penalty, double *slope)
{
    double loss = 0;
    solver->lambda = penalty;
    for (size_t fold = 0; fold < solver->tasks->folds; fold++) {
        trace_norm_select(solver, fold);
        trace_norm_fit(solver, MOST_STEPS);
        loss += trace_norm_validate(solver);
        if (slope)
            *slope += trace_norm_differentiate(solver, SLOPE_ACCURACY, NULL);
    }
    return loss;
}

static double evaluate(void *context, double penalty)
{
    return fit_folds(&((struct task_groups *)context)->solver, penalty, NULL);
}

static void try_penalty(void *solver, struct probe *probe)
{
    probe->slope = 0;
    probe->loss = fit_folds(solver, exp(probe->log_penalty), &probe->slope);
}

static struct probe tune(void *context, double progress_from, double progress_to)
{
    struct trace_norm *solver = &((struct task_groups *)context)->solver;
    struct tasks *tasks = solver->tasks;
    const struct search search = {
        .run = tasks->run,
        .context = solver,
        .evaluate = try_penalty,
        .state = tasks,
        .remember = tasks_remember,
        .recall = tasks_recall,
        .progress_from = progress_from,
        .progress_to = progress_to,
    };
    for (size_t k = 0; k < tasks->problems; k++)
        memset(tasks->problem[k].w, 0, tasks->columns * sizeof(double));
    trace_norm_select(solver, tasks->folds);
    const double largest = trace_norm_empty_penalty(solver);
    const struct probe best = search_penalty(&search, largest > 0 ? largest : 1);
    tasks_recall(tasks);
    return best;
}

/* The parts of a group that was split span the same directions: the cosine between their W W'. A
 * group with no weights is like any other. */
static void correlate(void *context, double *correlation)
{
    struct task_groups *state = context;
    const struct tasks *tasks = state->solver.tasks;
    const size_t groups = state->solver.groups, cells = tasks->columns * tasks->columns;
    const int columns = (int)tasks->columns;
    memset(state->gram, 0, groups * cells * sizeof *state->gram);
    for (size_t k = 0; k < tasks->problems; k++) {
        const double *w = tasks->problem[k].best_w;
        cblas_dger(CblasColMajor, columns, columns, 1, w, 1, w, 1,
                   state->gram + state->group[k / tasks->folds] * cells, columns);
    }
    for (size_t a = 0; a < groups; a++) {
        for (size_t b = 0; b < a; b++) {
            const double *first = state->gram + a * cells, *second = state->gram + b * cells;
            const double scale =
                cblas_dnrm2((int)cells, first, 1) * cblas_dnrm2((int)cells, second, 1);
            correlation[a * groups + b] =
                scale > 0 ? cblas_ddot((int)cells, first, 1, second, 1) / scale : 1;
        }
    }
}

/* Each round takes the next fold. */
static double hypergradient(void *context, double *gradient)
{
    struct task_groups *state = context;
    struct trace_norm *solver = &state->solver;
    solver->theta = state->relaxed;
    solver->groups = state->relaxed_groups;
    solver->lambda = state->relaxed_lambda;
    solver->delta = RELAXED_DELTA * state->size;
    trace_norm_select(solver, state->round++ % solver->tasks->folds);
    trace_norm_fit(solver, ROUND_STEPS);
    trace_norm_validate(solver);
    return trace_norm_differentiate(solver, ROUND_ACCURACY, gradient);
}

static void find_groups(struct task_groups *state, size_t most)
{
    const struct grouping grouping = {
        .tasks = state->solver.tasks,
        .members = state->solver.tasks->count,
        .context = state,
        .group = state->group,
        .regroup = regroup,
        .evaluate = evaluate,
        .tune = tune,
        .correlate = correlate,
        .relaxed_groups = state->relaxed_groups,
        .theta = state->relaxed,
        .lambda = &state->relaxed_lambda,
        .restarts = 1,
        .hypergradient = hypergradient,
    };
    state->relaxed_lambda = exp(tune(state, 0, ONE_GROUP_PROGRESS).log_penalty);
    grouping_find(&grouping, most, DISCOVERY_PROGRESS);
}

/* All tasks start in one group. */
static int task_groups_new(struct task_groups *state, struct tasks *tasks, size_t most)
{
    struct run *run = tasks->run;
    const size_t groups = grouping_relaxed(most, tasks->count);
    *state = (struct task_groups){.relaxed_groups = groups};
    state->size = tasks->label_deviation * sqrt((double)tasks->count / tasks->column_variance);
    state->group = run_allocate(run, tasks->count, sizeof *state->group);
    state->number = run_allocate(run, tasks->count, sizeof *state->number);
    state->plain = run_doubles(run, tasks->count * groups);
    state->relaxed = run_doubles(run, tasks->count * groups);
    state->gram = run_doubles(run, groups * tasks->columns * tasks->columns);
    if (!trace_norm_new(&state->solver, tasks, groups))
        regroup(state);
    return run->code;
}

static void finish(struct task_groups *state, saew_tuning **tuning, struct probe best)
{
    struct trace_norm *solver = &state->solver;
    struct tasks *tasks = solver->tasks;
    run_extend(tasks->run);
    if (!tasks->data.validation.rows) {
        for (size_t t = 0; t < tasks->count; t++)
            memcpy(tasks->whole[t].w, tasks->problem[t * tasks->folds].w,
                   tasks->columns * sizeof(double));
        solver->lambda = exp(best.log_penalty);
        trace_norm_select(solver, tasks->folds);
        trace_norm_fit(solver, MOST_STEPS);
    }
    const struct outcome outcome = {
        .w = tasks_models(tasks),
        .penalty = exp(best.log_penalty),
        .penalty_power = 1,
        .validation_loss = best.loss,
        .baseline_loss = tasks->baseline_loss,
        .folds = tasks->folds,
        .task_group = state->group,
        .tasks = tasks->count,
        .task = tasks->id,
    };
    result_make(tuning, tasks->run, &tasks->data, &outcome);
}

int tune_tasks(saew_tuning **tuning, const saew_examples *train, const saew_examples *validation,
               const struct tune_settings *settings, saew_error *error)
{
    if (!LOSSES[settings->loss].quadratic)
        return error_set(error, SAEW_INVALID, "tasks are tuned for the squared loss only");
    const size_t most = settings->groups ? settings->groups : DEFAULT_GROUPS;
    struct run run = run_begin(settings, error);
    struct tasks tasks;
    struct task_groups state;
    if (!tasks_load(&tasks, &run, train, validation, TASKS_JOINT) && tasks.count < 2)
        run.code = error_set(error, SAEW_INVALID,
                             "nothing to learn from: tasks are compared, and there is only one");
    if (!run.code && !task_groups_new(&state, &tasks, most) && most > 1)
        find_groups(&state, most);
    if (!run.code) {
        run_extend(&run);
        finish(&state, tuning, tune(&state, run.fraction_done, 1));
    }
    return run_end(&run);
}
