/* One model with its producers, as `save` gives it and `load` takes it. See
 * docs/internals/save-format.md. */
#ifndef SAEW_COMMON_MODEL_FILE_H
#define SAEW_COMMON_MODEL_FILE_H

#include <msgpack.h>
#include <stdbool.h>

#include "saew.h"

/* A loaded file goes into the journal whole, and SQLite holds at most 10^9 bytes in a row. */
#define MODEL_FILE_MOST_BYTES ((size_t)900 << 20)

/* The numbers that follow a producer's name, in a state directory of this format. */
static inline size_t producer_numbers(uint64_t format)
{
    return format == 1 ? 3 : format < 4 ? 6 : 9;
}

/* The numbers that follow a model's producers. */
static inline size_t closing_numbers(uint64_t format)
{
    return format < 4 ? 0 : 4;
}

/* A file is model_file_begin(), a model as a snapshot of `format` holds it after its name, and
 * model_file_end(). These return 0 unless there is no memory. The second is a saew_write. */
int model_file_begin(msgpack_sbuffer *file, uint64_t format);
int model_file_write(void *file, const void *bytes, size_t size);
int model_file_end(msgpack_sbuffer *file);

bool model_file_starts(saew_name bytes);

/* Checks the bytes, and narrows them to the model. */
int model_file_open(saew_name *bytes, uint64_t *format, saew_error *error);

/* A saew_read, whose context is the saew_name of the bytes that are left. */
int model_file_read(void *left, void *bytes, size_t size);

#endif
