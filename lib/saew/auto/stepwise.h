/* Stepwise selection: approximately minimises x'Ax / 2 - b'x + threshold / 2 times the number of
 * non-zeros, by adding and removing one variable at a time with the sweep operator (Goodnight,
 * 1979). LAPACK cannot take a variable out of a factorisation. */
#ifndef SAEW_AUTO_STEPWISE_H
#define SAEW_AUTO_STEPWISE_H

#include "kernel/kernel.h"

enum {
    STEPWISE_MOST = TRIANGLE_MOST, /* a solve for this many takes some milliseconds */
};

/* Starts as all zeros but for the problem: all down to `side`. */
struct stepwise {
    const struct kernel *kernel;
    size_t size;
    double *matrix;                 /* A as a triangle, whose own diagonal is not read */
    double diagonal[STEPWISE_MOST]; /* near 1 */
    double side[STEPWISE_MOST];     /* b */
    bool in[STEPWISE_MOST], forced[STEPWISE_MOST];
    struct panel waiting; /* sweeps that `matrix` does not show yet */
};

/* Takes a variable in for good, unless it is a combination of those that are in. */
void stepwise_force(struct stepwise *stepwise, size_t variable);

/* Goes on from the present selection, with at most `most` variables that are not forced. */
void stepwise_select(struct stepwise *stepwise, double threshold, size_t most);

/* A variable's value; 0 if it is out. */
double stepwise_solution(const struct stepwise *stepwise, size_t variable);

/* Takes in all the variables, and leaves the inverse of A in the matrix, with its diagonal. One
 * that is a combination of the others has zeros there. */
void stepwise_invert(struct stepwise *stepwise);

/* Its entry of A's diagonal, less what the other selected variables explain. */
double stepwise_residual(const struct stepwise *stepwise, size_t variable);

#endif
