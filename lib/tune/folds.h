/* Splits of the rows into those to fit on and those to validate on. A split copies no row: it gives
 * weight 0 to the rows that a side does not have. */
#ifndef SAEW_TUNE_FOLDS_H
#define SAEW_TUNE_FOLDS_H

#include "data.h"

struct side {
    const struct rows *rows;
    double *weight; /* sums to 1 */
};

struct fold {
    struct side train, validation;
    double *w; /* the columns' weights, then the intercept */
    double *best_w;
    bool *barred; /* columns held at zero */
};

struct folds {
    size_t count;
    struct fold *fold;
    struct fold whole; /* all the training rows, for the final fit */
    double baseline_loss;
};

enum {
    HELD_OUT_ONE_IN = 5
};

/* Every fold starts from the intercept alone. */
int folds_make(struct folds *folds, struct run *run, const struct data *data);

/* How many folds the settings ask for, or suit so many rows. */
size_t folds_wanted(const struct tune_settings *settings, size_t rows);

/* Copies every fold's weights to its best_w, and back. */
void folds_remember(struct folds *folds);
void folds_recall(struct folds *folds);

/* The mean loss at these margins. */
double side_loss(const struct side *side, struct run *run, const double *margin);

#endif
