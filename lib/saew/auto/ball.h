/* BOA with one learning rate on the corners of a weighted l1 ball, and the evidence that each
 * coordinate gathers meanwhile. Both cost time only for a gradient's non-zeros.
 *
 * The corners are centre +- radius * reach[j] * e[j], where reach[j] = 1 / sqrt(energy[j]). For the
 * gradient g, with u = +-rate * reach[j] * g[j] and b the weighted mean of u over all corners, BOA
 * adds (b - u) - (b - u)^2 to a corner's log-weight. The terms in b alone are the same for every
 * corner, so only those with g[j] != 0 change. */
#ifndef SAEW_AUTO_BALL_H
#define SAEW_AUTO_BALL_H

#include <stddef.h>
#include <stdint.h>

/* One cache line. The four sums run over all sessions. They forget because later rounds are added
 * with more weight, so nothing has to visit a coordinate that no gradient touches. */
struct coordinate {
    double centre;
    double up, down; /* the two corners' weights, before division by the ball's mass */
    double stamp;    /* LISTED, or the session of its last touch, or 0 if it never had one */
    double gradient; /* sum of gradients */
    double energy;   /* sum of squared gradients, in units of the noise level */
    double point;    /* sum of the points where they were taken */
    double weight;   /* sum of examples */
};

/* The stamp of a candidate. A session's end visits these, so they are never out of date. */
#define LISTED (-1.0)

struct ball {
    double session; /* an older stamp means that the corners are back at their prior */
    double era;     /* an older stamp means that the sums are forgotten too */
    double prior;   /* the weight that the two corners of a coordinate off the support share */
    double mass;    /* the sum of all corners' weights */
    double radius;
    double seen; /* coordinates that have had a gradient */
};

/* A coordinate's scale is too rough to judge a round by, or to move on, before this many rounds. */
#define YOUNG_ROUNDS 3.5

/* A squared gradient up to this many times its coordinate's usual one is never an outlier. */
#define LOUD 100.0

/* A coordinate with fewer rounds than this is allowed more, as it may have only seen small values.
 */
#define SETTLED_ROUNDS 8.0

/* A value whose square would lose its digits counts as zero. */
#define SMALLEST_SQUARE 1e-200

/* One gradient. `slot` may be NULL, for 0, 1, 2... For a single example, `noise` and `size_of` are
 * the values themselves. */
struct round {
    size_t size;
    const uint32_t *slot;
    const double *value;
    const double *noise;   /* the values less their mean, as far as that can be told */
    const double *size_of; /* their squares go to the energies */
    double weight;         /* of one round, for telling a coordinate's age from its weight */
    double voting;         /* the weight from which a coordinate votes on the level */
    double variance; /* a value's expected square, for a coordinate whose energy is its weight */
    double *ratio;   /* `measure` fills it for `learn`: each noise's square over the expected one */
    void *view;      /* of these slots, or NULL; `learn` uses it up */
    const uint32_t *ahead; /* with a view: as many slots that will be wanted next, and LANES more */
};

/* Sums over a round's coordinates, taken before it is learned. The `offset` is the point less the
 * centre, and the `lever` is the point less the average point. */
struct measures {
    double touched;
    double voters, level;        /* the coordinates that vote, and the sum of their ratios */
    double loudest;              /* the largest ratio, with young coordinates discounted */
    double offset, offset_noise; /* of value * offset, and of noise * offset */
    double offset_variance;      /* of offset^2 * energy / weight */
    double lever, lever_noise;   /* of value * lever, and of noise * lever */
    double sketch;               /* of value * reach: one number that stands for the gradient */
    double lever_usual;          /* of average gradient * lever, for one example */
};

/* What a round adds, for each unit of its values. */
struct lesson {
    double rate;     /* BOA's learning rate */
    double mixture;  /* b */
    double gradient; /* to the sum of gradients */
    double energy;   /* to the energy, for each unit of a squared value */
    double weight;
    double inertia; /* the share of the added energy that the scale so far stands in for */
    double quiet;   /* a first value is dropped if the second one's ratio is below this */

    /* A coordinate is a candidate when (point_score * average point * sqrt(energy) -
     * gradient_score * gradient / sqrt(energy))^2 passes 1. */
    double point_score, gradient_score;
};

struct kernel {
    const char *name;

    /* Reads coordinates into `view`, in the form that the two below work on, and their point into
     * `point`. Either may be NULL. A view is aligned to a cache line, takes VIEW_VALUES doubles for
     * each slot, and only saves time. */
    void (*view)(const struct ball *ball, const struct coordinate *coordinates,
                 const uint32_t *slot, size_t size, void *view, double *point);
    void (*measure)(const struct ball *ball, const struct coordinate *coordinates,
                    const struct round *round, struct measures *measures);

    /* Returns the number of new candidates, whose slots it puts in `found`. */
    size_t (*learn)(struct ball *ball, struct coordinate *coordinates, const struct round *round,
                    const struct lesson *lesson, uint32_t *found);

    /* These two want a `size` that is a multiple of KERNEL_LANES. */
    double (*dot)(const double *a, const double *b, size_t size);
    void (*add)(double *to, double factor, const double *from, size_t size);
};

/* The most lanes of any path. A round's scratch has room for this many more values. */
enum {
    KERNEL_LANES = 8,
    VIEW_VALUES = 10,
};

/* The widest path that the processor runs. */
const struct kernel *kernel_best(void);

/* All the paths that it runs, the portable one first. Returns their number. */
size_t kernel_all(const struct kernel *kernels[3]);

extern const struct kernel kernel_portable, kernel_avx2, kernel_avx512;

#endif
