#include "daemon/service/transfers.h"

#include "common/wire/wire.h"

#define IDLE_SECONDS 60
/* Ids count from Unix time << ID_BITS, so that none recurs after a restart. */
#define ID_BITS 16

void transfer_end(struct transfer *transfer)
{
    msgpack_sbuffer_destroy(&transfer->file);
    *transfer = (struct transfer){0};
}

struct transfer *transfer_begin(struct transfers *transfers, saew_name model, bool incoming,
                                uint64_t now)
{
    struct transfer *chosen = transfers->list;
    for (size_t i = 1; i < MOST_TRANSFERS; i++)
        chosen = transfers->list[i].used_at < chosen->used_at ? &transfers->list[i] : chosen;
    transfer_end(chosen);
    transfers->last_id = (transfers->last_id ? transfers->last_id : now << ID_BITS) + 1;
    *chosen = (struct transfer){.id = transfers->last_id, .incoming = incoming, .used_at = now};
    memcpy(chosen->model, model.text, model.length);
    return chosen;
}

struct transfer *transfer_resume(struct transfers *transfers, uint64_t id, saew_name model,
                                 bool incoming, uint64_t now)
{
    for (struct transfer *at = transfers->list; at < transfers->list + MOST_TRANSFERS; at++) {
        if (at->id == id && at->incoming == incoming && wire_is(model, at->model)) {
            at->used_at = now;
            return at;
        }
    }
    return NULL;
}

void transfers_trim(struct transfers *transfers, const struct transfer *kept, size_t most)
{
    for (;;) {
        struct transfer *oldest = NULL;
        size_t bytes = 0;
        for (struct transfer *at = transfers->list; at < transfers->list + MOST_TRANSFERS; at++) {
            bytes += at->file.size;
            if (at->id && at != kept && (!oldest || at->used_at < oldest->used_at))
                oldest = at;
        }
        if (bytes <= most || !oldest)
            return;
        transfer_end(oldest);
    }
}

void transfers_expire(struct transfers *transfers, uint64_t now)
{
    for (size_t i = 0; i < MOST_TRANSFERS; i++)
        if (transfers->list[i].used_at + IDLE_SECONDS < now)
            transfer_end(&transfers->list[i]);
}
