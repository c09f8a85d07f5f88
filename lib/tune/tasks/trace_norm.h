/* Tasks fitted together under the trace norms of their groups (Frecon, Salzo and Pontil). W has a
 * column for each task, and row t of theta lies on the simplex and says which group task t is in:
 *
 *     min over W of  mean squared error of all rows + lambda sum_l |W diag(theta_l)|_trace
 *
 * Each singular value s counts as sqrt(s^2 + delta^2), which makes the solution smooth in theta.
 * With M_l = (W diag(theta_l)^2 W' + delta^2 I)^-1/2, the penalty's gradient for task t is
 * lambda sum_l theta_tl^2 M_l w_t. The Hessian is A + E: A holds each M_l fixed and has a block for
 * each task, and E, which is negative semidefinite, comes from the change in M_l.
 *
 * A step solves with A + (1 - damping) E, by conjugate gradients under A's Cholesky factors. At
 * damping 1 that is reweighted least squares, which always descends, and at 0 Newton's method. The
 * same system gives the hypergradient by implicit differentiation. */
#ifndef SAEW_TUNE_TASKS_TRACE_NORM_H
#define SAEW_TUNE_TASKS_TRACE_NORM_H

#include "tune/common/problem.h"

/* One group at the present W. Matrices are stored column after column. */
struct spectrum {
    size_t members; /* the tasks with theta > 0 */
    uint32_t *task;
    double *basis;    /* the left singular vectors: columns x columns */
    double *singular; /* smoothed */
    double *rotated;  /* basis' W diag(theta): columns x members */
};

struct trace_norm {
    struct tasks *tasks; /* in the form TASKS_JOINT */
    size_t groups;
    const double *theta; /* by task, then by group */
    double lambda, delta;
    double tolerance; /* on what a step could still gain, as a share of the objective */

    struct problem *problem; /* in hand: task t's is problem[t * stride] */
    size_t stride;
    double weight, damping;
    struct spectrum *spectrum;
    double *factor;                               /* of each task's block of A */
    double *w, *gradient, *step, *before, *ones;  /* columns x tasks */
    double *unfactored, *packed, *turned, *image; /* likewise */
    double *change, *work, *scratch;
    int work_size;
};

int trace_norm_new(struct trace_norm *solver, struct tasks *tasks, size_t most_groups);

/* Takes up a fold's problems or, for fold = tasks->folds, those with all the training rows. */
void trace_norm_select(struct trace_norm *solver, size_t fold);

/* The least lambda at which the exact trace norms would give W = 0. */
double trace_norm_empty_penalty(struct trace_norm *solver);

/* Moves the problems' weights towards the solution, from wherever they are. */
void trace_norm_fit(struct trace_norm *solver, int most_steps);

/* After a fit: sets each problem's loss, and returns the fold's part of the validation loss. */
double trace_norm_validate(struct trace_norm *solver);

/* After that: returns the part's derivative in log(lambda), and adds that in theta to `gradient`
 * unless it is NULL. `accuracy` is conjugate_solve()'s share. */
double trace_norm_differentiate(struct trace_norm *solver, double accuracy, double *gradient);

#endif
