/* The tail: all coordinates outside the active set. Each takes its own Newton step at every
 * gradient, under a normal prior whose weight is learned, and BOA weighs truncations of the result.
 *
 * Only the candidates can be non-zero, so nothing ever visits all coordinates. A coordinate becomes
 * one when a gradient finds it frequent, or its chi-squared near the floor. */
#ifndef SAEW_AUTO_TAIL_H
#define SAEW_AUTO_TAIL_H

#include "saew/auto/experts.h"
#include "saew/auto/reader.h"
#include "saew/auto/scale.h"

enum {
    /* Non-zeros, unless `max_nonzero` asks for more. So many take some 20 ms to publish. */
    TAIL_USUAL_MOST = 1 << 18,

    /* Claims to a seat are below 1, plus this for a non-zero, and twice this for what is kept. */
    NONZERO_CLAIM = 2,
};

/* Sums over fresh gradients g of g . the tail's Newton steps, and of its square. */
struct tail_steps {
    double slope, squares;
};

struct tail {
    struct point_rule rule;
    struct experts experts;
    struct scale prior_weight; /* in hits of the usual size */
    double usual_square;       /* of a value of a rare coordinate */
    double usual_weight;       /* of the values that it is the mean of */
    struct tail_sums sums;     /* of this epoch */
    struct tail_steps steps;   /* of this epoch */
    double frequent_rows;      /* a coordinate with so many could take a seat */
    uint64_t seen;             /* coordinates that have had a hit */
    size_t size;
    struct block candidates; /* uint32_t */
    struct block dropped;    /* see point_parts; empty in a narrow model */
};

/* What the review of the candidates needs of the other parts. */
struct tail_review {
    struct point_parts parts;
    const double *start; /* by slot; NULL if all zeros */
    double memory;       /* no coordinate remembers more rows */
    double least_hits;   /* of a frequent one; a discount leaves rare ones with too many rows */
    size_t members, max_nonzero;
};

void tail_init(struct tail *tail);
void tail_favour_start(struct tail *tail);

/* Makes a coordinate a candidate. */
void tail_list(struct tail *tail, struct coordinate *coordinates, uint32_t slot);

/* Fills in the tail's part of a lesson, and takes in what the kernel made of it. For `event`, see
 * struct active. */
void tail_prepare(struct tail *tail, double event, struct lesson *lesson);
void tail_absorb(struct tail *tail, size_t found);

/* Ends an epoch: BOA weighs the experts, and the prior's weight is learned. */
void tail_judge(struct tail *tail, double rate);

/* From now on only the share `evenness` of the hits wear the prior away. */
void tail_fade_prior(struct tail *tail, double evenness);

/* Begins an epoch's sums. */
void tail_retract(struct tail *tail);

/* Brings the rule up to date. */
void tail_play(struct tail *tail, double dispersion, double event);

/* Ends a session: sets the floor, and drops the candidates that are far below it. Appends the
 * frequent ones to `frequent`, each with its claim to a seat. Returns how many are non-zero. */
size_t tail_review(struct tail *tail, const struct tail_review *review,
                   struct sparse_buffer *frequent);

/* Discounts the sums of the members and the other frequent coordinates. All by one factor, so that
 * they go on describing the same average point. The other factors change their units. */
void tail_discount(struct tail *tail, struct coordinate *coordinates, double discount,
                   double gradient_factor, double square_factor);

/* Keeps this share of the evidence for the experts and the prior. */
void tail_forget(struct tail *tail, double kept);

void tail_transfer(struct tail *tail, size_t slots, struct archive *archive);

#endif
