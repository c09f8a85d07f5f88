/* What a found cross is called. Among names it is LEFT*RIGHT, with the two in byte order. Among
 * indices it is 2^62 + 2^31 * the smaller + the larger. */
#ifndef SAEW_MODEL_CROSS_KEYS_H
#define SAEW_MODEL_CROSS_KEYS_H

#include "model/model.h"

enum {
    CROSS_NAME_BYTES = MODEL_DEFAULT_NAME_BYTES
};

struct cross_key {
    saew_vector vector; /* of one key; it points into this struct */
    uint64_t index;
    saew_name name;
    char text[CROSS_NAME_BYTES];
};

/* Whether a cross of this feature with any other such has a key, of `name_bytes` at most. */
bool cross_may_have_factor(const struct map *table, uint32_t slot, size_t name_bytes);

/* Both factors must pass that test. */
void cross_key_make(struct cross_key *key, const struct map *table, uint32_t a, uint32_t b);

/* Adds to `pairs` each pair of features whose cross, in either order, would have this slot's key.
 * Returns false with no memory. */
bool cross_key_claim(const struct map *table, uint32_t slot, struct map *pairs);

#endif
