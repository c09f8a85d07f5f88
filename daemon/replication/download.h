/* A primary's snapshot on its way into a standby's state directory. */
#ifndef SAEWD_REPLICATION_DOWNLOAD_H
#define SAEWD_REPLICATION_DOWNLOAD_H

#include "daemon/replication/messages.h"
#include "daemon/store/compactor.h"

/* Set `compactor`, and zero the rest. */
struct download {
    struct compactor *compactor;
    FILE *file; /* NULL if none is under way */
    uint64_t fetched;
    struct parcel about; /* its first, less the bytes */
};

/* Adds a part. One that does not come next is left out, unless it begins a snapshot. */
int download_take(struct download *download, const struct parcel *parcel, saew_error *error);

/* Whether it is whole, and the store is free to take it. */
bool download_is_ready(const struct download *download);

/* Makes it the state. What the standby alone held is set aside, under the name of its `term`. */
int download_install(struct download *download, uint64_t term, saew_error *error);

/* Removes the file, also one that a crash has left. */
void download_end(struct download *download);

#endif
