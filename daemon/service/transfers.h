/* Saved models on their way in or out, a piece at a time. They are not stored. */
#ifndef SAEWD_SERVICE_TRANSFERS_H
#define SAEWD_SERVICE_TRANSFERS_H

#include <msgpack.h>

#include "daemon/service/registry.h"

#define MOST_TRANSFERS 4

struct transfer {
    uint64_t id; /* 0 if this place is free */
    bool incoming;
    char model[LONGEST_MODEL_NAME + 1];
    msgpack_sbuffer file;
    uint64_t used_at; /* Unix seconds */
};

/* All zeros has none. */
struct transfers {
    struct transfer list[MOST_TRANSFERS];
    uint64_t last_id;
};

/* With every place taken, the one that has been silent for longest makes way. */
struct transfer *transfer_begin(struct transfers *transfers, saew_name model, bool incoming,
                                uint64_t now);

/* NULL if there is none with this id, model and direction. */
struct transfer *transfer_resume(struct transfers *transfers, uint64_t id, saew_name model,
                                 bool incoming, uint64_t now);

void transfer_end(struct transfer *transfer);

/* Ends the longest silent, other than `kept`, while all together hold more than `most` bytes. */
void transfers_trim(struct transfers *transfers, const struct transfer *kept, size_t most);

/* Ends those that have been silent for a minute. */
void transfers_expire(struct transfers *transfers, uint64_t now);

#endif
