#include "tune/ridge/srba.h"

#include <cblas.h>

enum {
    BATCH_ROWS = 64,  /* the authors' choice */
    FEWEST_STEPS = 8, /* of a period, so that its exact pass is not most of its cost */
    POWER_STEPS = 4,  /* each calibration goes on from the last */
};

/* A typical h moves by min(STEP_RATE * steps, PERIOD_RATE) in a period: slowly enough for z and v
 * to follow, and not far on step sizes that were set at the period's start. */
static const double STEP_RATE = 0.04, PERIOD_RATE = 3;

/* How much of a hypergradient's mean square is renewed in a period. */
static const double RENEWAL = 0.1;

/* A penalty whose hypergradient is below this share of the typical one moves in proportion to it,
 * and not at the full rate. */
static const double SMALL_HYPERGRADIENT = 0.03;

/* No h moves by more than this many times the rate, whatever its hypergradient does in a period. */
static const double LARGEST_MOVE = 2;

/* |v| <= |grad F| / (least curvature). The slack covers the intercept, which has no penalty. */
static const double RADIUS_SLACK = 10;

/* z has diverged if |its direction|^2 > RUNAWAY * the baseline loss. It starts near that loss. */
static const double RUNAWAY = 1e4;

static size_t columns_of(const struct srba *srba)
{
    return srba->solver->data.train.columns;
}

static struct srba_point new_point(struct run *run, size_t columns)
{
    return (struct srba_point){run_doubles(run, columns + 1), run_doubles(run, columns + 1)};
}

/* A step costs a pass over the columns, so wide sparse data takes larger batches. */
static void choose_batches(struct srba *srba)
{
    const struct data *data = &srba->solver->data;
    const size_t by_rows = data->train.rows / BATCH_ROWS;
    const size_t by_columns = design_size(&data->train) / data->train.columns;
    const size_t batches = by_rows < by_columns ? by_rows : by_columns;
    const bool full = srba->method == SRBA_FULL_BATCH;
    srba->batches = full || batches == 0 ? 1 : batches;
    srba->steps = full ? 1 : batches > FEWEST_STEPS ? batches : FEWEST_STEPS;
}

int srba_new(struct srba *srba, struct solver *solver, enum srba_method method, double least_ridge,
             double most_ridge)
{
    struct run *run = solver->run;
    const size_t columns = solver->data.train.columns;
    *srba = (struct srba){.solver = solver,
                          .method = method,
                          .step_share = 1,
                          .least_ridge = least_ridge,
                          .most_ridge = most_ridge};
    choose_batches(srba);
    srba->rate = fmin(STEP_RATE * (double)srba->steps, PERIOD_RATE);
    srba->fold = run_allocate(run, solver->folds.count, sizeof *srba->fold);
    for (size_t k = 0; k < solver->folds.count && !run->code; k++) {
        srba->fold[k] = (struct srba_fold){new_point(run, columns), new_point(run, columns),
                                           new_point(run, columns), 0};
        if (!run->code)
            memcpy(srba->fold[k].now.z, solver->folds.fold[k].w, (columns + 1) * sizeof(double));
    }
    srba->curvature = run_doubles(run, columns + 1);
    srba->power = run_doubles(run, columns + 1);
    srba->hypergradient = run_doubles(run, columns + 1);
    srba->mean_square = run_doubles(run, columns);
    srba->outer_step = run_doubles(run, columns);
    for (size_t k = 0; k < sizeof srba->by_row / sizeof *srba->by_row; k++)
        srba->by_row[k] = run_doubles(run, solver->data.train.rows + solver->data.validation.rows);
    for (size_t j = 0; j <= columns && !run->code; j++)
        srba->power[j] = run_uniform(run);
    return run->code;
}

struct batch {
    const struct side *side;
    size_t first, count;
    double factor; /* makes the batch's sum an estimate of the whole */
};

static struct batch whole_side(const struct side *side)
{
    return (struct batch){side, 0, side->design->rows, 1};
}

/* The rows were shuffled once, so a run of them is a fair sample, and is read at BLAS's speed. */
static struct batch draw_batch(struct srba *srba, const struct side *side)
{
    const size_t rows = side->design->rows;
    const size_t fitting = srba->batches * rows / srba->solver->data.train.rows;
    const size_t batches = fitting ? fitting : 1;
    const size_t drawn = (size_t)(run_uniform(srba->solver->run) * (double)batches);
    const size_t first = drawn * rows / batches;
    return (struct batch){side, first, (drawn + 1) * rows / batches - first, (double)batches};
}

static void spend_pass(struct srba *srba, struct batch batch)
{
    const struct design *design = batch.side->design;
    const double row_size = 1 + (double)design_size(design) / (double)design->rows;
    run_spend(srba->solver->run, (double)batch.count * row_size);
}

static void multiply(struct srba *srba, struct batch batch, const double *w, double *margin)
{
    design_multiply(batch.side->design, batch.first, batch.count, w, margin);
    for (size_t i = 0; i < batch.count; i++)
        margin[i] += w[columns_of(srba)];
    spend_pass(srba, batch);
}

/* sum += the batch's rows, each times its weight and its `factor`, which is overwritten. */
static void accumulate(struct srba *srba, struct batch batch, double *factor, double *sum)
{
    double total = 0;
    for (size_t i = 0; i < batch.count; i++)
        total += factor[i] *= batch.factor * batch.side->weight[batch.first + i];
    sum[columns_of(srba)] += total;
    design_accumulate(batch.side->design, batch.first, batch.count, factor, sum);
    spend_pass(srba, batch);
}

/* Each row's slope at z and, unless `hessian_v` is NULL, its curvature times its product with v. */
static void ask_oracle(struct srba *srba, struct batch batch, struct srba_point at, double *slope,
                       double *hessian_v)
{
    const struct loss loss = srba->solver->run->loss;
    const double *y = batch.side->design->y + batch.first,
                 *weight = batch.side->weight + batch.first;
    multiply(srba, batch, at.z, slope);
    if (hessian_v)
        multiply(srba, batch, at.v, hessian_v);
    for (size_t i = 0; i < batch.count; i++) {
        const double offset = design_offset(batch.side->design, batch.first + i);
        slope[i] = weight[i] > 0 ? loss_slope(loss, slope[i] + offset, y[i]) : 0;
        if (hessian_v)
            hessian_v[i] *= loss_curvature(loss, slope[i], y[i]);
    }
    srba->oracle_calls += (double)batch.count;
}

/* Adds a batch's directions at the present point, less those at the last one if `recursive`. */
static void add_directions(struct srba *srba, struct srba_fold *fold, struct batch batch,
                           bool is_training, bool recursive)
{
    double *slope = srba->by_row[0], *hessian_v = is_training ? srba->by_row[1] : NULL;
    ask_oracle(srba, batch, fold->now, slope, hessian_v);
    if (recursive) {
        ask_oracle(srba, batch, fold->before, srba->by_row[2], hessian_v ? srba->by_row[3] : NULL);
        cblas_daxpy((int)batch.count, -1, srba->by_row[2], 1, slope, 1);
        if (hessian_v)
            cblas_daxpy((int)batch.count, -1, srba->by_row[3], 1, hessian_v, 1);
    }
    accumulate(srba, batch, slope, is_training ? fold->direction.z : fold->direction.v);
    if (hessian_v)
        accumulate(srba, batch, hessian_v, fold->direction.v);
}

static void widen_ball(struct srba *srba, struct srba_fold *fold, const double *validation_gradient)
{
    const size_t columns = columns_of(srba);
    double least = srba->curvature[columns];
    for (size_t j = 0; j < columns; j++)
        least = fmin(least, srba->solver->ridge[j]);
    const double length = cblas_dnrm2((int)columns + 1, validation_gradient, 1);
    fold->radius = fmax(fold->radius, RADIUS_SLACK * length / least);
}

static void estimate_directions(struct srba *srba, size_t k, bool period_starts)
{
    struct srba_fold *fold = &srba->fold[k];
    const struct fold *sides = &srba->solver->folds.fold[k];
    const bool recursive = !period_starts && srba->method == SRBA_RECURSIVE;
    const bool exact = period_starts && srba->method != SRBA_SOBA;
    if (!recursive) {
        memset(fold->direction.z, 0, (columns_of(srba) + 1) * sizeof(double));
        memset(fold->direction.v, 0, (columns_of(srba) + 1) * sizeof(double));
    }
    add_directions(srba, fold,
                   exact ? whole_side(&sides->validation) : draw_batch(srba, &sides->validation),
                   false, recursive);
    if (period_starts)
        widen_ball(srba, fold, fold->direction.v);
    add_directions(srba, fold, exact ? whole_side(&sides->train) : draw_batch(srba, &sides->train),
                   true, recursive);
}

static double ridge_of(const struct srba *srba, size_t j)
{
    return j < columns_of(srba) ? srba->solver->ridge[j] : 0;
}

/* Steps are divided by the Hessian's diagonal, so that a penalty of any size leaves them stable.
 * Returns the squared length of z's direction. */
static double move_inner(struct srba *srba, struct srba_fold *fold)
{
    const struct srba_point from = fold->now, to = fold->before;
    double squares = 0, v_squares = 0;
    for (size_t j = 0; j <= columns_of(srba); j++) {
        const double ridge = ridge_of(srba, j), inverse = 1 / (srba->curvature[j] + ridge);
        const double slope = fold->direction.z[j] + ridge * from.z[j];
        to.z[j] = from.z[j] - srba->inner_step * inverse * slope;
        to.v[j] =
            from.v[j] - srba->inner_step * inverse * (fold->direction.v[j] + ridge * from.v[j]);
        squares += inverse * slope * slope;
        v_squares += to.v[j] * to.v[j];
    }
    if (v_squares > fold->radius * fold->radius)
        cblas_dscal((int)columns_of(srba) + 1, fold->radius / sqrt(v_squares), to.v, 1);
    fold->before = from;
    fold->now = to;
    return squares;
}

static void find_hypergradient(struct srba *srba)
{
    const size_t folds = srba->solver->folds.count;
    for (size_t j = 0; j < columns_of(srba); j++) {
        double sum = 0;
        for (size_t k = 0; k < folds; k++)
            sum += srba->fold[k].now.z[j] * srba->fold[k].now.v[j];
        srba->hypergradient[j] = srba->solver->ridge[j] * sum / (double)folds;
    }
}

/* The loss flattens as a penalty heads to 0 or to infinity, so each has a step of its own, which is
 * divided by its hypergradient's recent root mean square. It is constant within a period. */
static void set_outer_steps(struct srba *srba)
{
    const size_t columns = columns_of(srba);
    const double renewal = fmax(RENEWAL, 1 / (double)++srba->periods);
    double total = 0;
    for (size_t j = 0; j < columns; j++) {
        const double square = srba->hypergradient[j] * srba->hypergradient[j];
        total += srba->mean_square[j] += renewal * (square - srba->mean_square[j]);
    }
    const double small = SMALL_HYPERGRADIENT * sqrt(total / (double)columns);
    for (size_t j = 0; j < columns; j++)
        srba->outer_step[j] = small > 0 ? 1 / (sqrt(srba->mean_square[j]) + small) : 0;
}

static double clamp(double value, double least, double most)
{
    return value > most ? most : value > least ? value : least;
}

static void move_outer(struct srba *srba)
{
    double *ridge = srba->solver->ridge;
    const double rate = srba->rate / (double)srba->steps;
    for (size_t j = 0; j < columns_of(srba); j++) {
        const double move =
            clamp(srba->outer_step[j] * srba->hypergradient[j], -LARGEST_MOVE, LARGEST_MOVE);
        ridge[j] = clamp(ridge[j] * exp(-rate * move), srba->least_ridge, srba->most_ridge);
    }
}

bool srba_period(struct srba *srba)
{
    struct solver *solver = srba->solver;
    for (size_t step = 0; step < srba->steps && run_may_go_on(solver->run); step++) {
        find_hypergradient(srba);
        if (step == 0)
            set_outer_steps(srba);
        for (size_t k = 0; k < solver->folds.count; k++) {
            estimate_directions(srba, k, step == 0);
            if (!(move_inner(srba, &srba->fold[k]) <= RUNAWAY * solver->folds.baseline_loss))
                return false;
            run_spend(solver->run, 8 * (double)columns_of(srba));
        }
        move_outer(srba);
    }
    return true;
}

/* The largest eigenvalue of the Hessian over its diagonal, by the power method. */
static double largest_eigenvalue(struct srba *srba, struct batch all, const double *row_curvature)
{
    const size_t size = columns_of(srba) + 1;
    double *x = srba->power, *product = srba->hypergradient, *by_row = srba->by_row[0];
    double growth = 1;
    for (int step = 0; step < (srba->periods ? 1 : 4) * POWER_STEPS; step++) {
        multiply(srba, all, x, by_row);
        for (size_t i = 0; i < all.count; i++)
            by_row[i] *= row_curvature[i];
        memset(product, 0, size * sizeof *product);
        accumulate(srba, all, by_row, product);
        double before = 0, after = 0;
        for (size_t j = 0; j < size; j++) {
            const double diagonal = srba->curvature[j] + ridge_of(srba, j);
            before += diagonal * x[j] * x[j];
            x[j] = (product[j] + ridge_of(srba, j) * x[j]) / diagonal;
            after += diagonal * x[j] * x[j];
        }
        growth = sqrt(after / before);
        cblas_dscal((int)size, 1 / sqrt(after), x, 1);
        srba->oracle_calls += (double)all.count;
    }
    return fmax(growth, 1);
}

/* step = step_share / (largest eigenvalue + trace / rows in a batch), of the Hessian over its
 * diagonal. The sum is about a batch's largest eigenvalue, so this is half the stable step. */
void srba_calibrate(struct srba *srba)
{
    const struct loss loss = srba->solver->run->loss;
    const struct batch all = whole_side(&srba->solver->folds.fold[0].train);
    const size_t columns = columns_of(srba);
    double *row_curvature = srba->by_row[1], *weighted = srba->by_row[2];
    ask_oracle(srba, all, srba->fold[0].now, row_curvature, NULL);
    const double weight_squares =
        cblas_ddot((int)all.count, all.side->weight, 1, all.side->weight, 1);
    double trace = 1, sum;
    for (size_t i = 0; i < all.count; i++) {
        row_curvature[i] = loss_curvature(loss, row_curvature[i], all.side->design->y[i]);
        weighted[i] = all.side->weight[i] * row_curvature[i];
    }
    srba->curvature[columns] = cblas_dasum((int)all.count, weighted, 1) + srba->least_ridge;
    for (size_t j = 0; j < columns; j++) {
        design_column_moments(all.side->design, j, weighted, &sum, &srba->curvature[j]);
        trace += srba->curvature[j] / (srba->curvature[j] + srba->solver->ridge[j]);
    }
    const double sampling = trace * weight_squares * (double)(srba->batches - 1);
    srba->inner_step = srba->step_share / (largest_eigenvalue(srba, all, row_curvature) + sampling);
}
