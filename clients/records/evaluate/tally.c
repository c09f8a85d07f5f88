#include "tally.h"

#include <stdlib.h>

static int by_value(const void *left, const void *right)
{
    const double first = ((const struct tally_entry *)left)->value;
    const double second = ((const struct tally_entry *)right)->value;
    return (first > second) - (first < second);
}

const struct tally_entry *tally_sort(struct tally *tally)
{
    struct tally_entry *entry = tally->entries.bytes;
    if (!tally->size)
        return entry;
    qsort(entry, tally->size, sizeof *entry, by_value);
    size_t last = 0;
    for (size_t at = 1; at < tally->size; at++)
        if (entry[at].value == entry[last].value)
            entry[last].weight += entry[at].weight;
        else
            entry[++last] = entry[at];
    tally->size = last + 1;
    return entry;
}

/* Room for as many again keeps the sorting to twice that of one sort at the end. */
bool tally_add(struct tally *tally, double value, double weight)
{
    if (tally->size == tally->entries.size / sizeof(struct tally_entry)) {
        tally_sort(tally);
        if (!block_reserve(&tally->entries, 2 * tally->size + 1, sizeof(struct tally_entry)))
            return false;
    }
    ((struct tally_entry *)tally->entries.bytes)[tally->size++] =
        (struct tally_entry){value, weight};
    return true;
}

void tally_free(struct tally *tally)
{
    block_free(&tally->entries);
}
