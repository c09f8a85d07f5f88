/* Problems drawn at random from what an ordinary user may bring, and learned from their gradients.
 * A draw crosses the loss, the labels' size, the noise, the columns' shape, units and means, the
 * batch size and the number of producers. Fixed cases can be tuned to, and these cannot. */
#ifndef TESTS_SWEEP_H
#define TESTS_SWEEP_H

#include <stdbool.h>
#include <stdint.h>

/* Of the last estimate, on new rows. */
struct outcome {
    double share; /* of the truth's gain over the best constant */
    double ratio; /* its loss over the truth's */
    char draw[200];
};

struct outcome sweep_learn(uint64_t seed);

static inline bool outcome_is_close(const struct outcome *outcome)
{
    return outcome->share >= 0.95 && outcome->ratio <= 1.1;
}

static inline bool outcome_is_wrong(const struct outcome *outcome)
{
    return !(outcome->share >= 0.5);
}

#endif
