/* The state of the `auto` schedule, and the parts that it is made of. docs/algorithm.md explains
 * the method; session.c is the place to start reading.
 *
 * Nothing here has a unit of its own. Gradients are measured against their coordinate's energy, and
 * the one link between the units of gradients and of points is the temperature: the variance of the
 * gradients over the curvature of the risk. A coordinate's standard error is the temperature over
 * the root of its energy, and a "score" is a distance in standard errors. */
#ifndef SAEW_AUTO_STATE_H
#define SAEW_AUTO_STATE_H

#include <math.h>

#include "ball.h"
#include "lib/block.h"
#include "lib/learner.h"
#include "sample.h"

enum {
    MOST_CANDIDATES = 3 * LEARNER_MOST_NONZERO, /* kept, chosen, and as many that may be next */
    POOL = 512,                                 /* candidates searched for correlations */
    WHITENED = 96,                              /* of them, those that are solved for together */
};

enum role {
    KEPT = 1,      /* never projected away */
    STARTED = 2,   /* began at the user's value, and has too little evidence yet to be judged */
    SUPPORTED = 4, /* in the centre's support */
    IN_BLOCK = 8,  /* a member of the whitened block */
};

/* A coordinate that the projection looks at. All others are zero in the centre and the estimate. */
struct candidate {
    uint32_t slot;
    uint32_t roles;
    double gradient, energy, point, weight; /* its sums when the session opened */
};

/* A candidate's evidence, in standard errors, and what the projection makes of it. */
struct evidence {
    double unit;  /* standard errors in one unit of the coordinate; 0 with no evidence */
    double mean;  /* the average point */
    double pull;  /* the average gradient, negated: how far the optimum lies from that point */
    double worth; /* what the fit loses without it, as a chi-squared */
    double value; /* in the coordinate's own unit */
    double doubt;
    bool chosen;
};

struct ranked {
    double worth;
    uint32_t at;
};

/* The candidates whose gradients are correlated, and their correlation matrix. */
struct whitening {
    uint32_t size;
    uint32_t member[WHITENED]; /* positions in the list of candidates */
    struct block matrix;       /* double[size][size] */
};

/* What the current session has seen. */
struct session {
    double length; /* examples after which it ends */
    double rounds, examples, lag;
    double level, level_squares; /* of the rounds' squared sizes, over the expected ones */
    double gain, surge;          /* cumulative sums that rise when the past is no guide */
    double opening_mass, boldness, cost, primed, faintest;
    double flat[4];

    /* The regression that finds the temperature: see temperature.c. */
    double work, variance, actual;
    double offset_variance, offset_variance_apart;
};

/* The first sessions' search for the temperature's order of magnitude: see search.c. */
struct search {
    double direction; /* 1 while the ball is too small, -1 while too large, 0 at first */
    double evidence;
};

/* What is known of the stream as a whole. */
struct stream {
    double weight; /* of one example now; older ones were added with less */
    double level;  /* the noise level: the unit of the energies */
    double memory; /* the sum of the examples' weights */
    double spread; /* the sum of their squared weights, which gives the sums' variance */
    double temperature;
    double certainty; /* of the temperature: one over its relative variance; 0 during the search */
    double kurtosis;  /* of the rounds' sizes */
    double patience;  /* multiplies the size from which a round is an outlier */
    double count;     /* examples in a usual round */
    double lag;       /* examples usually in flight */
    double coupling;  /* how much correlation multiplies the curvature that the points feel */
    double price;     /* of a coordinate, as of the last projection */
    double support;
    double leaning, daring, dared, units, run, run_logs, peak, streak, streak_level, rounds, age,
        curvature, caution, last_count;
    double flat[4], flat_rounds;
    double recent;
    double reach; /* of a typical corner, for reporting the radius */
    double clipped, ignored, restarts;
};

struct automatic {
    struct learner learner;
    const struct kernel *kernel;
    size_t max_nonzero;
    size_t slots;

    struct ball ball;
    struct stream stream;
    struct session session;
    struct search search;
    struct sample sample;
    struct whitening whitening;
    struct block coordinates; /* struct coordinate, by slot */
    struct block
        last; /* double, by slot: its last value for one example, in a gradient of several */
    struct block candidates; /* struct candidate */
    uint32_t candidate_count;

    /* Scratch. */
    struct block round;    /* three doubles and a slot for each value of a gradient */
    struct block evidence; /* struct evidence, by candidate */
    struct block ranking;  /* struct ranked */
    struct block estimate; /* a double and a slot for each candidate */
    struct block algebra;  /* double */
};

static inline bool searching(const struct automatic *a)
{
    return a->stream.certainty == 0;
}

/* Turns one over the root of a stored energy into one over the root of the true one. */
static inline double energy_unit(const struct stream *stream)
{
    return sqrt(stream->weight) / sqrt(stream->level);
}

static inline struct coordinate *coordinate_of(const struct automatic *a, size_t candidate)
{
    const struct candidate *candidates = a->candidates.bytes;
    return (struct coordinate *)a->coordinates.bytes + candidates[candidate].slot;
}

/* session.c */
void session_learn(struct automatic *a, const struct learner_gradient *gradient);
void session_open(struct automatic *a);

/* candidates.c: `enlist` gives the slot's candidate, or NULL if the list is full. */
struct candidate *candidates_enlist(struct automatic *a, uint32_t slot);
void candidates_enlist_sampled(struct automatic *a);
void candidates_weigh(struct automatic *a);
void candidates_prune(struct automatic *a);

/* guard.c: measures a round, cutting down outliers. Gives its squared size over the expected one,
 * and the share of it that is to be learned. */
struct verdict {
    double level;
    double trust;
    double cut;
};
struct verdict guard_round(struct automatic *a, const struct learner_gradient *gradient,
                           struct round *round, struct measures *measures, double *spare);

void guard_mark(struct automatic *a, const struct round *round, const double *given);

/* search.c: returns true when the session has shown whether the ball is too small or too large. */
bool search_observe(struct automatic *a, double vote);
void search_step(struct automatic *a);

/* temperature.c */
void temperature_observe(struct session *session, const struct measures *measures, double examples,
                         struct verdict verdict);
bool temperature_overshot(const struct automatic *a, double level);
void temperature_update(struct automatic *a, double level, bool drifted);

/* memory.c */
bool memory_follow_drift(struct automatic *a, double level);
void memory_age(struct automatic *a, double level);
void memory_forget(struct automatic *a, double factor);
void memory_erase(struct automatic *a);

/* whiten.c */
size_t whiten_scratch(size_t slots);
void whiten(struct automatic *a);

/* solve.c: the block's algebra. `in` says which members are free; the others are held at zero. */
void solve_product(const struct whitening *block, const double *x, double *product);
double solve_subset(const struct whitening *block, const bool *in, const double *right,
                    double *solution, double *scratch);
void solve_worths(const struct whitening *block, const bool *forced, const double *right,
                  double *worth, double *scratch);

/* project.c: fills in each candidate's worth, and the values of those worth `strictness` times
 * their price. Returns the price. */
double project(struct automatic *a, double strictness);
void ranking_sort(struct ranked *ranking, size_t count);

#endif
