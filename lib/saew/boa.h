/* Bernstein Online Aggregation (Wintenberger, 2014), with a learning rate for each expert. */
#ifndef SAEW_BOA_H
#define SAEW_BOA_H

#include <math.h>

/* Less than this counts as no regret, since dividing by it could overflow. */
#define BOA_LEAST_VARIANCE 1e-280

/* All zeros is an expert that has seen nothing. */
struct boa_expert {
    double regret;   /* R: the sum of r - eta r^2 */
    double variance; /* V: the sum of r^2 */
    double range;    /* M: the largest |r| */
};

/* Counts the regret r against one of K experts, and returns eta R: its weight is proportional to
 * its prior times the exponential of that. An expert with no regret so far keeps its prior. */
static inline double boa_expert_update(struct boa_expert *expert, double regret, double log_experts)
{
    expert->variance += regret * regret;
    if (!(expert->variance > BOA_LEAST_VARIANCE))
        return 0;
    if (fabs(regret) > expert->range)
        expert->range = fabs(regret);
    const double rate = 4 * expert->range * expert->range * log_experts > expert->variance
                            ? 0.5 / expert->range
                            : sqrt(log_experts / expert->variance);
    expert->regret += regret - rate * regret * regret;
    return rate * expert->regret;
}

#endif
