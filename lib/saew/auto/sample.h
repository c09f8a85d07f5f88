/* A bounded sample of past gradients, from which the correlations between coordinates are taken.
 * A round's chance of being in it is proportional to its weight, so it forgets as the sums do. */
#ifndef SAEW_AUTO_SAMPLE_H
#define SAEW_AUTO_SAMPLE_H

#include "ball.h"
#include "base/archive.h"
#include "base/block.h"

/* Enough rounds to tell a correlation of 0.2 from none, and few enough values to stay in cache. */
enum {
    SAMPLE_ROUNDS = 512,
    SAMPLE_VALUES = 1 << 18
};

struct sample {
    uint64_t rounds;
    uint64_t random;
    double bar; /* a round is in the sample while its key is below this; 0 lets all in */
    double key[SAMPLE_ROUNDS];
    uint32_t start[SAMPLE_ROUNDS + 1];
    struct block slot;  /* uint32_t */
    struct block value; /* double */
};

bool sample_reserve(struct sample *sample, size_t widest);
void sample_free(struct sample *sample);
size_t sample_memory(const struct sample *sample);
void sample_clear(struct sample *sample);

/* May keep the round's values, times sqrt(`square`). */
void sample_offer(struct sample *sample, const struct round *round, double weight, double square);

void sample_transfer(struct sample *sample, size_t slots, struct archive *archive);

#endif
