#include "daemon/net/lanes.h"

#include <stdlib.h>

#include "daemon/base/names.h"
#include "daemon/base/units.h"

/* ZeroMQ cannot skip one client, so the requests of a busy one are read, to reach the others'.
 * Those that pass the lanes' share of memory are spilled. Past any of these, or twice that share,
 * nothing is read, and TCP makes the clients wait. */
#define MOST_LANES 1024
#define MOST_REQUESTS 8192
#define MOST_SPILLED_BYTES (1024 * MIB)
#define LARGEST_SHARE (64 * MIB)
/* A file for less would take more memory than it frees. */
#define SMALLEST_SPILLED KIB

void lanes_init(struct lanes *lanes, size_t share)
{
    *lanes = (struct lanes){.share = share < LARGEST_SHARE ? share : LARGEST_SHARE};
    TAILQ_INIT(&lanes->list);
}

bool lanes_have_room(struct lanes *lanes)
{
    if (!lanes->spare)
        lanes->spare = malloc(sizeof *lanes->spare);
    return lanes->spare && lanes->count < MOST_LANES && lanes->requests < MOST_REQUESTS &&
           lanes->bytes < 2 * lanes->share && lanes->spilled_bytes < MOST_SPILLED_BYTES;
}

struct lane *lanes_find(struct lanes *lanes, struct exchange *exchange)
{
    const saew_name client = exchange_client(exchange);
    struct lane *lane = TAILQ_FIRST(&lanes->list);
    while (lane && compare_names(&lane->client, &client) != 0)
        lane = TAILQ_NEXT(lane, link);
    return lane;
}

static size_t *tally_of(struct lanes *lanes, const struct exchange *exchange)
{
    return exchange->spilled ? &lanes->spilled_bytes : &lanes->bytes;
}

static void spill_if_full(struct lanes *lanes, struct exchange *exchange)
{
    const size_t size = zmq_msg_size(&exchange->request);
    if (lanes->bytes + size > lanes->share && size >= SMALLEST_SPILLED)
        exchange_spill(exchange);
}

void lanes_join(struct lanes *lanes, struct lane *lane, struct exchange *exchange)
{
    spill_if_full(lanes, exchange);
    STAILQ_INSERT_TAIL(&lane->behind, exchange, next);
    lanes->requests++;
    *tally_of(lanes, exchange) += zmq_msg_size(&exchange->request);
}

void lanes_open(struct lanes *lanes, struct exchange *first, const struct handling *handling)
{
    struct lane *lane = lanes->spare;
    lanes->spare = NULL;
    if (!handling->task)
        spill_if_full(lanes, first);
    *tally_of(lanes, first) += zmq_msg_size(&first->request);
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
    *tally_of(lanes, lane->first) -= zmq_msg_size(&lane->first->request);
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
}

void lanes_destroy(struct lanes *lanes)
{
    while (lanes->count) {
        struct lane *lane = lanes_rotate(lanes);
        struct exchange *first = lane->first;
        lanes_advance(lanes, lane);
        exchange_close(first);
        free(first);
    }
    free(lanes->spare);
    lanes->spare = NULL;
}
