/* The weight that each value has had. Its memory grows with the different values, not the rows. */
#ifndef RECORDS_EVALUATE_TALLY_H
#define RECORDS_EVALUATE_TALLY_H

#include "base/block.h"

struct tally_entry {
    double value, weight;
};

/* All zeros is empty. */
struct tally {
    struct block entries;
    size_t size;
};

/* Returns false with no memory. */
bool tally_add(struct tally *tally, double value, double weight);

/* Leaves `size` entries, by rising value and each value once. */
const struct tally_entry *tally_sort(struct tally *tally);
void tally_free(struct tally *tally);

#endif
