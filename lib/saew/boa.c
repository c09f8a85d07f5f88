#include "saew/boa.h"

#include <stdlib.h>

#include "base/error.h"

/* Squares of this can be summed for 2^64 steps without overflow. */
static const double LARGEST_REGRET = 1e140;

struct saew_boa {
    size_t experts;
    struct boa_expert *expert;
    double *log_prior;
    double *weight;
};

/* Turns log-weights into weights that sum to 1. */
static void normalise(double *weight, size_t count)
{
    double largest = -INFINITY;
    for (size_t k = 0; k < count; k++)
        largest = fmax(largest, weight[k]);
    double sum = 0;
    for (size_t k = 0; k < count; k++) {
        weight[k] = exp(weight[k] - largest);
        sum += weight[k];
    }
    for (size_t k = 0; k < count; k++)
        weight[k] /= sum;
}

static int check_prior(const double *prior, size_t experts, saew_error *error)
{
    size_t positive = 0;
    for (size_t k = 0; k < experts; k++) {
        if (!isfinite(prior[k]) || prior[k] < 0)
            return error_set(error, SAEW_INVALID,
                             "prior[%zu] is %g: it must be finite and not negative", k, prior[k]);
        positive += prior[k] > 0;
    }
    return positive ? SAEW_OK : error_set(error, SAEW_INVALID, "prior is 0 for every expert");
}

int saew_boa_new(saew_boa **boa, size_t experts, const double *prior, saew_error *error)
{
    *boa = NULL;
    if (experts == 0)
        return error_set(error, SAEW_INVALID, "experts must be at least 1");
    if (prior && check_prior(prior, experts, error))
        return SAEW_INVALID;
    saew_boa *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(error);
    made->experts = experts;
    made->expert = calloc(experts, sizeof *made->expert);
    made->log_prior = calloc(experts, sizeof *made->log_prior);
    made->weight = calloc(experts, sizeof *made->weight);
    if (!made->expert || !made->log_prior || !made->weight) {
        saew_boa_free(made);
        return error_no_memory(error);
    }
    for (size_t k = 0; prior && k < experts; k++)
        made->weight[k] = made->log_prior[k] = log(prior[k]);
    normalise(made->weight, experts);
    *boa = made;
    return SAEW_OK;
}

void saew_boa_free(saew_boa *boa)
{
    if (!boa)
        return;
    free(boa->expert);
    free(boa->log_prior);
    free(boa->weight);
    free(boa);
}

const double *saew_boa_weights(const saew_boa *boa)
{
    return boa->weight;
}

int saew_boa_update(saew_boa *boa, const double *regret, saew_error *error)
{
    for (size_t k = 0; k < boa->experts; k++)
        if (!(fabs(regret[k]) <= LARGEST_REGRET))
            return error_set(error, SAEW_INVALID,
                             "regret[%zu] is %g: it must be finite and at most %g in size", k,
                             regret[k], LARGEST_REGRET);
    const double log_experts = log((double)boa->experts);
    for (size_t k = 0; k < boa->experts; k++)
        boa->weight[k] =
            boa->log_prior[k] + boa_expert_update(&boa->expert[k], regret[k], log_experts);
    normalise(boa->weight, boa->experts);
    return SAEW_OK;
}
