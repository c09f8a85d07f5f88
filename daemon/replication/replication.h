/* Standbys that follow the journal, and their promotion. See docs/standbys.md. The rest of the
 * daemon sees this file and the service's `replication` status. */
#ifndef SAEWD_REPLICATION_H
#define SAEWD_REPLICATION_H

#include "daemon/replication/promotion.h"
#include "daemon/replication/standbys.h"

/* All zeros is not started, as with no state directory. */
struct replication {
    bool is_running;
    struct node node;
    struct standbys standbys;
    struct follower follower;
    struct promotion promotion;
    uv_timer_t timer;
    uint64_t started_at;
};

int replication_check(const struct config *config, saew_error *error);
int replication_start(struct replication *replication, struct server *server,
                      struct compactor *compactor, void *zmq, saew_error *error);
void replication_stop(struct replication *replication);

/* Call this after a commit, and before a turn. */
void replication_notice(struct replication *replication);

#endif
