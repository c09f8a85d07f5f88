/* Multi-task regression: tasks over the same columns, and their splits. Each has an intercept of
 * its own, which centring removes. */
#ifndef SAEW_TUNE_COMMON_TASKS_H
#define SAEW_TUNE_COMMON_TASKS_H

#include "tune/common/data.h"

/* Some rows of a task, in one of two forms:
 *   - a dense matrix [R r] with |R w - r|^2 = their mean squared error at w. Its height is at most
 *     columns + 1, however many the rows;
 *   - a list of rows of `design`, if they are too sparse for that to pay. */
struct subset {
    size_t rows;
    double weight;  /* the sum of the rows' weights */
    size_t height;  /* of `matrix` */
    double *matrix; /* column after column */
    const struct design *design;
    const uint32_t *row; /* NULL for a matrix */
};

/* One task under one split. */
struct problem {
    struct subset train, validation;
    double *mean;           /* of the training rows' columns, then of their labels */
    double variance;        /* of the training labels */
    double penalty;         /* the factor on the common one */
    double smoothness;      /* twice the largest eigenvalue of the training rows' covariance */
    double share;           /* of the validation loss */
    double baseline;        /* its validation loss at w = 0 */
    double loss, best_loss; /* at w and at best_w */
    double *w, *best_w;     /* by column */
};

enum tasks_form {
    TASKS_SPARSE, /* a subset may be kept as a list */
    TASKS_DENSE,
    /* Dense, for tasks that are fitted together. Task t has problem t * folds + k in each fold k,
     * even if it has no rows to validate on there. */
    TASKS_JOINT,
};

struct tasks {
    struct run *run;
    struct data data;
    enum tasks_form form;
    size_t columns;
    double column_variance; /* their mean */
    size_t count;
    double *id; /* the caller's number for each task, rising */
    size_t folds;
    size_t problems; /* that have rows on both sides, but see TASKS_JOINT */
    struct problem *problem;
    struct problem *whole;  /* each task with all its training rows */
    double label_deviation; /* the root mean variance of the labels within a task */
    double baseline_loss;
    double *by_row, *by_column, *tile;
};

int tasks_load(struct tasks *tasks, struct run *run, const saew_examples *train,
               const saew_examples *validation, enum tasks_form form);

/* The weights in `whole`, each task's followed by its intercept; NULL once the run has failed. */
const double *tasks_models(const struct tasks *tasks);

/* Copies every problem's weights to its best_w, and back. `state` is a struct tasks. */
void tasks_remember(void *state);
void tasks_recall(void *state);

#endif
