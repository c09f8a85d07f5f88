#include "common/store/blob_stream.h"

#include <string.h>

#include "base/error.h"

static bool advance(struct blob_stream *stream)
{
    stream->used = 0;
    return !stream->error.code && !blob_log_next(&stream->cursor, &stream->chain, &stream->error) &&
           stream->cursor.bytes;
}

int blob_stream_read(void *context, void *bytes, size_t size)
{
    struct blob_stream *stream = context;
    for (size_t done = 0, count = 0; done < size; done += count) {
        if (stream->used == stream->cursor.size && !advance(stream))
            return stream->error.code ? -1
                                      : error_set(&stream->error, SAEW_STORAGE,
                                                  "it is damaged: its end is missing");
        const size_t left = stream->cursor.size - stream->used;
        count = size - done < left ? size - done : left;
        memcpy((char *)bytes + done, (const char *)stream->cursor.bytes + stream->used, count);
        stream->used += count;
    }
    return 0;
}

bool blob_stream_has_more(struct blob_stream *stream)
{
    return stream->used < stream->cursor.size || advance(stream);
}
