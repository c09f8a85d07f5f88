/* The daemon's state, and the requests that read and change it. There are no sockets, files or
 * clocks here: the same code serves clients and replays the journal. */
#ifndef SAEWD_SERVICE_H
#define SAEWD_SERVICE_H

#include "common/wire/wire.h"
#include "daemon/config/settings.h"
#include "daemon/service/producers.h"
#include "model/host.h"

#define LONGEST_MODEL_NAME 64

/* Each role may do all that the ones before it may. */
enum role {
    ROLE_NONE,
    ROLE_READ_ONLY,
    ROLE_WRITER,
    ROLE_ADMIN,
    ROLE_DAEMON, /* its own events, such as a refit's result */
    ROLE_REPLAY, /* the journal: no limit applies, and nothing is recorded or answered */
};

/* A model under its name. Do not keep a pointer to one from one turn of the loop to the next. */
struct entry {
    char name[LONGEST_MODEL_NAME + 1];
    saew_model *model;
    struct producers producers;

    /* The rest is not stored. Times are the loop's, in milliseconds. */
    size_t memory;  /* as counted in the service's total */
    size_t granted; /* what it held when it was loaded, or when its rows last fitted the budget */
    uint64_t duplicates;
    bool changed; /* since it was published */
    bool wanted;  /* by a new subscriber */
    uint64_t published_at;
    bool tune_requested, refitting;
    uint64_t refit_at;      /* when the last one ended */
    saew_error refit_error; /* of the last one */
    uint64_t refit_step;    /* where the last one was taken */
    uint64_t fed_at;        /* Unix seconds when examples last came, or 0 if none has since then */
    struct entry *next_dropped;
};

struct counters {
    uint64_t requests, refused, dropped_replies, published;
};

struct storage_status {
    const char *mode; /* "none", "journal" or "fsync" */
    saew_error error; /* SAEW_OK unless writes are being refused */
    uint64_t journal_bytes, commits, snapshots;
};

/* What the service asks of storage. With no state directory the functions are NULL. */
struct storage_hooks {
    void *store, *compactor; /* the contexts of the two functions */
    /* Takes a request that is about to be applied, or refuses it. */
    int (*record)(void *context, const void *request, size_t size, saew_error *error);
    /* Starts a backup if `id` is 0; otherwise answers with its piece at `offset`. */
    int (*backup)(void *context, uint64_t id, uint64_t offset, struct wire_writer *reply,
                  saew_error *error);
};

struct service {
    const struct config *config;
    struct storage_hooks hooks;
    struct wire_reader reader;

    struct entry **models; /* sorted by name */
    size_t model_count, model_capacity;
    uint64_t next_version; /* above every version of every dropped model */
    struct entry *dropped; /* models whose last message is still to be published */
    size_t memory;

    uint64_t now;    /* Unix seconds, set by the caller; the journal keeps it */
    uint64_t uptime; /* seconds */
    const char *publish_endpoint;
    bool changed; /* an entry's `changed` was set; the publisher clears it */
    struct counters counters;
    struct storage_status storage;
};

int service_init(struct service *service, const struct config *config, saew_error *error);
void service_destroy(struct service *service);

/* Forgets all models, before they are loaded anew. */
void service_clear(struct service *service);

/* Applies one request whole or not at all, and writes its reply. Returns the reply's code. */
int service_handle(struct service *service, const void *bytes, size_t size, enum role role,
                   struct wire_writer *reply, saew_error *error);

/* Writes the reply that refuses a request for the reason in `error`. */
void service_refuse(struct service *service, const void *bytes, size_t size,
                    const saew_error *error, struct wire_writer *reply);

/* Puts the fields of a published estimate into the open map. */
int entry_put_estimate(struct entry *entry, enum wire_form form, struct wire_writer *writer,
                       saew_error *error);

/* All the state that is stored, as one stream. Loading wants a service with no models. */
int service_save(const struct service *service, saew_write *write, void *context,
                 saew_error *error);
int service_load(struct service *service, saew_read *read, void *context, saew_error *error);

bool is_model_name(saew_name name);
struct entry *service_find(const struct service *service, saew_name name);

/* The name must be valid and new. The entry owns `model`, which is freed if there is no memory. */
struct entry *service_add(struct service *service, saew_name name, saew_model *model);
void service_remove(struct service *service, struct entry *entry);
void entry_free(struct entry *entry);

/* Notes that an entry has something new to publish. */
static inline void service_touch(struct service *service, struct entry *entry)
{
    service->changed |= !entry->changed;
    entry->changed = true;
}

/* Brings the total up to date with what an entry now holds. */
void service_count_memory(struct service *service, struct entry *entry);

/* Where memory is getting short, takes back the scratch space that large requests left behind. */
void service_trim(struct service *service);

/* Refuses rows that the model would keep, and that the memory budget has no room for. */
int service_admit_rows(const struct service *service, struct entry *entry, const saew_matrix *x,
                       enum role role, saew_error *error);

#endif
