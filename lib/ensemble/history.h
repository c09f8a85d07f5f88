/* An even sample of the rows that have left the window. When it is full, every other row goes and
 * the rate of sampling halves. Two classes have a rate each, so that a rare one is kept whole. */
#ifndef SAEW_ENSEMBLE_HISTORY_H
#define SAEW_ENSEMBLE_HISTORY_H

#include "base/block.h"
#include "ensemble/kept_row.h"

enum {
    HISTORY_MOST_HALVINGS = 62
};

struct history_limit {
    size_t rows, bytes;
};

/* All zeros, but for `two_classes`, is empty. */
struct history {
    bool two_classes;
    size_t halvings[2], rows[2]; /* by class; other losses have only the first */
    size_t bytes;
    struct block records; /* the rows, end to end */
};

/* After this, adding rows of `bytes` in all needs no memory. */
bool history_reserve(struct history *history, size_t bytes, struct history_limit limit);
void history_add(struct history *history, const struct kept_row *row, struct history_limit limit);

/* A row is added if both hold. Each rate's sample includes those of the lower rates. */
bool history_has_room(const struct kept_row *row, struct history_limit limit);
bool history_samples(uint64_t number, size_t halvings);

/* The row after `row`, or the first after NULL. Returns NULL after the last. */
struct kept_row *history_next(const struct history *history, const struct kept_row *row);

/* How many rows of the stream one with this label stands for. */
double history_stride(const struct history *history, double label);

/* Loading leaves out the rows from the number `end` on. */
void history_transfer(struct history *history, uint64_t end, size_t slots, struct loss loss,
                      struct archive *archive);

#endif
