/* The most recent rows, kept for refits.
 *
 * Rows are appended to reference-counted chunks and never changed, so a refit shares them with no
 * copy and reads them on another thread. The window moves on by dropping whole chunks. */
#ifndef SAEW_ENSEMBLE_WINDOW_H
#define SAEW_ENSEMBLE_WINDOW_H

#include "base/block.h"
#include "ensemble/row_stats.h"

enum {
    WINDOW_MOST_BYTES = 64 << 20
};

struct window_chunk;

/* How much of a chunk belongs to one window. The chunk may hold later rows too. */
struct window_piece {
    struct window_chunk *chunk;
    size_t rows, bytes;
    uint64_t first_row; /* its number in the stream, as row_stats counts them */
    size_t positives;   /* rows with a label above 0 */
    double multiplier;  /* on its rows' weights, for the dropped neighbours that it stands for */
};

/* All zeros, but for `most_rows`, is empty. */
struct window {
    size_t most_rows;
    size_t most_bytes; /* that a budget leaves it, or 0 */
    bool shifted;      /* rows get a start in their offsets, after their room is reserved */
    size_t rows, bytes;
    size_t piece_count;
    struct block pieces; /* oldest first */

    struct window_chunk *spare; /* for the reserved batch, in the order of use */
    size_t spare_bytes;

    struct evictions *evictions; /* NULL until a feature may be evicted */
};

void window_free(struct window *window);
size_t window_memory(const struct window *window);

/* After this, adding the rows of positive weight, in order, needs no memory. */
bool window_reserve(struct window *window, const struct row_batch *rows);

/* A row's margins from before it was learned, which a refit is compared with. */
struct past_margins {
    double estimate, mixture;
};

/* If the rows may be sorted by label, room is made by thinning all of the window evenly, as its end
 * alone would hold one label. */
void window_add(struct window *window, const struct row *row, struct past_margins margins,
                const struct row_stats *stats, struct loss loss);

/* The number in the stream of its oldest row, or 0 with none. */
static inline uint64_t window_first_row(const struct window *window)
{
    return window->piece_count ? ((const struct window_piece *)window->pieces.bytes)->first_row : 0;
}

/* The bytes that it would take when full, with no budget. */
size_t window_full_bytes(const struct window *window);

/* Rows cannot be changed, so the window notes after which row each slot last lost its feature. A
 * refit's copy sees later evictions too: the weights of those slots are dropped in any case. */
bool window_reserve_evictions(struct window *window, size_t slots);
void window_evict(struct window *window, uint32_t slot, uint64_t rows_seen);

/* Whether the slot has lost the feature that it had in the row of this number. */
bool window_evicted(const struct window *window, uint32_t slot, uint64_t row);

/* Makes `copy` a window on the same rows. It is for reading and freeing only. */
bool window_share(const struct window *window, struct window *copy);

/* Reads the rows, oldest first. Set `window`; the rest starts as zeros. */
struct window_reader {
    const struct window *window;
    size_t piece, offset;
    uint64_t row; /* the number of the last one read */
};

bool window_read(struct window_reader *reader, struct row *row, struct past_margins *margins);

void window_transfer(struct window *window, size_t slots, struct loss loss,
                     struct archive *archive);

#endif
