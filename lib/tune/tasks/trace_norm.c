#include "tune/tasks/trace_norm.h"

#include <cblas.h>
#include <lapack.h>

#include "tune/common/conjugate.h"

enum {
    SVD_WORK = 64, /* numbers of workspace for each row and column */
    SVD_COST = 10, /* in products of the same size */
};

static const double TOLERANCE = 1e-8;

/* A step is solved until its squared residual is this share of what it was. */
static const double STEP_ACCURACY = 0.03;

/* The damping of a fit's first step, and the factor by which each step's outcome changes it. */
static const double FIRST_DAMPING = 0.1, DAMPING_FACTOR = 4;

int trace_norm_new(struct trace_norm *solver, struct tasks *tasks, size_t most_groups)
{
    struct run *run = tasks->run;
    const size_t columns = tasks->columns, size = columns * tasks->count;
    *solver = (struct trace_norm){.tasks = tasks, .tolerance = TOLERANCE};
    solver->work_size = (int)(SVD_WORK * (columns + tasks->count) + columns * columns);
    solver->work = run_doubles(run, (size_t)solver->work_size);
    solver->factor = run_doubles(run, size * columns);
    solver->change = run_doubles(run, columns * columns);
    solver->scratch = run_doubles(run, CONJUGATE_VECTORS * size);
    double **matrices[] = {&solver->w,      &solver->gradient, &solver->step,
                           &solver->before, &solver->ones,     &solver->unfactored,
                           &solver->packed, &solver->turned,   &solver->image};
    for (size_t k = 0; k < sizeof matrices / sizeof *matrices; k++)
        *matrices[k] = run_doubles(run, size);
    solver->spectrum = run_allocate(run, most_groups, sizeof *solver->spectrum);
    for (size_t l = 0; l < most_groups && !run->code; l++) {
        struct spectrum *spectrum = &solver->spectrum[l];
        spectrum->task = run_allocate(run, tasks->count, sizeof *spectrum->task);
        spectrum->basis = run_doubles(run, columns * columns);
        spectrum->singular = run_doubles(run, columns);
        spectrum->rotated = run_doubles(run, size);
    }
    for (size_t k = 0; k < size && !run->code; k++)
        solver->ones[k] = 1;
    return run->code;
}

static struct problem *problem_of(const struct trace_norm *solver, size_t task)
{
    return &solver->problem[task * solver->stride];
}

void trace_norm_select(struct trace_norm *solver, size_t fold)
{
    const struct tasks *tasks = solver->tasks;
    solver->problem = fold < tasks->folds ? tasks->problem + fold : tasks->whole;
    solver->stride = fold < tasks->folds ? tasks->folds : 1;
    solver->weight = 0;
    for (size_t t = 0; t < tasks->count; t++)
        solver->weight += problem_of(solver, t)->train.weight;
}

static double membership(const struct trace_norm *solver, size_t l, size_t member)
{
    return solver->theta[solver->spectrum[l].task[member] * solver->groups + l];
}

/* Sets `packed` to the group's columns of x diag(theta_l). */
static void pack(struct trace_norm *solver, size_t l, const double *x)
{
    const struct spectrum *spectrum = &solver->spectrum[l];
    const size_t columns = solver->tasks->columns;
    for (size_t k = 0; k < spectrum->members; k++) {
        const double theta = membership(solver, l, k), *own = x + spectrum->task[k] * columns;
        for (size_t j = 0; j < columns; j++)
            solver->packed[k * columns + j] = theta * own[j];
    }
}

/* rotated = basis' x diag(theta_l) */
static void rotate(struct trace_norm *solver, size_t l, const double *x, double *rotated)
{
    const struct spectrum *spectrum = &solver->spectrum[l];
    const int columns = (int)solver->tasks->columns, members = (int)spectrum->members;
    pack(solver, l, x);
    cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, columns, members, columns, 1,
                spectrum->basis, columns, solver->packed, columns, 0, rotated, columns);
    run_spend(solver->tasks->run, 4.0 * columns * columns * members);
}

/* sum += times * basis image diag(theta_l) */
static void add_image(struct trace_norm *solver, size_t l, double times, double *sum)
{
    const struct spectrum *spectrum = &solver->spectrum[l];
    const int columns = (int)solver->tasks->columns, members = (int)spectrum->members;
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, columns, members, columns, times,
                spectrum->basis, columns, solver->image, columns, 0, solver->packed, columns);
    for (size_t k = 0; k < spectrum->members; k++)
        cblas_daxpy(columns, membership(solver, l, k), solver->packed + k * (size_t)columns, 1,
                    sum + spectrum->task[k] * (size_t)columns, 1);
}

/* Finds group l's spectrum at `x`, and returns its smoothed trace norm, less that at 0. */
static double decompose(struct trace_norm *solver, size_t l, const double *x)
{
    struct spectrum *spectrum = &solver->spectrum[l];
    spectrum->members = 0;
    for (uint32_t t = 0; t < solver->tasks->count; t++)
        if (solver->theta[t * solver->groups + l] > 0)
            spectrum->task[spectrum->members++] = t;
    if (!spectrum->members)
        return 0;
    const lapack_int columns = (int)solver->tasks->columns, members = (int)spectrum->members;
    const lapack_int one = 1;
    lapack_int info;
    pack(solver, l, x);
    memset(spectrum->singular, 0, (size_t)columns * sizeof(double));
    LAPACK_dgesvd("A", "N", &columns, &members, solver->packed, &columns, spectrum->singular,
                  spectrum->basis, &columns, solver->change, &one, solver->work, &solver->work_size,
                  &info);
    run_spend(solver->tasks->run, (double)SVD_COST * columns * columns * members);
    rotate(solver, l, x, spectrum->rotated);
    double norm = 0;
    for (int j = 0; j < columns; j++) {
        spectrum->singular[j] = hypot(spectrum->singular[j], solver->delta);
        norm += spectrum->singular[j] - solver->delta;
    }
    return norm;
}

/* Returns the mean squared error at solver->w, and sets solver->gradient to its gradient. */
static double training_error(struct trace_norm *solver)
{
    struct tasks *tasks = solver->tasks;
    double error = 0;
    for (size_t t = 0; t < tasks->count; t++) {
        const struct problem *problem = problem_of(solver, t);
        const double share = problem->train.weight / solver->weight;
        double *gradient = solver->gradient + t * tasks->columns;
        error += share * problem_error(tasks, problem, &problem->train,
                                       solver->w + t * tasks->columns, 1, gradient);
        cblas_dscal((int)tasks->columns, share, gradient, 1);
    }
    return error;
}

double trace_norm_empty_penalty(struct trace_norm *solver)
{
    double largest = 0;
    memset(solver->w, 0, solver->tasks->columns * solver->tasks->count * sizeof *solver->w);
    training_error(solver);
    const double delta = solver->delta;
    solver->delta = 0;
    for (size_t l = 0; l < solver->groups; l++)
        if (decompose(solver, l, solver->gradient) > 0)
            largest = fmax(largest, solver->spectrum[l].singular[0]);
    solver->delta = delta;
    return largest;
}

/* Returns the objective at solver->w, and sets the spectra and solver->gradient. */
static double objective(struct trace_norm *solver)
{
    const size_t columns = solver->tasks->columns;
    double value = training_error(solver);
    for (size_t l = 0; l < solver->groups; l++) {
        const struct spectrum *spectrum = &solver->spectrum[l];
        value += solver->lambda * decompose(solver, l, solver->w);
        for (size_t k = 0; k < spectrum->members * columns; k += columns)
            for (size_t j = 0; j < columns; j++)
                solver->image[k + j] = spectrum->rotated[k + j] / spectrum->singular[j];
        if (spectrum->members)
            add_image(solver, l, solver->lambda, solver->gradient);
    }
    return value;
}

/* Sets each task's block of A, and factorises it. */
static void factorise(struct trace_norm *solver)
{
    const int columns = (int)solver->tasks->columns, cells = columns * columns;
    for (size_t t = 0; t < solver->tasks->count; t++) {
        const struct subset *train = &problem_of(solver, t)->train;
        cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, columns, columns, (int)train->height,
                    2 * train->weight / solver->weight, train->matrix, (int)train->height,
                    train->matrix, (int)train->height, 0, solver->factor + t * (size_t)cells,
                    columns);
    }
    for (size_t l = 0; l < solver->groups; l++) {
        const struct spectrum *spectrum = &solver->spectrum[l];
        if (!spectrum->members)
            continue;
        for (int j = 0; j < columns; j++)
            for (int i = j * columns; i < (j + 1) * columns; i++)
                solver->work[i] = spectrum->basis[i] / spectrum->singular[j];
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, columns, columns, columns,
                    solver->lambda, solver->work, columns, spectrum->basis, columns, 0,
                    solver->change, columns);
        for (size_t k = 0; k < spectrum->members; k++)
            cblas_daxpy(cells, pow(membership(solver, l, k), 2), solver->change, 1,
                        solver->factor + spectrum->task[k] * (size_t)cells, 1);
    }
    for (size_t t = 0; t < solver->tasks->count; t++) {
        lapack_int info;
        LAPACK_dpotf2("L", &columns, solver->factor + t * (size_t)cells, &columns, &info);
        run_spend(solver->tasks->run, (double)cells * columns);
    }
}

/* x = C^-1 x or C'^-1 x, where C C' = A. */
static void divide(const struct trace_norm *solver, enum CBLAS_TRANSPOSE transpose, double *x)
{
    const size_t columns = solver->tasks->columns;
    for (size_t t = 0; t < solver->tasks->count; t++)
        cblas_dtrsv(CblasColMajor, CblasLower, transpose, CblasNonUnit, (int)columns,
                    solver->factor + t * columns * columns, (int)columns, x + t * columns, 1);
}

/* Sets `turned` to the rotated direction, and `image` to M_l's change along it times `rotated`. In
 * the basis, that change is the Gram matrix's, times divided differences of 1 / sqrt. */
static void differentiate_root(struct trace_norm *solver, size_t l, const double *direction)
{
    const struct spectrum *spectrum = &solver->spectrum[l];
    const int columns = (int)solver->tasks->columns, members = (int)spectrum->members;
    const double *s = spectrum->singular;
    double *change = solver->change;
    rotate(solver, l, direction, solver->turned);
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, columns, columns, members, 1,
                solver->turned, columns, spectrum->rotated, columns, 0, change, columns);
    for (int i = 0; i < columns; i++)
        for (int j = 0; j <= i; j++)
            change[i * columns + j] = change[j * columns + i] =
                -(change[i * columns + j] + change[j * columns + i]) /
                (s[i] * s[j] * (s[i] + s[j]));
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, columns, members, columns, 1, change,
                columns, spectrum->rotated, columns, 0, solver->image, columns);
}

/* product = C^-1 (A + (1 - damping) E) C'^-1 x */
static void multiply(void *context, const double *x, double *product)
{
    struct trace_norm *solver = context;
    const size_t size = solver->tasks->columns * solver->tasks->count;
    divide(solver, CblasTrans, memcpy(solver->unfactored, x, size * sizeof *x));
    memset(product, 0, size * sizeof *product);
    for (size_t l = 0; l < solver->groups; l++) {
        if (solver->spectrum[l].members) {
            differentiate_root(solver, l, solver->unfactored);
            add_image(solver, l, (1 - solver->damping) * solver->lambda, product);
        }
    }
    divide(solver, CblasNoTrans, product);
    cblas_daxpy((int)size, 1, x, 1, product, 1);
}

/* Solves for `step`, with solver->gradient on the right and spent. Returns their product. */
static double solve(struct trace_norm *solver, double accuracy)
{
    const struct linear_system system = {
        .run = solver->tasks->run,
        .size = solver->tasks->columns * solver->tasks->count,
        .multiply = multiply,
        .context = solver,
        .diagonal = solver->ones,
        .scratch = solver->scratch,
    };
    divide(solver, CblasNoTrans, solver->gradient);
    conjugate_solve(&system, solver->gradient, accuracy, solver->step);
    const double product = cblas_ddot((int)system.size, solver->gradient, 1, solver->step, 1);
    divide(solver, CblasTrans, solver->step);
    return product;
}

void trace_norm_fit(struct trace_norm *solver, int most_steps)
{
    const struct tasks *tasks = solver->tasks;
    const size_t columns = tasks->columns, size = columns * tasks->count;
    for (size_t t = 0; t < tasks->count; t++)
        memcpy(solver->w + t * columns, problem_of(solver, t)->w, columns * sizeof(double));
    double value = objective(solver);
    solver->damping = FIRST_DAMPING;
    for (int step = 0; step < most_steps; step++) {
        factorise(solver);
        if (!(solve(solver, STEP_ACCURACY) > solver->tolerance * value))
            break;
        memcpy(solver->before, solver->w, size * sizeof(double));
        cblas_daxpy((int)size, -1, solver->step, 1, solver->w, 1);
        const double next = objective(solver);
        if (next < value) {
            value = next;
            solver->damping /= DAMPING_FACTOR;
            continue;
        }
        memcpy(solver->w, solver->before, size * sizeof(double));
        objective(solver);
        if (solver->damping == 1) /* only rounding stops such a step */
            break;
        solver->damping = fmin(1, DAMPING_FACTOR * DAMPING_FACTOR * solver->damping);
    }
    for (size_t t = 0; t < tasks->count; t++)
        memcpy(problem_of(solver, t)->w, solver->w + t * columns, columns * sizeof(double));
}

double trace_norm_validate(struct trace_norm *solver)
{
    struct tasks *tasks = solver->tasks;
    double loss = 0;
    memset(solver->gradient, 0, tasks->columns * tasks->count * sizeof(double));
    for (size_t t = 0; t < tasks->count; t++) {
        struct problem *problem = problem_of(solver, t);
        double *gradient = solver->gradient + t * tasks->columns;
        if (!problem->validation.rows)
            continue;
        problem->loss =
            problem_error(tasks, problem, &problem->validation, problem->w, 1, gradient);
        cblas_dscal((int)tasks->columns, problem->share, gradient, 1);
        loss += problem->share * problem->loss;
    }
    return loss;
}

/* With H v = the validation loss's gradient, a derivative is minus that of v . the penalty's
 * gradient, which is lambda sum_tl theta_tl^2 v_t' M_l w_t. */
double trace_norm_differentiate(struct trace_norm *solver, double accuracy, double *gradient)
{
    const size_t columns = solver->tasks->columns;
    double slope = 0;
    solver->damping = 0;
    factorise(solver);
    solve(solver, accuracy);
    for (size_t l = 0; l < solver->groups; l++) {
        const struct spectrum *spectrum = &solver->spectrum[l];
        if (spectrum->members)
            differentiate_root(solver, l, solver->step);
        for (size_t k = 0; k < spectrum->members; k++) {
            const double *w = spectrum->rotated + k * columns, *v = solver->turned + k * columns;
            double direct = 0;
            for (size_t j = 0; j < columns; j++)
                direct += v[j] * w[j] / spectrum->singular[j];
            const double through_root =
                cblas_ddot((int)columns, w, 1, solver->image + k * columns, 1);
            slope -= solver->lambda * direct;
            if (gradient)
                gradient[spectrum->task[k] * solver->groups + l] -=
                    solver->lambda * (2 * direct + through_root) / membership(solver, l, k);
        }
    }
    return slope;
}
