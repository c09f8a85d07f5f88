/* With R a problem's training matrix and C C' = R R' + epsilon I, the matrix `factor` B = C^-1 R
 * gives (R'R + epsilon I)^-1 = (I - B'B) / epsilon. That is cheap for tasks with few rows. */
#include "tune/groups/smooth.h"

#include <cblas.h>
#include <lapack.h>

static const double STEP_SHARE = 0.99;

/* epsilon = max(convexity - least curvature, LEAST_EPSILON * convexity). A task with many rows is
 * convex enough by itself, and a ridge would bias it: the floor only keeps the Cholesky factor. */
static const double LEAST_EPSILON = 1e-3;

/* The covariance's least eigenvalue, which is 0 unless the rows outnumber the columns. */
static double find_least_curvature(struct smooth *smooth, const struct subset *train)
{
    const int height = (int)train->height, columns = (int)smooth->tasks->columns;
    const int room = 3 * columns;
    if (height <= columns)
        return 0;
    cblas_dsyrk(CblasColMajor, CblasLower, CblasTrans, columns, height, 1, train->matrix, height, 0,
                smooth->gram, columns);
    lapack_int info;
    LAPACK_dsyev("N", "L", &columns, smooth->gram, &columns, smooth->w, smooth->factor, &room,
                 &info);
    run_spend(smooth->tasks->run, (double)columns * columns * columns);
    return info ? 0 : fmax(0, smooth->w[0]);
}

int smooth_new(struct smooth *smooth, struct tasks *tasks, size_t groups, size_t steps,
               size_t reverse_steps)
{
    struct run *run = tasks->run;
    const size_t columns = tasks->columns, kept = reverse_steps < steps ? reverse_steps : steps;
    size_t height = 0;
    for (size_t k = 0; k < tasks->problems; k++)
        height = tasks->problem[k].train.height > height ? tasks->problem[k].train.height : height;
    *smooth =
        (struct smooth){.tasks = tasks, .groups = groups, .steps = steps, .reverse_steps = kept};
    smooth->theta = run_doubles(run, columns * groups);
    smooth->square = run_doubles(run, columns * groups);
    smooth->factor = run_doubles(run, height * (columns + 1));
    smooth->gram = run_doubles(run, height * height);
    smooth->sums = run_doubles(run, kept * columns);
    smooth->damping = run_doubles(run, kept * groups);
    smooth->scatter_adjoint = run_doubles(run, columns);
    smooth->length_adjoint = run_doubles(run, groups);
    double **vectors[] = {&smooth->w, &smooth->start, &smooth->sum_adjoint, &smooth->adjoint,
                          &smooth->scratch};
    for (size_t k = 0; k < sizeof vectors / sizeof *vectors; k++)
        *vectors[k] = run_doubles(run, columns);
    smooth->least_curvature = run_doubles(run, tasks->problems);
    for (size_t k = 0; k < tasks->problems && !run->code; k++)
        smooth->least_curvature[k] = find_least_curvature(smooth, &tasks->problem[k].train);
    return run->code;
}

void smooth_update(struct smooth *smooth)
{
    double largest = 0;
    for (size_t j = 0; j < smooth->tasks->columns; j++) {
        double sum = 0;
        for (size_t k = j * smooth->groups; k < (j + 1) * smooth->groups; k++)
            sum += smooth->square[k] = smooth->theta[k] * smooth->theta[k];
        largest = fmax(largest, sum);
    }
    smooth->overlap = largest;
}

/* Sets `factor`, and `start` to the solution at lambda = 0. */
static void factorise(struct smooth *smooth, const struct subset *train)
{
    const int height = (int)train->height, columns = (int)smooth->tasks->columns;
    smooth->height = train->height;
    cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, height, columns, 1, train->matrix, height,
                0, smooth->gram, height);
    for (int i = 0; i < height; i++)
        smooth->gram[i * (height + 1)] += smooth->epsilon;
    lapack_int info;
    LAPACK_dpotrf("L", &height, smooth->gram, &height, &info);
    memcpy(smooth->factor, train->matrix, train->height * (columns + 1) * sizeof(double));
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, height,
                columns + 1, 1, smooth->gram, height, smooth->factor, height);
    cblas_dgemv(CblasColMajor, CblasTrans, height, columns, 1, smooth->factor, height,
                smooth->factor + train->height * columns, 1, 0, smooth->start, 1);
}

/* x = times * (covariance + epsilon I)^-1 x */
static void apply_inverse(struct smooth *smooth, double times, double *x)
{
    const int height = (int)smooth->height, columns = (int)smooth->tasks->columns;
    double *by_row = smooth->tasks->by_row;
    cblas_dgemv(CblasColMajor, CblasNoTrans, height, columns, 1, smooth->factor, height, x, 1, 0,
                by_row, 1);
    cblas_dgemv(CblasColMajor, CblasTrans, height, columns, -times / smooth->epsilon,
                smooth->factor, height, by_row, 1, times / smooth->epsilon, x, 1);
    run_spend(smooth->tasks->run, (double)columns * (height + (double)smooth->groups));
}

/* by_group = square' by_column */
static void gather(const struct smooth *smooth, const double *by_column, double *by_group)
{
    const int groups = (int)smooth->groups;
    cblas_dgemv(CblasColMajor, CblasNoTrans, groups, (int)smooth->tasks->columns, 1, smooth->square,
                groups, by_column, 1, 0, by_group, 1);
}

/* by_column = square by_group */
static void scatter(const struct smooth *smooth, const double *by_group, double *by_column)
{
    const int groups = (int)smooth->groups;
    cblas_dgemv(CblasColMajor, CblasTrans, groups, (int)smooth->tasks->columns, 1, smooth->square,
                groups, by_group, 1, 0, by_column, 1);
}

double smooth_solve(struct smooth *smooth, const struct problem *problem)
{
    const size_t columns = smooth->tasks->columns;
    const double lambda = smooth->lambda * problem->penalty;
    const double curvature = smooth->least_curvature[problem - smooth->tasks->problem];
    smooth->epsilon = fmax(smooth->convexity - curvature, LEAST_EPSILON * smooth->convexity);
    const double gamma = smooth->gamma =
        STEP_SHARE * (curvature + smooth->epsilon) / (lambda * smooth->overlap);
    double *w = smooth->w;
    const double *before = memset(smooth->scratch, 0, columns * sizeof(double));
    factorise(smooth, &problem->train);
    memcpy(w, smooth->start, columns * sizeof *w);
    for (size_t step = 0; step < smooth->steps; step++) {
        double *s = smooth->sums + step % smooth->reverse_steps * columns;
        double *damping = smooth->damping + step % smooth->reverse_steps * smooth->groups;
        for (size_t j = 0; j < columns; j++) {
            s[j] = before[j] + gamma * w[j];
            w[j] = s[j] * s[j];
        }
        gather(smooth, w, damping);
        for (size_t l = 0; l < smooth->groups; l++)
            damping[l] = 1 / sqrt(1 + damping[l]);
        scatter(smooth, damping, w);
        for (size_t j = 0; j < columns; j++)
            w[j] *= s[j];
        apply_inverse(smooth, -lambda, w);
        cblas_daxpy((int)columns, 1, smooth->start, 1, w, 1);
        before = s;
    }
    return problem_error(smooth->tasks, problem, &problem->validation, w, 1, smooth->adjoint);
}

/* Takes smooth->adjoint, that of a step's w, back to the step's s and to theta. Returns the step's
 * part of the derivative in log(lambda). */
static double reverse_step(struct smooth *smooth, size_t step, double lambda, double *gradient)
{
    const size_t columns = smooth->tasks->columns, groups = smooth->groups;
    const double *s = smooth->sums + step % smooth->reverse_steps * columns;
    const double *damping = smooth->damping + step % smooth->reverse_steps * groups;
    double *adjoint = smooth->adjoint, *scatter_adjoint = smooth->scatter_adjoint;
    double *length_adjoint = smooth->length_adjoint, lambda_slope = 0;

    apply_inverse(smooth, -lambda, adjoint);
    scatter(smooth, damping, smooth->scratch);
    for (size_t j = 0; j < columns; j++) {
        smooth->sum_adjoint[j] += adjoint[j] * smooth->scratch[j];
        scatter_adjoint[j] = adjoint[j] * s[j];
    }
    gather(smooth, scatter_adjoint, length_adjoint);
    for (size_t l = 0; l < groups; l++)
        length_adjoint[l] *= -damping[l] * damping[l] * damping[l] / 2;
    scatter(smooth, length_adjoint, smooth->scratch);
    for (size_t j = 0; j < columns; j++) {
        const double square = s[j] * s[j];
        smooth->sum_adjoint[j] += 2 * s[j] * smooth->scratch[j];
        lambda_slope -= 2 * square * smooth->scratch[j];
        for (size_t l = 0; l < groups; l++)
            gradient[j * groups + l] +=
                2 * smooth->theta[j * groups + l] *
                (scatter_adjoint[j] * damping[l] + square * length_adjoint[l]);
    }
    return lambda_slope;
}

double smooth_reverse(struct smooth *smooth, const struct problem *problem, double factor,
                      double *gradient)
{
    const size_t columns = smooth->tasks->columns;
    const double lambda = smooth->lambda * problem->penalty, gamma = smooth->gamma;
    double lambda_slope = 0;
    memset(smooth->sum_adjoint, 0, columns * sizeof(double));
    cblas_dscal((int)columns, factor, smooth->adjoint, 1);
    for (size_t back = 1; back <= smooth->reverse_steps; back++) {
        lambda_slope += reverse_step(smooth, smooth->steps - back, lambda, gradient);
        for (size_t j = 0; j < columns; j++)
            smooth->adjoint[j] = gamma * smooth->sum_adjoint[j];
    }
    return lambda_slope;
}
