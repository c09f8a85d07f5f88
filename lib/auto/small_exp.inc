/* exp(x) on vectors, for |x| <= 5/4, which is all that a step of BOA asks for. So small a range
 * needs no reduction, and the Taylor series to the 15th power is within 1e-11. */
static inline real small_exp(real x)
{
    const real x2 = x * x;
    const real x4 = x2 * x2;
    const real a = (1 + x) + x2 * (1.0 / 2 + x * (1.0 / 6));
    const real b = (1.0 / 24 + x * (1.0 / 120)) + x2 * (1.0 / 720 + x * (1.0 / 5040));
    const real c = (1.0 / 40320 + x * (1.0 / 362880)) + x2 * (1.0 / 3628800 + x * (1.0 / 39916800));
    const real d = (1.0 / 479001600 + x * (1.0 / 6227020800)) +
                   x2 * (1.0 / 87178291200 + x * (1.0 / 1307674368000));
    return (a + x4 * b) + (x4 * x4) * (c + x4 * d);
}
