/* Conjugate gradients for a positive definite system, preconditioned by its diagonal. */
#ifndef SAEW_TUNE_COMMON_CONJUGATE_H
#define SAEW_TUNE_COMMON_CONJUGATE_H

#include "tune/common/run.h"

enum {
    CONJUGATE_VECTORS = 3
};

struct linear_system {
    struct run *run;
    size_t size;
    void (*multiply)(void *context, const double *x, double *product);
    void *context;
    const double *diagonal;
    double *scratch; /* CONJUGATE_VECTORS times `size` */
};

/* Solves for `x`, until the squared residual is `share` of what it was. */
void conjugate_solve(const struct linear_system *system, const double *b, double share, double *x);

#endif
