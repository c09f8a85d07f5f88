/* Regression tasks over the same columns, each with an intercept of its own, which centring
 * removes. */
#ifndef SAEW_TUNE_GROUPS_TASKS_H
#define SAEW_TUNE_GROUPS_TASKS_H

#include "tune/common/data.h"

/* Some rows of a task. They are kept as a dense table with the same mean squared error, of at most
 * columns + 1 lines however many the rows; or, if they are too sparse for that, as a list. */
struct sample {
    size_t rows;
    double weight; /* their sum */
    size_t lines;  /* of `table` */
    double *table; /* column after column, then the labels */
    const struct rows *source;
    const uint32_t *row;
};

/* One task under one split. */
struct problem {
    struct sample train, validation;
    double *mean;           /* of the training rows' columns, then of their labels */
    double variance;        /* of the training labels */
    double penalty;         /* the factor on the common one */
    double smoothness;      /* twice the largest eigenvalue of the training rows' covariance */
    double share;           /* of the validation loss */
    double baseline;        /* its validation loss at w = 0 */
    double loss, best_loss; /* at w and at best_w */
    double *w, *best_w;     /* by column */
};

struct tasks {
    struct run *run;
    struct data data;
    size_t columns;
    size_t count;
    double *label; /* the caller's number for each task, rising */
    size_t folds;
    size_t problems; /* that have rows on both sides */
    struct problem *problem;
    struct problem *whole; /* each task with all its training rows */
    double label_spread;   /* the root mean variance of the labels within a task */
    double baseline_loss;
    double *by_line, *by_column, *tile;
};

/* With `tables`, no sample is kept as a list. */
int tasks_load(struct tasks *tasks, struct run *run, const saew_examples *train,
               const saew_examples *validation, bool tables);

/* Returns the mean of (x . w - label_factor y)^2 over a problem's sample and, unless `gradient` is
 * NULL, sets its gradient in w. With label_factor = 0 that is the Hessian times w. */
double tasks_error(struct tasks *tasks, const struct problem *problem, const struct sample *sample,
                   const double *w, double label_factor, double *gradient);

/* Copies every problem's weights to its best_w, and back. `state` is a struct tasks. */
void tasks_remember(void *state);
void tasks_recall(void *state);

#endif
