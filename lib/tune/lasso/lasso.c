/* The Lasso with one penalty, or one for each feature, tuned by implicit differentiation. */
#include <cblas.h>
#include <stdlib.h>

#include "tune/common/early_stopping.h"

enum {
    WEIGHTED_STEPS = 30
};

/* The weighted Lasso moves log(penalty_j) by -step * slope_j / max |slope|. The step grows after a
 * gain and is cut after a rise, until it is below LEAST_STEP. */
static const double FIRST_STEP = 1, STEP_GROWTH = 1.2, STEP_CUT = 0.4, LEAST_STEP = 0.02;

struct ranked {
    double effect;
    size_t column;
};

struct lasso {
    struct solver solver;
    size_t columns;
    bool *kept;
    size_t cap; /* the search ends once a fold has more non-zeros */
};

static void set_penalty(struct lasso *lasso, double penalty)
{
    for (size_t j = 0; j < lasso->columns; j++)
        lasso->solver.lasso[j] = lasso->kept[j] ? 0 : penalty;
}

/* Whether more features than the cap are in `w`, beside those to keep. */
static bool exceeds_cap(const struct lasso *lasso, const double *w)
{
    size_t count = 0;
    for (size_t j = 0; j < lasso->columns; j++)
        count += w[j] != 0 && !lasso->kept[j];
    return count > lasso->cap;
}

static void evaluate(void *context, struct probe *probe)
{
    struct lasso *lasso = context;
    set_penalty(lasso, exp(probe->log_penalty));
    solver_probe(&lasso->solver, probe);
    probe->is_last = exceeds_cap(lasso, lasso->solver.folds.fold[0].w);
}

/* The least penalty at which a fold's model has only the features to keep. */
static double empty_penalty(struct lasso *lasso, struct fold *fold)
{
    struct solver *solver = &lasso->solver;
    memset(fold->w, 0, lasso->columns * sizeof *fold->w);
    set_penalty(lasso, INFINITY);
    solver_fit(solver, fold);
    solver_differentiate(solver, fold);
    double largest = 0;
    for (size_t j = 0; j < lasso->columns; j++)
        if (!lasso->kept[j] && !fold->excluded[j])
            largest = fmax(largest, fabs(solver->gradient[j]));
    return largest;
}

static struct probe tune_common(struct lasso *lasso, double progress_from, double progress_to)
{
    struct folds *folds = &lasso->solver.folds;
    double largest = empty_penalty(lasso, &folds->whole);
    for (size_t k = 0; k < folds->count; k++)
        largest = fmax(largest, empty_penalty(lasso, &folds->fold[k]));
    struct run *run = lasso->solver.run;
    const struct search search = {
        .run = run,
        .context = lasso,
        .evaluate = evaluate,
        .state = folds,
        .remember = folds_remember,
        .recall = folds_recall,
        .progress_from = progress_from,
        .progress_to = progress_to,
        .guess = run->settings->max_nonzero ? 0 : run->settings->start_penalty,
    };
    /* A little more, so that rounding lets no feature in; and any penalty, if none would enter. */
    const struct probe best = search_penalty(&search, largest > 0 ? 1.001 * largest : 1);
    set_penalty(lasso, exp(best.log_penalty));
    return best;
}

static int compare_effects(const void *a, const void *b)
{
    const struct ranked *first = a, *second = b;
    if (first->effect != second->effect)
        return first->effect < second->effect ? 1 : -1;
    return first->column < second->column ? -1 : 1;
}

/* Excludes all columns but those to keep and the max_nonzero with the largest |w_j| deviation_j. */
static void exclude_weakest(struct lasso *lasso, struct fold *fold, const double *w,
                            struct ranked *rank)
{
    size_t count = 0;
    for (size_t j = 0; j < lasso->columns; j++) {
        const double effect = fabs(w[j]) * lasso->solver.data.column[j].deviation;
        fold->excluded[j] = !lasso->kept[j];
        if (!lasso->kept[j] && effect > 0)
            rank[count++] = (struct ranked){effect, j};
    }
    qsort(rank, count, sizeof *rank, compare_effects);
    for (size_t k = 0; k < count && k < lasso->solver.run->settings->max_nonzero; k++)
        fold->excluded[rank[k].column] = false;
}

/* A penalty large enough to meet the cap would shrink the few weights left. Instead each fold picks
 * its strongest features, from its own training rows, and the penalty is tuned again on those. */
static void meet_cap(struct lasso *lasso, struct probe *best, double progress_from,
                     double progress_to)
{
    struct solver *solver = &lasso->solver;
    const double *w = solver_final_fit(solver);
    if (!best->is_last && !exceeds_cap(lasso, w) && !solver->run->settings->weighted)
        return;
    struct ranked *rank = run_allocate(solver->run, lasso->columns, sizeof *rank);
    if (!rank)
        return;
    exclude_weakest(lasso, &solver->folds.whole, w, rank);
    for (size_t k = 0; k < solver->folds.count; k++)
        exclude_weakest(lasso, &solver->folds.fold[k], solver->folds.fold[k].best_w, rank);
    lasso->cap = SIZE_MAX;
    run_extend(solver->run);
    *best = tune_common(lasso, progress_from, progress_to);
}

/* Descends in all the log-penalties from the best common one, and returns the held-out loss. */
static double tune_each(struct lasso *lasso, double progress_from, double loss)
{
    struct solver *solver = &lasso->solver;
    double *best = run_doubles(solver->run, lasso->columns);
    double *slope = run_doubles(solver->run, lasso->columns);
    struct early_stopping stopping;
    if (early_stopping_new(&stopping, solver, solver->lasso))
        return loss;
    bool wanted = early_stopping_check(&stopping, loss);
    const size_t bytes = lasso->columns * sizeof *best;
    memcpy(best, solver->lasso, bytes);
    folds_recall(&solver->folds);
    solver_evaluate(solver, slope);
    double step = FIRST_STEP;
    for (int round = 1; round <= WEIGHTED_STEPS && step > LEAST_STEP && wanted; round++) {
        const double steepest = fabs(slope[cblas_idamax((int)lasso->columns, slope, 1)]);
        if (steepest == 0 || !run_may_go_on(solver->run))
            break;
        for (size_t j = 0; j < lasso->columns; j++)
            solver->lasso[j] = best[j] * exp(-step * slope[j] / steepest);
        const double trial = solver_evaluate(solver, solver->hypergradient);
        step *= trial < loss ? STEP_GROWTH : STEP_CUT;
        if (trial < loss) {
            loss = trial;
            memcpy(best, solver->lasso, bytes);
            memcpy(slope, solver->hypergradient, bytes);
            folds_remember(&solver->folds);
            wanted = early_stopping_check(&stopping, loss);
        }
        run_report(solver->run, progress_from + (1 - progress_from) * round / WEIGHTED_STEPS, loss);
    }
    return early_stopping_finish(&stopping);
}

static void predict_held_out(struct solver *solver, double *held_out)
{
    const struct design *design = &solver->data.train;
    const double *taken_off = design->offset ? NULL : solver->run->settings->extras.offset;
    for (size_t k = 0; k < solver->folds.count && !solver->data.validation.rows; k++) {
        const struct fold *fold = &solver->folds.fold[k];
        design_predict(design, fold->best_w, fold->best_w[design->columns], solver->margin);
        for (size_t i = 0; i < design->rows; i++)
            if (fold->validation.weight[i] > 0)
                held_out[design->origin[i]] = solver->margin[i] + solver->data.label_centre +
                                              (taken_off ? taken_off[design->origin[i]] : 0);
    }
}

static void tune(struct lasso *lasso, saew_tuning **tuning)
{
    struct solver *solver = &lasso->solver;
    const struct tune_settings *settings = solver->run->settings;
    for (size_t k = 0; k < settings->keep_count; k++) {
        const size_t j = data_find(&solver->data, settings->keep[k]);
        if (j != SIZE_MAX)
            lasso->kept[j] = true;
    }
    const double stage = 1.0 / (1 + (settings->max_nonzero > 0) + settings->weighted);
    struct probe best = tune_common(lasso, 0, stage);
    if (settings->max_nonzero)
        meet_cap(lasso, &best, stage, 2 * stage);
    if (settings->weighted)
        best.loss = tune_each(lasso, 1 - stage, best.loss);
    if (settings->held_out)
        predict_held_out(solver, settings->held_out);
    solver_finish(solver, tuning, exp(best.log_penalty), best.loss);
}

int tune_lasso(saew_tuning **tuning, const saew_examples *train, const saew_examples *validation,
               const struct tune_settings *settings, saew_error *error)
{
    struct run run = run_begin(settings, error);
    struct lasso lasso = {.cap = settings->max_nonzero ? settings->max_nonzero : SIZE_MAX};
    for (size_t i = 0; settings->held_out && i < train->x.rows; i++)
        settings->held_out[i] = NAN;
    if (!solver_new(&lasso.solver, &run, train, validation, settings->weighted)) {
        lasso.columns = lasso.solver.data.train.columns;
        lasso.kept = run_allocate(&run, lasso.columns, sizeof *lasso.kept);
        if (!run.code)
            tune(&lasso, tuning);
    }
    return run_end(&run);
}
