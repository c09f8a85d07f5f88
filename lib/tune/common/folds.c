#include "tune/common/folds.h"

#include <cblas.h>

#include "base/error.h"

/* With more rows than this, one split finds the penalty as well as five do. */
enum {
    ROWS_FOR_ONE_SPLIT = 10000
};

enum {
    CONSTANT_STEPS = 30,
    MOST_COPIES_DRAWN = 64, /* one by one; beyond that, their sum is as good as normal */
};

double side_loss(const struct side *side, struct run *run, const double *margin)
{
    double sum = 0;
    for (size_t i = 0; i < side->design->rows; i++)
        if (side->weight[i] > 0)
            sum += side->weight[i] * loss_value(run->loss, margin[i], side->design->y[i]);
    run_spend(run, (double)side->design->rows * loss_entry(run->loss)->work);
    return sum;
}

static double best_constant(const struct side *side, struct loss loss)
{
    double mean = 0;
    for (size_t i = 0; i < side->design->rows; i++)
        mean += side->weight[i] * loss_outcome(loss, side->design->y[i]);
    double constant = loss_link(loss, mean);
    const struct design *design = side->design;
    if (!design->offset)
        return constant;

    /* There is no formula now, so Newton's method goes on from there, by steps of 1 at most. */
    constant -= cblas_ddot((int)design->rows, side->weight, 1, design->offset, 1);
    for (int step = 0; step < CONSTANT_STEPS; step++) {
        double slope = 0, curvature = 0;
        for (size_t i = 0; i < design->rows; i++) {
            const double own = loss_slope(loss, constant + design->offset[i], design->y[i]);
            slope += side->weight[i] * own;
            curvature += side->weight[i] * loss_curvature(loss, own, design->y[i]);
        }
        if (!(fabs(slope) > 1e-9 * curvature))
            break;
        constant -= slope / fmax(curvature, fabs(slope));
    }
    return constant;
}

static void start_fold(struct fold *fold, struct run *run)
{
    const size_t columns = fold->train.design->columns;
    fold->w = run_doubles(run, columns + 1);
    fold->best_w = run_doubles(run, columns + 1);
    fold->excluded = run_allocate(run, columns, sizeof *fold->excluded);
    if (!run->code)
        fold->w[columns] = fold->best_w[columns] = best_constant(&fold->train, run->loss);
}

static double normalise(struct side *side)
{
    const int rows = (int)side->design->rows;
    const double total = cblas_dasum(rows, side->weight, 1);
    cblas_dscal(rows, total > 0 ? 1 / total : 0, side->weight, 1);
    return total;
}

/* The share of an aggregated row's copies that fall in one of `parts`, by a binomial draw. One copy
 * is always left out of it, so that there are rows to fit on. */
static double draw_share(struct run *run, double copies, size_t parts)
{
    const double chance = 1 / (double)parts;
    double drawn = 0;
    if (copies > MOST_COPIES_DRAWN) {
        const double radius = sqrt(-2 * log(1 - run_uniform(run)));
        const double normal = radius * cos(2 * M_PI * run_uniform(run));
        drawn = round(copies * chance + normal * sqrt(copies * chance * (1 - chance)));
    } else {
        for (int copy = 0; copy < (int)copies; copy++)
            drawn += run_uniform(run) < chance;
    }
    return fmin(fmax(drawn, 0), copies - 1) / copies;
}

/* A stratified split: deals the shuffled rows into `parts`, one class after the other, and holds
 * out `part`. Returns its share of the weight. */
static double hold_out(struct run *run, struct side all, size_t part, size_t parts,
                       struct side *held_out, struct side *rest)
{
    const struct design *design = all.design;
    *held_out = (struct side){design, run_doubles(run, design->rows)};
    *rest = (struct side){design, run_doubles(run, design->rows)};
    if (run->code)
        return 0;
    size_t dealt = 0;
    for (int positive = 0; positive <= 1; positive++)
        for (size_t i = 0; i < design->rows; i++)
            if (all.weight[i] > 0 &&
                (loss_entry(run->loss)->two_classes && design->y[i] > 0) == positive) {
                const double share = design->copies && design->copies[i] > 1
                                         ? draw_share(run, design->copies[i], parts)
                                         : dealt++ % parts == part;
                held_out->weight[i] = share * all.weight[i];
                rest->weight[i] = (1 - share) * all.weight[i];
            }
    normalise(rest);
    return normalise(held_out);
}

static double constant_loss(const struct side *side, struct loss loss, double margin)
{
    double sum = 0;
    for (size_t i = 0; side->design && i < side->design->rows; i++)
        sum += side->weight[i] *
               loss_value(loss, margin + design_offset(side->design, i), side->design->y[i]);
    return sum;
}

static double baseline_loss(const struct folds *folds, struct loss loss)
{
    double sum = 0;
    for (size_t k = 0; k < folds->count; k++) {
        const struct fold *fold = &folds->fold[k];
        const double intercept = fold->w[fold->train.design->columns];
        sum += (1 - folds->set_aside_share) * constant_loss(&fold->validation, loss, intercept) +
               folds->set_aside_share * constant_loss(&folds->set_aside, loss, intercept);
    }
    return sum / (double)folds->count;
}

/* Sets a fifth of the rows aside for early stopping, if there are max(10, 2 * folds) or more. */
static void set_rows_aside(struct folds *folds, struct run *run, struct fold *shared)
{
    const bool given = shared->validation.design->rows > 0;
    struct side *side = given ? &shared->validation : &shared->train;
    const size_t rows = side->design->rows;
    if (rows / 2 < folds->count || rows / 2 < HELD_OUT_ONE_IN ||
        (given && rows >= 2 * side->design->columns))
        return;
    const double share = hold_out(run, *side, 0, HELD_OUT_ONE_IN, &folds->set_aside, side);
    folds->set_aside_share = given ? share : 1;
}

size_t folds_count(struct run *run, const struct data *data)
{
    const size_t rows = data->train.rows, wanted = run->settings->folds;
    if (data->validation.rows)
        return 1;
    if (wanted > rows)
        run->code = error_set(run->error, SAEW_INVALID, "%zu folds are too many for %zu rows",
                              wanted, rows);
    if (wanted)
        return wanted;
    return rows > ROWS_FOR_ONE_SPLIT ? 1 : rows < HELD_OUT_ONE_IN ? rows : HELD_OUT_ONE_IN;
}

int folds_make(struct folds *folds, struct run *run, const struct data *data, bool many_penalties)
{
    const struct design *train = &data->train, *validation = &data->validation;
    *folds = (struct folds){
        .count = folds_count(run, data),
        .whole = {.train = {train, train->weight}, .validation = {validation, validation->weight}},
    };
    if (run->code)
        return run->code;
    folds->fold = run_allocate(run, folds->count, sizeof *folds->fold);
    start_fold(&folds->whole, run);
    struct fold shared = folds->whole;
    if (many_penalties)
        set_rows_aside(folds, run, &shared);
    const size_t parts = folds->count > 1 ? folds->count : HELD_OUT_ONE_IN;
    for (size_t k = 0; k < folds->count && !run->code; k++) {
        struct fold *fold = &folds->fold[k];
        *fold = shared;
        if (!validation->rows)
            hold_out(run, shared.train, k, parts, &fold->validation, &fold->train);
        start_fold(fold, run);
    }
    if (!run->code)
        folds->baseline_loss = baseline_loss(folds, run->loss);
    return run->code;
}

void folds_remember(void *state)
{
    const struct folds *folds = state;
    const size_t size = (folds->whole.train.design->columns + 1) * sizeof(double);
    for (size_t k = 0; k < folds->count; k++)
        memcpy(folds->fold[k].best_w, folds->fold[k].w, size);
}

void folds_recall(void *state)
{
    const struct folds *folds = state;
    const size_t size = (folds->whole.train.design->columns + 1) * sizeof(double);
    for (size_t k = 0; k < folds->count; k++)
        memcpy(folds->fold[k].w, folds->fold[k].best_w, size);
}
