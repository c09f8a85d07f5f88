/* Turns a model into a saved file, a file into a model, or both, a slice at a time. */
#ifndef SAEWD_SERVICE_MOVER_H
#define SAEWD_SERVICE_MOVER_H

#include <msgpack.h>

#include "daemon/base/fiber.h"
#include "daemon/service/registry.h"

/* Set the first members, and zero the rest. It must stay in place until it is destroyed. */
struct mover {
    const struct entry *source; /* to save into `file`, or NULL. It must not change meanwhile */
    bool loads;                 /* `bytes`, or else `file` */
    saew_name bytes;
    msgpack_sbuffer file;

    struct entry *made;
    saew_error error;

    struct fiber fiber;
    size_t moved; /* bytes since the last pause */
    bool cancelled;
};

/* Returns true after the last slice. `error` then says how it went. */
bool mover_slice(struct mover *mover);

/* Gives up what is left to do, and frees `file` and `made`. */
void mover_destroy(struct mover *mover);

#endif
