/* How much of the past counts, and in what units.
 *
 * Gradients are divided by their usual size as they come, so that the sums keep one scale however
 * far the point is from the optimum. At a session's end the sums are discounted: a little always,
 * by as much as the gradients have clearly shrunk, and by as much as they contradict the model. */
#ifndef SAEW_AUTO_MEMORY_H
#define SAEW_AUTO_MEMORY_H

#include "saew/auto/evidence.h"

/* Row t has the weight t to this power, and so has a rare coordinate's hit t. That fades the first,
 * poor points, and costs 7% in variance. */
static const double RECENCY = 0.35;

struct memory {
    double rows;      /* remembered, after the discounts */
    double hit_rows;  /* those of them whose gradients were not all zeros */
    double unit;      /* gradients are multiplied by this */
    double recent;    /* the level of the last few sessions */
    double contrast;  /* the sessions' usual one */
    double inflation; /* the variance of a sum over that of independent rows; at least 1 */
    double mixed_age; /* the forgetting's age when the lead's gradients last had both signs */
    bool turned;      /* their sum has changed its sign */
    uint64_t restarts;
};

/* What a session's end does to the past. */
struct forgetting {
    double level;    /* the factor by which the gradients' mean square has changed */
    double average;  /* the level of all the remembered rows */
    double recent;   /* the memory's, in the new units */
    double age;      /* the rows since the last surge */
    double older;    /* the share of the age that came before the session */
    double fade;     /* the discount for a contradiction; 1 without one */
    double discount; /* that, and those for age and for a fallen level */
};

void memory_init(struct memory *memory);
void memory_add(struct memory *memory, double rows, bool hit);

/* Whether the innovation is so large that most of the past will go. */
bool memory_is_contradicted(const struct memory *memory, const struct evidence *evidence);

/* Judges a session of so many `rows`, so many `steps` after the last surge. If most of its
 * gradients were outliers, `surge` is their size; otherwise it is 0. */
struct forgetting memory_judge(const struct memory *memory, const struct evidence *evidence,
                               double rows, double steps, double surge);

/* Fades the past by this at least, as far as that leaves a part of the session. */
void memory_fade(const struct memory *memory, const struct evidence *evidence, double fade,
                 struct forgetting *forgetting);

/* Ends the session. Returns whether that was a restart: whether a change took most of a long past.
 */
bool memory_forget(struct memory *memory, const struct evidence *evidence,
                   const struct forgetting *forgetting);

void memory_transfer(struct memory *memory, struct archive *archive);

#endif
