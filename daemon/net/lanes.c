#include "daemon/net/lanes.h"

#include <stdlib.h>

#include "daemon/base/names.h"
#include "daemon/base/units.h"

/* ZeroMQ cannot skip one client, so the requests of a busy one are read, to reach the others'. Past
 * any of these nothing is read, and TCP makes the clients wait. */
#define MOST_LANES 1024
#define MOST_REQUESTS 8192
#define MOST_BYTES (64 * MIB)

void lanes_init(struct lanes *lanes)
{
    *lanes = (struct lanes){0};
    TAILQ_INIT(&lanes->list);
}

bool lanes_have_room(struct lanes *lanes)
{
    if (!lanes->spare)
        lanes->spare = malloc(sizeof *lanes->spare);
    return lanes->spare && lanes->count < MOST_LANES && lanes->requests < MOST_REQUESTS &&
           lanes->bytes < MOST_BYTES;
}

bool lanes_join(struct lanes *lanes, struct exchange *exchange)
{
    const saew_name client = exchange_client(exchange);
    struct lane *lane = TAILQ_FIRST(&lanes->list);
    while (lane && compare_names(&lane->client, &client) != 0)
        lane = TAILQ_NEXT(lane, link);
    if (!lane)
        return false;
    STAILQ_INSERT_TAIL(&lane->behind, exchange, next);
    lanes->requests++;
    lanes->bytes += zmq_msg_size(&exchange->request);
    return true;
}

void lanes_open(struct lanes *lanes, struct exchange *first, const struct handling *handling)
{
    struct lane *lane = lanes->spare;
    lanes->spare = NULL;
    *lane = (struct lane){.client = exchange_client(first), .first = first, .handling = *handling};
    STAILQ_INIT(&lane->behind);
    TAILQ_INSERT_TAIL(&lanes->list, lane, link);
    lanes->count++;
}

struct lane *lanes_rotate(struct lanes *lanes)
{
    struct lane *lane = TAILQ_FIRST(&lanes->list);
    TAILQ_REMOVE(&lanes->list, lane, link);
    TAILQ_INSERT_TAIL(&lanes->list, lane, link);
    return lane;
}

void lanes_advance(struct lanes *lanes, struct lane *lane)
{
    lane->first = STAILQ_FIRST(&lane->behind);
    if (!lane->first) {
        TAILQ_REMOVE(&lanes->list, lane, link);
        lanes->count--;
        free(lane);
        return;
    }
    STAILQ_REMOVE_HEAD(&lane->behind, next);
    lane->client = exchange_client(lane->first);
    lane->handling = (struct handling){0};
    lanes->requests--;
    lanes->bytes -= zmq_msg_size(&lane->first->request);
}

void lanes_destroy(struct lanes *lanes)
{
    while (lanes->count) {
        struct lane *lane = lanes_rotate(lanes);
        exchange_close(lane->first);
        free(lane->first);
        lanes_advance(lanes, lane);
    }
    free(lanes->spare);
    lanes->spare = NULL;
}
