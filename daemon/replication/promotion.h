/* From standby to primary. The standby claims a term and tells the daemons that it follows. From
 * then on they take and confirm nothing of an earlier term, and send it what it lacks.
 *
 * An acknowledged change is on min-standbys + 1 daemons. So if no more than min-standbys of the
 * others stay silent, one that has answered holds it, or this one does. */
#ifndef SAEWD_REPLICATION_PROMOTION_H
#define SAEWD_REPLICATION_PROMOTION_H

#include "daemon/replication/follower.h"

/* Set `follower`, and zero the rest. */
struct promotion {
    struct follower *follower;
    uint64_t term, began_at; /* of the one under way, or 0 */
    saew_error failure;      /* until its request has heard of it */
};

/* Begins one if need be. Gives SAEW_UNCONFIRMED until it has ended, and then how it went. */
int promotion_ask(struct promotion *promotion, saew_error *error);

/* Returns true if one has ended now, well or badly. Not for use in a turn. */
bool promotion_go_on(struct promotion *promotion);

#endif
