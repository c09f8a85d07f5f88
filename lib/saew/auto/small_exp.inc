/* exp(a + t) and exp(a - t) on vectors, for |a| <= 1/4 and |t| <= 1, which is all that a step of
 * BOA asks for. So small a range needs no reduction, and these Taylor series are within 1e-9. */
static inline __attribute__((always_inline)) void exp_pair(real a, real t, real *rise, real *fall)
{
    const real a2 = a * a;
    const real high = (1.0 / 24 + a * (1.0 / 120)) + a2 * (1.0 / 720 + a * (1.0 / 5040));
    const real common = (1 + a) + a2 * ((1.0 / 2 + a * (1.0 / 6)) + a2 * high);
    const real t2 = t * t;
    const real t4 = t2 * t2;
    const real even_high = 1.0 / 40320 + t2 * (1.0 / 3628800 + t2 * (1.0 / 479001600));
    const real even = (1 + t2 * (1.0 / 2)) + t4 * ((1.0 / 24 + t2 * (1.0 / 720)) + t4 * even_high);
    const real odd_high = 1.0 / 362880 + t2 * (1.0 / 39916800);
    const real odd = (1 + t2 * (1.0 / 6)) + t4 * ((1.0 / 120 + t2 * (1.0 / 5040)) + t4 * odd_high);
    *rise = common * (even + t * odd);
    *fall = common * (even - t * odd);
}
