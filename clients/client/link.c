#include "link.h"

#include <math.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum {
    KEY_BYTES = 32,
    RECONNECT_MILLISECONDS = 50,
    /* A subscriber sends nothing, so only TCP's probes can tell it that the daemon's host is gone.
     * ZeroMQ's own heartbeats would drop queued messages. */
    KEEPALIVE_SECONDS = 5,
    KEEPALIVE_PROBES = 3,
    /* A subscriber skips only the estimates that have reached this queue. */
    QUEUED_ESTIMATES = 1000,
    WATCHED_EVENTS = ZMQ_EVENT_DISCONNECTED | ZMQ_EVENT_HANDSHAKE_SUCCEEDED |
                     ZMQ_EVENT_HANDSHAKE_FAILED_NO_DETAIL | ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL |
                     ZMQ_EVENT_HANDSHAKE_FAILED_AUTH,
};

/* Keeps a time-out in milliseconds within an int. */
static const double longest_poll = 3600;

double link_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

int link_option(struct link *link, const saew_option *option, saew_error *error)
{
    char *key = !strcmp(option->name, "server_key")   ? link->server_key
                : !strcmp(option->name, "secret_key") ? link->secret_key
                                                      : NULL;
    if (!key)
        return error_set(error, SAEW_INVALID, "unknown option '%s'", option->name);
    uint8_t bytes[KEY_BYTES];
    if (!option->text || strlen(option->text) != WIRE_KEY_LENGTH ||
        !zmq_z85_decode(bytes, option->text))
        return error_set(error, SAEW_INVALID, "%s: expected a key of %d Z85 characters",
                         option->name, WIRE_KEY_LENGTH);
    memcpy(key, option->text, WIRE_KEY_LENGTH);
    return SAEW_OK;
}

static bool set_number(void *socket, int option, int value)
{
    return zmq_setsockopt(socket, option, &value, sizeof value) == 0;
}

static bool set_keys(const struct link *link)
{
    char public_key[WIRE_KEY_LENGTH + 1];
    const size_t size = sizeof public_key;
    return !*link->server_key ||
           (zmq_curve_public(public_key, link->secret_key) == 0 &&
            zmq_setsockopt(link->socket, ZMQ_CURVE_SERVERKEY, link->server_key, size) == 0 &&
            zmq_setsockopt(link->socket, ZMQ_CURVE_PUBLICKEY, public_key, size) == 0 &&
            zmq_setsockopt(link->socket, ZMQ_CURVE_SECRETKEY, link->secret_key, size) == 0);
}

/* The pipeline bounds what a DEALER queues, so it needs no high-water marks. */
static bool configure(const struct link *link)
{
    void *socket = link->socket;
    return set_number(socket, ZMQ_LINGER, 0) && set_number(socket, ZMQ_SNDHWM, 0) &&
           set_number(socket, ZMQ_RCVHWM, link->type == ZMQ_SUB ? QUEUED_ESTIMATES : 0) &&
           set_number(socket, ZMQ_IPV6, strchr(link->endpoint.text, '[') != NULL) &&
           set_number(socket, ZMQ_RECONNECT_IVL, RECONNECT_MILLISECONDS) &&
           set_number(socket, ZMQ_TCP_KEEPALIVE, 1) &&
           set_number(socket, ZMQ_TCP_KEEPALIVE_IDLE, KEEPALIVE_SECONDS) &&
           set_number(socket, ZMQ_TCP_KEEPALIVE_INTVL, KEEPALIVE_SECONDS) &&
           set_number(socket, ZMQ_TCP_KEEPALIVE_CNT, KEEPALIVE_PROBES) && set_keys(link);
}

static void close_sockets(struct link *link)
{
    if (link->socket) {
        zmq_socket_monitor(link->socket, NULL, 0);
        zmq_close(link->socket);
    }
    if (link->monitor)
        zmq_close(link->monitor);
    link->socket = link->monitor = NULL;
}

static int refuse_endpoint(const char *endpoint, int cause, saew_error *error)
{
    return error_set(error, SAEW_INVALID,
                     "cannot use the endpoint '%s' (%s); expected tcp://HOST:PORT or ipc://PATH",
                     endpoint, zmq_strerror(cause));
}

static int connect_to(struct link *link, size_t place, saew_error *error)
{
    const struct wire_path endpoint = wire_endpoint_at(link->endpoints, place);
    return zmq_connect(link->socket, endpoint.text) ? refuse_endpoint(endpoint.text, errno, error)
                                                    : SAEW_OK;
}

void link_advance(struct link *link)
{
    link->place = (link->place + 1) % link->count;
    if (link->place == 0)
        poll(NULL, 0, RECONNECT_MILLISECONDS);
}

int link_reopen(struct link *link, saew_error *error)
{
    close_sockets(link);
    link->greeted = false;
    link->greeted_by = 0;
    if (link->type == ZMQ_SUB)
        (void)snprintf(link->endpoint.text, sizeof link->endpoint.text, "%s", link->endpoints);
    else
        link->endpoint = wire_endpoint_at(link->endpoints, link->place);
    char address[sizeof "inproc://monitor-4294967295"];
    (void)snprintf(address, sizeof address, "inproc://monitor-%u", link->sockets_opened++);
    link->socket = zmq_socket(link->context, link->type);
    link->monitor = zmq_socket(link->context, ZMQ_PAIR);
    /* With a high-water mark, unread events would in the end block ZeroMQ's thread. */
    if (!link->socket || !link->monitor || !configure(link) ||
        !set_number(link->monitor, ZMQ_RCVHWM, 0) ||
        zmq_socket_monitor(link->socket, address,
                           WATCHED_EVENTS | (link->count > 1 && link->type == ZMQ_DEALER
                                                 ? ZMQ_EVENT_CONNECT_RETRIED
                                                 : 0)) != 0 ||
        zmq_connect(link->monitor, address) != 0)
        return error_set(error, SAEW_LIMIT, "cannot make a socket: %s", zmq_strerror(errno));
    int code = connect_to(link, link->place, error);
    for (size_t place = 1; !code && link->type == ZMQ_SUB && place < link->count; place++)
        code = connect_to(link, place, error);
    return code;
}

int link_open(struct link *link, int type, const char *endpoint, saew_error *error)
{
    if (!*link->server_key != !*link->secret_key)
        return error_set(error, SAEW_INVALID, "CURVE needs both server_key and secret_key");
    link->type = type;
    link->endpoints = strdup(endpoint);
    link->count = wire_endpoint_count(endpoint);
    link->context = zmq_ctx_new();
    if (!link->endpoints || !link->context)
        return error_no_memory(error);
    zmq_ctx_set(link->context, ZMQ_BLOCKY, 0);
    /* A misspelt endpoint should show now, and not in a failover. */
    for (size_t place = 1; place < link->count; place++) {
        const struct wire_path later = wire_endpoint_at(endpoint, place);
        if (strncmp(later.text, WIRE_IPC, strlen(WIRE_IPC)) != 0 &&
            (strncmp(later.text, "tcp://", strlen("tcp://")) != 0 ||
             !strchr(later.text + strlen("tcp://"), ':')))
            return refuse_endpoint(later.text, EINVAL, error);
    }
    return link_reopen(link, error);
}

void link_close(struct link *link)
{
    close_sockets(link);
    while (link->context && zmq_ctx_term(link->context) != 0 && errno == EINTR)
        continue;
    free(link->endpoints);
    explicit_bzero(link, sizeof *link);
}

/* An event is two frames: its number and a value, then the endpoint. */
static bool next_event(struct link *link, uint16_t *number, uint64_t *daemon)
{
    if (zmq_recv(link->monitor, number, sizeof *number, ZMQ_DONTWAIT) < 0)
        return false;
    struct wire_path endpoint = {""};
    zmq_recv(link->monitor, endpoint.text, sizeof endpoint.text - 1, 0);
    unsigned hash = 0;
    for (const char *at = endpoint.text; *at && link->count > 1; at++)
        hash = 31 * hash + (unsigned char)*at;
    *daemon = (uint64_t)1 << hash % 64;
    return true;
}

static int read_events(struct link *link, enum link_event *event, saew_error *error)
{
    uint64_t daemon = 0;
    for (uint16_t number = 0; next_event(link, &number, &daemon);) {
        if (number == ZMQ_EVENT_HANDSHAKE_FAILED_AUTH)
            return error_set(error, SAEW_DENIED,
                             "the daemon at %s does not admit this client's key",
                             link->endpoint.text);
        if (number == ZMQ_EVENT_HANDSHAKE_FAILED_PROTOCOL)
            return error_set(error, SAEW_DENIED, "the daemon at %s %s", link->endpoint.text,
                             *link->server_key ? "does not use keys" : "asks for keys");
        if (number == ZMQ_EVENT_HANDSHAKE_SUCCEEDED) {
            link->greeted = link->reached = true;
            link->greeted_by |= daemon;
            link->turned_away = false;
        } else if (number == ZMQ_EVENT_CONNECT_RETRIED) {
            *event = *event == LINK_LOST ? LINK_LOST : LINK_ABSENT;
        } else if (link->greeted_by & daemon) {
            link->greeted_by &= ~daemon;
            link->greeted = link->greeted_by != 0;
            *event = LINK_LOST;
        } else {
            link->turned_away = true;
        }
    }
    return SAEW_OK;
}

int link_wait(struct link *link, double deadline, enum link_event *event, saew_error *error)
{
    zmq_pollitem_t items[] = {{.socket = link->socket, .events = ZMQ_POLLIN},
                              {.socket = link->monitor, .events = ZMQ_POLLIN}};
    const double seconds = fmin(fmax(deadline - link_now(), 0), longest_poll);
    *event = LINK_QUIET;
    if (zmq_poll(items, 2, (long)ceil(1000 * seconds)) < 0)
        return errno == EINTR
                   ? error_set(error, SAEW_CANCELLED, "interrupted")
                   : error_set(error, SAEW_LIMIT, "cannot wait: %s", zmq_strerror(errno));
    if (!items[0].revents)
        return read_events(link, event, error);
    *event = LINK_READABLE;
    return SAEW_OK;
}

bool link_receive(struct link *link, zmq_msg_t *frame)
{
    while (zmq_msg_recv(frame, link->socket, ZMQ_DONTWAIT) >= 0) {
        link->reached = true;
        if (!zmq_msg_more(frame))
            return true;
    }
    return false;
}

int link_silent(const struct link *link, double seconds, saew_error *error)
{
    const char *cause = "is saewd running there?";
    if (!strncmp(link->endpoint.text, WIRE_IPC, strlen(WIRE_IPC)) &&
        wire_probe(link->endpoint.text + strlen(WIRE_IPC)) == EACCES)
        cause = "only the daemon's user and group may connect: join that group";
    if (link->greeted)
        cause = "it is connected, but silent";
    else if (link->reached)
        cause = "it has gone away";
    else if (link->turned_away)
        cause = *link->server_key
                    ? "it hangs up: is this its key and its port, and does it use keys?"
                    : "it hangs up: is this its port, and does it ask for keys?";
    return error_set(error, SAEW_TIMEOUT, "no answer from the daemon at %s in %g s: %s",
                     link->endpoints, seconds, cause);
}
