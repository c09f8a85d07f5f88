/* The features that short cells of category columns became lately. Most cells repeat an earlier
 * one, and finding that is several times quicker than folding and spelling the cell again.
 *
 * A cell's feature is kept from its second reading on, after which reading it changes nothing. */
#ifndef READ_RECENT_CELLS_H
#define READ_RECENT_CELLS_H

#include <string.h>

#include "base/buckets.h"
#include "record.h"

enum {
    RECENT_CELLS = 1 << 14,
};

/* One cache line. All zeros is no cell. */
struct recent_cell {
    uint64_t text[SHORT_FIELD / sizeof(uint64_t)]; /* padded with NULs, which no cell has */
    uint32_t column;
    uint32_t length; /* 0 until the feature is kept */
    char feature[40];
};

/* The place for a field of 1 to SHORT_FIELD bytes. It writes the field as a cell holds it. */
static inline struct recent_cell *recent_cell_place(struct recent_cell *cells, uint32_t column,
                                                    saew_name field, uint64_t text[2])
{
    static const uint64_t ones_then_zeros[4] = {UINT64_MAX, UINT64_MAX};
    uint64_t mask[2];
    memcpy(text, field.text, sizeof mask);
    memcpy(mask, (const char *)ones_then_zeros + sizeof mask - field.length, sizeof mask);
    text[0] &= mask[0];
    text[1] &= mask[1];
    return cells + buckets_hash((uint64_t)column << 32, text[0] + 3 * text[1]) % RECENT_CELLS;
}

/* Finds that place, and returns whether the field was there. If not, it takes the place. */
static inline bool recent_cell_find(struct recent_cell *cells, uint32_t column, saew_name field,
                                    struct recent_cell **cell)
{
    uint64_t text[2];
    struct recent_cell *own = *cell = recent_cell_place(cells, column, field, text);
    if (own->text[0] == text[0] && own->text[1] == text[1] && own->column == column)
        return true;
    *own = (struct recent_cell){.text = {text[0], text[1]}, .column = column};
    return false;
}

#endif
