/* An even sample of all the rows so far, from which a refit learns the features that have left the
 * window. When it is full, every other row goes and the rate of sampling halves. */
#ifndef SAEW_ENSEMBLE_HISTORY_H
#define SAEW_ENSEMBLE_HISTORY_H

#include "ensemble/window.h"

/* All zeros is empty. */
struct history {
    size_t halvings;
    size_t rows, bytes;
    struct block records;
};

/* What is kept beside a row. */
struct history_note {
    uint64_t number; /* in the stream, as row_stats counts them */
    double estimate; /* SAEW's margin */
};

void history_free(struct history *history);

/* After this, adding the rows of positive weight needs no memory. `rows_seen` came before them. */
bool history_reserve(struct history *history, const struct window *window,
                     const struct row_batch *rows, uint64_t rows_seen);

/* Keeps the row if it is sampled. The limits are a share of the window's. */
void history_add(struct history *history, const struct window *window, const struct row *row,
                 struct history_note note);

/* Reads the row at `*place`, which starts at 0, and moves on. Returns NULL after the last. */
struct history_note *history_read(const struct history *history, size_t *place, struct row *row);

/* Copies the rows that have left the window, with zeros for features that have been evicted since.
 * Returns false with no memory. */
bool history_copy_old(struct history *copy, const struct history *history,
                      const struct window *window);

/* For a copy. Returns false with no memory. */
bool history_widen(struct history *history, struct widener *widener);

void history_transfer(struct history *history, size_t slots, struct loss loss,
                      struct archive *archive);

#endif
