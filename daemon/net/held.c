#include "daemon/net/held.h"

void held_init(struct held *held, size_t share)
{
    *held = (struct held){.most = share / sizeof(struct exchange)};
    STAILQ_INIT(&held->list);
}

void held_add(struct held *held, struct exchange *exchange)
{
    zmq_msg_close(&exchange->request);
    zmq_msg_init(&exchange->request);
    STAILQ_INSERT_TAIL(&held->list, exchange, next);
    held->count++;
}

void held_remove_first(struct held *held)
{
    STAILQ_REMOVE_HEAD(&held->list, next);
    held->count--;
}
