/* A ZeroMQ socket on the loop.
 *
 * ZMQ_FD signals only edges, and any call on the socket can swallow one. So after using the socket,
 * ask it whether input waits, and if so keep an idle handle running. A callback may thus stop after
 * any amount of work: it is called again once the rest of the loop has had its turn. */
#ifndef SAEWD_NET_WATCH_H
#define SAEWD_NET_WATCH_H

#include <uv.h>
#include <zmq.h>

#include "saew.h"

struct watch {
    void *socket;
    void (*on_input)(void *context);
    void *context;
    uv_poll_t poll;
    uv_idle_t idle;
    int closing; /* handles that the loop has yet to let go of; it can be opened again at 0 */
};

/* Makes a socket of `type` that waits `linger` milliseconds for its output when closed. */
int watch_open(struct watch *watch, uv_loop_t *loop, void *zmq, int type, int linger,
               void (*on_input)(void *context), void *context, saew_error *error);

/* Call this after using the socket anywhere but in its own callback. */
void watch_check(struct watch *watch);

/* Does nothing to a zeroed or closed watch. */
void watch_close(struct watch *watch);

/* The key that the sender of a frame was admitted with, or NULL. */
static inline const char *frame_key(zmq_msg_t *frame)
{
    return zmq_msg_gets(frame, "User-Id");
}

void socket_set(void *socket, int option, int value);

/* For sockets that never block. A signal does not make it skip the frame. */
void socket_send(void *socket, const void *bytes, size_t size, int flags);

#endif
