/* The score test of adding z = a * b to a fitted model, for many pairs of features at once. With g
 * and h the slope and curvature of a row's loss, and r what a regression on 1, a and b leaves of z,
 *
 *     chi-squared = (sum g r)^2 / max(dispersion * sum h r^2, sum (g r)^2)
 *
 * So a shift or scale of a factor changes nothing, and nor does the Lasso's shrinking of a and b.
 * The second variance keeps an outlier, or rows that are only noisier, from scoring high. */
#ifndef SAEW_FEATURES_PAIR_SCORES_H
#define SAEW_FEATURES_PAIR_SCORES_H

#include "base/map.h"
#include "features/cross_set.h"

/* A row's g and h, with its weight, and the variance of g that it shows. */
struct residual {
    double slope, curvature, squared;
};

struct scored_pair {
    uint32_t left, right;
    size_t rows;        /* that have both */
    double score;       /* chi-squared */
    double information; /* 1 / the variance of its weight */
};

/* All zeros is empty. */
struct pair_scores {
    size_t count;
    struct block pair; /* struct scored_pair */
};

static inline uint64_t pair_key(uint32_t a, uint32_t b)
{
    return a < b ? (uint64_t)a << 32 | b : (uint64_t)b << 32 | a;
}

enum {
    PAIR_WIDEST_ROW = 64,
    PAIR_BYTES = 192, /* while they are scored */
};

/* Scores the first `most` pairs that share a row, and lists those whose product says more than its
 * factors do. Rows have PAIR_WIDEST_ROW values at most. Returns false with no memory. */
bool pair_scores_make(struct pair_scores *scores, const struct row_batch *rows, size_t slots,
                      const struct residual *residual, size_t most);

#endif
