#include "comparison.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>

/* With more, Student's law is the normal one to several digits, and the series only gets longer. */
static const double MOST_DEGREES = 1e6;

/* Up to this t, p is large enough to be found as 1 less its complement, whose series is short. */
static const double MODERATE_T = 4;

/* Copies of one model can differ in their last digits, and with one sign on most rows. A difference
 * below this share of the loss is none. */
static const double ROUNDING = 1e-10;

/* A difference that chance would give this often, or more, could be chance. */
static const double SIGNIFICANCE = 0.05;

static void moments_add(struct moments *moments, double value, double weight)
{
    if (weight == 0)
        return;
    const double step = value - moments->mean;
    moments->weight += weight;
    moments->mean += step * (weight / moments->weight);
    moments->squares += weight * step * (value - moments->mean);
}

void comparison_add(struct comparison *comparison, double first_loss, double second_loss,
                    double weight, double count)
{
    const double difference = first_loss - second_loss;
    moments_add(&comparison->losses, first_loss, count * weight);
    moments_add(&comparison->by_weight, difference, count * weight);
    moments_add(&comparison->by_square, difference, count * weight * weight);
}

/* The regularised incomplete beta function, by its hypergeometric series. */
static double incomplete_beta(double x, double a, double b)
{
    double sum = 0, term = 1;
    for (int n = 0; term > DBL_EPSILON * sum; n++) {
        sum += term;
        term *= x * (a + b + n) / (a + 1 + n);
    }
    return sum * exp(a * log(x) + b * log1p(-x) + lgamma(a + b) - lgamma(a + 1) - lgamma(b));
}

static double two_sided_p(double t, double degrees)
{
    if (fabs(t) <= MODERATE_T)
        return 1 - incomplete_beta(t * t / (degrees + t * t), 0.5, degrees / 2);
    return incomplete_beta(degrees / (degrees + t * t), degrees / 2, 0.5);
}

struct comparison_result comparison_result(const struct comparison *comparison)
{
    const struct moments *plain = &comparison->by_weight, *square = &comparison->by_square;
    const double rows = plain->weight * plain->weight / square->weight;
    const bool differ = fabs(plain->mean) > ROUNDING * comparison->losses.mean;
    struct comparison_result result = {differ ? plain->mean : 0, NAN, 1, false};
    if (!(rows > 1.5)) /* nearer to one row than to two */
        return result;
    const double shift = square->mean - plain->mean;
    result.standard_error =
        sqrt((square->squares + square->weight * shift * shift) * rows / (rows - 1)) /
        plain->weight;
    if (differ)
        result.p_value =
            two_sided_p(plain->mean / result.standard_error, fmin(rows - 1, MOST_DEGREES));
    result.significant = result.p_value < SIGNIFICANCE;
    return result;
}
