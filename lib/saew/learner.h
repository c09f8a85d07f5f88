/* What a model asks of a SAEW schedule. A learner sees only gradients, over slots: the numbers
 * 0, 1, 2... that the feature table gives to coordinates. Wherever a list of slots is NULL, it
 * stands for 0, 1, ... size - 1. */
#ifndef SAEW_LEARNER_H
#define SAEW_LEARNER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "base/archive.h"
#include "base/sparse.h"
#include "saew/assessment.h"

/* The most coordinates that the `auto` schedule chooses, keeps or starts from: each on its own. */
enum {
    LEARNER_MOST_NONZERO = 1 << 20
};

struct learner_gradient {
    size_t size;
    const uint32_t *slot; /* reserved, and none twice */
    const double *value;  /* finite */
    uint64_t count;       /* examples summed in it; at least 1 */
    uint64_t lag;         /* examples learned since its point was read */
    double curvature;     /* the second derivative in the intercept, or 0; only `assess` uses it */
};

struct learner_status {
    uint64_t session;
    double radius;
    double error_bound;  /* on the l1 error, or 0 where the schedule gives none */
    uint64_t clipped;    /* gradients cut down for their size */
    uint64_t ignored;    /* gradients too old to count at all */
    uint64_t restarts;   /* times that drift made it drop the past */
    const char *warning; /* why learning is not working, or NULL */
    size_t memory;       /* bytes held */
};

struct learner {
    const struct learner_ops *ops;
};

struct learner_ops {
    uint32_t layout; /* changes whenever what `transfer` writes does */

    void (*free)(struct learner *learner);

    /* Makes room for slots below `slots`, and for gradients of `widest` values. It is the only call
     * besides `assess` and `transfer` that allocates, and has no effect on what is learned. */
    bool (*reserve)(struct learner *learner, size_t slots, size_t widest);

    /* Before the first update: this slot is never projected away; the centre starts here. */
    void (*keep)(struct learner *learner, uint32_t slot);
    void (*start)(struct learner *learner, uint32_t slot, double value);

    /* Forgets a reserved slot that is not kept, so that another feature can have it. It is then 0
     * in the point and the estimate until a gradient touches it. */
    void (*free_slot)(struct learner *learner, uint32_t slot);

    /* A hint that these slots are about to be used. */
    void (*prefetch)(const struct learner *learner, const uint32_t *slot, size_t size);

    /* A reserved slot that no gradient has touched reads as 0. */
    void (*point)(const struct learner *learner, const uint32_t *slot, size_t size, double *point);
    void (*update)(struct learner *learner, const struct learner_gradient *gradient);

    /* Changes nothing but scratch space, and is valid until the next call on the learner. It is far
     * dearer than an update: not for every row. */
    struct sparse (*estimate)(struct learner *learner);
    struct learner_status (*status)(const struct learner *learner);

    /* Fills in what it knows of these weights, and changes nothing. With `intercept`, that is its
     * slot 0, and their slots are one less than its own. Returns false with no memory. */
    bool (*assess)(const struct learner *learner, struct sparse weights, bool intercept,
                   struct assessment *assessment);

    /* Saves the state, or loads it into a new learner with the same options and reserved slots. */
    void (*transfer)(struct learner *learner, struct archive *archive);
};

/* The `auto` schedule, or NULL with no memory. A `max_nonzero` of 0 leaves the limit to it. Kept
 * slots do not count towards it. */
struct learner *auto_new(size_t max_nonzero);

#endif
