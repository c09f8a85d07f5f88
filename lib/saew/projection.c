#include "saew/projection.h"

#include <math.h>
#include <stdbool.h>

static bool weaker(const uint32_t *slot, const double *value, size_t a, size_t b)
{
    return fabs(value[a]) < fabs(value[b]) ||
           (fabs(value[a]) == fabs(value[b]) && slot[a] > slot[b]);
}

static void swap(uint32_t *slot, double *value, size_t a, size_t b)
{
    const uint32_t slot_a = slot[a];
    const double value_a = value[a];
    slot[a] = slot[b];
    value[a] = value[b];
    slot[b] = slot_a;
    value[b] = value_a;
}

/* The first `size` entries are a heap with the weakest on top, but for the one at `at`. */
static void sift_down(uint32_t *slot, double *value, size_t size, size_t at)
{
    for (size_t child = 2 * at + 1; child < size; at = child, child = 2 * at + 1) {
        if (child + 1 < size && weaker(slot, value, child + 1, child))
            child++;
        if (!weaker(slot, value, child, at))
            return;
        swap(slot, value, child, at);
    }
}

size_t keep_largest(uint32_t *slot, double *value, size_t size, size_t most)
{
    if (size <= most)
        return size;
    for (size_t at = most / 2; at-- > 0;)
        sift_down(slot, value, most, at);
    for (size_t at = most; at < size; at++) {
        if (weaker(slot, value, 0, at)) {
            swap(slot, value, 0, at);
            sift_down(slot, value, most, 0);
        }
    }
    return most;
}
