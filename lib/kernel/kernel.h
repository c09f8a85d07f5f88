/* The loops that visit every value of a gradient, and two loops of dense algebra. They are written
 * once, in body.inc, and compiled for each instruction set. The paths agree to rounding, not to the
 * bit. docs/algorithm.md has the formulas. */
#ifndef SAEW_KERNEL_KERNEL_H
#define SAEW_KERNEL_KERNEL_H

#include <stdbool.h>

#include "base/sparse.h"

enum {
    EXPERTS = 8, /* truncations that BOA weighs, from the sparsest to the densest */
    COORDINATE_SUMS = 4,
    KERNEL_PATHS = 3,
};

enum coordinate_flag {
    KEPT = 1,   /* never projected away */
    LISTED = 2, /* among the tail's candidates; an unlisted coordinate is at its start */
};

/* What is remembered of one coordinate. The sums run over the gradients that were not 0 there. */
struct coordinate {
    union {
        struct {
            double gradient; /* G, the sum of gradients */
            double squares;  /* V, the sum of squared gradients */
            double mean;     /* the average point, as an offset from the start */
            double rows;     /* the examples in those gradients */
        };
        double sums[COORDINATE_SUMS];
    };
    float hits;    /* the number of those gradients, none forgotten */
    uint16_t seat; /* its place in the active set, from 1; 0 in the tail */
    uint16_t flags;
};

/* A member of the active set, as a step sees it. */
struct seat {
    double point;
    double last;    /* the last epoch's point, at which stale gradients were taken */
    double mean;    /* of one row's recent gradients */
    double sum;     /* of the epoch's fresh gradients */
    double squares; /* of the session's fresh gradients */
};

/* All that turns a coordinate's sums into its point. */
struct point_rule {
    double dispersion, inverse_dispersion; /* both 0 until it has been guessed */
    double prior;                          /* added to the V of a coordinate with no hits yet */
    double prior_decay;                    /* the prior is gone after one over this many hits */
    double floor;                          /* the least chi-squared that is played */
    double most_rows;                      /* a coordinate with more waits for a seat */
    double threshold[EXPERTS];             /* expert k keeps what has a larger chi-squared */
    double weight[EXPERTS];
};

/* One coordinate's Newton estimate, before any truncation. */
struct newton {
    double value, chi_squared;
};

/* How a gradient is learned. */
struct lesson {
    double count;        /* its examples */
    double cut;          /* the factor that makes it no outlier, and its weight */
    double most_square;  /* no value's square passes this many of its coordinate's usual ones */
    double usual_square; /* of a value of a rare coordinate */
    double memory;       /* no coordinate remembers more rows */
    double centring;     /* times a seat's mean is taken out of its noise */
    double recency;      /* a tail coordinate's hit t has the weight t to this power */
    double fresh;        /* 1 if it was taken at this epoch's point, else 0 */
    double listed_chi_squared, listed_rows; /* either makes a coordinate a candidate */
    double *noise;                          /* if not NULL, receives the values less that mean */
    uint32_t *found;                        /* receives the slots of new candidates */
};

/* Sums over the tail's part of a gradient g. */
struct tail_sums {
    double expert[EXPERTS];          /* g . the expert's point */
    double newton;                   /* g . the Newton steps in the point */
    double shrinkage;                /* g . what the prior took off the point */
    double rare_squares, rare_count; /* of the values of rare coordinates, each over its hits */
};

/* Over a gradient's values: log2 of the square over the coordinate's mean square for one example,
 * weighted by the coordinate's rows. */
struct size_sums {
    double logs, weight;
    bool any; /* some value is not 0 */
};

struct kernel {
    const char *name;

    /* `seats[0]` stands for the tail, and its point is 0. */
    void (*point)(const struct point_rule *rule, const struct coordinate *coordinates,
                  const struct seat *seats, const uint32_t *slot, size_t size, double *point);

    /* Each coordinate's estimate and chi-squared, as if it were in the tail. */
    void (*newton)(const struct point_rule *rule, const struct coordinate *coordinates,
                   const uint32_t *slot, size_t size, struct newton *newton);

    struct size_sums (*measure)(const struct coordinate *coordinates, struct sparse gradient);

    /* Adds to `sums`. Returns the number of slots in `found`; `*new_count` grows by the number of
     * coordinates that had their first hit. */
    size_t (*learn)(const struct point_rule *rule, const struct lesson *lesson,
                    struct coordinate *coordinates, struct seat *seats, struct sparse gradient,
                    struct tail_sums *sums, uint64_t *new_count);

    void (*add)(double *to, double factor, const double *from, size_t size);
};

/* The widest path that the processor runs. */
const struct kernel *kernel_best(void);

/* All the paths that it runs, the portable one first. Returns their number. */
size_t kernel_all(const struct kernel *kernels[KERNEL_PATHS]);

extern const struct kernel kernel_portable, kernel_avx2, kernel_avx512;

#endif
