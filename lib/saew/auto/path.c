#include "saew/auto/path.h"

#include <string.h>

static size_t most_visits(size_t slots)
{
    return slots < PATH_VISITS / PATH_SESSIONS ? slots * PATH_SESSIONS : PATH_VISITS;
}

bool path_reserve(struct path *path, size_t slots)
{
    return block_reserve(&path->slot, most_visits(slots), sizeof(uint32_t)) &&
           block_reserve(&path->visits, most_visits(slots), sizeof(struct visit));
}

void path_free(struct path *path)
{
    block_free(&path->slot);
    block_free(&path->visits);
}

size_t path_memory(const struct path *path)
{
    return (path->closed + path->open) * (sizeof(uint32_t) + sizeof(struct visit));
}

/* Drops the oldest legs until one more fits, of this size. */
static void make_room(struct path *path, size_t size)
{
    size_t legs = 0, dropped = 0;
    while (path->legs - legs >= PATH_SESSIONS || path->closed - dropped + size > PATH_VISITS)
        dropped += path->leg[legs++].size;
    if (legs == 0)
        return;
    path->legs -= legs;
    path->closed -= dropped;
    memmove(path->leg, path->leg + legs, path->legs * sizeof *path->leg);
    memmove(path->slot.bytes, (uint32_t *)path->slot.bytes + dropped,
            path->closed * sizeof(uint32_t));
    memmove(path->visits.bytes, (struct visit *)path->visits.bytes + dropped,
            path->closed * sizeof(struct visit));
}

void path_open(struct path *path, const struct active *active, const struct coordinate *coordinates)
{
    make_room(path, active->size);
    path->open = active->size;
    path->curvature = 0;
    for (size_t i = 0; i < active->size; i++) {
        const uint32_t slot = ((const uint32_t *)active->slot.bytes)[i];
        const struct coordinate *own = coordinates + slot;
        ((uint32_t *)path->slot.bytes)[path->closed + i] = slot;
        ((struct visit *)path->visits.bytes)[path->closed + i] =
            (struct visit){own->mean * own->rows, own->gradient, own->rows};
    }
}

/* A member that had no rows, or whose sums began again, is left out. */
void path_close(struct path *path, const struct coordinate *coordinates, const double *start,
                double rows, double dispersion)
{
    if (path->open == 0)
        return;
    uint32_t *slot = (uint32_t *)path->slot.bytes + path->closed;
    struct visit *visit = (struct visit *)path->visits.bytes + path->closed;
    size_t size = 0;
    for (size_t i = 0; i < path->open; i++) {
        const struct coordinate *own = coordinates + slot[i];
        const double added = own->rows - visit[i].rows;
        if (!(added > 0))
            continue;
        const double point = (own->mean * own->rows - visit[i].point) / added;
        visit[size] = (struct visit){point + (start ? start[slot[i]] : 0),
                                     own->gradient - visit[i].gradient, added};
        slot[size++] = slot[i];
    }
    path->leg[path->legs++] = (struct leg){size, rows, path->curvature, dispersion, 1};
    path->closed += size;
    path->open = 0;
}

void path_forget(struct path *path, double discount, double factor, bool change)
{
    if (change)
        path->legs = path->closed = 0;
    for (size_t k = 0; k < path->legs; k++) {
        path->leg[k].weight *= discount;
        path->leg[k].curvature *= factor;
        path->leg[k].dispersion /= factor;
    }
    for (size_t i = 0; i < path->closed; i++)
        ((struct visit *)path->visits.bytes)[i].gradient *= factor;
}

void path_transfer(struct path *path, size_t slots, struct archive *archive)
{
    const size_t widest = slots < ACTIVE_MOST ? slots : ACTIVE_MOST;
    archive_size(archive, &path->open, widest, "the members of the open session");
    archive_size(archive, &path->legs, PATH_SESSIONS - (path->open > 0), "the path's sessions");
    archive_f64(archive, &path->curvature, 1);
    path->closed = 0;
    for (size_t k = 0; k < path->legs; k++) {
        const size_t room = most_visits(slots) - path->open - path->closed;
        archive_size(archive, &path->leg[k].size, room < widest ? room : widest,
                     "the members of a past session");
        archive_finite(archive, &path->leg[k].rows, 1);
        archive_f64(archive, &path->leg[k].curvature, 1);
        archive_finite(archive, &path->leg[k].dispersion, 1);
        archive_finite(archive, &path->leg[k].weight, 1);
        archive_slots(archive, (uint32_t *)path->slot.bytes + path->closed, path->leg[k].size,
                      slots);
        path->closed += path->leg[k].size;
    }
    archive_slots(archive, (uint32_t *)path->slot.bytes + path->closed, path->open, slots);
    archive_f64(archive, path->visits.bytes,
                (path->closed + path->open) * sizeof(struct visit) / sizeof(double));
}
