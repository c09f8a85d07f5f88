/* A non-zero of the published estimate. */
#ifndef SAEW_MODEL_WEIGHT_H
#define SAEW_MODEL_WEIGHT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct weight {
    uint64_t order; /* the index or, for a name, the slot */
    double value;
    uint32_t slot, output;
};

/* By rising order. Returns false with no memory. */
bool weights_sort(struct weight *weights, size_t count);

#endif
