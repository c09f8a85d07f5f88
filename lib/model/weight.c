#include "model/weight.h"

#include <string.h>

#include "base/block.h"

enum {
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
};

static void sort_by_digit(const struct weight *from, size_t count, unsigned shift,
                          struct weight *to)
{
    size_t next[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; i++)
        next[(from[i].order >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        next[digit] += next[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[next[(from[i].order >> shift) % DIGITS]++] = from[i];
}

/* A radix sort. The daemon's loop waits for this, and qsort takes ten times as long. */
bool weights_sort(struct weight *weights, size_t count)
{
    struct block spare = {0};
    if (!block_reserve(&spare, count, sizeof *weights))
        return false;
    uint64_t varying = 0;
    for (size_t i = 0; i < count; i++)
        varying |= weights[i].order ^ weights[0].order;
    struct weight *side[] = {weights, spare.bytes};
    size_t passes = 0;
    for (unsigned shift = 0; varying; shift += DIGIT_BITS, varying >>= DIGIT_BITS, passes++)
        sort_by_digit(side[passes % 2], count, shift, side[(passes + 1) % 2]);
    if (passes % 2)
        memcpy(weights, spare.bytes, count * sizeof *weights);
    block_free(&spare);
    return true;
}
