/* Projection on sparse vectors: keeping the largest coordinates. */
#ifndef SAEW_PROJECTION_H
#define SAEW_PROJECTION_H

#include <stddef.h>
#include <stdint.h>

/* Moves the `most` entries of largest size to the front, in no set order, and returns how many
 * those are. Of equal ones the lower slot wins. It takes O(size log most), and no memory. */
size_t keep_largest(uint32_t *slot, double *value, size_t size, size_t most);

#endif
