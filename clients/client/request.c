/* Writing a request, and waiting for replies. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/random.h>

#include "client.h"

void client_resume(saew_client *client, const char *producer, uint64_t last_seq)
{
    (void)snprintf(client->producer, sizeof client->producer, "%s", producer);
    client->last_seq = client->pipeline.last_seq = last_seq;
}

int client_become_new_producer(saew_client *client, saew_error *error)
{
    uint64_t bits = 0;
    if (getentropy(&bits, sizeof bits) != 0)
        return error_set(error, SAEW_LIMIT, "no random bytes: %s", strerror(errno));
    char name[CLIENT_PRODUCER_SIZE];
    (void)snprintf(name, sizeof name, "%016" PRIx64, bits);
    client_resume(client, name, 0);
    return SAEW_OK;
}

struct wire_writer *client_begin(saew_client *client, const char *op)
{
    struct wire_writer *writer = &client->writer;
    wire_begin(writer);
    wire_put_string(writer, "op", op);
    wire_put_integer(writer, "id", ++client->last_id);
    if (client->model)
        wire_put_string(writer, "model", client->model);
    return writer;
}

int client_end(saew_client *client, struct request_queue *requests, uint64_t seq, uint64_t examples,
               saew_error *error)
{
    const int code = wire_end(&client->writer, error);
    if (code)
        return code;
    const size_t size = client->writer.buffer.size;
    if (size > client->max_message)
        return error_set(error, SAEW_LIMIT,
                         "a message of %zu bytes is over the limit of %zu (max_message)", size,
                         client->max_message);
    struct request *request = malloc(sizeof *request + size);
    if (!request)
        return error_no_memory(error);
    *request =
        (struct request){.id = client->last_id, .seq = seq, .examples = examples, .size = size};
    memcpy(request->bytes, client->writer.buffer.data, size);
    STAILQ_INSERT_TAIL(requests, request, next);
    return SAEW_OK;
}

static int recover(saew_client *client, int code, saew_error *error)
{
    if (client->pipeline.lost_rows)
        sums_discard(&client->sums);
    client->pipeline.lost_rows = false;
    if (!code || client->pipeline.queued)
        return code;
    /* The refused message's number is free again, and the daemon has refused those after it. */
    client->last_seq = client->pipeline.last_seq;
    if (!client->last_seq || (code != SAEW_SEQUENCE && code != SAEW_NO_MODEL))
        return code;
    client_become_new_producer(client, NULL);
    return error_wrap(error, code,
                      "the daemon no longer has all that it acknowledged (the model was dropped, "
                      "the daemon restarted without its state or with an older one, or this "
                      "producer was long idle)");
}

int client_wait(saew_client *client, size_t left, saew_error *error)
{
    if (client->delayed.code) {
        const int code = error_set(error, client->delayed.code, "%s", client->delayed.message);
        client->delayed.code = SAEW_OK;
        return code;
    }
    return recover(client, pipeline_wait(&client->pipeline, left, error), error);
}

int client_poll(saew_client *client, saew_error *error)
{
    return recover(client, pipeline_poll(&client->pipeline, error), error);
}

int client_ask(saew_client *client, saew_error *error)
{
    struct request_queue requests = STAILQ_HEAD_INITIALIZER(requests);
    int code = client_wait(client, SIZE_MAX, error);
    if (!code)
        code = client_end(client, &requests, 0, 0, error);
    if (code)
        return code;
    pipeline_add(&client->pipeline, &requests);
    return client_wait(client, 0, error);
}
