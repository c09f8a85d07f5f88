/* The published schedules, `fixed` and `confidence`. An update costs O(slots touched so far). */
#ifndef SAEW_PAPER_H
#define SAEW_PAPER_H

#include "saew/learner.h"

/* What they are told about the problem. */
struct constants {
    size_t dimension;      /* d; the slots touched so far, if they are more */
    double radius;         /* U */
    double alpha;          /* the risk's curvature */
    double exponent;       /* r, for `fixed` */
    double length_factor;  /* C, for `fixed` */
    double gradient_bound; /* B, for `confidence`; 0 stands for the largest seen */
    double delta;          /* for `confidence` */
};

/* NULL with no memory. */
struct learner *fixed_new(size_t max_nonzero, const struct constants *constants);
struct learner *confidence_new(size_t max_nonzero, const struct constants *constants);

/* Changes whenever their saved state does. */
enum {
    PAPER_LAYOUT = 1
};

#endif
