#include "daemon/replication/confirmations.h"

static struct confirmation *last_of(struct confirmations *waiting)
{
    return &waiting->ring[(waiting->first + waiting->count - 1) % MOST_CONFIRMATIONS];
}

void confirmations_add(struct confirmations *waiting, uint64_t piece, uint64_t group)
{
    if (!waiting->count ||
        (last_of(waiting)->piece != piece && waiting->count < MOST_CONFIRMATIONS))
        waiting->count++;
    *last_of(waiting) = (struct confirmation){piece, group};
}

void confirmations_take(struct confirmations *waiting, uint64_t piece, uint64_t *confirmed)
{
    for (; waiting->count && waiting->ring[waiting->first].piece <= piece; waiting->count--) {
        if (waiting->ring[waiting->first].group > *confirmed)
            *confirmed = waiting->ring[waiting->first].group;
        waiting->first = (waiting->first + 1) % MOST_CONFIRMATIONS;
    }
}
