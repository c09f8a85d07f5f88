/* Between sessions: who sits in the active set, and the covariance of those members. */
#ifndef SAEW_AUTO_SEATING_H
#define SAEW_AUTO_SEATING_H

#include "saew/auto/session.h"

/* Reviews the tail's candidates, and leaves the next members in `ranking`, with their points. */
void seating_choose(struct automatic *a, const struct character *character);

/* Seats those, each centred at its point, and gives the model of the risk its covariance. The
 * `character` is that of the session which has ended. */
void seating_take(struct automatic *a, const struct character *character);

/* The length of a move that changes the margins by about 1. */
double seating_margin(const struct automatic *a);

#endif
