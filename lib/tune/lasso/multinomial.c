/* The multinomial Lasso, by block coordinate descent (Friedman, Hastie and Tibshirani, 2010).
 *
 * With the other classes held still, the loss is the logistic loss of one class, at the offset
 * -log(sum of the others' exp(margin)). A sweep takes one Newton step for each class in turn. The
 * penalty falls from where the model is empty until the validation loss stops falling. */
#include "tune/common/result.h"
#include "tune/common/solver.h"

enum {
    MOST_PENALTIES = 14,
    MOST_SWEEPS = 50,
    MOST_MARGINS_FOR_FOLDS = 20000, /* rows times classes; more get one split */
    EXP_WORK = 20,
};

static const double PENALTY_RATIO = 0.4;

/* The least gain, as a share of the objective, for which another sweep is made: on the way, and for
 * the final fit. */
static const double PATH_TOLERANCE = 3e-3, FINAL_TOLERANCE = 3e-4;

/* A class with too many non-zeros has its penalty raised by this factor until they are few enough.
 */
static const double CAP_RAISE = 1.25;

static const double LARGEST_EXPONENT = 300;

/* What is left of a sum, less one term, is rounding below this share of it. */
static const double LEAST_REMAINDER = 1e-14;

/* The weights of all classes, one after another, for one fold. */
struct fit {
    struct fold *fold;
    double *w, *best_w;
    double *least_penalty; /* by class: the one that met the cap */
};

struct multinomial {
    struct solver solver;
    size_t classes, stride;
    bool *kept;
    double *label;
    double *sum;        /* by row: of exp(margin), over the classes */
    double *own_margin; /* by row: that of its class */
};

static double bounded_exp(double margin)
{
    return exp(margin > LARGEST_EXPONENT    ? LARGEST_EXPONENT
               : margin > -LARGEST_EXPONENT ? margin
                                            : -LARGEST_EXPONENT);
}

/* Leaves a class's margins, with no offset, in solver->margin. */
static void predict_class(struct multinomial *all, const double *w)
{
    struct design design = all->solver.data.train;
    design.offset = NULL;
    const size_t work = design_predict(&design, w, w[design.columns], all->solver.margin);
    run_spend(all->solver.run, (double)(work + EXP_WORK * design.rows));
}

static void sum_classes(struct multinomial *all, const double *w)
{
    const size_t rows = all->solver.data.train.rows;
    memset(all->sum, 0, rows * sizeof *all->sum);
    for (size_t k = 0; k < all->classes; k++) {
        predict_class(all, w + k * all->stride);
        for (size_t i = 0; i < rows; i++) {
            all->sum[i] += bounded_exp(all->solver.margin[i]);
            if (all->label[i] == (double)k)
                all->own_margin[i] = all->solver.margin[i];
        }
    }
}

static double sum_without(double sum, double margin)
{
    const double rest = sum - bounded_exp(margin);
    return rest > LEAST_REMAINDER * sum ? rest : LEAST_REMAINDER * sum;
}

static double mean_loss(const struct multinomial *all, const struct side *side)
{
    double loss = 0;
    for (size_t i = 0; i < side->design->rows; i++)
        if (side->weight[i] > 0)
            loss += side->weight[i] * (log(all->sum[i]) - all->own_margin[i]);
    return loss;
}

/* Makes the design that of one class against the rest, and takes the class out of the sums. Returns
 * its share of the training rows. */
static double single_out(struct multinomial *all, const struct fit *fit, size_t k)
{
    struct design *design = &all->solver.data.train;
    predict_class(all, fit->w + k * all->stride);
    double share = 0;
    for (size_t i = 0; i < design->rows; i++) {
        all->sum[i] = sum_without(all->sum[i], all->solver.margin[i]);
        design->offset[i] = -log(all->sum[i]);
        design->y[i] = all->label[i] == (double)k;
        share += fit->fold->train.weight[i] * design->y[i];
    }
    return share;
}

static void put_back(struct multinomial *all, const double *w)
{
    predict_class(all, w);
    for (size_t i = 0; i < all->solver.data.train.rows; i++)
        all->sum[i] += bounded_exp(all->solver.margin[i]);
}

static bool exceeds_cap(const struct multinomial *all, const double *w)
{
    const size_t cap = all->solver.run->settings->max_nonzero;
    size_t count = 0;
    for (size_t j = 0; cap && j + 1 < all->stride; j++)
        count += w[j] != 0 && !all->kept[j];
    return count > cap;
}

static void step_class(struct multinomial *all, struct fit *fit, size_t k, double penalty)
{
    double *w = fit->w + k * all->stride;
    for (;;) {
        penalty = fmax(penalty, fit->least_penalty[k]);
        for (size_t j = 0; j + 1 < all->stride; j++)
            all->solver.lasso[j] = all->kept[j] ? 0 : penalty;
        memcpy(fit->fold->w, w, all->stride * sizeof *w);
        solver_fit(&all->solver, fit->fold);
        if (!exceeds_cap(all, fit->fold->w))
            break;
        fit->least_penalty[k] = CAP_RAISE * penalty;
    }
    memcpy(w, fit->fold->w, all->stride * sizeof *w);
}

/* A class with no row to fit on is given the probability of half a row, in place of 0. */
static void make_rare(struct multinomial *all, struct fit *fit, size_t k)
{
    const struct side *train = &fit->fold->train;
    double *w = fit->w + k * all->stride, mean_inverse = 0;
    for (size_t i = 0; i < train->design->rows; i++)
        mean_inverse += train->weight[i] / all->sum[i];
    memset(w, 0, all->stride * sizeof *w);
    w[all->stride - 1] = -log(2 * (double)train->design->rows * mean_inverse);
}

static double objective(const struct multinomial *all, const struct fit *fit, double penalty)
{
    double sum = mean_loss(all, &fit->fold->train);
    for (size_t k = 0; k < all->classes; k++)
        for (size_t j = 0; j + 1 < all->stride; j++)
            if (!all->kept[j] && fit->w[k * all->stride + j] != 0)
                sum += fmax(penalty, fit->least_penalty[k]) * fabs(fit->w[k * all->stride + j]);
    return sum;
}

/* Leaves the sums of the weights that it ends at. */
static void descend(struct multinomial *all, struct fit *fit, double penalty, double tolerance)
{
    sum_classes(all, fit->w);
    double before = objective(all, fit, penalty);
    for (int sweep = 0; sweep < MOST_SWEEPS && run_may_go_on(all->solver.run); sweep++) {
        for (size_t k = 0; k < all->classes; k++) {
            if (single_out(all, fit, k) > 0)
                step_class(all, fit, k, penalty);
            else
                make_rare(all, fit, k);
            put_back(all, fit->w + k * all->stride);
        }
        sum_classes(all, fit->w);
        const double after = objective(all, fit, penalty);
        if (fabs(before - after) <= tolerance * after)
            return;
        before = after;
    }
}

/* The least penalty at which the fit has only the features to keep, which it then has. */
static double empty_penalty(struct multinomial *all, struct fit *fit)
{
    descend(all, fit, 1e100, PATH_TOLERANCE);
    double largest = 0;
    for (size_t k = 0; k < all->classes; k++) {
        single_out(all, fit, k);
        memcpy(fit->fold->w, fit->w + k * all->stride, all->stride * sizeof *fit->w);
        solver_differentiate(&all->solver, fit->fold);
        for (size_t j = 0; j + 1 < all->stride; j++)
            largest = all->kept[j] ? largest : fmax(largest, fabs(all->solver.gradient[j]));
        put_back(all, fit->fold->w);
    }
    return largest > 0 ? 1.001 * largest : 1;
}

struct choice {
    double penalty, loss;
};

/* Leaves each fit's weights at the best penalty in its `best_w`. */
static struct choice follow_path(struct multinomial *all, struct fit *fit, size_t folds)
{
    struct run *run = all->solver.run;
    struct choice best = {.loss = INFINITY};
    double penalty = empty_penalty(all, &fit[0]);
    for (int step = 0, misses = 0; step < MOST_PENALTIES && misses < 2; step++) {
        double loss = 0;
        for (size_t f = 0; f < folds; f++) {
            descend(all, &fit[f], penalty, PATH_TOLERANCE);
            loss += mean_loss(all, &fit[f].fold->validation) / (double)folds;
        }
        misses = loss < (1 - FINAL_TOLERANCE) * best.loss ? 0 : misses + 1;
        if (loss < best.loss) {
            best = (struct choice){penalty, loss};
            for (size_t f = 0; f < folds; f++)
                memcpy(fit[f].best_w, fit[f].w, all->classes * all->stride * sizeof(double));
        }
        run_report(run, (double)step / MOST_PENALTIES, loss);
        if (!run_may_go_on(run))
            break;
        penalty *= PENALTY_RATIO;
    }
    return best;
}

static void predict_held_out(struct multinomial *all, const struct fit *fit, double *held_out)
{
    const struct design *design = &all->solver.data.train;
    sum_classes(all, fit->best_w);
    for (size_t i = 0; i < design->rows; i++)
        if (fit->fold->validation.weight[i] > 0)
            held_out[design->origin[i]] =
                all->own_margin[i] - log(sum_without(all->sum[i], all->own_margin[i]));
}

static void tune(struct multinomial *all, struct fit *fit, saew_tuning **tuning)
{
    struct solver *solver = &all->solver;
    const size_t folds = solver->folds.count;
    const struct choice best = follow_path(all, fit, folds);
    for (size_t f = 0; f < folds && solver->run->settings->held_out; f++)
        predict_held_out(all, &fit[f], solver->run->settings->held_out);

    struct fit whole = {&solver->folds.whole, fit[0].best_w, NULL, fit[0].least_penalty};
    run_extend(solver->run);
    descend(all, &whole, best.penalty, FINAL_TOLERANCE);
    double *place = run_doubles(solver->run, all->classes);
    for (size_t k = 0; place && k < all->classes; k++)
        place[k] = (double)k;
    const struct outcome outcome = {.w = whole.w,
                                    .penalty = best.penalty,
                                    .column_penalty = solver->lasso,
                                    .penalty_power = 1,
                                    .validation_loss = best.loss,
                                    .folds = folds,
                                    .tasks = all->classes,
                                    .task = place};
    result_make(tuning, solver->run, &solver->data, &outcome);
}

/* The solver has read the labels as classes, and from here on sees one class at a time. */
static struct fit *set_up(struct multinomial *all)
{
    struct solver *solver = &all->solver;
    struct run *run = solver->run;
    struct design *design = &solver->data.train;
    run->loss.kind = LOSS_LOGISTIC;
    solver->most_steps = 1;
    all->stride = design->columns + 1;
    all->label = design->y;
    design->y = run_doubles(run, design->rows);
    design->offset = run_doubles(run, design->rows);
    all->sum = run_doubles(run, design->rows);
    all->own_margin = run_doubles(run, design->rows);
    all->kept = run_allocate(run, design->columns, sizeof *all->kept);
    for (size_t k = 0; all->kept && k < run->settings->keep_count; k++) {
        const size_t j = data_find(&solver->data, run->settings->keep[k]);
        if (j != SIZE_MAX)
            all->kept[j] = true;
    }
    struct fit *fit = run_allocate(run, solver->folds.count, sizeof *fit);
    for (size_t f = 0; fit && f < solver->folds.count; f++) {
        fit[f].fold = &solver->folds.fold[f];
        fit[f].w = run_doubles(run, all->classes * all->stride);
        fit[f].best_w = run_doubles(run, all->classes * all->stride);
        fit[f].least_penalty = run_doubles(run, all->classes);
    }
    return fit;
}

int tune_multinomial(saew_tuning **tuning, const saew_examples *train, size_t classes,
                     const struct tune_settings *settings, saew_error *error)
{
    struct tune_settings own = *settings;
    own.loss = LOSS_MULTINOMIAL;
    own.folds = train->x.rows * classes > MOST_MARGINS_FOR_FOLDS;
    for (size_t i = 0; own.held_out && i < train->x.rows; i++)
        own.held_out[i] = NAN;
    struct run run = run_begin(&own, error);
    struct multinomial all = {.classes = classes};
    if (!solver_new(&all.solver, &run, train, NULL, false)) {
        struct fit *fit = set_up(&all);
        if (!run.code)
            tune(&all, fit, tuning);
    }
    return run_end(&run);
}
