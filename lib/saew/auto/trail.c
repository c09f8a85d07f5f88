#include "saew/auto/trail.h"

#include <math.h>
#include <string.h>

void trail_init(struct trail *trail, uint64_t start)
{
    trail->count = 1;
    trail->epoch[0] = (struct past_epoch){start, 1};
}

bool trail_reserve(struct trail *trail, size_t seats)
{
    return block_reserve(&trail->points, seats * TRAIL_EPOCHS, sizeof(double));
}

void trail_push(struct trail *trail, uint64_t start, const struct seat *seats, size_t count)
{
    memmove(trail->epoch + 1, trail->epoch, (TRAIL_EPOCHS - 1) * sizeof *trail->epoch);
    trail->epoch[0] = (struct past_epoch){start, 1};
    trail->count += trail->count < TRAIL_EPOCHS;
    for (size_t seat = 0; seat < count; seat++) {
        double *point = trail_points(trail, seat);
        memmove(point + 1, point, (TRAIL_EPOCHS - 1) * sizeof *point);
        point[0] = seats[seat].point;
    }
}

size_t trail_find(const struct trail *trail, uint64_t read)
{
    size_t age = 0;
    while (age + 1 < trail->count && read < trail->epoch[age].start)
        age++;
    return age;
}

void trail_discount(struct trail *trail, double discount)
{
    for (size_t age = 0; age < trail->count; age++)
        trail->epoch[age].weight *= fmin(discount, 1);
}

void trail_transfer(struct trail *trail, size_t members, struct archive *archive)
{
    archive_size(archive, &trail->count, TRAIL_EPOCHS, "the number of past epochs");
    for (size_t age = 0; age < TRAIL_EPOCHS; age++) {
        archive_u64(archive, &trail->epoch[age].start, 1);
        archive_finite(archive, &trail->epoch[age].weight, 1);
    }
    if (members > 0)
        archive_f64(archive, trail_points(trail, 1), members * TRAIL_EPOCHS);
}
