#include "tune/common/conjugate.h"

#include <cblas.h>

/* Callers need a direction more than a solution, and get a fair one long before this. */
enum {
    MOST_PRODUCTS = 1000
};

static double residual_size(const struct linear_system *system, const double *residual)
{
    double sum = 0;
    for (size_t k = 0; k < system->size; k++)
        sum += residual[k] * residual[k] / system->diagonal[k];
    return sum;
}

void conjugate_solve(const struct linear_system *system, const double *b, double share, double *x)
{
    const int size = (int)system->size;
    double *residual = system->scratch, *direction = residual + size, *product = direction + size;
    memset(x, 0, system->size * sizeof *x);
    memset(direction, 0, system->size * sizeof *direction);
    cblas_dcopy(size, b, 1, residual, 1);
    double left = residual_size(system, residual), before = left;
    const double goal = share * left;
    for (int count = 0; left > goal && count < MOST_PRODUCTS && run_may_go_on(system->run);
         count++) {
        for (int k = 0; k < size; k++)
            direction[k] = residual[k] / system->diagonal[k] + left / before * direction[k];
        system->multiply(system->context, direction, product);
        const double curvature = cblas_ddot(size, direction, 1, product, 1);
        if (!(curvature > 0))
            return;
        cblas_daxpy(size, left / curvature, direction, 1, x, 1);
        cblas_daxpy(size, -left / curvature, product, 1, residual, 1);
        before = left;
        left = residual_size(system, residual);
    }
}
