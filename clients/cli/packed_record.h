/* A row in as few bytes as is quick: most rows have indicators, small indices and no weight. */
#ifndef CLI_PACKED_RECORD_H
#define CLI_PACKED_RECORD_H

#include "base/row_builder.h"

/* In `rest` come the weight, offset and count, then the values, and then the indices, or else the
 * names' lengths and the names. The same row always gives the same bytes, padding included. */
struct packed_record {
    double label;
    uint32_t words; /* its length in all, in units of 8 bytes */
    uint32_t size : 29;
    uint32_t has_extras : 1; /* else they are 1, 0 and 1 */
    uint32_t has_values : 1; /* else all are 1 */
    uint32_t has_wide_indices : 1;
    double rest[];
};

static inline size_t packed_record_bytes(const struct packed_record *record)
{
    return record->words * sizeof(double);
}

/* Writes a row, as a row_builder shows it, at byte `offset` of `pile`. Returns NULL with no memory.
 */
const struct packed_record *packed_record_write(struct block *pile, size_t offset,
                                                const saew_examples *examples,
                                                const saew_extras *extras, size_t row);

/* Adds the row to `rows`, whose `named` says which kind it is. Returns false with no memory. */
bool packed_record_read(const struct packed_record *record, struct row_builder *rows);

#endif
