/* A blob log's pieces, joined and read as one stream of bytes. */
#ifndef SAEW_COMMON_BLOB_STREAM_H
#define SAEW_COMMON_BLOB_STREAM_H

#include "common/store/blob_log.h"

/* Start from zeros, and open `cursor` with blob_log_read(). */
struct blob_stream {
    struct blob_log_cursor cursor;
    struct chain chain;
    saew_error error; /* why a read failed */
    size_t used;
};

/* A saew_read, whose context is the stream. */
int blob_stream_read(void *context, void *bytes, size_t size);

bool blob_stream_has_more(struct blob_stream *stream);

#endif
