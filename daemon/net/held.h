/* Replies that are committed here and wait for standbys, and those behind them, oldest first. */
#ifndef SAEWD_NET_HELD_H
#define SAEWD_NET_HELD_H

#include "daemon/net/exchange.h"

struct held {
    struct exchanges list;
    size_t count, most;
};

/* `share` is the memory that they may take. Large replies count against max-unread instead. */
void held_init(struct held *held, size_t share);

/* It lets go of the request, and keeps the reply. */
void held_add(struct held *held, struct exchange *exchange);
void held_remove_first(struct held *held);

static inline bool held_is_full(const struct held *held)
{
    return held->count > held->most;
}

#endif
