/* How far each model has come, for a subscriber that hears several daemons. */
#ifndef CLIENT_NEWEST_H
#define CLIENT_NEWEST_H

#include "common/wire/wire.h"

/* Starts zeroed. */
struct newest {
    uint64_t term;
    void *by_model;
};

/* Whether an estimate is at least as new as all that were admitted before it. */
bool newest_admit(struct newest *newest, const msgpack_object *estimate);
void newest_destroy(struct newest *newest);

#endif
