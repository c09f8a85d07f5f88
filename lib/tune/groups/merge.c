/* The parts of a group that was split are large in the same tasks. So the pairs whose norms are
 * the most correlated across tasks are tried first, and the validation loss says whether to join
 * them. */
#include "tune/groups/merge.h"

#include <cblas.h>

/* After this many pairs running have failed, the rest are not tried. */
enum {
    MOST_FAILURES = 3
};

/* A pair is joined if the loss rises by at most ALLOWED_ERRORS * correlation * its standard error.
 * Some rise is allowed since the split was fitted to the same validation rows. */
static const double ALLOWED_ERRORS = 5;

struct merging {
    struct group_lasso *solver;
    double penalty, loss;
    double *correlation; /* by pair of groups */
    double *mean, *deviation;
    uint32_t *before;
};

struct pair {
    uint32_t first, second;
    double correlation;
};

static void find_correlations(struct merging *merging)
{
    struct group_lasso *solver = merging->solver;
    const struct tasks *tasks = solver->tasks;
    const size_t groups = solver->groups;
    double *correlation = merging->correlation, *mean = merging->mean;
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
        merging->deviation[a] = sqrt(fmax(0, correlation[a * groups + a]));
        for (size_t b = 0; b < a; b++) {
            const double scale = merging->deviation[a] * merging->deviation[b];
            double *entry = &correlation[a * groups + b];
            *entry = scale > 0 ? *entry / scale : 0;
        }
    }
}

/* The closest pair that has not been tried, or a group with itself if none is left. */
static struct pair take_closest(struct merging *merging)
{
    const size_t groups = merging->solver->groups;
    struct pair closest = {.correlation = -INFINITY};
    for (uint32_t a = 0; a < groups; a++) {
        for (uint32_t b = 0; b < a; b++) {
            if (merging->correlation[a * groups + b] > closest.correlation)
                closest = (struct pair){a, b, merging->correlation[a * groups + b]};
        }
    }
    merging->correlation[closest.first * groups + closest.second] = -INFINITY;
    return closest;
}

static void join(struct group_lasso *solver, struct pair pair)
{
    for (size_t j = 0; j < solver->tasks->columns; j++)
        if (solver->group[j] == pair.second)
            solver->group[j] = pair.first;
    group_lasso_regroup(solver);
}

/* The standard error of a rise in the validation loss, from how it varies between problems. */
static double standard_error(const struct tasks *tasks, double rise)
{
    double variance = 0;
    for (size_t k = 0; k < tasks->problems; k++) {
        const struct problem *problem = &tasks->problem[k];
        variance += pow(problem->share * (problem->loss - problem->best_loss - rise), 2);
    }
    return sqrt(variance);
}

static bool join_if_better(struct merging *merging, struct pair pair, bool must)
{
    struct group_lasso *solver = merging->solver;
    const size_t bytes = solver->tasks->columns * sizeof *solver->group;
    memcpy(merging->before, solver->group, bytes);
    join(solver, pair);
    const double loss = group_lasso_evaluate(solver, merging->penalty, NULL);
    const double rise = loss - merging->loss;
    if (must ||
        rise <= ALLOWED_ERRORS * fmax(pair.correlation, 0) * standard_error(solver->tasks, rise)) {
        merging->loss = loss;
        tasks_remember(solver->tasks);
        return true;
    }
    memcpy(solver->group, merging->before, bytes);
    group_lasso_regroup(solver);
    tasks_recall(solver->tasks);
    return false;
}

static bool join_one_pair(struct merging *merging, size_t most)
{
    find_correlations(merging);
    const struct pair closest = take_closest(merging);
    struct pair pair = closest;
    for (int failures = 0; failures < MOST_FAILURES && pair.first != pair.second; failures++) {
        if (run_may_go_on(merging->solver->tasks->run) && join_if_better(merging, pair, false))
            return true;
        pair = take_closest(merging);
    }
    return merging->solver->groups > most && join_if_better(merging, closest, true);
}

double merge_groups(struct group_lasso *solver, size_t most, double progress_from,
                    double progress_to)
{
    struct run *run = solver->tasks->run;
    const size_t groups = solver->groups;
    struct merging merging = {.solver = solver};
    merging.correlation = run_doubles(run, groups * groups);
    merging.mean = run_doubles(run, groups);
    merging.deviation = run_doubles(run, groups);
    merging.before = run_allocate(run, solver->tasks->columns, sizeof *merging.before);
    if (run->code)
        return INFINITY;
    const double halfway = (progress_from + progress_to) / 2;
    const struct probe best = group_lasso_tune(solver, progress_from, halfway);
    merging.penalty = exp(best.log_penalty);
    merging.loss = best.loss;
    while (!run->code && join_one_pair(&merging, most)) {
        const double left = (double)solver->groups / (double)groups;
        run_report(run, progress_to - (progress_to - halfway) * left, merging.loss);
    }
    return group_lasso_tune(solver, progress_to, progress_to).loss;
}
