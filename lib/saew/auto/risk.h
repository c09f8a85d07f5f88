/* The quadratic model of the risk on the active set, as it stood when the session opened.
 *
 * With the average point m, the mean gradient s there, the gradients' covariance C, the prior's
 * diagonal P and the dispersion phi, the gradient at x is about s + (C (x - m) + P x) / phi. */
#ifndef SAEW_AUTO_RISK_H
#define SAEW_AUTO_RISK_H

#include "base/archive.h"
#include "kernel/kernel.h"

struct variable {
    double mean, slope, prior; /* m, s and P */
    double deviation;          /* the root of its entry in C's diagonal */
};

/* All zeros has no variables. */
struct risk {
    size_t size;
    double rows;              /* that s is the mean of */
    struct block variables;   /* struct variable */
    struct block correlation; /* a triangle: C over the deviations */
    struct block inverse;     /* a triangle: the inverse of C + P over the deviations */
};

bool risk_reserve(struct risk *risk, size_t most);
void risk_free(struct risk *risk);
size_t risk_memory(const struct risk *risk);

/* The root of step' C step. For a linear model, that is in proportion to the root mean square of
 * the step's change to the margins. */
double risk_length(const struct risk *risk, const double *step);

/* Writes the gradient at `point`, and returns the squared length of the point less m. */
double risk_gradient(const struct risk *risk, const double *point, double dispersion,
                     double *gradient);

/* gradient' (C + P)^-1 gradient. */
double risk_chi_squared(const struct risk *risk, const double *gradient);

void risk_transfer(struct risk *risk, size_t size, struct archive *archive);

#endif
