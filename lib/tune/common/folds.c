#include "tune/common/folds.h"

#include "base/error.h"

/* With more rows than this, one split finds the penalty as well as five do. */
enum {
    ROWS_FOR_ONE_SPLIT = 10000
};

double side_loss(const struct side *side, struct run *run, const double *margin)
{
    double sum = 0;
    for (size_t i = 0; i < side->rows->count; i++)
        if (side->weight[i] > 0)
            sum += side->weight[i] * loss_value(run->loss, margin[i], side->rows->y[i]);
    run_spend(run, (double)side->rows->count * loss_entry(run->loss)->work);
    return sum;
}

static double best_constant(const struct side *side, struct loss loss)
{
    double mean = 0;
    for (size_t i = 0; i < side->rows->count; i++)
        mean += side->weight[i] * loss_outcome(loss, side->rows->y[i]);
    return loss_link(loss, mean);
}

static void start_fold(struct fold *fold, struct run *run)
{
    const size_t columns = fold->train.rows->columns;
    fold->w = run_doubles(run, columns + 1);
    fold->best_w = run_doubles(run, columns + 1);
    fold->barred = run_allocate(run, columns, sizeof *fold->barred);
    if (!run->code)
        fold->w[columns] = fold->best_w[columns] = best_constant(&fold->train, run->loss);
}

static double normalise(struct side *side)
{
    double total = 0;
    for (size_t i = 0; i < side->rows->count; i++)
        total += side->weight[i];
    for (size_t i = 0; i < side->rows->count; i++)
        side->weight[i] /= total;
    return total;
}

/* Deals the shuffled rows into `parts`, one class after the other so that each part gets its share
 * of a rare one, and holds out one part. Returns its share of the weight. */
static double hold_out(struct run *run, struct side all, size_t part, size_t parts,
                       struct side *held_out, struct side *rest)
{
    const struct rows *rows = all.rows;
    *held_out = (struct side){rows, run_doubles(run, rows->count)};
    *rest = (struct side){rows, run_doubles(run, rows->count)};
    if (run->code)
        return 0;
    size_t dealt = 0;
    for (int positive = 0; positive <= 1; positive++)
        for (size_t i = 0; i < rows->count; i++)
            if (all.weight[i] > 0 &&
                (loss_entry(run->loss)->two_classes && rows->y[i] > 0) == positive)
                (dealt++ % parts == part ? held_out : rest)->weight[i] = all.weight[i];
    normalise(rest);
    return normalise(held_out);
}

static double constant_loss(const struct side *side, struct loss loss, double margin)
{
    double sum = 0;
    for (size_t i = 0; side->rows && i < side->rows->count; i++)
        sum += side->weight[i] * loss_value(loss, margin, side->rows->y[i]);
    return sum;
}

static double baseline_loss(const struct folds *folds, struct loss loss)
{
    double sum = 0;
    for (size_t k = 0; k < folds->count; k++) {
        const struct fold *fold = &folds->fold[k];
        const double intercept = fold->w[fold->train.rows->columns];
        sum += (1 - folds->referee_share) * constant_loss(&fold->validation, loss, intercept) +
               folds->referee_share * constant_loss(&folds->referee, loss, intercept);
    }
    return sum / (double)folds->count;
}

/* Takes the referee's rows out of those that the folds will share. */
static void set_referee_aside(struct folds *folds, struct run *run, struct fold *shared)
{
    const bool given = shared->validation.rows->count > 0;
    struct side *side = given ? &shared->validation : &shared->train;
    const size_t rows = side->rows->count;
    if (!folds_can_spare(rows, folds->count) || (given && rows >= 2 * side->rows->columns))
        return;
    const double share = hold_out(run, *side, 0, HELD_OUT_ONE_IN, &folds->referee, side);
    folds->referee_share = given ? share : 1;
}

size_t folds_wanted(const struct tune_settings *settings, size_t rows)
{
    if (settings->folds)
        return settings->folds;
    return rows > ROWS_FOR_ONE_SPLIT ? 1 : rows < HELD_OUT_ONE_IN ? rows : HELD_OUT_ONE_IN;
}

int folds_make(struct folds *folds, struct run *run, const struct data *data, bool many_penalties)
{
    const struct rows *train = &data->train, *validation = &data->validation;
    *folds = (struct folds){
        .count = validation->count ? 1 : folds_wanted(run->settings, train->count),
        .whole = {.train = {train, train->weight}, .validation = {validation, validation->weight}},
    };
    if (folds->count > train->count)
        return run->code =
                   error_set(run->error, SAEW_INVALID, "%zu folds are too many for %zu rows",
                             folds->count, train->count);
    folds->fold = run_allocate(run, folds->count, sizeof *folds->fold);
    start_fold(&folds->whole, run);
    struct fold shared = folds->whole;
    if (many_penalties)
        set_referee_aside(folds, run, &shared);
    const size_t parts = folds->count > 1 ? folds->count : HELD_OUT_ONE_IN;
    for (size_t k = 0; k < folds->count && !run->code; k++) {
        struct fold *fold = &folds->fold[k];
        *fold = shared;
        if (!validation->count)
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
    const size_t size = (folds->whole.train.rows->columns + 1) * sizeof(double);
    for (size_t k = 0; k < folds->count; k++)
        memcpy(folds->fold[k].best_w, folds->fold[k].w, size);
}

void folds_recall(void *state)
{
    const struct folds *folds = state;
    const size_t size = (folds->whole.train.rows->columns + 1) * sizeof(double);
    for (size_t k = 0; k < folds->count; k++)
        memcpy(folds->fold[k].w, folds->fold[k].best_w, size);
}
