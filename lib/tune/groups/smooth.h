/* The group Lasso by steps that are smooth in the groups (Frecon, Salzo and Pontil). Row j of theta
 * lies on the simplex and says which group column j is in. A problem is
 *
 *     min over w of  mean squared error / 2 + epsilon |w|^2 / 2 + lambda sum_l |theta_l * w|
 *
 * and forward-backward steps on its dual, with a Bregman distance, are from v = 0:
 *
 *     u_l  = lambda v_l / sqrt(1 + |v_l|^2)
 *     w    = (covariance + epsilon I)^-1 (X'y / N - sum_l theta_l * u_l)
 *     v_l += gamma theta_l * w
 *
 * So v_l is theta_l * s throughout, for one vector s that sums gamma w. Only s is kept, which makes
 * the memory of unrolling a vector a step instead of a matrix. */
#ifndef SAEW_TUNE_GROUPS_SMOOTH_H
#define SAEW_TUNE_GROUPS_SMOOTH_H

#include "tune/common/problem.h"

struct smooth {
    struct tasks *tasks;
    size_t groups, steps;
    size_t reverse_steps; /* the last ones: only these are kept and differentiated */
    double convexity;     /* epsilon brings each problem's least curvature up to this */
    double lambda;        /* times each problem's own factor */
    double overlap;       /* the largest sum of squares in a row of theta */
    double *theta;        /* by column, then by group; call smooth_update() after a change */
    double *w;            /* the last solution */

    double epsilon, gamma;   /* of the problem in hand */
    double *least_curvature; /* by problem */
    double *square;          /* of theta */
    double *factor, *start;  /* of the problem in hand: see smooth.c */
    size_t height;
    double *gram;
    double *sums, *damping; /* s and 1 / sqrt(1 + |v_l|^2), for each step kept */
    double *sum_adjoint, *adjoint, *scratch, *scatter_adjoint, *length_adjoint;
};

int smooth_new(struct smooth *smooth, struct tasks *tasks, size_t groups, size_t steps,
               size_t reverse_steps);

/* Also sets `overlap`, which bounds the step for which convergence is proved. */
void smooth_update(struct smooth *smooth);

/* Runs the steps into smooth->w, and returns the problem's validation loss. */
double smooth_solve(struct smooth *smooth, const struct problem *problem);

/* Adds `factor` times the derivative in theta of the loss just returned, with gamma held fixed, to
 * `gradient`. Returns as many times its derivative in log(lambda), with gamma lambda held fixed. */
double smooth_reverse(struct smooth *smooth, const struct problem *problem, double factor,
                      double *gradient);

#endif
