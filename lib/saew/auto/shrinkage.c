#include "saew/auto/shrinkage.h"

#include <math.h>

#include "kernel/triangle.h"

/* With k variables and n gradients, the diagonal gains about this times k / n of the residual. */
static const double CROWDING = 2;

/* A residual is at most this many times what the variable's best partner leaves, beyond chance.
 * That finds a near-copy at once, where the solves would take many sessions. */
static const double PARTNER_DOUBT = 3;

/* Correlations, or differences among the deviations, are taken for chance up to this many times its
 * variance. The correlations then keep the second share at least. */
static const double CHANCE = 1.5;
static const double LEAST_CORRELATION = 0.1;

/* Writes for each variable the largest share of its variance that one other explains. */
static void find_partners(const double *matrix, size_t size, double *explained)
{
    double inverse[TRIANGLE_MOST];
    for (size_t i = 0; i < size; i++) {
        const double *row = matrix + triangle_row(i);
        double largest = 0;
        inverse[i] = 1 / row[i];
#pragma omp simd reduction(max : largest)
        for (size_t j = 0; j < i; j++) {
            const double share = row[j] * inverse[i] * row[j] * inverse[j];
            explained[j] = share > explained[j] ? share : explained[j];
            largest = share > largest ? share : largest;
        }
        explained[i] = largest;
    }
}

static void find_residuals(const struct shrinkage_job *job, const double *matrix, double *residual)
{
    /* By chance, the best of k partners leaves about k^(-2 / (n - 1)). Counts in a few gradients
     * can even agree exactly. */
    const double doubt = PARTNER_DOUBT * pow((double)job->size, 2 / fmax(job->effective - 1, 1));
    find_partners(matrix, job->size, residual);
    for (size_t i = 0; i < job->size; i++)
        residual[i] =
            fmin(job->residual[i], doubt * (fmax(1 - residual[i], 0) + exp2(-job->hits[i])));
}

/* What the diagonal of a variable that stands alone gains besides, if the correlations among such
 * variables are mostly chance (after Ledoit and Wolf, 2004). */
static double ridge_for_chance(const struct shrinkage_job *job, const double *matrix,
                               const double *residual)
{
    double weight[TRIANGLE_MOST], seen = 0, pairs = 0, earlier = 0;
    for (size_t i = 0; i < job->size; i++) {
        const double *row = matrix + triangle_row(i);
        double sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t j = 0; j < i; j++)
            sum += row[j] * row[j] * weight[j];
        weight[i] = residual[i] / row[i];
        seen += sum * weight[i];
        pairs += earlier * residual[i];
        earlier += residual[i];
    }
    const double real = seen > 0 ? 1 - CHANCE * pairs / job->effective / seen : 1;
    return fmax(1 / fmax(real, LEAST_CORRELATION) - 2, 0);
}

/* As far as a variable stands alone, and so has no dependence that shrinking could spoil. */
static double aloneness(double residual)
{
    return pow(residual, 4);
}

/* Draws the deviations of dense variables together, as far as their differences are chance (after
 * James and Stein, 1961). Features in different units differ by far more, and stay apart. */
static void pool_deviations(const struct shrinkage_job *job, const double *residual,
                            double *deviation)
{
    const double size = (double)job->size;
    double mean = 0, spread = 0;
    for (size_t i = 0; i < job->size; i++)
        mean += log(deviation[i]) / size;
    for (size_t i = 0; i < job->size; i++)
        spread += pow(log(deviation[i]) - mean, 2) / size;

    /* About the variance of the logarithm of a deviation that rests on so many gradients. */
    const double chance = (1 + CHANCE / job->effective) / (2 * job->effective);
    const double pull = job->size > 3 && spread > 0 ? fmin(CHANCE * chance / spread, 1) : 0;
    for (size_t i = 0; i < job->size; i++)
        deviation[i] *= exp(pull * aloneness(residual[i] * job->hits[i] / job->gradients) *
                            (mean - log(deviation[i])));
}

void shrinkage_apply(const struct shrinkage_job *job, double *deviation, double *matrix)
{
    double residual[TRIANGLE_MOST], unit[TRIANGLE_MOST];
    find_residuals(job, matrix, residual);
    const double crowded = 1 / (1 + job->effective / (CROWDING * (double)job->size));
    const double ridge = ridge_for_chance(job, matrix, residual);
    for (size_t i = 0; i < job->size; i++) {
        double *row = matrix + triangle_row(i);
        deviation[i] *= sqrt(row[i]);
        unit[i] = 1 / sqrt(row[i] * (1 + crowded * residual[i] + ridge * aloneness(residual[i])));
#pragma omp simd
        for (size_t j = 0; j < i; j++)
            row[j] *= unit[i] * unit[j];
        row[i] = 1;
    }
    pool_deviations(job, residual, deviation);
}
