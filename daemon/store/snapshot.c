#include "daemon/store/snapshot.h"

#include <stdlib.h>

#include "base/error.h"
#include "common/store/blob_stream.h"
#include "daemon/base/units.h"
#include "daemon/service/state.h"

#define PIECE_BYTES (256 * KIB)

struct output {
    struct blob_log blobs;
    struct chain chain;
    saew_error error;
    size_t used;
    char piece[PIECE_BYTES];
};

static int flush(struct output *output)
{
    const size_t size = output->used;
    output->used = 0;
    return blob_log_append(&output->blobs, &output->chain, output->piece, size, &output->error);
}

static int put(void *context, const void *bytes, size_t size)
{
    struct output *output = context;
    for (size_t done = 0, count = 0; done < size; done += count) {
        if (output->used == PIECE_BYTES && flush(output))
            return -1;
        count = size - done < PIECE_BYTES - output->used ? size - done : PIECE_BYTES - output->used;
        memcpy(output->piece + output->used, (const char *)bytes + done, count);
        output->used += count;
    }
    return 0;
}

int snapshot_write(const char *path, const struct service *service, struct position position,
                   saew_error *error)
{
    struct output *output = calloc(1, sizeof *output);
    if (!output)
        return error_no_memory(error);
    const bool failed = blob_log_create(&output->blobs, path, &output->error) ||
                        put(output, &position, sizeof position) ||
                        state_save(service, put, output, error) || flush(output) ||
                        blob_log_finish(&output->blobs, false, &output->error);
    if (output->error.code)
        *error = output->error;
    blob_log_close(&output->blobs);
    free(output);
    return failed ? error->code : SAEW_OK;
}

int snapshot_read(const char *path, struct service *service, struct position *position,
                  saew_error *error)
{
    struct blob_stream input = {0};
    int code = SAEW_OK;
    if (!blob_log_read(&input.cursor, path, NULL, &input.error) &&
        !blob_stream_read(&input, position, sizeof *position))
        code = state_load(service, input.cursor.format, blob_stream_read, &input, error);
    if (!code && blob_stream_has_more(&input))
        code = error_set(error, SAEW_STORAGE, "it is damaged: bytes follow the state");
    blob_log_cursor_close(&input.cursor);
    if (input.error.code) {
        *error = input.error;
        code = error->code;
    }
    return code ? error_wrap(error, code, "%s", path) : SAEW_OK;
}
