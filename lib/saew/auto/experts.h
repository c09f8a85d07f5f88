/* BOA over a few experts that are ordered from the most cautious to the boldest.
 *
 * Expert k has the regret r_k = g . (played point - its point). Its log-weight gains
 * x - x^2 / 2 for x = rate r_k, bounded to (-1, 1). The rate starts at one over the dispersion, at
 * which the weights are a Bayesian posterior, and falls with the variance of the regrets. */
#ifndef SAEW_AUTO_EXPERTS_H
#define SAEW_AUTO_EXPERTS_H

#include "base/archive.h"
#include "kernel/kernel.h"

struct experts_prior {
    size_t count;     /* at most EXPERTS */
    size_t favourite; /* the log-prior falls by `fall` with each place away from it */
    double fall;
    double least_first; /* a first expert with less weight gives it to the next */
};

struct experts {
    const struct experts_prior *prior;
    double log_weight[EXPERTS];
    double variance;        /* of the regrets times the rate, under the weights */
    double weight[EXPERTS]; /* as played: those at either end are 0 if they were small */
};

/* For a model with a start, which is its first expert and the favourite. */
extern const struct experts_prior FROM_START;

void experts_init(struct experts *experts, const struct experts_prior *prior);

/* `slope[k]` is g . expert k's point, from any common origin. */
void experts_update(struct experts *experts, const double *slope, double rate);

/* Keeps this share of the evidence against the prior. */
void experts_forget(struct experts *experts, double kept);

/* The sum of `value[k]` under the weights. */
double experts_mix(const struct experts *experts, const double *value);

void experts_transfer(struct experts *experts, struct archive *archive);

#endif
