/* A model's options, validated and with their defaults filled in. */
#ifndef SAEW_SETTINGS_H
#define SAEW_SETTINGS_H

#include "loss/loss.h"
#include "saew/learner.h"

enum schedule {
    SCHEDULE_AUTO,
    SCHEDULE_FIXED,
    SCHEDULE_CONFIDENCE,
    SCHEDULE_GRID,
};

/* What `fixed` and `confidence` are told about the problem. */
struct constants {
    size_t dimension;      /* d; the slots touched so far, if they are more */
    double radius;         /* U */
    double alpha;          /* the risk's curvature */
    double exponent;       /* r, for `fixed` */
    double length_factor;  /* C, for `fixed` */
    double gradient_bound; /* B, for `confidence`; 0 stands for the largest seen */
    double delta;          /* for `confidence` */
};

struct settings {
    struct loss loss;
    enum schedule schedule;
    size_t max_nonzero; /* 0 sets no limit; kept slots and the intercept do not count */
    struct constants constants;
    bool layer;
    size_t window;

    /* No slot is twice in one list, and all are below `slots`. */
    size_t slots;
    size_t keep_count;
    uint32_t *keep;
    size_t start_count;
    uint32_t *start_slot;
    double *start_value;
    double start_intercept;
};

/* The paper's schedules, or NULL with no memory. An update costs O(slots touched so far). */
struct learner *fixed_new(size_t max_nonzero, const struct constants *constants);
struct learner *confidence_new(size_t max_nonzero, const struct constants *constants);

/* Changes whenever the saved state of those two does. */
enum {
    PAPER_LAYOUT = 1
};

/* A learner of the settings' schedule (`auto` for `grid`), with `keep` and `start` applied, or NULL
 * with no memory. With `intercept`, its slot 0 is the intercept and feature slot s is its s + 1. */
struct learner *settings_learner(const struct settings *settings, bool intercept);

#endif
