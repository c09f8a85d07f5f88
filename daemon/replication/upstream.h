/* A connection to one of the daemons that the setting `follow` names. */
#ifndef SAEWD_REPLICATION_UPSTREAM_H
#define SAEWD_REPLICATION_UPSTREAM_H

#include "common/wire/wire.h"
#include "daemon/config/settings.h"
#include "daemon/net/watch.h"

#define MOST_UPSTREAMS (MOST_STANDBYS + 1)

/* What it has told a standby that takes over. */
enum standing {
    STANDING_UNKNOWN,
    STANDING_AHEAD,  /* it is sending what the standby lacks */
    STANDING_BEYOND, /* it cannot */
    STANDING_LEVEL,  /* it holds no more, and confirms nothing of the earlier term */
};

struct upstream {
    struct follower *follower;
    struct wire_path endpoint;
    struct watch watch;
    saew_error refusal; /* its last, unless it has been followed since */
    uint64_t refused_at, answered_at;
    bool is_connected;
    enum standing standing;
};

/* Checks the settings and key files, and counts the endpoints. */
int upstreams_check(const struct config *config, size_t *count, saew_error *error);

/* Connects to the endpoint at `place` in the setting. `on_input` gets the upstream. */
int upstream_open(struct upstream *upstream, const struct config *config, size_t place,
                  uv_loop_t *loop, void *zmq, void (*on_input)(void *context), saew_error *error);

#endif
