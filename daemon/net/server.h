/* The ROUTER socket. A turn of the loop takes requests from the clients in rotation. Their changes
 * are committed in groups, each while the next is being learned, and only then do replies leave.
 * A turn ends with all committed, so the rest of the loop sees no change that may yet be lost. */
#ifndef SAEWD_NET_SERVER_H
#define SAEWD_NET_SERVER_H

#include "daemon/net/access.h"
#include "daemon/net/endpoint.h"
#include "daemon/net/unread.h"
#include "daemon/store/store.h"

#define TURN_REQUESTS 1024
/* The frames before a request, with the client's identity that ZeroMQ adds. */
#define ENVELOPE_FRAMES 16

/* A request and its reply. */
struct exchange {
    size_t envelope_frames;
    bool envelope_too_large;
    int code;
    bool answered;
    zmq_msg_t request, reply;
    zmq_msg_t envelope[ENVELOPE_FRAMES];
};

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

    /* This turn's exchanges: up to `finished` they are done with, up to `committing` their commit
     * has begun, and up to `handled` they have been applied. */
    size_t finished, committing, handled;
    struct exchange turn[TURN_REQUESTS];
};

/* The first five members must be set. */
int server_start(struct server *server, uv_loop_t *loop, void *zmq, saew_error *error);
void server_stop(struct server *server);

/* Applies and commits a request of the daemon's own. Not for use within a turn. */
int server_submit(struct server *server, struct wire_writer *request, saew_error *error);

#endif
