/* A client's life, and the requests that it waits for. */
#include "client.h"

#include <math.h>
#include <stdlib.h>

#include "learn.h"
#include "reply.h"

enum {
    DEFAULT_BATCH = 1024,
};

/* The daemon forgets idle producers by itself, so `forget` is not worth a long wait. */
static const double forget_timeout = 1;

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
    if (!strcmp(option->name, "pipeline")) {
        client->pipeline.depth_is_chosen = true;
        return take_count(option, WIRE_MAX_UNANSWERED, &client->pipeline.depth, error);
    }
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
    sums_init(&made->sums);
    made->batch = DEFAULT_BATCH;
    made->max_message = WIRE_DEFAULT_MAX_MESSAGE;
    made->model = model ? strdup(model) : NULL;
    int code = pipeline_init(&made->pipeline, error);
    if (!code)
        code = model && !made->model ? error_no_memory(error)
                                     : client_become_new_producer(made, error);
    for (size_t i = 0; !code && i < option_count; i++)
        code = take_option(made, &options[i], error);
    if (!code)
        code = link_open(&made->pipeline.link, ZMQ_DEALER,
                         endpoint ? endpoint : wire_default_endpoint(WIRE_REQUESTS).text, error);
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
    sums_destroy(&client->sums);
    wire_writer_destroy(&client->writer);
    free(client->predictions);
    free(client->probabilities);
    free(client->model);
    free(client);
}

int saew_client_flush(saew_client *client, saew_error *error)
{
    const int code = learn_flush(client, error);
    return code ? code : client_wait(client, 0, error);
}

uint64_t saew_client_acknowledged(const saew_client *client)
{
    return client->pipeline.acknowledged;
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
        code = client_become_new_producer(client, error);
    if (code)
        return code;
    client->sums.step = 0;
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
