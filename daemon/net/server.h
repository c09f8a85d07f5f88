/* The ROUTER socket. A turn of the loop takes requests from the clients in rotation, and between
 * them does slices of long ones. Their changes are committed in groups, each while the next is
 * being learned, and a reply leaves only when all that it could show is committed. A turn ends with
 * all committed, so the rest of the loop sees no change that may yet be lost. */
#ifndef SAEWD_NET_SERVER_H
#define SAEWD_NET_SERVER_H

#include "daemon/net/access.h"
#include "daemon/net/endpoint.h"
#include "daemon/net/lanes.h"
#include "daemon/net/unread.h"
#include "daemon/store/store.h"

struct server {
    struct service *service;
    struct store *store; /* NULL if nothing is kept */
    const struct access *access;

    /* Called when all is committed. A `failure` means that the state is lost: stop serving. */
    void (*on_settled)(void *context, const saew_error *failure);
    void *context;

    struct watch watch;
    struct endpoint endpoint;
    struct unread unread;
    struct wire_writer writer;
    bool failed;
    saew_error failure;
    uint64_t logged_at;

    struct lanes lanes;
    uv_idle_t lanes_idle;
    struct exchanges handled; /* whose replies wait for a commit, oldest first */
    struct exchanges spare;
    size_t group_requests, group_bytes; /* since the last commit began */
    uint64_t committed;                 /* every group below this is */
};

/* The first five members must be set. */
int server_start(struct server *server, uv_loop_t *loop, void *zmq, saew_error *error);

/* Finishes and answers the requests that it has begun to learn. */
void server_stop(struct server *server);

/* Applies and commits a request of the daemon's own. Not for use within a turn. */
int server_submit(struct server *server, struct wire_writer *request, saew_error *error);

#endif
