/* Takes a list of coordinates through the kernel, one run at a time.
 *
 * A gradient mostly comes at the very coordinates whose point was just read. So the last run is
 * kept, and a short list is read only once. */
#ifndef SAEW_AUTO_READER_H
#define SAEW_AUTO_READER_H

#include "kernel/kernel.h"

/* What the point is made of. */
struct point_parts {
    const struct kernel *kernel;
    struct coordinate *coordinates;
    struct seat *seats;
    const struct point_rule *rule;
    uint64_t *dropped; /* a bit for each slot that has LISTED but is no candidate; or NULL */
};

/* To clear the flags of all the candidates that a wide model drops would write to every page, and
 * copy each that a snapshot's process shares. So a flag is cleared when it is next read. */
static inline bool is_dropped(const uint64_t *dropped, size_t slot)
{
    return dropped && dropped[slot / 64] >> slot % 64 & 1;
}

/* All zeros holds nothing. */
struct reader {
    struct reading reading;
    uint32_t slot[READING_MOST];
    bool holds; /* `reading` has those slots, played; clear it when any part changes */
};

/* Gathers the run that starts at entry `first`, and prefetches the next. */
void reader_gather(struct reading *reading, const struct point_parts *parts, struct sparse list,
                   size_t first);

/* The list's values are not read. */
void reader_point(struct reader *reader, const struct point_parts *parts, struct sparse list,
                  double *point);

struct size_sums reader_measure(struct reader *reader, const struct point_parts *parts,
                                struct sparse gradient);

/* Where the kernel's `learn` puts its results. */
struct learned {
    struct tail_sums *sums;
    double *clipped; /* or NULL */
    uint32_t *found; /* the slots of new candidates, which are flagged as listed */
};

/* Follows reader_measure of the same gradient. Returns the number of new candidates. */
size_t reader_learn(struct reader *reader, const struct point_parts *parts,
                    const struct lesson *lesson, struct sparse gradient, struct learned learned);

#endif
