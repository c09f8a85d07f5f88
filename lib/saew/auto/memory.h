/* How much of the past counts. All sums are discounted at a session's end: a little always, more
 * while the gradients are shrinking, and nearly wholly when the session shows a change. */
#ifndef SAEW_AUTO_MEMORY_H
#define SAEW_AUTO_MEMORY_H

#include "base/archive.h"

/* Row t has the weight t to this power, and so has a tail coordinate's hit t. That fades the first,
 * poor points, and costs 7% in variance. */
static const double RECENCY = 0.35;

struct memory {
    double rows;     /* remembered, after the discounts */
    double hit_rows; /* those of them whose gradients were not all zeros */
    double age;      /* rows since the start, or since a change */
    double
        inflation; /* the variance of a session's sum over that of independent rows; at least 1 */
    uint64_t restarts;
};

/* What a session saw in the active set. A chi-squared is a member's squared sum of fresh gradients
 * over their sum of squares. */
struct session_summary {
    double rows, fresh_rows, fresh_gradients;
    double largest_chi_squared, mean_chi_squared;
    bool one_sided;    /* the most frequent member's gradients nearly all had one sign */
    bool sustained;    /* they were not one event among small ones */
    double level;      /* its mean squared gradient over the remembered one */
    double growth;     /* the factor by which it changed the remembered one */
    double dispersion; /* the factor by which it changed that */
};

enum change {
    NO_CHANGE,
    DRIFT, /* the gradients contradict the past */
    SURGE, /* they dwarf it */
    SLUMP, /* the dispersion fell so far that the past's points were far too bold */
};

void memory_init(struct memory *memory);
void memory_add(struct memory *memory, double count, double weight, bool hit);

enum change memory_detect(const struct memory *memory, const struct session_summary *session);

/* The share of the age that came before the session. */
double memory_older_share(const struct memory *memory, const struct session_summary *session);

/* Ends a session, and returns the discount. */
double memory_discount(struct memory *memory, const struct session_summary *session);

void memory_transfer(struct memory *memory, struct archive *archive);

#endif
