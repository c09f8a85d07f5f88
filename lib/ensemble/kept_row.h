/* A row as the window and the history store it. Its length depends on its number of values alone,
 * so room can be reserved for it before anything else is known. */
#ifndef SAEW_ENSEMBLE_KEPT_ROW_H
#define SAEW_ENSEMBLE_KEPT_ROW_H

#include "base/archive.h"
#include "ensemble/row.h"

enum {
    /* A window could hold too few rows this long to learn from, so they are not kept. */
    WIDEST_KEPT_ROW = 1 << 20,
};

/* Its slots follow its values. */
struct kept_row {
    uint64_t number; /* in the stream, from 1, counting the rows of positive weight */
    double label, weight, offset, copies;
    double estimate;  /* the margin of SAEW's estimate, from before the row was learned */
    float to_mixture; /* from that margin to the mixture's */
    uint32_t size;
    double value[];
};

static inline size_t kept_row_bytes(size_t size)
{
    return sizeof(struct kept_row) + (size + (size + 1) / 2) * sizeof(double);
}

static inline struct row kept_row_view(const struct kept_row *kept)
{
    return (struct row){.size = kept->size,
                        .slot = (const uint32_t *)(kept->value + kept->size),
                        .value = kept->value,
                        .label = kept->label,
                        .weight = kept->weight,
                        .offset = kept->offset,
                        .copies = kept->copies};
}

/* A row is its header and then its entries. In between, whoever loads it makes room. */
void kept_row_transfer_header(struct kept_row *row, struct archive *archive);
void kept_row_transfer_entries(struct kept_row *row, size_t slots, struct archive *archive);

/* Fails the archive if the header is impossible. */
bool kept_row_check(const struct kept_row *row, struct loss loss, struct archive *archive);

#endif
