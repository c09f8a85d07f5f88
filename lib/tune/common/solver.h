/* The inner problem of the Lasso and ridge tuners, and the derivative of its solution:
 *
 *     min over w and the intercept of  mean loss + sum_j lasso_j |w_j| + ridge_j w_j^2 / 2
 *
 * It is solved by proximal Newton steps on a working set, from wherever the fold's weights are. */
#ifndef SAEW_TUNE_COMMON_SOLVER_H
#define SAEW_TUNE_COMMON_SOLVER_H

#include "tune/common/folds.h"
#include "tune/common/hessian.h"
#include "tune/common/search.h"

struct solver {
    struct run *run;
    struct data data;
    struct folds folds;
    double *lasso, *ridge; /* by column */
    double tolerance;      /* on what a step could still gain, as a share of the objective */
    double slack;          /* the share of the sampling error that a fit may leave besides, or 0 */
    double rows;           /* with their copies */
    int most_steps;        /* of one fit */

    double *hypergradient; /* by column: that of the last probe, and free for callers */
    double *l1_norm;       /* by column */
    struct hessian hessian;
    double *margin, *slope, *margin_move; /* by row */
    double *gradient;                     /* by column, then the intercept's */
    double *set_gradient, *set_w;         /* by place in the working set */
};

/* Loads the data and splits it. All penalties start at 0. */
int solver_new(struct solver *solver, struct run *run, const saew_examples *train,
               const saew_examples *validation, bool many_penalties);

/* Sets solver->gradient, of the smooth part, and the rows' curvatures, at the fold's weights. */
void solver_differentiate(struct solver *solver, const struct fold *fold);

void solver_fit(struct solver *solver, struct fold *fold);

/* Fits every fold, and returns the mean validation loss. `hypergradient`, unless NULL, gets its
 * derivative in the logarithm of each column's penalty. */
double solver_evaluate(struct solver *solver, double *hypergradient);

/* The same for a penalty common to all columns: sets the probe's loss, and its slope unless the
 * fits are rough. */
void solver_probe(struct solver *solver, struct probe *probe);

/* The weights to hand back: the fold's own where the caller gave validation rows, and otherwise
 * those of a fit on all the rows. */
const double *solver_final_fit(struct solver *solver);

/* Makes the result from the final fit, at the present penalties. */
void solver_finish(struct solver *solver, saew_tuning **tuning, double common_penalty,
                   double validation_loss);

#endif
