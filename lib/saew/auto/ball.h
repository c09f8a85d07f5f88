/* SAEW's ball. A session plays centre + reach (target - centre). The centre is the last session's
 * point, the target is BOA's mixture, and the reach keeps the point inside the ball. The tail's
 * steps are shortened until a fraction of one standard error fits inside it too.
 *
 * Lengths are those of risk_length, so they do not rest on the dispersion. The radius follows the
 * moves: it grows while they go downhill, and shrinks with them as the estimate settles. */
#ifndef SAEW_AUTO_BALL_H
#define SAEW_AUTO_BALL_H

#include "base/archive.h"

struct ball {
    double radius;
    double reach;  /* the share of the way to the target that lies in the ball */
    double growth; /* the next radius may be this many times the session's move */
    double margin; /* the length of a move that changes the margins by about 1 */

    /* Of this session's backtracking. */
    uint64_t cuts;
    double uncut;    /* the radius before the first cut */
    double excess;   /* how much too large the gradients were at the last cut */
    bool exonerated; /* cuts did not help, so the point is not to blame */
};

void ball_init(struct ball *ball);

/* Opens the first ball, in which the margins move by less than 1. */
void ball_begin(struct ball *ball, double margin);

/* Sets the reach, for a target at this distance. */
void ball_aim(struct ball *ball, double distance);

/* The dispersion that the tail may use, where a standard error rests on so many rows. */
double ball_tail_dispersion(const struct ball *ball, double dispersion, double rows);

/* The whole length of a move, of which the active set made `moved`. */
double ball_move(double moved, double tail_dispersion, double rows);

/* Shrinks the ball well inside a point that has `moved` too far, and returns true. `excess` is the
 * size of its gradients over the usual one, or 0 if only their direction speaks against it. Returns
 * false once that has stopped helping. */
bool ball_cut(struct ball *ball, double moved, double excess);

/* Ends a session that `moved` so far. The slope of its gradients along that move was `uphill`
 * standard errors. Returns whether the move was too long. */
bool ball_close(struct ball *ball, double moved, double uphill);

/* After a change that dwarfs all the past, the small ball of a settled estimate opens again. */
void ball_reopen(struct ball *ball, double dispersion);

void ball_transfer(struct ball *ball, struct archive *archive);

/* A slope of so many standard errors is taken for real. Mistakes cost only a smaller ball. */
static const double BALL_SLOPE_ERRORS = 1.5;

#endif
