#include <math.h>
#include <stdlib.h>

#include "client.h"
#include "reply.h"

/* ZeroMQ repeats the subscription on each new connection, and the daemon answers it. */
static int subscribe(saew_subscriber *subscriber, const char *model, saew_error *error)
{
    char *topic = NULL;
    if (asprintf(&topic, "%s%s", model ? model : "", model ? "/" : "") < 0)
        return error_no_memory(error);
    const int failed = zmq_setsockopt(subscriber->link.socket, ZMQ_SUBSCRIBE, topic, strlen(topic));
    free(topic);
    return failed ? error_set(error, SAEW_LIMIT, "cannot subscribe: %s", zmq_strerror(errno))
                  : SAEW_OK;
}

int saew_subscriber_new(saew_subscriber **subscriber, const char *endpoint, const char *model,
                        const saew_option *options, size_t option_count, saew_error *error)
{
    *subscriber = NULL;
    saew_subscriber *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(error);
    zmq_msg_init(&made->frame);
    int code = wire_reader_init(&made->reader) ? SAEW_OK : error_no_memory(error);
    for (size_t i = 0; !code && i < option_count; i++)
        code = link_option(&made->link, &options[i], error);
    if (!code)
        code = link_open(&made->link, ZMQ_SUB, endpoint ? endpoint : WIRE_DEFAULT_PUBLISH, error);
    if (!code)
        code = subscribe(made, model, error);
    if (code)
        saew_subscriber_free(made);
    else
        *subscriber = made;
    return code;
}

void saew_subscriber_free(saew_subscriber *subscriber)
{
    if (!subscriber)
        return;
    zmq_msg_close(&subscriber->frame);
    wire_reader_destroy(&subscriber->reader);
    link_close(&subscriber->link);
    free(subscriber);
}

int saew_subscriber_next(saew_subscriber *subscriber, double timeout, const saew_reply **reply,
                         saew_error *error)
{
    const double deadline = timeout < 0 ? INFINITY : link_now() + timeout;
    while (!link_receive(&subscriber->link, &subscriber->frame)) {
        enum link_event event = LINK_QUIET;
        const int code = link_wait(&subscriber->link, deadline, &event, error);
        if (code)
            return code;
        if (event != LINK_READABLE && link_now() >= deadline)
            return link_silent(&subscriber->link, timeout, error);
    }
    msgpack_object map;
    *reply = &subscriber->reply;
    const int code = wire_decode(&subscriber->reader, zmq_msg_data(&subscriber->frame),
                                 zmq_msg_size(&subscriber->frame), &map, error);
    return code ? code : reply_read(&subscriber->reader, &map, &subscriber->reply, error);
}
