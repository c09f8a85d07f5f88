#include <math.h>
#include <search.h>
#include <stdlib.h>

#include "client.h"
#include "reply.h"

enum {
    /* Messages taken in at once, so that a fast publisher cannot keep a call from returning. */
    BACKLOG_MESSAGES = 10000,
};

struct estimate {
    zmq_msg_t topic, frame;
    TAILQ_ENTRY(estimate) next;
};

static int compare_topics(const void *left, const void *right)
{
    zmq_msg_t *a = &((struct estimate *)left)->topic;
    zmq_msg_t *b = &((struct estimate *)right)->topic;
    if (zmq_msg_size(a) != zmq_msg_size(b))
        return zmq_msg_size(a) < zmq_msg_size(b) ? -1 : 1;
    return memcmp(zmq_msg_data(a), zmq_msg_data(b), zmq_msg_size(a));
}

static void estimate_free(struct estimate *estimate)
{
    zmq_msg_close(&estimate->topic);
    zmq_msg_close(&estimate->frame);
    free(estimate);
}

static int decode(saew_subscriber *subscriber, zmq_msg_t *frame, msgpack_object *map,
                  saew_error *error)
{
    return wire_decode(&subscriber->reader, zmq_msg_data(frame), zmq_msg_size(frame), map, error);
}

static bool tells_of_drop(saew_subscriber *subscriber, struct estimate *estimate)
{
    msgpack_object map;
    return !decode(subscriber, &estimate->frame, &map, NULL) && wire_find(&map, "dropped");
}

/* Takes `estimate`. It gets the place in the queue of its model's last, unless that was a drop. */
static bool enqueue(saew_subscriber *subscriber, struct estimate *estimate)
{
    struct estimate **known = tsearch(estimate, &subscriber->by_topic, compare_topics);
    if (known && (*known == estimate || tells_of_drop(subscriber, *known))) {
        *known = estimate;
        TAILQ_INSERT_TAIL(&subscriber->waiting, estimate, next);
        return true;
    }
    if (known)
        zmq_msg_move(&(*known)->frame, &estimate->frame);
    estimate_free(estimate);
    return known != NULL;
}

/* Socket buffers hold thousands of estimates, so all that have come are read before one is used. */
static int take_in(saew_subscriber *subscriber, saew_error *error)
{
    for (int i = 0; i < BACKLOG_MESSAGES; i++) {
        struct estimate *estimate = malloc(sizeof *estimate);
        if (!estimate)
            return error_no_memory(error);
        zmq_msg_init(&estimate->topic);
        zmq_msg_init(&estimate->frame);
        if (zmq_msg_recv(&estimate->topic, subscriber->link.socket, ZMQ_DONTWAIT) < 0 ||
            !zmq_msg_more(&estimate->topic) || !link_receive(&subscriber->link, &estimate->frame)) {
            estimate_free(estimate);
            break;
        }
        msgpack_object map;
        if (subscriber->link.count > 1 && !decode(subscriber, &estimate->frame, &map, NULL) &&
            !newest_admit(&subscriber->newest, &map))
            estimate_free(estimate);
        else if (!enqueue(subscriber, estimate))
            return error_no_memory(error);
    }
    return SAEW_OK;
}

/* Moves the first of the queue to the subscriber's own frame. */
static void dequeue(saew_subscriber *subscriber)
{
    struct estimate *first = TAILQ_FIRST(&subscriber->waiting);
    struct estimate **known = tfind(first, &subscriber->by_topic, compare_topics);
    if (*known == first)
        tdelete(first, &subscriber->by_topic, compare_topics);
    TAILQ_REMOVE(&subscriber->waiting, first, next);
    zmq_msg_move(&subscriber->frame, &first->frame);
    estimate_free(first);
}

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
    TAILQ_INIT(&made->waiting);
    int code = wire_reader_init(&made->reader) ? SAEW_OK : error_no_memory(error);
    for (size_t i = 0; !code && i < option_count; i++)
        code = link_option(&made->link, &options[i], error);
    if (!code)
        code = link_open(&made->link, ZMQ_SUB,
                         endpoint ? endpoint : wire_default_endpoint(WIRE_ESTIMATES).text, error);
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
    while (!TAILQ_EMPTY(&subscriber->waiting))
        dequeue(subscriber);
    zmq_msg_close(&subscriber->frame);
    wire_reader_destroy(&subscriber->reader);
    newest_destroy(&subscriber->newest);
    link_close(&subscriber->link);
    free(subscriber);
}

int saew_subscriber_next(saew_subscriber *subscriber, double timeout, const saew_reply **reply,
                         saew_error *error)
{
    const double deadline = timeout < 0 ? INFINITY : link_now() + timeout;
    int code = take_in(subscriber, error);
    while (!code && TAILQ_EMPTY(&subscriber->waiting)) {
        enum link_event event = LINK_QUIET;
        code = link_wait(&subscriber->link, deadline, &event, error);
        if (!code)
            code = take_in(subscriber, error);
        if (!code && TAILQ_EMPTY(&subscriber->waiting) && link_now() >= deadline)
            return link_silent(&subscriber->link, timeout, error);
    }
    if (code)
        return code;
    dequeue(subscriber);
    msgpack_object map;
    *reply = &subscriber->reply;
    code = decode(subscriber, &subscriber->frame, &map, error);
    return code ? code : reply_read(&subscriber->reader, &map, &subscriber->reply, error);
}
