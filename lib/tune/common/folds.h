/* Splits of the rows into those to fit on and those to validate on. A split copies no row: it gives
 * weight 0 to the rows that a side does not have. */
#ifndef SAEW_TUNE_COMMON_FOLDS_H
#define SAEW_TUNE_COMMON_FOLDS_H

#include "tune/common/data.h"

struct side {
    const struct design *design;
    double *weight; /* sums to 1 */
};

struct fold {
    struct side train, validation;
    double *w; /* the columns' weights, then the intercept */
    double *best_w;
    double *v;      /* if not NULL, gets -H^-1 grad F with each hypergradient; laid out like w */
    bool *excluded; /* columns held at zero */
};

struct folds {
    size_t count;
    struct fold *fold;
    struct fold whole;     /* all the training rows, for the final fit */
    struct side set_aside; /* rows that no fold has; see early_stopping.h */
    /* reported loss = share * loss on `set_aside` + (1 - share) * validation loss. It is their
     * share of the caller's validation rows, or 1 if they are training rows, or 0 if there are
     * none. */
    double set_aside_share;
    double baseline_loss;
};

enum {
    HELD_OUT_ONE_IN = 5
};

/* Every fold starts from the intercept alone. With `many_penalties`, rows are set aside, unless
 * the caller's validation rows are at least twice as many as the features. */
int folds_make(struct folds *folds, struct run *run, const struct data *data, bool many_penalties);

/* How many folds the settings ask for, or suit the rows. Too many fail the run. */
size_t folds_count(struct run *run, const struct data *data);

/* Copies every fold's weights to its best_w, and back. `state` is a struct folds. */
void folds_remember(void *state);
void folds_recall(void *state);

/* The mean loss at these margins. */
double side_loss(const struct side *side, struct run *run, const double *margin);

#endif
