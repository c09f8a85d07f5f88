/* The high-water mark: the number of the last acknowledged commit, in a file of its own. SQLite
 * takes a damaged or missing write-ahead log for a shorter one, as it must after a power cut. A
 * journal that ends before the mark has lost commits. */
#ifndef SAEWD_STORE_HIGH_WATER_MARK_H
#define SAEWD_STORE_HIGH_WATER_MARK_H

#include <stdbool.h>
#include <stdint.h>

struct high_water_mark {
    uint64_t piece; /* the last that was acknowledged */
    bool binding; /* it was synced, or is from this boot: no power cut explains a shorter journal */
};

/* A file that is missing or unreadable gives piece 0, which every journal reaches. */
struct high_water_mark high_water_mark_read(const char *path);

/* `on_disk` says that the piece has been through fsync. Failing only leaves an older mark. */
void high_water_mark_write(int descriptor, uint64_t piece, bool on_disk);

#endif
