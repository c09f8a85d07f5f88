/* A client's life, and the requests that it waits for. */
#include "client.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <sys/random.h>

#include "reply.h"

enum {
    DEFAULT_BATCH = 1024,
};

/* The daemon forgets idle producers by itself, so `forget` is not worth a long wait. */
static const double forget_timeout = 1;

void client_resume(saew_client *client, const char *producer, uint64_t last_seq)
{
    (void)snprintf(client->producer, sizeof client->producer, "%s", producer);
    client->last_seq = client->pipeline.last_seq = last_seq;
}

static int become_new_producer(saew_client *client, saew_error *error)
{
    uint64_t bits = 0;
    if (getentropy(&bits, sizeof bits) != 0)
        return error_set(error, SAEW_LIMIT, "no random bytes: %s", strerror(errno));
    char name[CLIENT_PRODUCER_SIZE];
    (void)snprintf(name, sizeof name, "%016" PRIx64, bits);
    client_resume(client, name, 0);
    return SAEW_OK;
}

static int take_count(const saew_option *option, double most, size_t *count, saew_error *error)
{
    const double number = option->number;
    if (option->text || option->vector || !(number >= 1 && number <= most) ||
        number != floor(number))
        return error_set(error, SAEW_INVALID, "%s: expected a whole number from 1 to %.0f",
                         option->name, most);
    *count = (size_t)number;
    return SAEW_OK;
}

static int take_seconds(const saew_option *option, double *seconds, saew_error *error)
{
    if (option->text || option->vector || !(option->number > 0))
        return error_set(error, SAEW_INVALID, "%s: expected seconds, above 0", option->name);
    *seconds = option->number;
    return SAEW_OK;
}

static int take_option(saew_client *client, const saew_option *option, saew_error *error)
{
    if (!strcmp(option->name, "timeout"))
        return take_seconds(option, &client->pipeline.timeout, error);
    if (!strcmp(option->name, "connect_timeout"))
        return take_seconds(option, &client->pipeline.connect_timeout, error);
    if (!strcmp(option->name, "pipeline"))
        return take_count(option, WIRE_MAX_UNANSWERED, &client->pipeline.depth, error);
    if (!strcmp(option->name, "batch"))
        return take_count(option, UINT32_MAX, &client->batch, error);
    if (!strcmp(option->name, "max_message"))
        return take_count(option, UINT32_MAX, &client->max_message, error);
    return link_option(&client->pipeline.link, option, error);
}

int saew_client_new(saew_client **client, const char *endpoint, const char *model,
                    const saew_option *options, size_t option_count, saew_error *error)
{
    *client = NULL;
    saew_client *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(error);
    made->batch = DEFAULT_BATCH;
    made->max_message = WIRE_DEFAULT_MAX_MESSAGE;
    made->model = model ? strdup(model) : NULL;
    int code = pipeline_init(&made->pipeline, error);
    if (!code)
        code = model && !made->model ? error_no_memory(error) : become_new_producer(made, error);
    for (size_t i = 0; !code && i < option_count; i++)
        code = take_option(made, &options[i], error);
    if (!code)
        code = link_open(&made->pipeline.link, ZMQ_DEALER,
                         endpoint ? endpoint : WIRE_DEFAULT_LISTEN, error);
    if (code)
        saew_client_free(made);
    else
        *client = made;
    return code;
}

/* Has the daemon forget the producer, but only once every message is answered: a copy still on its
 * way could otherwise count twice. */
static void say_goodbye(saew_client *client)
{
    if (client->delayed.code || saew_client_flush(client, NULL) || !client->last_seq)
        return;
    wire_put_string(client_begin(client, "forget"), "producer", client->producer);
    client_ask(client, NULL);
}

void saew_client_free(saew_client *client)
{
    if (!client)
        return;
    client->pipeline.timeout = fmin(client->pipeline.timeout, forget_timeout);
    client->pipeline.connect_timeout = client->pipeline.timeout;
    if (!client->remembered)
        say_goodbye(client);
    pipeline_destroy(&client->pipeline);
    wire_writer_destroy(&client->writer);
    free(client->predictions);
    free(client->probabilities);
    free(client->model);
    free(client);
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

int client_wait(saew_client *client, size_t left, saew_error *error)
{
    if (client->delayed.code) {
        const int code = error_set(error, client->delayed.code, "%s", client->delayed.message);
        client->delayed.code = SAEW_OK;
        return code;
    }
    const int code = pipeline_wait(&client->pipeline, left, error);
    if (!code || client->pipeline.queued)
        return code;
    /* The refused message's number is free again, and the daemon has refused those after it. */
    client->last_seq = client->pipeline.last_seq;
    if (!client->last_seq || (code != SAEW_SEQUENCE && code != SAEW_NO_MODEL))
        return code;
    become_new_producer(client, NULL);
    return error_wrap(error, code,
                      "the daemon no longer has all that it acknowledged (the model was dropped, "
                      "the daemon restarted without its state or with an older one, or this "
                      "producer was long idle)");
}

int saew_client_flush(saew_client *client, saew_error *error)
{
    return client_wait(client, 0, error);
}

uint64_t saew_client_acknowledged(const saew_client *client)
{
    return client->pipeline.acknowledged;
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

static int ask_for_reply(saew_client *client, const saew_reply **reply, saew_error *error)
{
    wire_put_bool(&client->writer, "packed", true);
    *reply = &client->reply;
    const int code = client_ask(client, error);
    return code ? code
                : reply_read(&client->pipeline.reader, &client->pipeline.reply, &client->reply,
                             error);
}

static void put_indices(struct wire_writer *writer, const char *key, const saew_vector *vector)
{
    if (vector->index) {
        wire_put_integers(writer, key, vector->index, vector->size, true);
        return;
    }
    wire_open_array(writer, key);
    for (size_t i = 0; i < vector->size; i++)
        wire_put_integer(writer, NULL, i);
    wire_close(writer);
}

static void put_option(struct wire_writer *writer, const saew_option *option)
{
    const saew_vector *vector = option->vector;
    const double number = option->number;
    if (option->text) {
        wire_put_string(writer, option->name, option->text);
    } else if (vector && strcmp(option->name, "keep") != 0) {
        wire_open_map(writer, option->name);
        if (strcmp(option->name, "factors") == 0)
            wire_put_coordinates(writer, vector, true);
        else
            wire_put_vector(writer, vector, WIRE_F64);
        wire_close(writer);
    } else if (vector && vector->name) {
        wire_put_names(writer, option->name, vector->name, vector->size);
    } else if (vector) {
        put_indices(writer, option->name, vector);
    } else if (!strcmp(option->name, "layer")) {
        wire_put_bool(writer, option->name, number != 0);
    } else if (number >= 0 && number < (double)INT64_MAX && number == floor(number)) {
        wire_put_integer(writer, option->name, (uint64_t)number);
    } else {
        wire_put_real(writer, option->name, number);
    }
}

int saew_client_create(saew_client *client, const saew_option *options, size_t option_count,
                       saew_error *error)
{
    struct wire_writer *writer = client_begin(client, "create");
    for (size_t i = 0; i < option_count; i++)
        put_option(writer, &options[i]);
    return client_ask(client, error);
}

int saew_client_drop(saew_client *client, saew_error *error)
{
    int code = saew_client_flush(client, error);
    if (!code)
        code = become_new_producer(client, error);
    if (code)
        return code;
    client_begin(client, "drop");
    code = client_ask(client, error);
    /* The first sending may have dropped it, and its reply been lost. */
    return code == SAEW_NO_MODEL && client->pipeline.repeated ? SAEW_OK : code;
}

int saew_client_point(saew_client *client, const saew_vector *at, const saew_reply **reply,
                      saew_error *error)
{
    struct wire_writer *writer = client_begin(client, "point");
    if (at && at->name)
        wire_put_names(writer, "name", at->name, at->size);
    else if (at)
        put_indices(writer, "index", at);
    return ask_for_reply(client, reply, error);
}

int saew_client_estimate(saew_client *client, const saew_reply **reply, saew_error *error)
{
    client_begin(client, "estimate");
    return ask_for_reply(client, reply, error);
}
