/* BLIS takes the buffers for its matrix products at their first use, aborts if it cannot, and then
 * keeps them. So this makes each kind of product that the Lasso does. */
#include <cblas.h>
#include <stdlib.h>

#include "tune/common/tune.h"

/* Smaller products take a path with no buffers. */
enum {
    SIDE = 320
};

bool tune_warm_up(void)
{
    const size_t size = (size_t)SIDE * SIDE;
    double *a = calloc(2 * size, sizeof *a);
    if (!a)
        return false;
    double *b = a + size;
    cblas_dsyrk(CblasColMajor, CblasUpper, CblasTrans, SIDE, SIDE, 1, a, SIDE, 1, b, SIDE);
    cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, SIDE, SIDE, SIDE, 1, a, SIDE, a, SIDE, 1,
                b, SIDE);
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasUpper, CblasTrans, CblasUnit, SIDE, SIDE, 1, a, SIDE,
                b, SIDE);
    free(a);
    return true;
}
