#include "saew/auto/experts.h"

#include <math.h>

/* No log-weight falls further behind the best, so that an expert can return after a change. */
static const double FURTHEST_BEHIND = 10;

/* The boldest expert that is played has at least this weight. Without that the estimate would hold
 * a trace of every feature, and not be sparse. */
static const double LEAST_LAST = 0.15;

/* The rate falls by the root of 2 when the variance reaches this. Far less, and BOA would be slow
 * to leave its prior; far more, and the weights would never settle. */
static const double SETTLED_VARIANCE = 10;

const struct experts_prior FROM_START = {
    .count = EXPERTS, .favourite = 0, .fall = 3, .least_first = 0.02};

static double log_prior(const struct experts_prior *prior, size_t k)
{
    return -prior->fall * fabs((double)k - (double)prior->favourite);
}

static void weigh(struct experts *experts)
{
    const size_t count = experts->prior->count;
    double *weight = experts->weight;
    double best = -INFINITY;
    double sum = 0;
    for (size_t k = 0; k < count; k++)
        best = fmax(best, experts->log_weight[k]);
    for (size_t k = 0; k < count; k++) {
        experts->log_weight[k] = fmax(experts->log_weight[k] - best, -FURTHEST_BEHIND);
        sum += weight[k] = exp(experts->log_weight[k]);
    }
    for (size_t k = 0; k < count; k++)
        weight[k] /= sum;
    for (size_t k = count - 1; k > 0 && weight[k] < LEAST_LAST; k--) {
        weight[k - 1] += weight[k];
        weight[k] = 0;
    }
    for (size_t k = 0; k + 1 < count; k++) {
        if (weight[k] >= fmin(experts->prior->least_first, k ? LEAST_LAST * LEAST_LAST : 1))
            break;
        weight[k + 1] += weight[k];
        weight[k] = 0;
    }
}

void experts_init(struct experts *experts, const struct experts_prior *prior)
{
    *experts = (struct experts){.prior = prior};
    experts_forget(experts, 0);
}

void experts_update(struct experts *experts, const double *slope, double rate)
{
    const size_t count = experts->prior->count;
    const double played = experts_mix(experts, slope);
    for (size_t k = 0; k < count; k++)
        experts->variance += experts->weight[k] * pow(rate * (played - slope[k]), 2);
    rate /= sqrt(1 + experts->variance / SETTLED_VARIANCE);
    for (size_t k = 0; k < count; k++) {
        const double regret = rate * (played - slope[k]);
        const double bounded = regret / (1 + fabs(regret));
        if (isfinite(bounded))
            experts->log_weight[k] += bounded - bounded * bounded / 2;
    }
    weigh(experts);
}

void experts_forget(struct experts *experts, double kept)
{
    for (size_t k = 0; k < experts->prior->count; k++) {
        const double prior = log_prior(experts->prior, k);
        experts->log_weight[k] = prior + kept * (experts->log_weight[k] - prior);
    }
    experts->variance *= kept * kept;
    weigh(experts);
}

double experts_mix(const struct experts *experts, const double *value)
{
    double sum = 0;
    for (size_t k = 0; k < experts->prior->count; k++)
        sum += experts->weight[k] > 0 ? experts->weight[k] * value[k] : 0;
    return sum;
}

void experts_transfer(struct experts *experts, struct archive *archive)
{
    archive_finite(archive, experts->log_weight, experts->prior->count);
    archive_finite(archive, experts->weight, experts->prior->count);
    archive_f64(archive, &experts->variance, 1);
}
