/* The members' points in the last epochs, so that a stale gradient is filed under its own. */
#ifndef SAEW_AUTO_TRAIL_H
#define SAEW_AUTO_TRAIL_H

#include "base/archive.h"
#include "kernel/kernel.h"

enum {
    TRAIL_EPOCHS = 6 /* each waits for a part of the lag, so these reach back further than it */
};

struct past_epoch {
    uint64_t start; /* the step at which it began */
    double weight; /* what the discounts since have left of its gradients; 0 if it was taken back */
};

/* The newest epoch is first, and is the one that is running. */
struct trail {
    size_t count;
    struct past_epoch epoch[TRAIL_EPOCHS];
    struct block points; /* double: by seat, then by epoch */
};

/* Leaves only the running epoch, which began at this step. */
void trail_init(struct trail *trail, uint64_t start);

bool trail_reserve(struct trail *trail, size_t seats);

/* Begins an epoch at the points of so many seats, the tail's among them. */
void trail_push(struct trail *trail, uint64_t start, const struct seat *seats, size_t count);

/* The epoch in which a point was read at this step, or else the oldest. */
size_t trail_find(const struct trail *trail, uint64_t read);

static inline double *trail_points(const struct trail *trail, size_t seat)
{
    return (double *)trail->points.bytes + seat * TRAIL_EPOCHS;
}

void trail_discount(struct trail *trail, double discount);
void trail_transfer(struct trail *trail, size_t members, struct archive *archive);

#endif
