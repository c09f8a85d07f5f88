/* Reads the daemon's replies and published estimates into a saew_reply. */
#ifndef CLIENT_REPLY_H
#define CLIENT_REPLY_H

#include "common/wire/wire.h"
#include "saew-client.h"

/* Fields that `map` lacks read as zero or empty. `reply` lives as long as `map` does. */
int reply_read(struct wire_reader *reader, const msgpack_object *map, saew_reply *reply,
               saew_error *error);

#endif
