/* The distinct indices or names of one sum, each with a slot: 0, 1, 2... as they first come.
 *
 * It is filled and emptied for every sum, a third of its look-ups add a key, and it fits in the
 * cache. base/map.h, which is made to grow without a pause, is several times slower at that. */
#ifndef CLIENT_KEYS_H
#define CLIENT_KEYS_H

#include <stdint.h>

#include "base/block.h"
#include "saew.h"

/* All zeros is empty. */
struct keys {
    bool named; /* it may change while there are none */
    size_t count, text_size;
    unsigned bits;       /* of a place in `table` */
    struct block table;  /* uint32_t: a slot + 1, or 0 */
    struct block key;    /* struct key a slot */
    struct block text;   /* the names, end to end */
    struct block order;  /* uint32_t: the slots, once sorted, and as many again to sort in */
    struct block listed; /* the indices or names, for keys_list() */
};

/* Writes the slots of `size` coordinates from `first` on, which it adds if need be. With no index
 * or name, they are 0, 1, 2... Returns false with no memory. */
bool keys_add(struct keys *keys, const saew_vector *vector, size_t first, size_t size,
              uint32_t *slot);

/* Orders the slots by rising index, or by a hash of the name. NULL with no memory. */
const uint32_t *keys_sort(struct keys *keys);

/* The coordinates of all the slots in `order`, valid until the keys change. Returns false with no
 * memory. */
bool keys_list(struct keys *keys, const uint32_t *order, saew_vector *vector);

/* Keeps the memory. */
void keys_clear(struct keys *keys);
void keys_free(struct keys *keys);

#endif
