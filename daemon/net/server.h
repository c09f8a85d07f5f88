/* The ROUTER socket. A turn of the loop takes requests from the clients in rotation, and between
 * them does slices of long ones. Their changes are committed in groups, each while the next is
 * being learned, and a reply leaves only when all that it could show is committed. A turn ends with
 * all committed, so the rest of the loop sees no change that may yet be lost. */
#ifndef SAEWD_NET_SERVER_H
#define SAEWD_NET_SERVER_H

#include "daemon/net/access.h"
#include "daemon/net/endpoint.h"
#include "daemon/net/held.h"
#include "daemon/net/lanes.h"
#include "daemon/net/unread.h"
#include "daemon/store/store.h"

struct server {
    struct service *service;
    struct store *store; /* NULL if nothing is kept */
    const struct access *access;

    /* Called when all is committed. A `failure` means that the state is lost: stop serving. */
    void (*on_settled)(void *context, const saew_error *failure);
    /* Called before a turn and after each commit, when the journal can be read. */
    void (*on_committed)(void *context);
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
    struct held held;         /* and then for standbys */
    struct exchanges spare;
    size_t group_requests, group_bytes; /* since the last commit began */
    uint64_t committed;                 /* every group below this is */
};

/* The first six members must be set. */
int server_start(struct server *server, uv_loop_t *loop, void *zmq, saew_error *error);

/* Finishes and answers the requests that it has begun to learn. */
void server_stop(struct server *server);

/* Applies and commits a request of the daemon's own. Not for use within a turn. */
int server_submit(struct server *server, struct wire_writer *request, saew_error *error);

/* Finishes the requests that keep a model busy, so that a standby can change it. */
void server_free_models(struct server *server);

/* Call this when the replication's status has changed, and as time passes: it sends the replies
 * and goes on with the requests that waited for standbys. */
void server_notice(struct server *server);

#endif
