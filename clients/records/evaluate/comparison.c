#include "comparison.h"

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>

/* With more, Student's law is the normal one to several digits, and the series only gets longer. */
static const double MOST_DEGREES = 1e6;

/* Up to this t, p is large enough to be found as 1 less its complement, whose series is short. */
static const double MODERATE_T = 4;

/* Copies of one model can differ in their last digits, and with one sign on most rows. A difference
 * below this share of the loss is none. */
static const double ROUNDING = 1e-10;

/* A difference that chance would give this often, or more, could be chance. */
static const double SIGNIFICANCE = 0.05;

/* Standard deviations by which the stretches must vary more than those of independent rows. */
static const double CLEAR_INFLATION = 2;

static void moments_add(struct moments *moments, double value, double weight)
{
    if (weight == 0)
        return;
    const double step = value - moments->mean;
    moments->weight += weight;
    moments->mean += step * (weight / moments->weight);
    moments->squares += weight * step * (value - moments->mean);
}

/* Of the stretches, only the weights and the means are used. */
static void add_to_stretch(struct comparison *comparison, double difference, double mass)
{
    struct moments *stretch = comparison->stretch;
    if (comparison->rows >> comparison->doublings == COMPARISON_STRETCHES) {
        for (size_t k = 0; k < COMPARISON_STRETCHES; k++) {
            const struct moments own = stretch[k];
            stretch[k] = (struct moments){0};
            moments_add(&stretch[k / 2], own.mean, own.weight);
        }
        comparison->doublings++;
    }
    moments_add(&stretch[comparison->rows++ >> comparison->doublings], difference, mass);
}

void comparison_add(struct comparison *comparison, double first_loss, double second_loss,
                    double weight, double count)
{
    const double difference = first_loss - second_loss;
    moments_add(&comparison->losses, first_loss, count * weight);
    moments_add(&comparison->by_weight, difference, count * weight);
    moments_add(&comparison->by_square, difference, count * weight * weight);
    moments_add(&comparison->by_squared_mass, difference, pow(count * weight, 2));
    add_to_stretch(comparison, difference, count * weight);
}

static double squares_about(const struct moments *moments, double centre)
{
    return moments->squares + moments->weight * pow(moments->mean - centre, 2);
}

static double count_stretches(const struct comparison *comparison)
{
    return ldexp((double)comparison->rows, -(int)comparison->doublings);
}

static double inflation(const struct comparison *comparison)
{
    const double mean = comparison->by_weight.mean, stretches = count_stretches(comparison);
    double between = 0;
    for (size_t k = 0; k < COMPARISON_STRETCHES; k++)
        between += pow(comparison->stretch[k].weight * (comparison->stretch[k].mean - mean), 2);
    const double ratio =
        between / squares_about(&comparison->by_squared_mass, mean) * stretches / (stretches - 1);
    return comparison->doublings && ratio > 1 + CLEAR_INFLATION * sqrt(2 / (stretches - 1)) ? ratio
                                                                                            : 1;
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
    struct comparison_result result = {differ ? plain->mean : 0, NAN, 1, false, 1};
    if (!(rows > 1.5)) /* nearer to one row than to two */
        return result;
    result.inflation = differ ? inflation(comparison) : 1;
    result.standard_error =
        sqrt(result.inflation * squares_about(square, plain->mean) * rows / (rows - 1)) /
        plain->weight;
    const double samples = result.inflation > 1 ? fmin(count_stretches(comparison), rows) : rows;
    if (differ)
        result.p_value =
            two_sided_p(plain->mean / result.standard_error, fmin(samples - 1, MOST_DEGREES));
    result.significant = result.p_value < SIGNIFICANCE;
    return result;
}
