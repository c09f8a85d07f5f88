/* The `auto` schedule: BOA inside SAEW, with nothing to tune. docs/algorithm.md gives the method,
 * and session.c runs it. Each part has a header of its own, and knows nothing of this one. */
#ifndef SAEW_AUTO_SESSION_H
#define SAEW_AUTO_SESSION_H

#include "saew/auto/active.h"
#include "saew/auto/clipping.h"
#include "saew/auto/dispersion.h"
#include "saew/auto/health.h"
#include "saew/auto/memory.h"
#include "saew/auto/path.h"
#include "saew/auto/repeats.h"
#include "saew/auto/sample.h"
#include "saew/auto/tail.h"
#include "saew/auto/work.h"
#include "saew/learner.h"

/* A run of gradients between two updates of BOA's weights. The active set's point is fixed in it.
 */
struct epoch {
    uint64_t lag;       /* the largest that it has learned from */
    uint64_t gradients; /* fresh ones: those that were taken at its point */
    uint64_t outliers;  /* of them */
    double rows;        /* in them */
    double log_sizes;   /* summed over the outliers */
};

/* A run of epochs in one ball. */
struct session {
    uint64_t number;
    uint64_t start, last_start; /* the steps at which it began, and the one before it */
    double rows;                /* learned, fresh or not */
    double solved_rows;         /* that its experts rest on */
    struct secant secant;       /* of the active set */
    struct tail_steps steps;
    bool brief;     /* its gradients are expected to be nearly all mean */
    bool saturated; /* the last session's were */
    bool exact;     /* the last session's were */
    bool halved;    /* its first half is over */
};

struct automatic {
    struct learner learner;
    const struct kernel *kernel;
    size_t max_nonzero;  /* of an estimate */
    size_t most_in_tail; /* that a session starts with */
    size_t slots;
    struct block coordinates; /* struct coordinate, by slot */
    struct block start;       /* double, by slot; points are offsets from it */
    bool started;             /* it is not all zeros */

    uint64_t step;       /* rows that have come, learned from or not */
    uint64_t surge_step; /* at the last surge, before which the gradients' size says nothing */
    uint64_t noisy_step; /* at the end of the last session whose gradients had noise */
    uint64_t ignored;
    double distance; /* of the last session's point from the average point */
    struct dispersion dispersion;
    struct ball ball;
    struct epoch epoch;
    struct repeats repeats;
    struct session session;
    struct clipping clipping;
    struct memory memory;
    struct sample sample;
    struct active active;
    struct tail tail;
    struct work work;
    struct health health;
    struct path path;

    /* Scratch. */
    struct block reader;           /* one struct reader */
    struct sparse_buffer clipped;  /* as wide as a gradient */
    struct sparse_buffer ranking;  /* as many as the candidates */
    struct sparse_buffer estimate; /* the same */
};

/* By slot, or NULL if it is all zeros. */
static inline const double *start_of(const struct automatic *a)
{
    return a->started ? a->start.bytes : NULL;
}

static inline struct point_parts parts_of(const struct automatic *a)
{
    return (struct point_parts){a->kernel, a->coordinates.bytes, a->active.seats.bytes,
                                &a->tail.rule, a->tail.dropped.bytes};
}

/* The whole length of a move, of which the active set made `moved`. */
static inline double session_move(const struct automatic *a, double moved)
{
    return ball_move(moved, a->tail.rule.dispersion, a->memory.rows);
}

/* Whether so many outliers in a few gradients may be chance. That is known only of independent
 * rows. */
static inline bool session_expects(const struct automatic *a, uint64_t outliers)
{
    return a->memory.inflation < CORRELATED && clipping_expects(&a->clipping, outliers);
}

void session_init(struct automatic *a);

/* Makes the start the favourite among the experts. */
void session_favour_start(struct automatic *a);

/* Plays BOA's mixture, within the ball. */
void session_begin_epoch(struct automatic *a);

void session_learn(struct automatic *a, const struct learner_gradient *gradient);

#endif
