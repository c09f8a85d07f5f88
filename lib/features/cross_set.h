/* Found crosses: features whose value is the product of two others, their factors, and which are
 * added to rows of slots. A factor is never itself a cross. A row that gives a cross a value of its
 * own keeps that value. */
#ifndef SAEW_FEATURES_CROSS_SET_H
#define SAEW_FEATURES_CROSS_SET_H

#include "base/archive.h"
#include "ensemble/examples.h"

struct cross {
    uint32_t slot, left, right;
};

/* The crosses that are multiplied. All zeros is empty. */
struct cross_set {
    size_t count, fixed;
    struct block list;
    size_t slots; /* those from here on have no part in any cross */
    struct block by_slot;
    struct block next; /* by place in the list: 1 + the next place that the same factor leads to */
};

/* Rows with their crosses. All zeros is empty. */
struct crossed_rows {
    struct block start;
    struct sparse_buffer entries;
};

static inline struct cross *cross_set_list(const struct cross_set *crosses)
{
    return crosses->list.bytes;
}

/* Makes room for `count` crosses in all, over slots below `slots`. False with no memory. */
bool cross_set_reserve(struct cross_set *crosses, size_t count, size_t slots);

/* Appends one, unless its slot is multiplied already. Call cross_set_link after the last. */
void cross_set_add(struct cross_set *crosses, struct cross cross);
void cross_set_link(struct cross_set *crosses);

/* The first `count` are never retired: a start's weights on them are in the rows' offsets. */
void cross_set_fix(struct cross_set *crosses, size_t count);
bool cross_set_is_fixed(const struct cross_set *crosses, uint32_t slot);

/* Stops multiplying the crosses that no call of cross_set_spare has named since the last time, and
 * shows each to `retired`. A retired cross is still known as one, until its slot is forgotten. */
void cross_set_spare(struct cross_set *crosses, uint32_t slot);
void cross_set_retire(struct cross_set *crosses, void (*retired)(void *context, uint32_t slot),
                      void *context);
void cross_set_forget(struct cross_set *crosses, uint32_t slot);
bool cross_set_know(const struct cross_set *crosses, uint32_t slot);

/* Points `rows` at a copy in `into` that has the crosses too. False with no memory. */
bool cross_set_multiply(struct cross_set *crosses, struct row_batch *rows,
                        struct crossed_rows *into);

void cross_set_transfer(struct cross_set *crosses, size_t slots, struct archive *archive);
size_t cross_set_memory(const struct cross_set *crosses);
void cross_set_free(struct cross_set *crosses);

size_t crossed_rows_memory(const struct crossed_rows *rows);
void crossed_rows_free(struct crossed_rows *rows);

#endif
