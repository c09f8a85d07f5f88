/* The service's whole state in a blob log of its own. */
#ifndef SAEWD_STORE_SNAPSHOT_H
#define SAEWD_STORE_SNAPSHOT_H

#include "common/store/blob_log.h"
#include "daemon/service/service.h"

/* Where the journal takes over from a snapshot. */
struct position {
    uint64_t generation; /* of the first journal to replay */
    struct chain chain;  /* the last piece of journal that the snapshot covers */
};

int snapshot_write(const char *path, const struct service *service, struct position position,
                   saew_error *error);
int snapshot_read(const char *path, struct service *service, struct position *position,
                  saew_error *error);

#endif
