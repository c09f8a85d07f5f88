#include "tune/common/solver.h"

#include <cblas.h>

#include "tune/common/result.h"

enum {
    MOST_NEWTON_STEPS = 60,
    MOST_HALVINGS = 40,
    FEWEST_ENTRANTS = 64, /* the working set may grow by this many, or double */
};

/* Far below what one feature can gain by chance, even on millions of rows. */
static const double TOLERANCE = 1e-8;

/* The objective counts as at least this share of the first loss, so that a perfect fit ends. */
static const double SMALLEST_OBJECTIVE = 1e-6;

/* The share of a Newton step's possible gain that its own solver may leave. */
static const double FORCING = 1e-4;

/* Armijo's rule: a step must gain this share of what its slope promises. */
static const double SUFFICIENT_GAIN = 1e-3;

/* A row's curvature vanishes at a large margin, and Newton's step would then be unbounded. */
static const double LEAST_CURVATURE = 1e-9;

/* One-hot columns add up to the intercept, which makes the Hessian on a support singular. */
static const double SUPPORT_DAMPING = 1e-7;

/* A hypergradient only steers the search, so it may be this much rougher than a fit. */
static const double HYPERGRADIENT_SLACK = 100;

/* On new rows, k weights that were fitted to n rows cost about k / n of the loss, counted up to
 * LARGEST_COST. A rough fit may leave ROUGH_SHARE of that cost, and the final fit less. */
static const double LARGEST_COST = 0.05, ROUGH_SHARE = 0.02, FINAL_PART = 0.1;

static double count_rows(const struct design *design)
{
    return design->copies ? cblas_dasum((int)design->rows, design->copies, 1)
                          : (double)design->rows;
}

/* What a fit on the working set need not gain. Dense columns allow nothing, since BLAS solves for
 * them cheaply. */
static double negligible_gain(const struct solver *solver, double loss)
{
    const double cost = (double)(solver->hessian.size - solver->hessian.dense) / solver->rows;
    return solver->slack * fmin(cost, LARGEST_COST) * loss;
}

int solver_new(struct solver *solver, struct run *run, const saew_examples *train,
               const saew_examples *validation, bool many_penalties)
{
    *solver = (struct solver){.run = run, .tolerance = TOLERANCE, .most_steps = MOST_NEWTON_STEPS};
    const struct design *design = &solver->data.train;
    if (data_load(&solver->data, run, train, validation) ||
        folds_make(&solver->folds, run, &solver->data, many_penalties))
        return run->code;
    solver->rows = count_rows(design);
    const size_t validation_rows = solver->data.validation.rows;
    const size_t most_rows = design->rows > validation_rows ? design->rows : validation_rows;
    solver->lasso = run_doubles(run, design->columns);
    solver->ridge = run_doubles(run, design->columns);
    solver->margin = run_doubles(run, most_rows);
    solver->slope = run_doubles(run, most_rows);
    solver->margin_move = run_doubles(run, most_rows);
    solver->gradient = run_doubles(run, design->columns + 1);
    solver->set_gradient = run_doubles(run, design->columns);
    solver->set_w = run_doubles(run, design->columns);
    solver->hypergradient = run_doubles(run, design->columns);
    solver->l1_norm = run_doubles(run, design->columns);
    for (size_t j = 0; j < design->columns && solver->l1_norm; j++) {
        const struct sparse x = design_column(design, j);
        solver->l1_norm[j] = cblas_dasum((int)x.size, x.value, 1);
    }
    /* Collinear columns hide a gain behind a gradient that is smaller by their independence. */
    if (!hessian_new(&solver->hessian, run, design) && run->settings->rough &&
        design->dense_columns < design->columns)
        solver->slack = ROUGH_SHARE * hessian_dense_independence(&solver->hessian);
    return run->code;
}

static void predict(struct solver *solver, const struct design *design, const double *w)
{
    run_spend(solver->run, (double)design_predict(design, w, w[design->columns], solver->margin));
}

/* Sets the rows' weighted slopes at solver->margin, and returns their sum. */
static double find_slopes(struct solver *solver, const struct side *side, double *curvature)
{
    const struct loss loss = solver->run->loss;
    double sum = 0;
    for (size_t i = 0; i < side->design->rows; i++) {
        const double weight = side->weight[i];
        const double slope =
            weight > 0 ? loss_slope(loss, solver->margin[i], side->design->y[i]) : 0;
        sum += solver->slope[i] = weight * slope;
        if (curvature)
            curvature[i] =
                weight * fmax(loss_curvature(loss, slope, side->design->y[i]), LEAST_CURVATURE);
    }
    return sum;
}

/* With `screen`, a column at zero whose gradient cannot reach its penalty is not read, and gets 0.
 * In wide sparse data that is most of them. */
static void find_gradient(struct solver *solver, const struct fold *fold, bool screen)
{
    const struct design *design = fold->train.design;
    solver->gradient[design->columns] =
        find_slopes(solver, &fold->train, solver->hessian.curvature);
    const double steepest = fabs(solver->slope[cblas_idamax((int)design->rows, solver->slope, 1)]);
    size_t work = 8 * design->rows + 4 * design->columns;
    for (size_t j = 0; j < design->columns; j++) {
        solver->gradient[j] = solver->ridge[j] * fold->w[j];
        if (screen && fold->w[j] == 0 &&
            (fold->excluded[j] || steepest * solver->l1_norm[j] < solver->lasso[j]))
            continue;
        solver->gradient[j] += design_column_dot(design, j, solver->slope);
        work += design_column(design, j).size;
    }
    run_spend(solver->run, (double)work);
}

void solver_differentiate(struct solver *solver, const struct fold *fold)
{
    predict(solver, fold->train.design, fold->w);
    find_gradient(solver, fold, false);
}

/* (|gradient_j| - lasso_j) / deviation_j: how far a column at zero is from its optimality
 * condition. Infinite for an active column, which is one that is non-zero or not penalised. */
static inline double violation(const struct solver *solver, const struct fold *fold, size_t j)
{
    const bool is_active = fold->w[j] != 0 || solver->lasso[j] == 0;
    const double excess = fabs(solver->gradient[j]) - solver->lasso[j];
    if ((!is_active && excess <= 0) || fold->excluded[j] || solver->data.column[j].deviation == 0)
        return 0;
    return is_active ? INFINITY : excess / solver->data.column[j].deviation;
}

/* The value of this rank, from 0 for the largest, by Hoare's selection. It reorders the values. */
static double value_of_rank(double *value, ptrdiff_t count, ptrdiff_t rank)
{
    for (ptrdiff_t low = 0, high = count - 1; low < high;) {
        const double pivot = value[rank];
        ptrdiff_t i = low, j = high;
        while (i <= j) {
            while (value[i] > pivot)
                i++;
            while (value[j] < pivot)
                j--;
            if (i <= j) {
                const double moved = value[i];
                value[i++] = value[j];
                value[j--] = moved;
            }
        }
        low = j < rank ? i : low;
        high = rank < i ? j : high;
    }
    return value[rank];
}

/* The active columns, and those at zero with the largest violations. */
static void choose_working_set(struct solver *solver, const struct fold *fold)
{
    struct hessian *hessian = &solver->hessian;
    double *violations = solver->set_gradient;
    size_t listed = 0, violating = 0;
    for (size_t j = 0; j < fold->train.design->columns; j++) {
        const double value = violation(solver, fold, j);
        if (value > 0)
            hessian->column[listed++] = (uint32_t)j;
        if (value > 0 && value < INFINITY)
            violations[violating++] = value;
    }
    const size_t active = listed - violating;
    const size_t room = active > FEWEST_ENTRANTS ? active : FEWEST_ENTRANTS;
    const double least =
        violating > room ? value_of_rank(violations, (ptrdiff_t)violating, (ptrdiff_t)room - 1) : 0;
    hessian->size = 0;
    for (size_t k = 0; k < listed; k++)
        if (violation(solver, fold, hessian->column[k]) >= least)
            hessian->column[hessian->size++] = hessian->column[k];
}

/* Sets up Newton's model on the working set. Returns sum_j subgradient_j^2 / H_jj: twice what
 * moving each weight alone could gain. */
static double set_up_model(struct solver *solver, const struct fold *fold)
{
    struct hessian *hessian = &solver->hessian;
    hessian_prepare(hessian, solver->ridge, 0);
    const double intercept_slope = solver->gradient[fold->train.design->columns];
    double gain = intercept_slope * intercept_slope / hessian->total;
    for (size_t k = 0; k < hessian->size; k++) {
        const size_t j = hessian->column[k];
        const double slope = solver->gradient[j] - hessian->mean[k] * intercept_slope;
        const double subgradient = fold->w[j] != 0 ? slope + copysign(solver->lasso[j], fold->w[j])
                                                   : fmax(0, fabs(slope) - solver->lasso[j]);
        gain += subgradient * subgradient / hessian->diagonal[k];
        solver->set_gradient[k] = slope;
        solver->set_w[k] = fold->w[j];
    }
    return gain;
}

/* Leaves the model's minimum in solver->set_w. */
static void minimise_model(struct solver *solver, const struct fold *fold, double gain, double goal)
{
    struct hessian *hessian = &solver->hessian;
    bool smooth = true;
    for (size_t k = 0; k < hessian->size; k++)
        smooth = smooth && solver->lasso[hessian->column[k]] == 0;
    if (!smooth) {
        hessian_descend(hessian, solver->set_gradient, solver->lasso, goal, solver->set_w);
        return;
    }
    hessian_solve(hessian, solver->set_gradient, goal / gain, solver->set_w);
    for (size_t k = 0; k < hessian->size; k++)
        solver->set_w[k] = fold->w[hessian->column[k]] - solver->set_w[k];
}

/* The penalty at `length` of the way from the fold's weights to solver->set_w. */
static double penalty_along(const struct solver *solver, const struct fold *fold, double length)
{
    double sum = 0;
    for (size_t k = 0; k < solver->hessian.size; k++) {
        const size_t j = solver->hessian.column[k];
        const double w = fold->w[j] + length * (solver->set_w[k] - fold->w[j]);
        sum += solver->lasso[j] * fabs(w) + solver->ridge[j] * w * w / 2;
    }
    return sum;
}

/* Moves towards solver->set_w as far as pays, and updates the margins and `*loss`. */
static bool search_line(struct solver *solver, struct fold *fold, double *loss)
{
    const struct hessian *hessian = &solver->hessian;
    const struct design *design = fold->train.design;
    double intercept_move = -solver->gradient[design->columns] / hessian->total;
    memset(solver->margin_move, 0, design->rows * sizeof *solver->margin_move);
    for (size_t k = 0; k < hessian->size; k++) {
        const double move = solver->set_w[k] - fold->w[hessian->column[k]];
        intercept_move -= hessian->mean[k] * move;
        design_column_add(design, hessian->column[k], move, solver->margin_move);
    }
    run_spend(solver->run, (double)hessian->entries);
    const double penalty = penalty_along(solver, fold, 0);
    double predicted_change = penalty_along(solver, fold, 1) - penalty;
    for (size_t i = 0; i < design->rows; i++)
        predicted_change += solver->slope[i] * (solver->margin_move[i] += intercept_move);

    double *trial = solver->slope;
    for (int halvings = 0; halvings < MOST_HALVINGS && predicted_change < 0; halvings++) {
        const double length = ldexp(1, -halvings);
        for (size_t i = 0; i < design->rows; i++)
            trial[i] = solver->margin[i] + length * solver->margin_move[i];
        const double trial_loss = side_loss(&fold->train, solver->run, trial);
        const double change = trial_loss - *loss + penalty_along(solver, fold, length) - penalty;
        if (!(change <= SUFFICIENT_GAIN * length * predicted_change))
            continue;
        for (size_t k = 0; k < hessian->size; k++)
            fold->w[hessian->column[k]] +=
                length * (solver->set_w[k] - fold->w[hessian->column[k]]);
        fold->w[design->columns] += length * intercept_move;
        memcpy(solver->margin, trial, design->rows * sizeof *trial);
        *loss = trial_loss;
        return true;
    }
    return false;
}

void solver_fit(struct solver *solver, struct fold *fold)
{
    predict(solver, fold->train.design, fold->w);
    double loss = side_loss(&fold->train, solver->run, solver->margin);
    const double smallest = SMALLEST_OBJECTIVE * loss;
    for (int step = 0; step < solver->most_steps && run_may_go_on(solver->run); step++) {
        find_gradient(solver, fold, true);
        choose_working_set(solver, fold);
        const double gain = set_up_model(solver, fold);
        const double exact =
            solver->tolerance * fmax(loss + penalty_along(solver, fold, 0), smallest);
        const double enough = fmax(exact, negligible_gain(solver, loss));
        if (gain <= (step > 0 ? enough : exact))
            return;
        minimise_model(solver, fold, gain, fmax(FORCING * gain, enough / 10));
        if (!search_line(solver, fold, &loss))
            return;
    }
}

/* Implicit differentiation. The training gradient stays zero on the support as a penalty moves, so
 * with F the validation loss and v = H^-1 grad F,
 *
 *     dF / d log(penalty_j) = -v_j (lasso_j sign(w_j) + ridge_j w_j)
 *
 * Off the support it is 0. */
static void add_hypergradient(struct solver *solver, const struct fold *fold, double *sum)
{
    struct hessian *hessian = &solver->hessian;
    const struct design *design = fold->validation.design;
    hessian->size = 0;
    for (size_t j = 0; j < design->columns; j++)
        if (violation(solver, fold, j) == INFINITY)
            hessian->column[hessian->size++] = (uint32_t)j;
    hessian_prepare(hessian, solver->ridge, SUPPORT_DAMPING);
    const double intercept_slope = find_slopes(solver, &fold->validation, NULL);
    for (size_t k = 0; k < hessian->size; k++)
        solver->set_gradient[k] = design_column_dot(design, hessian->column[k], solver->slope) -
                                  hessian->mean[k] * intercept_slope;
    double *v = solver->set_w;
    hessian_solve(hessian, solver->set_gradient, HYPERGRADIENT_SLACK * solver->tolerance, v);
    for (size_t k = 0; k < hessian->size; k++) {
        const size_t j = hessian->column[k];
        const double term = copysign(solver->lasso[j], fold->w[j]) + solver->ridge[j] * fold->w[j];
        sum[j] -= v[k] * term / (double)solver->folds.count;
    }
    if (!fold->v)
        return;
    fold->v[design->columns] = -intercept_slope / hessian->total;
    for (size_t k = 0; k < hessian->size; k++) {
        fold->v[hessian->column[k]] = -v[k];
        fold->v[design->columns] += hessian->mean[k] * v[k];
    }
}

double solver_evaluate(struct solver *solver, double *hypergradient)
{
    if (hypergradient)
        memset(hypergradient, 0, solver->data.train.columns * sizeof *hypergradient);
    double sum = 0;
    for (size_t k = 0; k < solver->folds.count; k++) {
        struct fold *fold = &solver->folds.fold[k];
        solver_fit(solver, fold);
        if (fold->validation.design != fold->train.design)
            predict(solver, fold->validation.design, fold->w);
        sum += side_loss(&fold->validation, solver->run, solver->margin);
        if (hypergradient && run_may_go_on(solver->run))
            add_hypergradient(solver, fold, hypergradient);
    }
    return sum / (double)solver->folds.count;
}

const double *solver_final_fit(struct solver *solver)
{
    struct folds *folds = &solver->folds;
    if (solver->data.validation.rows)
        return folds->fold[0].best_w;
    const size_t columns = solver->data.train.columns;
    for (size_t j = 0; j <= columns; j++)
        folds->whole.w[j] = j < columns && folds->whole.excluded[j] ? 0 : folds->fold[0].best_w[j];
    run_extend(solver->run);
    const double slack = solver->slack;
    solver->slack *= FINAL_PART;
    solver_fit(solver, &folds->whole);
    solver->slack = slack;
    return folds->whole.w;
}

void solver_probe(struct solver *solver, struct probe *probe)
{
    /* Implicit differentiation holds only at an exact minimum. */
    const bool is_exact = solver->slack == 0;
    probe->loss = solver_evaluate(solver, is_exact ? solver->hypergradient : NULL);
    probe->negligible = negligible_gain(solver, probe->loss);
    probe->slope = is_exact ? 0 : NAN;
    for (size_t j = 0; is_exact && j < solver->data.train.columns; j++)
        probe->slope += solver->hypergradient[j];
}

void solver_finish(struct solver *solver, saew_tuning **tuning, double common_penalty,
                   double validation_loss)
{
    const bool is_ridge = solver->ridge[0] > 0;
    const struct outcome outcome = {
        .w = solver_final_fit(solver),
        .penalty = common_penalty,
        .column_penalty = is_ridge ? solver->ridge : solver->lasso,
        .penalty_power = is_ridge ? 2 : 1,
        .validation_loss = validation_loss,
        .baseline_loss = solver->folds.baseline_loss,
        .folds = solver->folds.count,
        .set_aside = solver->folds.set_aside_share > 0,
    };
    result_make(tuning, solver->run, &solver->data, &outcome);
}
