/* The group Lasso over tasks, for groups that are given or found. */
#include <inttypes.h>

#include "base/error.h"
#include "tune/common/grouping.h"
#include "tune/common/result.h"
#include "tune/groups/discover.h"

static const double DISCOVERY_PROGRESS = 0.85;

/* A feature that is in no given group is a group of its own. */
static int take_given_groups(struct group_lasso *solver, const saew_vector *given)
{
    const struct tasks *tasks = solver->tasks;
    struct run *run = tasks->run;
    struct map *ids = run_map(run);
    uint32_t *first = run_allocate(run, given->size, sizeof *first); /* by id: a column + 1 */
    bool *placed = run_allocate(run, tasks->columns, sizeof *placed);
    for (uint32_t j = 0; j < tasks->columns; j++)
        solver->group[j] = j;
    for (size_t k = 0; k < given->size && !run->code; k++) {
        const uint64_t index = given->index ? given->index[k] : k;
        const size_t j = data_find(&tasks->data, index);
        if (!isfinite(given->value[k]) || (j != SIZE_MAX && placed[j]))
            return error_set(run->error, SAEW_INVALID,
                             "given_groups: feature %" PRIu64 " must have one finite group", index);
        const double id = given->value[k] + 0.0; /* makes -0 the same id as 0 */
        uint64_t bits;
        memcpy(&bits, &id, sizeof bits);
        const uint32_t slot = j == SIZE_MAX ? MAP_ABSENT : run_map_add(run, ids, bits);
        if (slot == MAP_ABSENT)
            continue;
        placed[j] = true;
        first[slot] = first[slot] ? first[slot] : (uint32_t)j + 1;
        solver->group[j] = first[slot] - 1;
    }
    group_lasso_regroup(solver);
    return run->code;
}

static void finish(struct group_lasso *solver, saew_tuning **tuning, struct probe best)
{
    struct tasks *tasks = solver->tasks;
    const size_t columns = tasks->columns;
    double *column_penalty = run_doubles(tasks->run, columns);
    const double penalty = exp(best.log_penalty);
    if (tasks->run->code)
        return;
    run_extend(tasks->run);
    for (size_t t = 0; t < tasks->count; t++)
        if (!tasks->whole[t].validation.rows)
            group_lasso_fit(solver, &tasks->whole[t], penalty);
    for (size_t j = 0; j < columns; j++)
        column_penalty[j] = penalty * solver->root_size[solver->group[j]];
    const struct outcome outcome = {
        .w = tasks_models(tasks),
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
    if (!tasks_load(&tasks, &run, train, validation,
                    settings->given_groups ? TASKS_SPARSE : TASKS_DENSE) &&
        !group_lasso_new(&solver, &tasks))
        run.code = choose_groups(&solver);
    if (!run.code) {
        run_extend(&run);
        finish(&solver, tuning, group_lasso_tune(&solver, run.fraction_done, 1));
    }
    return run_end(&run);
}
