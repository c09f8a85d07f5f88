/* Projected stochastic descent of the validation loss in theta, which is then rounded and merged.
 * Shorter descents after merging move misplaced members. */
#include "tune/common/grouping.h"

enum {
    MOST_DESCENTS = 5,
    FIRST_ROUNDS = 200,
    LATER_ROUNDS = 80,
};

/* How far a row of theta, and log(lambda), move in a round. */
static const double RATE = 0.1, LAMBDA_RATE = 0.03;

/* How much of the gradient's mean, and of its mean square, is renewed in a round. */
static const double MEAN_RENEWAL = 0.3, SQUARE_RENEWAL = 0.1;

/* The noise, as a share of 1 / groups, that tells equal groups apart at the start. */
static const double START_NOISE = 0.2;

/* The share of a member that its own group has at the start of a later descent. */
static const double OWN_SHARE = 0.3;

struct descent {
    const struct grouping *grouping;
    double *gradient, *mean, *mean_square; /* the last of these by member, then for lambda */
};

/* x = max(x - shift, 0), with the shift that makes it sum to 1, found by Michelot's method. */
static void project_on_simplex(double *x, size_t size)
{
    double shift = -INFINITY;
    for (size_t above = size + 1, before = size + 2; above < before;) {
        double sum = 0;
        before = above;
        above = 0;
        for (size_t l = 0; l < size; l++) {
            sum += x[l] > shift ? x[l] : 0;
            above += x[l] > shift;
        }
        shift = (sum - 1) / (double)above;
    }
    for (size_t l = 0; l < size; l++)
        x[l] = fmax(x[l] - shift, 0);
}

/* Updates the running mean of a squared gradient, as RMSProp does, and returns its root. */
static double root_mean_square(double *mean_square, double square, int round)
{
    *mean_square += fmax(SQUARE_RENEWAL, 1.0 / round) * (square - *mean_square);
    return *mean_square > 0 ? sqrt(*mean_square) : 1;
}

static void move_member(struct descent *descent, size_t j, int round)
{
    const size_t groups = descent->grouping->relaxed_groups;
    const double *gradient = descent->gradient + j * groups;
    double *theta = descent->grouping->theta + j * groups, *mean = descent->mean + j * groups;
    double centre = 0, square = 0;
    for (size_t l = 0; l < groups; l++)
        centre += gradient[l] / (double)groups;
    for (size_t l = 0; l < groups; l++) {
        square += (gradient[l] - centre) * (gradient[l] - centre);
        mean[l] += MEAN_RENEWAL * (gradient[l] - centre - mean[l]);
    }
    const double size = root_mean_square(&descent->mean_square[j], square, round);
    for (size_t l = 0; l < groups; l++)
        theta[l] -= RATE * mean[l] / size;
    project_on_simplex(theta, groups);
}

static void descend(struct descent *descent, int rounds, double progress_from, double progress_to)
{
    const struct grouping *grouping = descent->grouping;
    const size_t members = grouping->members;
    const size_t bytes = members * grouping->relaxed_groups * sizeof(double);
    struct run *run = grouping->tasks->run;
    memset(descent->mean, 0, bytes);
    for (int round = 1; round <= rounds && run_may_go_on(run); round++) {
        memset(descent->gradient, 0, bytes);
        const double slope = grouping->hypergradient(grouping->context, descent->gradient);
        for (size_t j = 0; j < members; j++)
            move_member(descent, j, round);
        const double size = root_mean_square(&descent->mean_square[members], slope * slope, round);
        *grouping->lambda *= exp(-LAMBDA_RATE * slope / size);
        run_report(run, progress_from + (progress_to - progress_from) * round / rounds, INFINITY);
    }
}

static void round_groups(const struct grouping *grouping)
{
    for (size_t j = 0; j < grouping->members; j++) {
        const double *theta = grouping->theta + j * grouping->relaxed_groups;
        grouping->group[j] = 0;
        for (uint32_t l = 1; l < grouping->relaxed_groups; l++)
            grouping->group[j] = theta[l] > theta[grouping->group[j]] ? l : grouping->group[j];
    }
}

/* Spreads each member evenly, but for `own` of it, which goes to its present group. */
static void start_theta(const struct grouping *grouping, double own)
{
    const size_t groups = grouping->relaxed_groups;
    for (size_t j = 0; j < grouping->members; j++) {
        double *theta = grouping->theta + j * groups;
        for (size_t l = 0; l < groups; l++)
            theta[l] = (1 - own + START_NOISE * run_uniform(grouping->tasks->run)) / (double)groups;
        theta[grouping->group[j]] += own;
        project_on_simplex(theta, groups);
    }
}

void grouping_find(const struct grouping *grouping, size_t most, double progress_to)
{
    struct run *run = grouping->tasks->run;
    const size_t members = grouping->members, bytes = members * sizeof *grouping->group;
    uint32_t *best = run_allocate(run, members, sizeof *best);
    struct descent descent = {.grouping = grouping};
    descent.gradient = run_doubles(run, members * grouping->relaxed_groups);
    descent.mean = run_doubles(run, members * grouping->relaxed_groups);
    descent.mean_square = run_doubles(run, members + 1);
    if (run->code)
        return;
    double best_loss = INFINITY;
    for (int k = 0; k < grouping->restarts + MOST_DESCENTS && (k == 0 || run_may_go_on(run)); k++) {
        /* Each descent may be the last, so it stands for half of what is left. */
        const double from = run->fraction_done, quarter = (progress_to - from) / 4;
        const bool is_fresh = k <= grouping->restarts;
        if (!is_fresh)
            memcpy(grouping->group, best, bytes);
        start_theta(grouping, is_fresh ? 0 : OWN_SHARE);
        descend(&descent, is_fresh ? FIRST_ROUNDS : LATER_ROUNDS, from, from + quarter);
        round_groups(grouping);
        const double loss = grouping_merge(grouping, most, from + quarter, from + 2 * quarter);
        if (k == 0 || (loss < best_loss && memcmp(best, grouping->group, bytes) != 0)) {
            best_loss = loss;
            memcpy(best, grouping->group, bytes);
        } else if (!is_fresh) {
            break;
        }
    }
    memcpy(grouping->group, best, bytes);
    grouping->regroup(grouping->context);
}
