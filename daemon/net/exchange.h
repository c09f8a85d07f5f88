/* A request on the ROUTER socket, with the frames before it and its reply. */
#ifndef SAEWD_NET_EXCHANGE_H
#define SAEWD_NET_EXCHANGE_H

#include <stdbool.h>
#include <sys/queue.h>
#include <zmq.h>

#include "common/wire/wire.h"

/* The frames before a request, with the client's identity that ZeroMQ adds. */
#define ENVELOPE_FRAMES 16
#define ENVELOPE_BYTES 1024

struct exchange {
    STAILQ_ENTRY(exchange) next;
    size_t envelope_frames;
    bool envelope_too_large; /* then only the identity is kept */
    bool answered, spilled;
    char key[WIRE_KEY_LENGTH + 1];  /* of a spilled request, whose frame has lost it */
    bool shows_no_model, is_report; /* as in struct handling */
    int code;
    uint64_t since; /* when it came, and then when its reply began to wait for standbys */
    uint64_t group; /* that must be committed before the reply leaves */
    zmq_msg_t request, reply;
    zmq_msg_t envelope[ENVELOPE_FRAMES];
};

STAILQ_HEAD(exchanges, exchange);

/* Returns false if no message waits. */
bool exchange_receive(struct exchange *exchange, void *socket);

saew_name exchange_client(struct exchange *exchange);
bool exchanges_have_client(const struct exchanges *list, struct exchange *exchange);
const char *exchange_key(struct exchange *exchange);

/* Moves the request out of memory, into a file with no name. If that fails, it stays as it was. */
void exchange_spill(struct exchange *exchange);

void exchange_drop_reply(struct exchange *exchange);

/* Returns false if there is no reply, the client has gone, or its queue is full. */
bool exchange_send(struct exchange *exchange, void *socket);

/* Lets go of its frames. */
void exchange_close(struct exchange *exchange);

#endif
