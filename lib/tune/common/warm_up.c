/* BLIS takes the buffers for its matrix products at their first use, aborts if it cannot, and then
 * keeps them for the process. So this sees that there is room, and then makes each kind of product
 * that the tuners do. */
#include <cblas.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "tune/common/tune.h"

enum {
    SIDE = 320, /* smaller products take a path with no buffers */
    /* The buffers take 17 MB on x86-64. The rest is for what other threads take meanwhile. */
    ROOM = 40 << 20,
};

/* The library's only global, which stands for BLIS's own. */
static atomic_bool is_warm;

bool tune_warm_up(void)
{
    if (is_warm)
        return true;
    void *volatile room = malloc(ROOM);
    if (!room)
        return false;
    free(room);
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
    is_warm = true;
    return true;
}
