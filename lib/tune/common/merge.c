/* Joining the parts of groups that were split. The most alike pairs are tried first, and the
 * validation loss says whether to join them. */
#include "tune/common/grouping.h"

/* After this many pairs running have failed, the rest are not tried. */
enum {
    MOST_FAILURES = 3
};

/* A pair is joined if the loss rises by at most ALLOWED_ERRORS * correlation * its standard error.
 * Some rise is allowed since the split was fitted to the same validation rows. */
static const double ALLOWED_ERRORS = 5;

struct merging {
    const struct grouping *grouping;
    size_t groups;
    double penalty, loss;
    double *correlation; /* by pair of groups */
    uint32_t *before;
};

struct pair {
    uint32_t first, second;
    double correlation;
};

/* The closest pair that has not been tried, or a group with itself if none is left. */
static struct pair take_closest(struct merging *merging)
{
    const size_t groups = merging->groups;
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

static void join(const struct grouping *grouping, struct pair pair)
{
    for (size_t j = 0; j < grouping->members; j++)
        if (grouping->group[j] == pair.second)
            grouping->group[j] = pair.first;
    grouping->regroup(grouping->context);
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
    const struct grouping *grouping = merging->grouping;
    const size_t bytes = grouping->members * sizeof *grouping->group;
    memcpy(merging->before, grouping->group, bytes);
    join(grouping, pair);
    const double loss = grouping->evaluate(grouping->context, merging->penalty);
    const double rise = loss - merging->loss;
    if (must || rise <= ALLOWED_ERRORS * fmax(pair.correlation, 0) *
                            standard_error(grouping->tasks, rise)) {
        merging->loss = loss;
        merging->groups--;
        tasks_remember(grouping->tasks);
        return true;
    }
    memcpy(grouping->group, merging->before, bytes);
    grouping->regroup(grouping->context);
    tasks_recall(grouping->tasks);
    return false;
}

static bool join_one_pair(struct merging *merging, size_t most)
{
    merging->grouping->correlate(merging->grouping->context, merging->correlation);
    const struct pair closest = take_closest(merging);
    struct pair pair = closest;
    for (int failures = 0; failures < MOST_FAILURES && pair.first != pair.second; failures++) {
        if (run_may_go_on(merging->grouping->tasks->run) && join_if_better(merging, pair, false))
            return true;
        pair = take_closest(merging);
    }
    return merging->groups > most && join_if_better(merging, closest, true);
}

double grouping_merge(const struct grouping *grouping, size_t most, double progress_from,
                      double progress_to)
{
    struct run *run = grouping->tasks->run;
    const size_t groups = grouping->regroup(grouping->context);
    struct merging merging = {.grouping = grouping, .groups = groups};
    merging.correlation = run_doubles(run, groups * groups);
    merging.before = run_allocate(run, grouping->members, sizeof *merging.before);
    if (run->code)
        return INFINITY;
    const double halfway = (progress_from + progress_to) / 2;
    const struct probe best = grouping->tune(grouping->context, progress_from, halfway);
    merging.penalty = exp(best.log_penalty);
    merging.loss = best.loss;
    while (!run->code && join_one_pair(&merging, most)) {
        const double left = (double)merging.groups / (double)groups;
        run_report(run, progress_to - (progress_to - halfway) * left, merging.loss);
    }
    return grouping->tune(grouping->context, progress_to, progress_to).loss;
}
