#include "tune/groups/group_lasso.h"

#include <cblas.h>

#include "tune/common/conjugate.h"

enum {
    MOST_STEPS = 5000
};

static const double TOLERANCE = 1e-8;

/* A hypergradient only steers the search, so it may be this much rougher than a fit. */
static const double HYPERGRADIENT_SLACK = 1e4;

/* With fewer rows than active columns the Hessian can be singular. */
static const double DAMPING = 1e-8;

int group_lasso_new(struct group_lasso *solver, struct tasks *tasks)
{
    struct run *run = tasks->run;
    *solver = (struct group_lasso){.tasks = tasks, .tolerance = TOLERANCE};
    double **vectors[] = {&solver->root_size,
                          &solver->length,
                          &solver->along,
                          &solver->ahead,
                          &solver->next,
                          &solver->gradient,
                          &solver->penalty_gradient,
                          &solver->diagonal};
    for (size_t k = 0; k < sizeof vectors / sizeof *vectors; k++)
        *vectors[k] = run_doubles(run, tasks->columns);
    solver->scratch = run_doubles(run, CONJUGATE_VECTORS * tasks->columns);
    solver->group = run_allocate(run, tasks->columns, sizeof *solver->group);
    return run->code;
}

void group_lasso_regroup(struct group_lasso *solver)
{
    const size_t columns = solver->tasks->columns;
    double *size = solver->root_size, *number = solver->along;
    memset(size, 0, columns * sizeof *size);
    memset(number, 0, columns * sizeof *number);
    solver->groups = 0;
    for (size_t j = 0; j < columns; j++) {
        if (number[solver->group[j]] == 0)
            number[solver->group[j]] = (double)++solver->groups;
        solver->group[j] = (uint32_t)number[solver->group[j]] - 1;
        size[solver->group[j]] += solver->tasks->data.column[j].deviation > 0;
    }
    for (size_t g = 0; g < solver->groups; g++)
        size[g] = sqrt(fmax(size[g], 1));
}

static void dot_by_group(const struct group_lasso *solver, const double *a, const double *b,
                         double *sum)
{
    memset(sum, 0, solver->groups * sizeof *sum);
    for (size_t j = 0; j < solver->tasks->columns; j++)
        sum[solver->group[j]] += a[j] * b[j];
}

void group_lasso_measure(struct group_lasso *solver, const double *w)
{
    dot_by_group(solver, w, w, solver->length);
    for (size_t g = 0; g < solver->groups; g++)
        solver->length[g] = sqrt(solver->length[g]);
}

/* One proximal gradient step from solver->ahead to solver->next. */
static void step_ahead(struct group_lasso *solver, const struct problem *problem, double penalty)
{
    const size_t columns = solver->tasks->columns;
    const double step = 1 / problem->smoothness;
    problem_error(solver->tasks, problem, &problem->train, solver->ahead, 1, solver->gradient);
    for (size_t j = 0; j < columns; j++)
        solver->next[j] = solver->ahead[j] - step * solver->gradient[j];
    group_lasso_measure(solver, solver->next);
    for (size_t g = 0; g < solver->groups; g++) {
        const double threshold = step * penalty * problem->penalty * solver->root_size[g];
        solver->along[g] = solver->length[g] > threshold ? 1 - threshold / solver->length[g] : 0;
    }
    for (size_t j = 0; j < columns; j++)
        solver->next[j] *= solver->along[solver->group[j]];
}

void group_lasso_fit(struct group_lasso *solver, struct problem *problem, double penalty)
{
    const size_t columns = solver->tasks->columns;
    if (problem->smoothness == 0 || problem->variance == 0)
        return;
    double *w = problem->w, *ahead = solver->ahead, *next = solver->next, since_restart = 0;
    memcpy(ahead, w, columns * sizeof *w);
    for (int step = 0; step < MOST_STEPS && run_may_go_on(solver->tasks->run); step++) {
        step_ahead(solver, problem, penalty);
        double squares = 0, against_momentum = 0;
        for (size_t j = 0; j < columns; j++) {
            squares += (ahead[j] - next[j]) * (ahead[j] - next[j]);
            against_momentum += (ahead[j] - next[j]) * (next[j] - w[j]);
        }
        since_restart = against_momentum > 0 ? 0 : since_restart + 1;
        const double momentum = since_restart / (since_restart + 3);
        for (size_t j = 0; j < columns; j++) {
            ahead[j] = next[j] + momentum * (next[j] - w[j]);
            w[j] = next[j];
        }
        if (problem->smoothness * squares <= solver->tolerance * problem->variance)
            return;
    }
}

/* The Hessian of p |w_g| is (p / |w_g|) (I - w_g w_g' / |w_g|^2). This is p / |w_g|, or 0 at 0. */
static double penalty_curvature(const struct group_lasso *solver, size_t g)
{
    const double penalty = solver->penalty * solver->problem->penalty * solver->root_size[g];
    return solver->length[g] > 0 ? penalty / solver->length[g] : 0;
}

/* The objective's Hessian on the groups that are not at zero, where `x` is too. */
static void multiply(void *context, const double *x, double *product)
{
    struct group_lasso *solver = context;
    const struct problem *problem = solver->problem;
    problem_error(solver->tasks, problem, &problem->train, x, 0, product);
    dot_by_group(solver, problem->w, x, solver->along);
    for (size_t j = 0; j < solver->tasks->columns; j++) {
        const size_t g = solver->group[j];
        const double length = solver->length[g];
        if (length > 0)
            product[j] += penalty_curvature(solver, g) *
                              (x[j] - problem->w[j] * solver->along[g] / length / length) +
                          DAMPING * problem->smoothness * x[j];
        else
            product[j] = 0;
    }
}

/* Implicit differentiation: dw / d log(penalty) = -H^-1 (the penalty's gradient). */
static double differentiate(struct group_lasso *solver, const struct problem *problem,
                            double penalty)
{
    const size_t columns = solver->tasks->columns;
    solver->problem = problem;
    solver->penalty = penalty;
    group_lasso_measure(solver, problem->w);
    for (size_t j = 0; j < columns; j++) {
        solver->penalty_gradient[j] = penalty_curvature(solver, solver->group[j]) * problem->w[j];
        solver->diagonal[j] = 1;
    }
    const struct linear_system system = {
        .run = solver->tasks->run,
        .size = columns,
        .multiply = multiply,
        .context = solver,
        .diagonal = solver->diagonal,
        .scratch = solver->scratch,
    };
    conjugate_solve(&system, solver->penalty_gradient, HYPERGRADIENT_SLACK * solver->tolerance,
                    solver->next);
    return -cblas_ddot((int)columns, solver->gradient, 1, solver->next, 1);
}

double group_lasso_evaluate(struct group_lasso *solver, double penalty, double *slope)
{
    struct tasks *tasks = solver->tasks;
    double loss = 0, total_slope = 0;
    for (size_t k = 0; k < tasks->problems; k++) {
        struct problem *problem = &tasks->problem[k];
        group_lasso_fit(solver, problem, penalty);
        problem->loss =
            problem_error(tasks, problem, &problem->validation, problem->w, 1, solver->gradient);
        loss += problem->share * problem->loss;
        if (slope)
            total_slope += problem->share * differentiate(solver, problem, penalty);
    }
    if (slope)
        *slope = total_slope;
    return loss;
}

static void evaluate(void *context, struct probe *probe)
{
    probe->loss = group_lasso_evaluate(context, exp(probe->log_penalty), &probe->slope);
}

/* The least penalty at which the typical problem's weights are zero. */
static double empty_penalty(struct group_lasso *solver)
{
    struct tasks *tasks = solver->tasks;
    double sum = 0, total = 0;
    for (size_t k = 0; k < tasks->problems; k++) {
        struct problem *problem = &tasks->problem[k];
        memset(problem->w, 0, tasks->columns * sizeof *problem->w);
        problem_error(tasks, problem, &problem->train, problem->w, 1, solver->gradient);
        group_lasso_measure(solver, solver->gradient);
        double largest = 0;
        for (size_t g = 0; g < solver->groups; g++)
            largest = fmax(largest, solver->length[g] / solver->root_size[g]);
        sum += problem->share * largest;
        total += problem->share * problem->penalty;
    }
    return sum > 0 && total > 0 ? sum / total : 1;
}

struct probe group_lasso_tune(struct group_lasso *solver, double progress_from, double progress_to)
{
    struct tasks *tasks = solver->tasks;
    const struct search search = {
        .run = tasks->run,
        .context = solver,
        .evaluate = evaluate,
        .state = tasks,
        .remember = tasks_remember,
        .recall = tasks_recall,
        .progress_from = progress_from,
        .progress_to = progress_to,
    };
    /* Twice the typical penalty empties nearly every problem. */
    const struct probe best = search_penalty(&search, 2 * empty_penalty(solver));
    tasks_recall(tasks);
    return best;
}
