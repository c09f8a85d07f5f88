/* Counts the bytes of large replies until they have left, for each client. ZeroMQ limits only the
 * number of messages that wait, which bounds nothing when each is a large point. */
#ifndef SAEWD_NET_UNREAD_H
#define SAEWD_NET_UNREAD_H

#include <stdatomic.h>
#include <stdbool.h>
#include <sys/queue.h>
#include <zmq.h>

#include "saew.h"

/* Replies up to this size are bounded well enough by their number. */
#define UNCOUNTED_REPLY_BYTES 1024

struct unread {
    size_t limit;
    atomic_size_t total;
    void *tree;
    LIST_HEAD(peer_list, peer) peers;
};

/* Whether a client must read some replies before it gets more. */
bool unread_is_full(struct unread *unread, saew_name identity);

/* Makes a frame that is a copy of `bytes`, counted against the client. */
bool unread_frame(struct unread *unread, saew_name identity, const void *bytes, size_t size,
                  zmq_msg_t *frame);

/* Forgets the clients that have read everything. Once ZeroMQ has ended, that is all of them. */
void unread_sweep(struct unread *unread);

#endif
