/* A note of how far the journal went. SQLite takes a damaged or missing log for a shorter one, as
 * it must after a power cut. The mark tells the two cases apart. */
#ifndef SAEWD_STORE_HIGH_WATER_MARK_H
#define SAEWD_STORE_HIGH_WATER_MARK_H

#include <stdbool.h>
#include <stdint.h>

struct mark {
    uint64_t piece; /* the last that was acknowledged */
    bool binding;   /* nothing can excuse a journal that ends before it */
};

/* A mark that is missing or unreadable says nothing: its piece is 0. */
struct mark mark_read(const char *path);

/* `on_disk` says that the piece has been through fsync. Failing only leaves an older mark. */
void mark_write(int descriptor, uint64_t piece, bool on_disk);

#endif
