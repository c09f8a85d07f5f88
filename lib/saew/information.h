/* From a quadratic model of the log-likelihood to each weight's unshrunk value and variance, given
 * the estimate's other weights, and given a near-copy that could take its place.
 *
 * With H the information and s_b the scores of batches of consecutive rows, the variance is the
 * diagonal of H^-1, or of the sandwich H^-1 (sum s_b s_b') H^-1 if that is larger. The sandwich
 * allows for unequal noise, a wrong model and neighbours that agree. But a rare feature fits its
 * own rows' noise, and leaves none in the scores. */
#ifndef SAEW_INFORMATION_H
#define SAEW_INFORMATION_H

#include "kernel/products.h"

enum {
    INFORMATION_MOST = TRIANGLE_MOST,
    INFORMATION_BATCHES = 64,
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

    /* By variable, its score in each batch of consecutive rows, less that batch's part of the whole
     * score. They are scaled so that their squares add up to the score's variance. */
    double (*batch)[INFORMATION_BATCHES];

    /* The results. A weight that the rows cannot tell from others has an infinite variance. */
    double unbiased[INFORMATION_MOST], variance[INFORMATION_MOST];

    double *matrix; /* minus its Hessian, in full, row after row */
    struct tableau *tableau;
};

/* All zeros but for its size, or NULL with no memory. */
struct information *information_new(size_t size);
void information_free(struct information *information);

/* Adds the row's outer product, times `factor`. The matrix shows the sum once it is finished. */
void information_add(struct information *information, const struct triangle_values *row,
                     double factor);
void information_finish(struct information *information);

void information_solve(struct information *information);

#endif
