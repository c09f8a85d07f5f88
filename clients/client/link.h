/* A ZeroMQ socket to the daemon, with its keys, and news of its connection. Given a list of
 * endpoints, a DEALER connects to one at a time, and a subscriber to all. */
#ifndef CLIENT_LINK_H
#define CLIENT_LINK_H

#include <stdbool.h>
#include <zmq.h>

#include "base/error.h"
#include "common/wire/wire.h"

/* Starts zeroed. */
struct link {
    void *context;
    void *socket;
    void *monitor;
    int type;
    char *endpoints;
    size_t count, place;
    struct wire_path endpoint;            /* the one at `place`, or a subscriber's whole list */
    char server_key[WIRE_KEY_LENGTH + 1]; /* empty without CURVE */
    char secret_key[WIRE_KEY_LENGTH + 1];
    unsigned sockets_opened;
    uint64_t greeted_by; /* a bit for each daemon, picked by its address */
    bool greeted;        /* this socket has completed a handshake, and is connected */
    bool reached;        /* this or an earlier one has */
    bool turned_away;    /* the last handshake was cut short */
};

enum link_event {
    LINK_QUIET,
    LINK_READABLE,
    LINK_LOST,   /* a connection that worked has closed */
    LINK_ABSENT, /* nothing listens at the endpoint */
};

/* Takes the option `server_key` or `secret_key`, and refuses any other as unknown. */
int link_option(struct link *link, const saew_option *option, saew_error *error);

int link_open(struct link *link, int type, const char *endpoint, saew_error *error);
void link_close(struct link *link);

/* Replaces the socket. Nothing queued on the old one is sent or received. */
int link_reopen(struct link *link, saew_error *error);

/* Has the next link_reopen() go to the next endpoint. It pauses a little after the last. */
void link_advance(struct link *link);

/* Waits until something happens, but not past `deadline` on the clock of link_now(). It may come
 * back sooner with LINK_QUIET. A daemon that refuses the keys is SAEW_DENIED. */
int link_wait(struct link *link, double deadline, enum link_event *event, saew_error *error);

/* Takes the last frame of a message, if one is waiting. */
bool link_receive(struct link *link, zmq_msg_t *frame);

/* Reports a time-out, with its likely cause. */
int link_silent(const struct link *link, double seconds, saew_error *error);

double link_now(void);

#endif
