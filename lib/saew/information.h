/* From a quadratic model of the log-likelihood to each weight's unshrunk value and variance.
 *
 * Both are given the clear weights: those that stepwise selection keeps. An unclear weight is also
 * given itself. A clear one is also given a near-copy that could take its place. */
#ifndef SAEW_INFORMATION_H
#define SAEW_INFORMATION_H

#include "kernel/products.h"

enum {
    INFORMATION_MOST = TRIANGLE_MOST
};

enum role {
    ROLE_RIVAL, /* it is 0 in the estimate */
    ROLE_CHOSEN,
    ROLE_KEPT,
};

struct information {
    size_t size;
    enum role role[INFORMATION_MOST];
    double weight[INFORMATION_MOST];
    double score[INFORMATION_MOST]; /* the log-likelihood's gradient at the weights */

    /* The results. A weight that the rows cannot tell from others has an infinite variance. */
    double unbiased[INFORMATION_MOST], variance[INFORMATION_MOST];

    double *matrix; /* minus its Hessian, in full, row after row */
    struct tableau *tableau;
};

/* The values that one row has of the variables, none twice. */
/* All zeros but for its size, or NULL with no memory. */
struct information *information_new(size_t size);
void information_free(struct information *information);

/* Adds the row's outer product, times `factor`. The matrix shows the sum once it is finished. */
void information_add(struct information *information, const struct triangle_values *row,
                     double factor);
void information_finish(struct information *information);

void information_solve(struct information *information);

#endif
