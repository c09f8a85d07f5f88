#include "daemon/store/high_water_mark.h"

#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>
#include <xxhash.h>

/* Two readings of the moment of booting differ by rounding and by small steps of the clock. */
#define BOOT_TOLERANCE 5

/* A boot is known by its time, since the unit's sandbox hides the kernel's boot id. */
struct stored_mark {
    uint64_t piece, on_disk;
    int64_t booted_at, running_for; /* seconds */
    uint64_t checksum;
};

static struct stored_mark mark_of_now(uint64_t piece, bool on_disk)
{
    struct timespec running;
    clock_gettime(CLOCK_BOOTTIME, &running);
    return (struct stored_mark){piece, on_disk, time(NULL) - running.tv_sec, running.tv_sec, 0};
}

static uint64_t checksum_of(const struct stored_mark *mark)
{
    return XXH3_64bits(mark, offsetof(struct stored_mark, checksum));
}

struct high_water_mark high_water_mark_read(const char *path)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return (struct high_water_mark){0};
    struct stored_mark stored;
    const bool whole = fread(&stored, sizeof stored, 1, file) == 1;
    fclose(file);
    if (!whole || stored.checksum != checksum_of(&stored))
        return (struct high_water_mark){0};
    const struct stored_mark now = mark_of_now(0, false);
    const bool same_boot = now.running_for >= stored.running_for &&
                           llabs(now.booted_at - stored.booted_at) <= BOOT_TOLERANCE;
    return (struct high_water_mark){stored.piece, stored.on_disk || same_boot};
}

void high_water_mark_write(int descriptor, uint64_t piece, bool on_disk)
{
    struct stored_mark stored = mark_of_now(piece, on_disk);
    stored.checksum = checksum_of(&stored);
    const ssize_t written = pwrite(descriptor, &stored, sizeof stored, 0);
    (void)written;
}
