/* Projected stochastic descent of the validation loss in theta, through the smooth solver. It
 * starts with twice the groups asked for, since merge.c can join the parts of a split group and
 * nothing parts two that were mixed. Shorter descents after merging move misplaced columns. */
#include "tune/groups/discover.h"

#include "tune/groups/merge.h"
#include "tune/groups/smooth.h"

enum {
    SMOOTH_STEPS = 40,
    BATCH_PROBLEMS = 20,
    MOST_DESCENTS = 5,
    FIRST_ROUNDS = 200,
    LATER_ROUNDS = 80,
};

/* Each problem's least curvature, over the columns' variance. Steps needed go as its inverse. */
static const double CONVEXITY = 0.05;

/* Lambda starts at this times the labels' deviation * sqrt(columns' variance / rows a task). */
static const double FIRST_LAMBDA = 0.3;

/* How far a row of theta, and log(lambda), move in a round. */
static const double RATE = 0.1, LAMBDA_RATE = 0.03;

/* How much of the gradient's mean, and of its mean square, is renewed in a round. */
static const double MEAN_RENEWAL = 0.3, SQUARE_RENEWAL = 0.1;

/* The noise, as a share of 1 / groups, that tells equal groups apart at the start. */
static const double START_NOISE = 0.2;

/* The share of a column that its own group has at the start of a later descent. */
static const double OWN_SHARE = 0.3;

struct descent {
    struct smooth smooth;
    double *gradient, *mean, *mean_square; /* the last of these by column, then for lambda */
    uint32_t *order;                       /* of the problems that have something to fit */
    size_t usable, drawn;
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

/* Each problem's loss counts relative to its labels, so that large tasks do not drown the rest. */
static double batch_gradient(struct descent *descent)
{
    struct smooth *smooth = &descent->smooth;
    struct tasks *tasks = smooth->tasks;
    double lambda_slope = 0;
    memset(descent->gradient, 0, tasks->columns * smooth->groups * sizeof(double));
    for (size_t k = 0; k < BATCH_PROBLEMS && k < descent->usable; k++) {
        if (descent->drawn % descent->usable == 0)
            run_shuffle(tasks->run, descent->order, descent->usable);
        const struct problem *problem =
            &tasks->problem[descent->order[descent->drawn++ % descent->usable]];
        const double factor = problem->share / (problem->variance + problem->baseline);
        smooth_solve(smooth, problem);
        lambda_slope += smooth_reverse(smooth, problem, factor, descent->gradient);
    }
    return lambda_slope;
}

/* Updates the running mean of a squared gradient, as RMSProp does, and returns its root. */
static double root_mean_square(double *mean_square, double square, int round)
{
    *mean_square += fmax(SQUARE_RENEWAL, 1.0 / round) * (square - *mean_square);
    return *mean_square > 0 ? sqrt(*mean_square) : 1;
}

static void move_column(struct descent *descent, size_t j, int round, double rate)
{
    const size_t groups = descent->smooth.groups;
    const double *gradient = descent->gradient + j * groups;
    double *theta = descent->smooth.theta + j * groups, *mean = descent->mean + j * groups;
    double centre = 0, square = 0;
    for (size_t l = 0; l < groups; l++)
        centre += gradient[l] / (double)groups;
    for (size_t l = 0; l < groups; l++) {
        square += (gradient[l] - centre) * (gradient[l] - centre);
        mean[l] += MEAN_RENEWAL * (gradient[l] - centre - mean[l]);
    }
    const double size = root_mean_square(&descent->mean_square[j], square, round);
    for (size_t l = 0; l < groups; l++)
        theta[l] -= rate * mean[l] / size;
    project_on_simplex(theta, groups);
}

static void descend(struct descent *descent, int rounds, double progress_from, double progress_to)
{
    struct smooth *smooth = &descent->smooth;
    const size_t columns = smooth->tasks->columns;
    struct run *run = smooth->tasks->run;
    memset(descent->mean, 0, columns * smooth->groups * sizeof(double));
    for (int round = 1; round <= rounds && run_may_go_on(run); round++) {
        smooth_update(smooth);
        const double slope = batch_gradient(descent);
        for (size_t j = 0; j < columns; j++)
            move_column(descent, j, round, RATE);
        const double size = root_mean_square(&descent->mean_square[columns], slope * slope, round);
        smooth->lambda *= exp(-LAMBDA_RATE * slope / size);
        run_report(run, progress_from + (progress_to - progress_from) * round / rounds, INFINITY);
    }
}

static void round_groups(struct group_lasso *solver, const struct smooth *smooth)
{
    for (size_t j = 0; j < solver->tasks->columns; j++) {
        const double *theta = smooth->theta + j * smooth->groups;
        solver->group[j] = 0;
        for (uint32_t l = 1; l < smooth->groups; l++)
            solver->group[j] = theta[l] > theta[solver->group[j]] ? l : solver->group[j];
    }
    group_lasso_regroup(solver);
}

/* Spreads each column evenly, but for `own` of it, which goes to its present group. */
static void start_theta(struct smooth *smooth, const struct group_lasso *solver, double own)
{
    for (size_t j = 0; j < smooth->tasks->columns; j++) {
        double *theta = smooth->theta + j * smooth->groups;
        for (size_t l = 0; l < smooth->groups; l++)
            theta[l] =
                (1 - own + START_NOISE * run_uniform(smooth->tasks->run)) / (double)smooth->groups;
        theta[solver->group[j]] += own;
        project_on_simplex(theta, smooth->groups);
    }
}

static int descent_new(struct descent *descent, struct tasks *tasks, size_t groups)
{
    struct run *run = tasks->run;
    const size_t steps = run->settings->steps ? run->settings->steps : SMOOTH_STEPS;
    const size_t reverse_steps =
        run->settings->reverse_steps ? run->settings->reverse_steps : steps;
    *descent = (struct descent){0};
    descent->gradient = run_doubles(run, tasks->columns * groups);
    descent->mean = run_doubles(run, tasks->columns * groups);
    descent->mean_square = run_doubles(run, tasks->columns + 1);
    descent->order = run_allocate(run, tasks->problems, sizeof *descent->order);
    if (smooth_new(&descent->smooth, tasks, groups, steps, reverse_steps))
        return run->code;
    for (uint32_t k = 0; k < tasks->problems; k++)
        if (tasks->problem[k].variance > 0)
            descent->order[descent->usable++] = k;
    double variance = 0;
    for (size_t j = 0; j < tasks->columns; j++)
        variance += tasks->data.column[j].deviation * tasks->data.column[j].deviation /
                    (double)tasks->columns;
    const double rows = (double)tasks->data.train.rows / (double)tasks->count;
    descent->smooth.convexity = CONVEXITY * variance;
    descent->smooth.lambda = FIRST_LAMBDA * tasks->label_deviation * sqrt(variance / rows);
    return SAEW_OK;
}

void discover_groups(struct group_lasso *solver, size_t most, double progress_to)
{
    struct run *run = solver->tasks->run;
    const size_t columns = solver->tasks->columns, bytes = columns * sizeof *solver->group;
    uint32_t *best = run_allocate(run, columns, sizeof *best);
    struct descent descent;
    if (descent_new(&descent, solver->tasks, 2 * most < columns ? 2 * most : columns))
        return;
    double best_loss = INFINITY;
    for (int k = 0; k < MOST_DESCENTS && (k == 0 || run_may_go_on(run)); k++) {
        /* Each descent may be the last, so it stands for half of what is left. */
        const double from = run->fraction_done, quarter = (progress_to - from) / 4;
        start_theta(&descent.smooth, solver, k ? OWN_SHARE : 0);
        descend(&descent, k ? LATER_ROUNDS : FIRST_ROUNDS, from, from + quarter);
        round_groups(solver, &descent.smooth);
        const double loss = merge_groups(solver, most, from + quarter, from + 2 * quarter);
        if (k && (!(loss < best_loss) || memcmp(best, solver->group, bytes) == 0))
            break;
        best_loss = loss;
        memcpy(best, solver->group, bytes);
    }
    memcpy(solver->group, best, bytes);
    group_lasso_regroup(solver);
}
