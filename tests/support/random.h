/* Seeded random numbers for tests and benchmarks. The state is any 64-bit seed. */
#ifndef TESTS_RANDOM_H
#define TESTS_RANDOM_H

#include <math.h>
#include <stddef.h>
#include <stdint.h>

/* The SplitMix64 generator. */
static inline uint64_t random_bits(uint64_t *state)
{
    uint64_t bits = *state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

static inline uint64_t random_below(uint64_t *state, uint64_t bound)
{
    return random_bits(state) % bound;
}

/* Strictly between 0 and 1. */
static inline double random_uniform(uint64_t *state)
{
    return ((double)(random_bits(state) >> 12) + 0.5) * 0x1p-52;
}

static inline double random_normal(uint64_t *state)
{
    const double length = sqrt(-2 * log(random_uniform(state)));
    return length * cos(2 * M_PI * random_uniform(state));
}

/* Drawing from a pool of normal numbers is far quicker than making each one. */
static inline double random_pooled_normal(uint64_t *state)
{
    enum {
        POOL = 1 << 16
    };
    static double pool[POOL];
    uint64_t own = 1;
    for (size_t i = pool[0] == 0 ? 0 : POOL; i < POOL; i += 2) {
        pool[i] = random_normal(&own);
        pool[i + 1] = -pool[i];
    }
    return pool[random_bits(state) % POOL];
}

#endif
