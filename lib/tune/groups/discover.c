/* Groups of columns for grouping_find(): the smooth solver relaxes them, the plain one judges. */
#include "tune/groups/discover.h"

#include <cblas.h>

#include "tune/common/grouping.h"
#include "tune/groups/smooth.h"

enum {
    SMOOTH_STEPS = 40,
    BATCH_PROBLEMS = 20,
};

/* Each problem's least curvature, over the columns' variance. Steps needed go as its inverse. */
static const double CONVEXITY = 0.05;

/* Lambda starts at this times the labels' deviation * sqrt(columns' variance / rows a task). */
static const double FIRST_LAMBDA = 0.3;

struct discovery {
    struct group_lasso *solver;
    struct smooth smooth;
    uint32_t *order; /* of the problems that have something to fit */
    size_t usable, drawn;
    double *mean, *deviation; /* of each group's length */
};

/* Each problem's loss counts relative to its labels, so that large tasks do not drown the rest. */
static double batch_gradient(void *context, double *gradient)
{
    struct discovery *discovery = context;
    struct smooth *smooth = &discovery->smooth;
    struct tasks *tasks = smooth->tasks;
    double lambda_slope = 0;
    smooth_update(smooth);
    for (size_t k = 0; k < BATCH_PROBLEMS && k < discovery->usable; k++) {
        if (discovery->drawn % discovery->usable == 0)
            run_shuffle(tasks->run, discovery->order, discovery->usable);
        const struct problem *problem =
            &tasks->problem[discovery->order[discovery->drawn++ % discovery->usable]];
        const double factor = problem->share / (problem->variance + problem->baseline);
        smooth_solve(smooth, problem);
        lambda_slope += smooth_reverse(smooth, problem, factor, gradient);
    }
    return lambda_slope;
}

/* The parts of a group that was split are large in the same tasks. */
static void correlate(void *context, double *correlation)
{
    struct discovery *discovery = context;
    struct group_lasso *solver = discovery->solver;
    const struct tasks *tasks = solver->tasks;
    const size_t groups = solver->groups;
    double *mean = discovery->mean;
    memset(correlation, 0, groups * groups * sizeof *correlation);
    memset(mean, 0, groups * sizeof *mean);
    for (size_t k = 0; k < tasks->problems; k++) {
        const struct problem *problem = &tasks->problem[k];
        const double unit = problem->variance > 0 ? 1 / sqrt(problem->variance) : 0;
        group_lasso_measure(solver, problem->best_w);
        cblas_daxpy((int)groups, problem->share * unit, solver->length, 1, mean, 1);
        cblas_dsyr(CblasRowMajor, CblasLower, (int)groups, problem->share * unit * unit,
                   solver->length, 1, correlation, (int)groups);
    }
    cblas_dsyr(CblasRowMajor, CblasLower, (int)groups, -1, mean, 1, correlation, (int)groups);
    for (size_t a = 0; a < groups; a++) {
        discovery->deviation[a] = sqrt(fmax(0, correlation[a * groups + a]));
        for (size_t b = 0; b < a; b++) {
            const double scale = discovery->deviation[a] * discovery->deviation[b];
            double *entry = &correlation[a * groups + b];
            *entry = scale > 0 ? *entry / scale : 0;
        }
    }
}

static size_t regroup(void *context)
{
    struct group_lasso *solver = ((struct discovery *)context)->solver;
    group_lasso_regroup(solver);
    return solver->groups;
}

static double evaluate(void *context, double penalty)
{
    return group_lasso_evaluate(((struct discovery *)context)->solver, penalty, NULL);
}

static struct probe tune(void *context, double progress_from, double progress_to)
{
    return group_lasso_tune(((struct discovery *)context)->solver, progress_from, progress_to);
}

static int discovery_new(struct discovery *discovery, struct tasks *tasks, size_t groups)
{
    struct run *run = tasks->run;
    const size_t steps = run->settings->steps ? run->settings->steps : SMOOTH_STEPS;
    const size_t reverse_steps =
        run->settings->reverse_steps ? run->settings->reverse_steps : steps;
    discovery->mean = run_doubles(run, groups);
    discovery->deviation = run_doubles(run, groups);
    discovery->order = run_allocate(run, tasks->problems, sizeof *discovery->order);
    if (smooth_new(&discovery->smooth, tasks, groups, steps, reverse_steps))
        return run->code;
    for (uint32_t k = 0; k < tasks->problems; k++)
        if (tasks->problem[k].variance > 0)
            discovery->order[discovery->usable++] = k;
    const double variance = tasks->column_variance;
    const double rows = (double)tasks->data.train.rows / (double)tasks->count;
    discovery->smooth.convexity = CONVEXITY * variance;
    discovery->smooth.lambda = FIRST_LAMBDA * tasks->label_deviation * sqrt(variance / rows);
    return SAEW_OK;
}

void discover_groups(struct group_lasso *solver, size_t most, double progress_to)
{
    struct tasks *tasks = solver->tasks;
    struct discovery discovery = {.solver = solver};
    if (discovery_new(&discovery, tasks, grouping_relaxed(most, tasks->columns)))
        return;
    const struct grouping grouping = {
        .tasks = tasks,
        .members = tasks->columns,
        .context = &discovery,
        .group = solver->group,
        .regroup = regroup,
        .evaluate = evaluate,
        .tune = tune,
        .correlate = correlate,
        .relaxed_groups = discovery.smooth.groups,
        .theta = discovery.smooth.theta,
        .lambda = &discovery.smooth.lambda,
        .hypergradient = batch_gradient,
    };
    grouping_find(&grouping, most, progress_to);
}
