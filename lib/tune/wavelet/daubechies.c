/* With N = taps / 2, a filter has N zeros at -1. For each root y of sum_(k < N) C(N - 1 + k, k) y^k
 * it has one more, at either solution z of z + 1 / z = 2 - 4 y. A phase has a bit for each such
 * choice, which conjugate roots share. */
#include "tune/wavelet/daubechies.h"

#include <complex.h>
#include <lapack.h>

enum {
    MOST_ROOTS = MOST_TAPS / 2 - 1,
    WORK = 4 * MOST_ROOTS,
};

/* As the companion matrix's eigenvalues. Of a conjugate pair, the upper one comes first. */
static void find_roots(lapack_int roots, double *real, double *imaginary)
{
    double companion[MOST_ROOTS * MOST_ROOTS] = {0}, work[WORK], ratio = 1;
    for (lapack_int k = roots; k > 0; k--) {
        ratio *= (double)k / (roots + k);
        companion[(roots - 1) * roots + k - 1] = -ratio;
        if (k < roots)
            companion[(k - 1) * roots + k] = 1;
    }
    const lapack_int one = 1, room = WORK;
    lapack_int info;
    LAPACK_dgeev("N", "N", &roots, companion, &roots, real, imaginary, NULL, &one, NULL, &one, work,
                 &room, &info);
}

void daubechies_filter(size_t taps, size_t phase, double *filter)
{
    const size_t roots = taps / 2 - 1;
    double real[MOST_ROOTS], imaginary[MOST_ROOTS];
    double complex product[MOST_TAPS] = {M_SQRT2};
    find_roots((lapack_int)roots, real, imaginary);
    for (size_t k = 0; k + 1 < taps; k++) {
        double complex zero = -1;
        if (k < roots) {
            const double complex middle = 1 - 2 * (real[k] + imaginary[k] * I);
            zero = middle + csqrt(middle * middle - 1);
            zero = (cabs(zero) > 1) == phase % 2 ? zero : 1 / zero;
            phase /= imaginary[k] > 0 ? 1 : 2;
        }
        /* Times (1 - zero / z) / (1 - zero), which keeps the sum of the taps. */
        for (size_t j = k + 2; j-- > 0;)
            product[j] = (product[j] - (j ? zero * product[j - 1] : 0)) / (1 - zero);
    }
    for (size_t k = 0; k < taps; k++)
        filter[k] = creal(product[k]);
}
