/* The saved form of the `auto` schedule. */
#ifndef SAEW_AUTO_SAVED_H
#define SAEW_AUTO_SAVED_H

#include "saew/auto/session.h"

/* In the present format. */
void saved_transfer(struct automatic *a, struct archive *archive);

/* Slots that were reserved and never used are left out, so that they make no difference. Seats and
 * listings are saved as lists, and the kept slots are in the options. */
void saved_coordinates(struct automatic *a, struct archive *archive);

/* The tail, whose candidates become listed when it is loaded. */
void saved_tail(struct automatic *a, struct archive *archive);

#endif
