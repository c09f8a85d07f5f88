#include "saew/auto/reader.h"

#include <string.h>

static size_t run_size(struct sparse list, size_t first)
{
    return list.size - first < READING_MOST ? list.size - first : READING_MOST;
}

inline void reader_gather(struct reading *reading, const struct point_parts *parts,
                          struct sparse list, size_t first)
{
    const size_t size = run_size(list, first);
    for (size_t at = first; parts->dropped && at < first + size; at++) {
        const uint32_t slot = sparse_slot(list, at);
        if (is_dropped(parts->dropped, slot)) {
            parts->dropped[slot / 64] ^= UINT64_C(1) << slot % 64;
            parts->coordinates[slot].flags &= KEPT;
        }
    }
    if (!list.slot) {
        parts->kernel->gather(reading, parts->coordinates + first, NULL, size);
        return;
    }
    parts->kernel->gather(reading, parts->coordinates, list.slot + first, size);
    const size_t next = first + size;
    for (size_t at = next; at < next + run_size(list, next); at++)
        coordinate_prefetch(parts->coordinates + list.slot[at]);
}

void reader_point(struct reader *reader, const struct point_parts *parts, struct sparse list,
                  double *point)
{
    struct reading *reading = &reader->reading;
    for (size_t first = 0; first < list.size; first += READING_MOST) {
        reader_gather(reading, parts, list, first);
        parts->kernel->play(reading, parts->rule, parts->seats);
        memcpy(point + first, reading->point, reading->size * sizeof *point);
    }
    reader->holds = list.size > 0 && list.size <= READING_MOST;
    if (reader->holds && list.slot)
        memcpy(reader->slot, list.slot, list.size * sizeof *list.slot);
    for (uint32_t i = 0; reader->holds && !list.slot && i < list.size; i++)
        reader->slot[i] = i;
}

static bool holds(const struct reader *reader, struct sparse list)
{
    if (!reader->holds || list.size != reader->reading.size)
        return false;
    if (list.slot)
        return !memcmp(reader->slot, list.slot, list.size * sizeof *list.slot);
    uint32_t differences = 0;
    for (uint32_t i = 0; i < list.size; i++)
        differences |= reader->slot[i] ^ i;
    return !differences;
}

struct size_sums reader_measure(struct reader *reader, const struct point_parts *parts,
                                struct sparse gradient)
{
    struct size_sums sums = {0};
    reader->holds = holds(reader, gradient);
    for (size_t first = 0; first < gradient.size; first += READING_MOST) {
        if (!reader->holds)
            reader_gather(&reader->reading, parts, gradient, first);
        parts->kernel->measure(&reader->reading, gradient.value + first, &sums);
    }
    return sums;
}

size_t reader_learn(struct reader *reader, const struct point_parts *parts,
                    const struct lesson *lesson, struct sparse gradient, struct learned learned)
{
    struct reading *reading = &reader->reading;
    size_t found = 0;
    for (size_t first = 0; first < gradient.size; first += READING_MOST) {
        if (gradient.size > READING_MOST)
            reader_gather(reading, parts, gradient, first);
        if (!reader->holds)
            parts->kernel->play(reading, parts->rule, parts->seats);
        uint64_t bits =
            parts->kernel->learn(reading, parts->rule, lesson, gradient.value + first, parts->seats,
                                 learned.sums, learned.clipped ? learned.clipped + first : NULL);
        for (; bits; bits &= bits - 1) {
            const uint32_t slot = sparse_slot(gradient, first + (size_t)__builtin_ctzll(bits));
            parts->coordinates[slot].flags |= LISTED;
            learned.found[found++] = slot;
        }
    }
    reader->holds = false;
    return found;
}
