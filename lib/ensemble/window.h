/* The rows that are kept: all the recent ones, and a history of those before.
 *
 * Recent rows are appended to reference-counted chunks and never changed, so a refit shares them
 * with no copy and reads them on another thread. The window moves on by dropping whole chunks. */
#ifndef SAEW_ENSEMBLE_WINDOW_H
#define SAEW_ENSEMBLE_WINDOW_H

#include "ensemble/history.h"

enum {
    WINDOW_MOST_BYTES = 64 << 20
};

/* All zeros, but for `most_rows` and the history's `two_classes`, is empty. */
struct window {
    size_t most_rows;
    size_t most_bytes; /* that a budget leaves it, or 0 */
    size_t rows, bytes;
    size_t widest; /* no row has more values */

    struct block list; /* of pointers to the rows, oldest first */
    size_t first;      /* the oldest's place in it */
    struct window_chunk *oldest, *newest;
    struct window_chunk *spare; /* for the reserved batch, in the order of use */
    size_t spare_bytes;

    struct history history;
    struct evictions *evictions; /* NULL until a feature may be evicted */
};

void window_free(struct window *window);
size_t window_memory(const struct window *window);

/* After this, adding the rows of positive weight, in order, needs no memory. */
bool window_reserve(struct window *window, const struct row_batch *rows);

/* `estimate` and `mixture` are the row's margins from before it was learned. */
void window_add(struct window *window, const struct row *row, uint64_t number, double estimate,
                double mixture);

/* The oldest is at place 0. */
static inline struct kept_row *window_row(const struct window *window, size_t place)
{
    return ((struct kept_row **)window->list.bytes)[window->first + place];
}

/* Whether the history would take this row, if it is sampled. */
bool window_would_keep(const struct window *window, const struct kept_row *row);

/* The bytes that it would take when full, with no budget. */
size_t window_full_bytes(const struct window *window);

/* Rows cannot be changed, so the window notes after which row each slot last lost its feature. A
 * refit's copy sees later evictions too: the weights of those slots are dropped in any case. */
bool window_reserve_evictions(struct window *window, size_t slots);
void window_evict(struct window *window, uint32_t slot, uint64_t rows_seen);

/* Whether the slot has lost the feature that it had in the row of this number. */
bool window_evicted(const struct window *window, uint32_t slot, uint64_t row);

/* The row's value at an entry, or 0 if that feature has been evicted. */
static inline double window_value(const struct window *window, const struct kept_row *row,
                                  size_t entry)
{
    return window->evictions && window_evicted(window, kept_row_view(row).slot[entry], row->number)
               ? 0
               : row->value[entry];
}

/* Makes `copy` a window on the same rows, for reading and freeing only. It lists its own copy of
 * the history before them, and counts that in its `rows`. It is freed even if this fails. */
bool window_share(const struct window *window, struct window *copy);

/* The history comes apart, since not every learner had one in every format. */
void window_transfer(struct window *window, size_t slots, struct loss loss,
                     struct archive *archive);

/* Loads the entries of a row, and appends it. Returns NULL if the archive has failed. Rows that an
 * earlier format packed more tightly may pass the limit of bytes, until the next is added. */
struct kept_row *window_load_row(struct window *window, const struct kept_row *header, size_t slots,
                                 struct loss loss, struct archive *archive);

#endif
