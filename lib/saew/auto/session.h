/* The `auto` schedule: BOA inside SAEW, with nothing to tune. docs/algorithm.md gives the method,
 * and session.c runs it. Each part has a header of its own, and knows nothing of this one. */
#ifndef SAEW_AUTO_SESSION_H
#define SAEW_AUTO_SESSION_H

#include "saew/auto/active.h"
#include "saew/auto/clipping.h"
#include "saew/auto/health.h"
#include "saew/auto/path.h"
#include "saew/auto/tail.h"
#include "saew/learner.h"

/* A run of gradients between two updates of BOA's weights. The active set's point is fixed in it.
 */
struct epoch {
    uint64_t start;     /* the step at which it began */
    uint64_t lag;       /* the largest that it has learned from */
    uint64_t gradients; /* fresh ones: those that were taken at its point */
    uint64_t clipped;   /* of them */
    double fresh_rows;  /* in them */
};

/* A run of epochs in one ball. */
struct session {
    uint64_t number;
    uint64_t start, last_start; /* the steps at which it began, and the one before it */
    uint64_t gradients, fresh_gradients;
    double rows, fresh_rows;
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

    uint64_t step; /* rows that have come, learned from or not */
    uint64_t ignored;
    double level;            /* the mean squared gradient, over what it was at first */
    struct scale dispersion; /* the gradients' variance over the curvature; 0 until it is guessed */
    struct epoch epoch;
    struct session session;
    struct clipping clipping;
    struct memory memory;
    struct sample sample;
    struct active active;
    struct tail tail;
    struct health health;
    struct path path;

    /* Scratch. */
    struct block reader;           /* one struct reader */
    struct sparse_buffer noise;    /* as wide as a gradient */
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

void session_learn(struct automatic *a, const struct learner_gradient *gradient);

#endif
