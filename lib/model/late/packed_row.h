/* A row as bytes, no longer than on the wire. It keeps its indices or names, and not slots, since
 * its features enter the model only when it is learned.
 *
 * A byte gives the form. Then come the weight, offset and count, if any is unusual, and each
 * entry's key and value. An index, or the length of a name, takes 7 bits a byte, low bits first. */
#ifndef SAEW_MODEL_LATE_PACKED_ROW_H
#define SAEW_MODEL_LATE_PACKED_ROW_H

#include "base/row_builder.h"

/* Returns the row's size in bytes, and writes them unless `bytes` is NULL. */
size_t row_pack(const saew_observed *rows, size_t row, unsigned char *bytes);

/* Adds the row to the builder. Returns false with no memory, or if the bytes are no row. With no
 * builder, it only checks them. */
bool row_unpack(const unsigned char *bytes, size_t size, double label, struct row_builder *builder);

#endif
