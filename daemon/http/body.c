#include "daemon/http/body.h"

#include <stdlib.h>
#include <string.h>
#include <uv.h>

enum {
    BLOCK_BYTES = 16 << 10
};

struct body {
    const struct site *site;
    body_step *step;
    void *state;
    enum progress progress;
    char *text;
    size_t size;
    size_t sent;
};

static void write_block(struct body *body)
{
    free(body->text);
    body->text = NULL;
    body->size = body->sent = 0;
    FILE *out = open_memstream(&body->text, &body->size);
    if (!out) {
        body->progress = BODY_FAILED;
        return;
    }
    while (body->progress == BODY_GOES_ON && ftell(out) < BLOCK_BYTES / 2 &&
           uv_hrtime() < body->site->deadline)
        body->progress = body->step(body->state, body->site->service, out);
    const bool failed = ferror(out);
    if (fclose(out) != 0 || failed)
        body->progress = BODY_FAILED;
}

/* After a return of 0, libmicrohttpd asks again in its next run. */
static ssize_t read_body(void *context, uint64_t position, char *bytes, size_t room)
{
    (void)position;
    struct body *body = context;
    if (body->sent == body->size && body->progress == BODY_GOES_ON)
        write_block(body);
    if (body->progress == BODY_FAILED)
        return MHD_CONTENT_READER_END_WITH_ERROR;
    const size_t left = body->size - body->sent;
    if (!left)
        return body->progress == BODY_DONE ? MHD_CONTENT_READER_END_OF_STREAM : 0;
    const size_t count = left < room ? left : room;
    memcpy(bytes, body->text + body->sent, count);
    body->sent += count;
    return (ssize_t)count;
}

static void free_body(void *context)
{
    struct body *body = context;
    free(body->state);
    free(body->text);
    free(body);
}

struct MHD_Response *body_new(const struct site *site, body_step *step, void *state)
{
    struct body *body = state ? malloc(sizeof *body) : NULL;
    if (!body) {
        free(state);
        return NULL;
    }
    *body = (struct body){.site = site, .step = step, .state = state};
    struct MHD_Response *response = MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, BLOCK_BYTES,
                                                                      read_body, body, free_body);
    if (!response)
        free_body(body);
    return response;
}
