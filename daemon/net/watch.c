#include "daemon/net/watch.h"

#include <unistd.h>

#include "base/error.h"

static void serve(struct watch *watch)
{
    watch->on_input(watch->context);
    watch_check(watch);
}

static void on_idle(uv_idle_t *idle)
{
    serve(idle->data);
}

static void on_poll(uv_poll_t *poll, int status, int events)
{
    (void)status;
    (void)events;
    serve(poll->data);
}

void watch_check(struct watch *watch)
{
    if (!watch->socket)
        return;
    int events = ZMQ_POLLIN; /* if a signal interrupts the question, ask again next turn */
    size_t size = sizeof events;
    zmq_getsockopt(watch->socket, ZMQ_EVENTS, &events, &size);
    if (events & ZMQ_POLLIN)
        uv_idle_start(&watch->idle, on_idle);
    else
        uv_idle_stop(&watch->idle);
}

void socket_set(void *socket, int option, int value)
{
    zmq_setsockopt(socket, option, &value, sizeof value);
}

void socket_send(void *socket, const void *bytes, size_t size, int flags)
{
    TEMP_FAILURE_RETRY(zmq_send(socket, bytes, size, flags));
}

int watch_open(struct watch *watch, uv_loop_t *loop, void *zmq, int type, int linger,
               void (*on_input)(void *context), void *context, saew_error *error)
{
    void *socket = zmq_socket(zmq, type);
    if (!socket)
        return error_set(error, SAEW_LIMIT, "cannot make a socket: %s", zmq_strerror(zmq_errno()));
    socket_set(socket, ZMQ_LINGER, linger);
    int descriptor = -1;
    size_t size = sizeof descriptor;
    zmq_getsockopt(socket, ZMQ_FD, &descriptor, &size);
    const int failure = uv_poll_init(loop, &watch->poll, descriptor);
    if (failure) {
        zmq_close(socket);
        return error_set(error, SAEW_LIMIT, "cannot watch a socket: %s", uv_strerror(failure));
    }
    watch->socket = socket;
    watch->on_input = on_input;
    watch->context = context;
    uv_idle_init(loop, &watch->idle);
    watch->poll.data = watch->idle.data = watch;
    uv_poll_start(&watch->poll, UV_READABLE, on_poll);
    uv_idle_start(&watch->idle, on_idle);
    return SAEW_OK;
}

static void on_closed(uv_handle_t *handle)
{
    struct watch *watch = handle->data;
    watch->closing--;
}

void watch_close(struct watch *watch)
{
    if (!watch->socket)
        return;
    watch->closing = 2;
    uv_close((uv_handle_t *)&watch->poll, on_closed);
    uv_close((uv_handle_t *)&watch->idle, on_closed);
    zmq_close(watch->socket);
    watch->socket = NULL;
}
