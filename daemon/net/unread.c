#include "daemon/net/unread.h"

#include <search.h>
#include <stdlib.h>

#include "daemon/base/names.h"

/* A client may have `limit` bytes unread, or limit / CROWDED_SHARE once the total of all clients
 * passes CROWD * limit. */
#define CROWD 4
#define CROWDED_SHARE 64

struct peer {
    saew_name identity; /* first, so that an identity can stand for its peer in a search */
    struct unread *unread;
    atomic_size_t bytes;
    LIST_ENTRY(peer) link;
    char text[];
};

struct counted {
    struct peer *peer;
    size_t size;
    char bytes[];
};

static struct peer *find_peer(struct unread *unread, saew_name identity)
{
    struct peer **found = tfind(&identity, &unread->tree, compare_names);
    return found ? *found : NULL;
}

static struct peer *add_peer(struct unread *unread, saew_name identity)
{
    struct peer *peer = calloc(1, sizeof *peer + identity.length);
    if (!peer)
        return NULL;
    memcpy(peer->text, identity.text, identity.length);
    peer->identity = (saew_name){peer->text, identity.length};
    peer->unread = unread;
    if (!tsearch(peer, &unread->tree, compare_names)) {
        free(peer);
        return NULL;
    }
    LIST_INSERT_HEAD(&unread->peers, peer, link);
    return peer;
}

bool unread_is_full(struct unread *unread, saew_name identity)
{
    const size_t total = unread->total;
    if (total <= unread->limit)
        return false;
    const size_t allowance =
        total / CROWD > unread->limit ? unread->limit / CROWDED_SHARE : unread->limit;
    const struct peer *peer = find_peer(unread, identity);
    return peer && peer->bytes > allowance;
}

/* Runs on ZeroMQ's thread. The peer may be freed as soon as its count is zero. */
static void release(void *bytes, void *hint)
{
    (void)bytes;
    struct counted *counted = hint;
    counted->peer->unread->total -= counted->size;
    counted->peer->bytes -= counted->size;
    free(counted);
}

bool unread_frame(struct unread *unread, saew_name identity, const void *bytes, size_t size,
                  zmq_msg_t *frame)
{
    if (size <= UNCOUNTED_REPLY_BYTES) {
        if (zmq_msg_init_size(frame, size) != 0)
            return false;
        memcpy(zmq_msg_data(frame), bytes, size);
        return true;
    }
    struct peer *peer = find_peer(unread, identity);
    peer = peer ? peer : add_peer(unread, identity);
    struct counted *counted = peer ? malloc(sizeof *counted + size) : NULL;
    if (!counted)
        return false;
    counted->peer = peer;
    counted->size = size;
    memcpy(counted->bytes, bytes, size);
    if (zmq_msg_init_data(frame, counted->bytes, size, release, counted) != 0) {
        free(counted);
        return false;
    }
    peer->bytes += size;
    unread->total += size;
    return true;
}

void unread_sweep(struct unread *unread)
{
    for (struct peer *peer = LIST_FIRST(&unread->peers), *next = NULL; peer; peer = next) {
        next = LIST_NEXT(peer, link);
        if (peer->bytes == 0) {
            tdelete(peer, &unread->tree, compare_names);
            LIST_REMOVE(peer, link);
            free(peer);
        }
    }
}
