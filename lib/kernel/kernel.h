/* The loops that visit every value of a gradient, and three loops of dense algebra. They are
 * written once, in the .inc files, and compiled for each instruction set. The paths agree to
 * rounding, not to the bit. docs/algorithm.md has the formulas. */
#ifndef SAEW_KERNEL_KERNEL_H
#define SAEW_KERNEL_KERNEL_H

#include <stdbool.h>

#include "base/sparse.h"
#include "kernel/triangle.h"

enum {
    EXPERTS = 8, /* truncations that BOA weighs, from the sparsest to the densest */
    COORDINATE_SUMS = 4,
    KERNEL_PATHS = 3,
    READING_MOST = 64,
    HIT_BITS = 20,
    SEAT_BITS = 10,
    FLAG_BITS = 2,
    MOST_HITS = (1 << HIT_BITS) - 1,
};

enum coordinate_flag {
    KEPT = 1,   /* never projected away */
    LISTED = 2, /* among the tail's candidates; an unlisted coordinate is at its start */
};

/* So that a coordinate takes 36 bytes. */
typedef double unpadded __attribute__((aligned(4)));

/* What is remembered of one coordinate. The sums run over the gradients that were not 0 there. */
struct coordinate {
    unpadded gradient; /* G, the sum of gradients */
    unpadded squares;  /* V, the sum of squared gradients; see counted_square */
    unpadded mean;     /* the average point, as an offset from the start */
    unpadded rows;     /* the examples in those gradients */
    union {
        struct {
            uint32_t hits : HIT_BITS;  /* those gradients, none forgotten, up to MOST_HITS */
            uint32_t seat : SEAT_BITS; /* its place in the active set, from 1; 0 in the tail */
            uint32_t flags : FLAG_BITS;
        };
        uint32_t tag;
    };
};

/* Into the second cache. It may lie across two lines. */
static inline __attribute__((always_inline)) void coordinate_prefetch(const struct coordinate *own)
{
    __builtin_prefetch(own, 0, 2);
    __builtin_prefetch(&own->tag, 0, 2);
}

/* A member of the active set, as a step sees it. */
struct seat {
    double point;
    double sum, squares; /* of the epoch's fresh gradients */
    double alternating;  /* their sum with every other sign changed */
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

/* The prior with this share of its hits `left`, for one number or a vector of them. */
#define FADED_PRIOR(prior, left) ((prior) * (left) * (left) * (left))

/* A run of coordinates, copied field by field so that they load as vectors. All zeros is empty. */
struct reading {
    _Alignas(64) double gradient[READING_MOST];
    double squares[READING_MOST], mean[READING_MOST], rows[READING_MOST];
    uint32_t tag[READING_MOST];
    struct coordinate *coordinate[READING_MOST];

    /* These are filled in by `play`. */
    double point[READING_MOST];
    double chi_squared[READING_MOST]; /* as if it were in the tail */
    double estimate[READING_MOST];    /* before any truncation; 0 unless the tail plays it */
    double step[READING_MOST];        /* the part of that which is -phi G / (V + prior) */
    double shrunk[READING_MOST];      /* prior / (V + prior) */
    double inclusion[READING_MOST];   /* the total weight of the experts that keep it */

    size_t size;
    struct coordinate spare; /* for the lanes past the end; it stays all zeros */
};

/* How a gradient is learned. */
struct lesson {
    double count;        /* its examples */
    double unit;         /* the factor that brings it to the learner's units */
    double sign;         /* of its turn in a seat's alternating sum */
    double cut;          /* the factor that makes it no outlier; its rows count for that much */
    double weight;       /* in the sums */
    double most_square;  /* no value's square passes this many of its coordinate's usual ones */
    double usual_square; /* of a value of a rare coordinate */
    double usual_value;  /* the root of that, or the size of a rare event */
    double smallness;    /* one over the gradient's size; see counted_square */
    double memory;       /* no coordinate remembers more rows */
    double recency;      /* a rare coordinate's hit t has the weight t to this power */
    const double *stale; /* by seat, the point at which it was taken; NULL if it is fresh */
    size_t stride;       /* between the seats there */
    double listed_chi_squared; /* so much makes a coordinate a candidate */
    double frequent_rows;      /* so many do too, and make it frequent */
};

/* Sums over the tail's part of a gradient g. */
struct tail_sums {
    double expert[EXPERTS];          /* g . the expert's point */
    double newton;                   /* g . the Newton steps in the point */
    double shrinkage;                /* g . what the prior took off the point */
    double rare_squares, rare_count; /* of the values of rare coordinates, each over its hits */
    double first_hits;               /* coordinates that had none before */
};

/* Over a gradient's values: log2 of the square over the coordinate's mean square for one example,
 * weighted by the coordinate's rows. */
struct size_sums {
    double logs, weight;
    bool any; /* some value is not 0 */
};

struct kernel {
    const char *name;

    /* Reads at most READING_MOST coordinates: those at `slot`, or with none the first ones. */
    void (*gather)(struct reading *reading, const struct coordinate *coordinates,
                   const uint32_t *slot, size_t size);

    /* `seats[0]` stands for the tail, and is all zeros. */
    void (*play)(struct reading *reading, const struct point_rule *rule, const struct seat *seats);

    /* Adds a gradient's values at these coordinates to `sums`. */
    void (*measure)(const struct reading *reading, const double *values, struct size_sums *sums);

    /* Learns them, after `play`, and adds to `sums`. That uses the reading up. `clipped`, if not
     * NULL, gets the values as they were learned. Returns a bit for each new candidate. */
    uint64_t (*learn)(struct reading *reading, const struct point_rule *rule,
                      const struct lesson *lesson, const double *values, struct seat *seats,
                      struct tail_sums *sums, double *clipped);

    void (*add)(double *to, double factor, const double *from, size_t size);

    /* Adds each vector's outer product, times its factor, to a triangle of `size` rows. */
    void (*add_products)(double *matrix, size_t size, const struct panel *panel);

    /* Writes such a triangle times a vector, and returns the vector times that. */
    double (*multiply)(const double *matrix, size_t size, const double *vector, double *product);
};

/* The widest path that the processor runs. */
const struct kernel *kernel_best(void);

/* All the paths that it runs, the portable one first. Returns their number. */
size_t kernel_all(const struct kernel *kernels[KERNEL_PATHS]);

extern const struct kernel kernel_portable, kernel_avx2, kernel_avx512;

#endif
