/* SRBA (Dagréou, Moreau, Vaiter and Ablin) for a ridge penalty exp(h_j) on each column.
 *
 * With G the penalised training loss and F the validation loss, it moves three variables at once:
 *
 *     z, the weights,        against  grad G(z)
 *     v, the adjoint,        against  Hess G(z) v + grad F(z)
 *     h, the log-penalties,  against  exp(h) z v, the hypergradient once z and v are at rest
 *
 * A period starts from the exact directions, and then corrects them by how they change on batches
 * of rows. Each fold has its own z and v.
 *
 * The step of z and v comes from the Hessian's diagonal, its largest eigenvalue and the variance of
 * a batch, and is halved if they run away. That of each h_j is divided by its hypergradient's
 * recent size. */
#ifndef SAEW_TUNE_RIDGE_SRBA_H
#define SAEW_TUNE_RIDGE_SRBA_H

#include "tune/common/solver.h"

/* The last two are baselines for the benchmark. */
enum srba_method {
    SRBA_RECURSIVE,
    SRBA_SOBA,       /* each batch's own directions, with no recursion */
    SRBA_FULL_BATCH, /* periods of one step */
};

struct srba_point {
    double *z, *v; /* by column, then the intercept's */
};

struct srba_fold {
    struct srba_point now, before;
    struct srba_point direction; /* without the penalty's terms, which are known exactly */
    double radius;               /* of the ball that holds v */
};

struct srba {
    struct solver *solver; /* its `ridge` is exp(h) */
    enum srba_method method;
    size_t steps;   /* in a period */
    size_t batches; /* that the training rows make */
    struct srba_fold *fold;

    double rate;       /* how far a typical h moves in a period */
    double step_share; /* the share of the largest stable step that z and v take */
    double least_ridge, most_ridge;
    double oracle_calls; /* rows whose derivatives were taken */

    double inner_step;
    double *curvature; /* the Hessian's diagonal, without the penalty */
    double *power;     /* nears its leading eigenvector */
    double *hypergradient, *mean_square, *outer_step;
    size_t periods;
    double *by_row[4];
};

/* Starts from the folds' weights, with v = 0. Penalties stay within the two bounds. */
int srba_new(struct srba *srba, struct solver *solver, enum srba_method method, double least_ridge,
             double most_ridge);

/* Finds the step of z and v from the curvature at the first fold's z. */
void srba_calibrate(struct srba *srba);

/* Runs one period. Returns false if z has run away. */
bool srba_period(struct srba *srba);

#endif
