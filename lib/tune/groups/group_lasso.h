/* The plain group Lasso, for each problem:
 *
 *     min over w of  mean squared error + penalty sum_g sqrt(size_g) |w_g|
 *
 * by accelerated proximal gradient steps with restarts, from wherever its weights are. */
#ifndef SAEW_TUNE_GROUPS_GROUP_LASSO_H
#define SAEW_TUNE_GROUPS_GROUP_LASSO_H

#include "tune/common/problem.h"
#include "tune/common/search.h"

struct group_lasso {
    struct tasks *tasks;
    uint32_t *group; /* by column; call group_lasso_regroup() after a change */
    size_t groups;
    double tolerance; /* on what a step could still gain, as a share of the labels' variance */

    double *root_size, *length, *along; /* by group */
    double *ahead, *next, *gradient, *penalty_gradient, *diagonal, *scratch;
    const struct problem *problem; /* whose Hessian is in use, and at what penalty */
    double penalty;
};

/* All columns start in group 0. */
int group_lasso_new(struct group_lasso *solver, struct tasks *tasks);

/* Takes groups numbered below the number of columns, and numbers them from 0 without gaps. */
void group_lasso_regroup(struct group_lasso *solver);

/* Sets solver->length to that of each group's part of `w`. */
void group_lasso_measure(struct group_lasso *solver, const double *w);

void group_lasso_fit(struct group_lasso *solver, struct problem *problem, double penalty);

/* Fits every problem and returns the validation loss. `slope`, unless NULL, gets its derivative in
 * the penalty's logarithm. */
double group_lasso_evaluate(struct group_lasso *solver, double penalty, double *slope);

/* Finds the best penalty, and leaves its fits in each problem's w and best_w. */
struct probe group_lasso_tune(struct group_lasso *solver, double progress_from, double progress_to);

#endif
