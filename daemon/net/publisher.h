/* The XPUB socket: each model's estimate goes out on a change, for a new subscriber, and as a
 * heartbeat. */
#ifndef SAEWD_NET_PUBLISHER_H
#define SAEWD_NET_PUBLISHER_H

#include <stdatomic.h>

#include "daemon/net/access.h"
#include "daemon/net/endpoint.h"
#include "daemon/service/service.h"

struct publisher {
    struct service *service;
    const struct access *access;
    void *zmq;
    struct watch watch; /* closed while the socket is being replaced */
    struct endpoint endpoint;
    uv_timer_t timer, rebind_timer;
    struct wire_writer writer;
    STAILQ_HEAD(publications, publication) held; /* until enough standbys hold what they show */
    size_t queue_size;                           /* of the present socket */
    size_t next;                 /* the model to look at first, so that all get their turn */
    uint64_t waits_until;        /* at a stop, for room in the queues */
    atomic_size_t waiting_bytes; /* of estimates in the subscribers' queues */
    uint64_t overflowed_at, cut_at, logged_at;
};

int publisher_start(struct publisher *publisher, uv_loop_t *loop, void *zmq,
                    struct service *service, const struct access *access, saew_error *error);

/* Publishes every model once more, and closes. */
void publisher_stop(struct publisher *publisher);

/* Call this whenever all changes to the service have been committed. */
void publisher_notice(struct publisher *publisher);

/* Disconnects every subscriber. Those whose keys are still listed come back by themselves. */
void publisher_evict(struct publisher *publisher);

#endif
