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
#include "base/block.h"
#include "saew/learner.h"
#include "sample.h"

enum {
    MOST_CANDIDATES = 3 * LEARNER_MOST_NONZERO, /* kept, chosen, and as many that may be next */
    WIDEST_VIEW = 256,      /* a view of more would not stay in the first cache */
    POOL = 512,             /* candidates searched for correlations */
    WHITENED = 96,          /* of them, those that are solved for together */
    WIDEST_GATHERED = 4096, /* coordinates in a sum of correlated gradients */
    TRIAL_ROUNDS = 5,       /* gradients that a young model gets at its first point */
};

/* The kurtosis of normal noise. Steps are smaller by the factor that a stream's exceeds it. */
#define NORMAL_KURTOSIS 3.0

/* The mean of a squared normal variable, over its geometric mean. */
#define MEAN_OVER_GEOMETRIC 3.56

/* The level and the temperature stay between this and its inverse, so that squares are finite. */
#define VAST 1e100

enum role {
    KEPT = 1,       /* never projected away */
    STARTED = 2,    /* began at the user's value, and has too little evidence yet to be judged */
    SUPPORTED = 4,  /* in the centre's support */
    IN_BLOCK = 8,   /* a member of the whitened block */
    REDUNDANT = 16, /* an exact combination of other members */
};

/* A coordinate that the projection looks at. All others are zero in the centre and the estimate. */
struct candidate {
    uint32_t slot;
    uint32_t roles;
    double gradient, point, weight; /* its sums when the session opened */
};

/* A candidate's evidence, in standard errors, and what the projection makes of it. */
struct evidence {
    double unit;   /* standard errors in one unit of the coordinate; 0 with no evidence */
    double mean;   /* the average point */
    double pull;   /* the average gradient, negated: how far the optimum lies from that point */
    double worth;  /* what the fit loses without it, as a chi-squared */
    double belief; /* the chance that it matters, or 0 if it is left out */
    double value;  /* in the coordinate's own unit */
};

struct ranked {
    double worth;
    uint32_t at;
};

/* The candidates that are solved for together, and their correlation matrix. */
struct whitening {
    uint32_t size;
    uint32_t entangled;        /* frequent coordinates outside it are correlated with it */
    uint32_t member[WHITENED]; /* positions in the list of candidates */
    double energy[WHITENED];   /* for each unit of weight, as the sample has it; 0 for its own */
    double carried[WHITENED];  /* what the average points of those outside add, as scores */
    struct block matrix;       /* double[size][size] */
};

/* How much the past counts: memory.c. */
struct memory {
    double weight; /* of one example now; older ones were added with less */
    double total;  /* of all examples' weights */
    double spread; /* the variance of the sums of gradients, in the units of total * weight */
    double rounds, examples; /* so far, none forgotten */
};

/* The size of the gradients: level.c and guard.c. */
struct noise {
    double level;        /* the unit of the energies */
    double highest;      /* level so far */
    double lowest;       /* since the last fresh start, but for where the loss had saturated */
    double units;        /* the unit of the sums of gradients */
    double recent;       /* the last few rounds' squared sizes, over the expected ones */
    double kurtosis;     /* of the same ratio */
    double patience;     /* multiplies the size from which a round is an outlier */
    double faint;        /* sessions in a row that were far below the level */
    double last_outlier; /* its round */
    double run;          /* rounds in a row that were far too large, or (negative) too small */
    double run_logs, run_squares; /* of the logarithms of their levels */
};

/* Gradients that sum several examples: batch.c. */
struct batches {
    double count; /* of the last one; 0 before the first */
    double tails; /* the kurtosis of a single coordinate */
    double rare;  /* the mean squared value of coordinates that are seldom touched */
};

/* The temperature, and how far it is trusted: temperature.c. */
struct heat {
    double temperature;
    double certainty; /* one over its relative variance; 0 during a search */
    double coupling;  /* how much correlation multiplies the curvature that the points feel */
    double curvature, curvature_level; /* the steepest that was measured, and the level then */
    double daring, dared;      /* the squared correction allowed and made, for each example */
    double stuck, stuck_level; /* sessions in a row that pulled one way, and their level */
};

/* The search for the temperature's order of magnitude: search.c. */
struct search {
    double direction; /* 1 while the ball is too small, -1 while too large, 0 at first */
    double descents;
    double often_zero; /* gradients have vanished even in the first ball */
    double exact;      /* the temperature, if such a one has shown it */
    double evidence;
    double faintest; /* the lowest level in this ball */
};

/* Whether gradients at one point are the same: repeats.c. */
struct repeats {
    double found;
    double rounds, next_trial;
    double first_square;
    double held;     /* examples since this trial began */
    double failures; /* trials in a row */
    double tried, fingerprint[TRIAL_ROUNDS];
};

/* Sums over the sketches of some rounds in a row. */
struct autocovariance {
    double rounds, sum, squares, products, last;
};

/* How far neighbouring rounds are alike, and the gradients that wait to be one round: serial.c. */
struct serial {
    struct autocovariance seen;
    double was_correlated;
    double wanted, gradients;
    double size, count, lag, weight;
};

struct gathered {
    struct block slot, value;
    struct block place; /* uint16_t, by slot: its position in those two */
};

/* What the current session has seen. The sums are over its rounds. */
struct session {
    double length;       /* examples after which it ends */
    double boldness;     /* the sum over all coordinates: see session.c */
    double opening_mass; /* less that of the coordinates seen, which come and go with `seen` */
    double reach;        /* turns one over the root of a stored energy into a true one's */
    double bar;          /* one over the score from which a coordinate becomes a candidate */
    double arrived;      /* examples, learned from or not */
    double primed;       /* a batch has shown the gradients' mean in this ball */
    double rounds, examples;
    double level, level_squares;
    double gain, surge;               /* cumulative sums that rise when the past is no guide */
    double cost;                      /* of gradient . lever */
    double work;                      /* the same, less the average gradient's part */
    double variance, actual_variance; /* of that, at the usual level and at each round's own */
    double usual_squares;             /* of that part */
    double coupled, uncoupled; /* of (noise . offset)^2, and what independent features would give */
};

/* Everything that is saved as a plain run of doubles. */
struct stream {
    double count;          /* examples in a usual round */
    double lag;            /* examples usually in flight */
    double support, price; /* as of the last projection */
    double corner;         /* a usual corner's distance over the radius, for reporting */
    double clipped, ignored, restarts;
    struct memory memory;
    struct noise noise;
    struct batches batches;
    struct heat heat;
    struct search search;
    struct repeats repeats;
    struct serial serial;
    struct session session;
};

/* The last coordinates that were read, ready for a gradient on them, and those to come: views.c. */
struct views {
    struct block view;
    size_t size, ahead_size; /* 0 for none */
    uint32_t slot[WIDEST_VIEW];
    uint32_t ahead[WIDEST_VIEW + KERNEL_LANES];
};

struct automatic {
    struct learner learner;
    const struct kernel *kernel;
    size_t max_nonzero;
    size_t slots;

    struct ball ball;
    struct stream stream;
    struct sample sample;
    struct whitening whitening;
    struct gathered gathered;
    struct block coordinates; /* struct coordinate, by slot */
    struct block last;        /* double, by slot: its mean value in the last batch that had it */
    struct block candidates;  /* struct candidate */
    uint32_t candidate_count;

    /* Scratch. */
    struct views views;
    struct block round;    /* ROUND_ARRAYS arrays of doubles, as wide as a gradient */
    struct block evidence; /* struct evidence, by candidate */
    struct block ranking;  /* struct ranked */
    struct block estimate; /* a double and a slot for each candidate */
    struct block algebra;  /* double */
};

enum round_array {
    RATIOS,
    CLIPPED,
    NOISES,
    SIZES,
    FOUND,
    DITHERED,
    ROUND_ARRAYS
};

/* What becomes of a round. */
struct verdict {
    double count;  /* examples in it */
    double weight; /* its row's, which is already in its values */
    double level;  /* its squared size over the expected one */
    double steady; /* the same, as far as it holds for all its coordinates alike */
    double cut;    /* the factor that makes it no outlier */
    double trust;  /* the weight that it is learned with: `weight`, `cut` and one for its age */
};

/* Unlike fmin and fmax, these are single instructions. */
static inline double lesser(double a, double b)
{
    return a < b ? a : b;
}

static inline double greater(double a, double b)
{
    return a > b ? a : b;
}

static inline double between(double low, double value, double high)
{
    return lesser(greater(value, low), high);
}

static inline bool is_count(double value)
{
    return value >= 0 && value < 0x1p63;
}

static inline bool searching(const struct stream *stream)
{
    return stream->heat.certainty == 0;
}

/* Examples remembered, in units of one that comes now. */
static inline double remembered(const struct stream *stream)
{
    return stream->memory.total / stream->memory.weight;
}

static inline double session_level(const struct session *s)
{
    return s->level / s->examples;
}

/* The current session's part of the examples remembered. */
static inline double session_share(const struct stream *stream)
{
    return lesser(stream->session.examples / remembered(stream), 1);
}

static inline double energy_unit(const struct stream *stream)
{
    return sqrt(stream->memory.weight) / sqrt(stream->noise.level);
}

/* The kurtosis of one coordinate, whose sums have this weight. */
static inline double tails_of(const struct stream *stream, double weight)
{
    const double frequency = lesser(weight / stream->memory.total, 1);
    const double kurtosis = stream->noise.kurtosis;
    return kurtosis + (1 - frequency) * greater(stream->batches.tails - kurtosis, 0);
}

static inline struct coordinate *coordinate_of(const struct automatic *a, size_t candidate)
{
    const struct candidate *candidates = a->candidates.bytes;
    return (struct coordinate *)a->coordinates.bytes + candidates[candidate].slot;
}

static inline uint32_t slot_of(const struct learner_gradient *gradient, size_t i)
{
    return gradient->slot ? gradient->slot[i] : (uint32_t)i;
}

static inline size_t slot_at(const struct round *round, size_t i)
{
    return round->slot ? round->slot[i] : i;
}

static inline struct coordinate *coordinate_at(const struct automatic *a, const struct round *round,
                                               size_t i)
{
    return (struct coordinate *)a->coordinates.bytes + slot_at(round, i);
}

static inline double *round_array(const struct automatic *a, size_t size, enum round_array which)
{
    return (double *)a->round.bytes + (size_t)which * (size + KERNEL_LANES);
}

/* views.c */
void views_expect(struct automatic *a, const uint32_t *slot, size_t size);
void views_point(struct automatic *a, const uint32_t *slot, size_t size, double *point);
void views_take(struct automatic *a, struct round *round);

/* repeats.c: returns whether the gradient is to be learned, and may add noise to it. */
bool repeats_admit(struct automatic *a, struct learner_gradient *gradient);

/* serial.c: `learn` makes rounds of gradients. */
void serial_learn(struct automatic *a, const struct learner_gradient *gradient);
void serial_observe(struct stream *stream, double sketch);
void serial_transfer(struct automatic *a, struct archive *archive);

/* round.c */
void round_learn(struct automatic *a, const struct learner_gradient *gradient);

/* session.c */
void session_open(struct automatic *a);
void session_observe(struct stream *stream, const struct measures *measures,
                     const struct verdict *verdict);
void session_go_on(struct automatic *a);

/* guard.c: `measure` cuts down outliers, and `mark` notes where it did, once the round is learned.
 */
void guard_measure(struct automatic *a, struct round *round, struct measures *measures,
                   struct verdict *verdict);
void guard_mark(struct automatic *a, const struct round *round, const double *given);

/* batch.c */
void batch_prime(struct automatic *a, const struct round *round, double count);
void batch_find_noise(struct automatic *a, struct round *round, double count);
void batch_track_tails(struct automatic *a, const struct round *round, double level);

/* level.c: `change` is the factor by which the session moves the level. */
enum run {
    NO_RUN,
    IN_RUN,
    NEW_UNITS
};
enum run level_follow_run(struct stream *stream, const struct verdict *verdict);
bool level_may_be_falling(const struct stream *stream);
double level_change(const struct stream *stream);
void level_update(struct stream *stream, double change);

/* search.c: `vote` also puts the round's measures in the form that the search wants. */
void search_begin(struct automatic *a, const struct round *round, double count);
void search_again(struct stream *stream);
double search_vote(struct automatic *a, struct measures *measures, const struct verdict *verdict);
bool search_holds_still(const struct search *search, const struct measures *measures, double vote);
void search_go_on(struct automatic *a, double vote, double level);

/* temperature.c */
bool temperature_overshot(const struct stream *stream, double change);
bool temperature_collapsed(const struct stream *stream);
void temperature_update(struct stream *stream, double change, bool overshot, bool drifted);

/* drift.c: returns whether the session contradicted the past. */
bool drift_follow(struct automatic *a);
bool drift_starts_afresh(struct automatic *a);

/* memory.c */
void memory_forget(struct stream *stream, double factor);
void memory_age(struct automatic *a, double change);
void memory_distrust(struct stream *stream, double leaning);
void memory_erase(struct automatic *a);

/* candidates.c: `enlist` gives the slot's candidate, or NULL if the list is full. */
struct candidate *candidates_enlist(struct automatic *a, uint32_t slot);
void candidates_enlist_sampled(struct automatic *a);
void candidates_weigh(struct automatic *a);
void candidates_rescale_block(struct automatic *a);
double candidates_maturity(const struct automatic *a, size_t candidate);
void candidates_prune(struct automatic *a);

/* whiten.c */
size_t whiten_scratch(size_t slots);
bool whiten_can_judge(const struct automatic *a, size_t candidate);
void whiten(struct automatic *a);

/* solve.c: the block's algebra. `in` says which members are free; the others are held at zero. */
void solve_product(const struct whitening *block, const double *x, double *product);
double solve_subset(const struct whitening *block, const bool *in, const double *ridge,
                    const double *right, double *solution, double *scratch);
void solve_worths(const struct whitening *block, const bool *in, const bool *forced,
                  const double *right, double *worth, double *scratch);

/* choose.c: gives each candidate its worth and belief, and returns the price of one more. */
double choose(struct automatic *a, double strictness);

/* project.c: gives each candidate its value. */
struct correction {
    double dared;   /* its squared length for each example, in the terms of heat.daring */
    double leaning; /* its squared length over frequent coordinates, as a chi-squared */
};
struct correction project(struct automatic *a);

/* ranking.c: the most worthy first. */
void ranking_sort(struct ranked *ranking, size_t count);

#endif
