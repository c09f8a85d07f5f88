/* The state that requests read and change. This folder has no sockets, files or clocks: the same
 * code serves clients and replays the journal. */
#ifndef SAEWD_SERVICE_H
#define SAEWD_SERVICE_H

#include "common/wire/wire.h"
#include "daemon/config/settings.h"
#include "daemon/service/registry.h"
#include "daemon/service/sender.h"
#include "daemon/service/set_aside.h"
#include "daemon/service/transfers.h"

struct counters {
    uint64_t requests, refused, dropped_replies, published;
    uint64_t memory_refusals;
};

struct storage_status {
    const char *mode;          /* "none", "journal" or "fsync" */
    saew_error error;          /* SAEW_OK unless writes are being refused */
    saew_error snapshot_error; /* of the last snapshot */
    uint64_t journal_bytes, commits, snapshots;
};

enum duty {
    DUTY_PRIMARY,
    DUTY_STANDBY,
    DUTY_WAITING, /* its state may not be the primary's, so it shows none of it */
};

/* What daemon/replication/ tells the rest. */
struct replication_status {
    enum duty duty;
    bool is_shared;     /* this state has had a standby, or is a standby's */
    bool is_pending;    /* changes wait: for standbys, or until this is the primary */
    uint64_t news;      /* rises whenever `duty` or `is_pending` has changed */
    uint64_t confirmed; /* groups below this may be shown: enough standbys hold them */
    uint64_t term, position;
    size_t standbys;  /* that are following */
    double lag;       /* seconds: of the slowest standby, or of this one */
    saew_error error; /* why this one is not following */
};

/* What the service asks of storage. With no state directory the functions are NULL. */
struct storage_hooks {
    void *store, *compactor, *replication; /* the functions' contexts */
    /* Takes a request that is about to be applied, or refuses it. */
    int (*journal)(void *context, const void *request, size_t size, struct stamp stamp,
                   saew_error *error);
    /* Starts a backup if `id` is 0; otherwise answers with its piece at `offset`. */
    int (*backup)(void *context, uint64_t id, uint64_t offset, struct wire_writer *reply,
                  saew_error *error);
    /* Takes a standby's word of how far it has come. */
    int (*follow)(void *context, const msgpack_object *report, saew_name connection,
                  saew_error *error);
    /* Gives SAEW_UNCONFIRMED until the promotion has ended. */
    int (*promote)(void *context, saew_error *error);
};

struct service {
    const struct config *config;
    struct storage_hooks hooks;
    struct wire_reader reader;
    struct registry models;
    struct set_aside set_aside;
    struct transfers transfers;
    size_t task_bytes; /* of the requests that have slices left to do */
    uint64_t group;    /* the number of the commit that changes now go into, set by the caller */
    uint64_t now;      /* Unix seconds, set by the caller; the journal keeps it */

    /* What the other folders report, for `status` and the metrics. */
    uint64_t uptime; /* seconds */
    const char *listen_endpoint, *publish_endpoint;
    struct counters counters;
    uint64_t memory_logged_at;
    struct storage_status storage;
    struct replication_status replication;
};

static inline bool service_takes_changes(const struct service *service)
{
    return service->replication.duty == DUTY_PRIMARY && !service->replication.is_pending;
}

int service_init(struct service *service, const struct config *config, saew_error *error);
void service_destroy(struct service *service);

#endif
