/* The clients whose requests could not be finished at once. A client's lane holds its first such
 * request, which is being done in slices or waits for a model or for memory, and all that came
 * after. Lanes are served in rotation. */
#ifndef SAEWD_NET_LANES_H
#define SAEWD_NET_LANES_H

#include "daemon/net/exchange.h"
#include "daemon/service/dispatch.h"

struct lane {
    saew_name client; /* in the envelope of `first` */
    TAILQ_ENTRY(lane) link;
    struct exchange *first;
    struct handling handling; /* of `first` */
    struct exchanges behind;
};

struct lanes {
    TAILQ_HEAD(lane_list, lane) list;
    size_t count;
    size_t requests; /* behind the first of each lane */
    size_t share, bytes, spilled_bytes;
    struct lane *spare;
};

/* `share` is the bytes of requests that may wait in memory. */
void lanes_init(struct lanes *lanes, size_t share);

/* Whether another request may be read: there is room for it to wait, and memory for a new lane. */
bool lanes_have_room(struct lanes *lanes);

/* The lane of the request's client, or NULL. */
struct lane *lanes_find(struct lanes *lanes, struct exchange *exchange);
void lanes_join(struct lanes *lanes, struct lane *lane, struct exchange *exchange);

/* Once for each lanes_have_room(). */
void lanes_open(struct lanes *lanes, struct exchange *first, const struct handling *handling);

/* The next lane in the rotation. There must be one. */
struct lane *lanes_rotate(struct lanes *lanes);

/* The caller has taken the lane's first request. The next becomes first, or the lane is closed. */
void lanes_advance(struct lanes *lanes, struct lane *lane);

/* Drops the requests that wait. None may be in the middle of being learned. */
void lanes_destroy(struct lanes *lanes);

#endif
