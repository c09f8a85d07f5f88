/* The group Lasso over tasks, for groups that are given or found. */
#include <cblas.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/error.h"
#include "tune/common/result.h"
#include "tune/groups/discover.h"

enum {
    DEFAULT_GROUPS = 10
};

static const double DISCOVERY_PROGRESS = 0.85;

struct member {
    double group;
    uint32_t column;
};

static int compare_members(const void *a, const void *b)
{
    const double first = ((const struct member *)a)->group;
    const double second = ((const struct member *)b)->group;
    return (first > second) - (first < second);
}

/* A feature that is in no given group is a group of its own. */
static int take_given_groups(struct group_lasso *solver, const saew_vector *given)
{
    const struct tasks *tasks = solver->tasks;
    struct run *run = tasks->run;
    struct member *member = run_allocate(run, given->size, sizeof *member);
    bool *placed = run_allocate(run, tasks->columns, sizeof *placed);
    if (run->code)
        return run->code;
    size_t count = 0;
    for (size_t k = 0; k < given->size; k++) {
        const uint64_t index = given->index ? given->index[k] : k;
        const size_t j = data_find(&tasks->data, index);
        if (!isfinite(given->value[k]) || (j != SIZE_MAX && placed[j]))
            return error_set(run->error, SAEW_INVALID,
                             "given_groups: feature %" PRIu64 " must have one finite group", index);
        if (j != SIZE_MAX) {
            placed[j] = true;
            member[count++] = (struct member){given->value[k], (uint32_t)j};
        }
    }
    qsort(member, count, sizeof *member, compare_members);
    for (uint32_t j = 0; j < tasks->columns; j++)
        solver->group[j] = j;
    for (size_t k = 1; k < count; k++)
        if (member[k].group == member[k - 1].group)
            solver->group[member[k].column] = solver->group[member[k - 1].column];
    group_lasso_regroup(solver);
    return SAEW_OK;
}

static void finish(struct group_lasso *solver, saew_tuning **tuning, struct probe best)
{
    struct tasks *tasks = solver->tasks;
    const size_t columns = tasks->columns;
    double *w = run_allocate(tasks->run, tasks->count, (columns + 1) * sizeof *w);
    double *column_penalty = run_doubles(tasks->run, columns);
    const double penalty = exp(best.log_penalty);
    if (tasks->run->code)
        return;
    run_extend(tasks->run);
    for (size_t t = 0; t < tasks->count; t++) {
        struct problem *problem = &tasks->whole[t];
        if (!problem->validation.rows)
            group_lasso_fit(solver, problem, penalty);
        double *own = memcpy(w + t * (columns + 1), problem->w, columns * sizeof *w);
        own[columns] = problem->mean[columns] - cblas_ddot((int)columns, own, 1, problem->mean, 1);
    }
    for (size_t j = 0; j < columns; j++)
        column_penalty[j] = penalty * solver->root_size[solver->group[j]];
    const struct outcome outcome = {
        .w = w,
        .penalty = penalty,
        .column_penalty = column_penalty,
        .penalty_power = 1,
        .validation_loss = best.loss,
        .baseline_loss = tasks->baseline_loss,
        .folds = tasks->folds,
        .column_group = solver->group,
        .tasks = tasks->count,
        .task = tasks->id,
    };
    result_make(tuning, tasks->run, &tasks->data, &outcome);
}

static int choose_groups(struct group_lasso *solver)
{
    struct run *run = solver->tasks->run;
    const struct tune_settings *settings = run->settings;
    if (settings->given_groups)
        return take_given_groups(solver, settings->given_groups);
    if (solver->tasks->count < 2)
        return error_set(run->error, SAEW_INVALID,
                         "nothing to learn from: groups are found by comparing tasks, and there is "
                         "only one");
    discover_groups(solver, settings->groups ? settings->groups : DEFAULT_GROUPS,
                    DISCOVERY_PROGRESS);
    return run->code;
}

int tune_groups(saew_tuning **tuning, const saew_examples *train, const saew_examples *validation,
                const struct tune_settings *settings, saew_error *error)
{
    if (!LOSSES[settings->loss].quadratic)
        return error_set(error, SAEW_INVALID, "groups are tuned for the squared loss only");
    if (settings->given_groups && (settings->groups || settings->steps || settings->reverse_steps))
        return error_set(
            error, SAEW_INVALID,
            "groups, steps and reverse_steps are for finding groups, not for given ones");
    struct run run = run_begin(settings, error);
    struct tasks tasks;
    struct group_lasso solver;
    if (!tasks_load(&tasks, &run, train, validation, !settings->given_groups) &&
        !group_lasso_new(&solver, &tasks))
        run.code = choose_groups(&solver);
    if (!run.code) {
        run_extend(&run);
        finish(&solver, tuning, group_lasso_tune(&solver, run.fraction_done, 1));
    }
    return run_end(&run);
}
