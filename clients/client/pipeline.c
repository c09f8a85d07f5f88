#include "pipeline.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* Requests that are sent ahead share the daemon's waits for the disk, so small ones go deeper.
     */
    LEAST_DEPTH = 64,
    BYTES_AHEAD = 1 << 20,
    DEFAULT_TIMEOUT = 30,
    /* ZeroMQ answers an oversized message by hanging up, so it loses every connection. A daemon
     * would have to die this often, without a single reply in between, to look the same. */
    MOST_LOSSES = 20,
};

/* With a list, a daemon gets this many seconds to connect, and as many to answer before a ping and
 * after it. The latter double each time that they run out, so a slow request ends in the end. */
static const double hop_seconds = 1;

int pipeline_init(struct pipeline *pipeline, saew_error *error)
{
    *pipeline = (struct pipeline){.depth = LEAST_DEPTH,
                                  .timeout = DEFAULT_TIMEOUT,
                                  .ping_after = hop_seconds,
                                  .connect_timeout = PIPELINE_CONNECT_TIMEOUT};
    STAILQ_INIT(&pipeline->queue);
    zmq_msg_init(&pipeline->frame);
    return wire_reader_init(&pipeline->reader) ? SAEW_OK : error_no_memory(error);
}

static void remove_first(struct request_queue *requests)
{
    struct request *first = STAILQ_FIRST(requests);
    STAILQ_REMOVE_HEAD(requests, next);
    free(first);
}

void requests_free(struct request_queue *requests)
{
    while (!STAILQ_EMPTY(requests))
        remove_first(requests);
}

void pipeline_ignore_replies(struct pipeline *pipeline)
{
    for (struct request *at = STAILQ_FIRST(&pipeline->queue); at; at = STAILQ_NEXT(at, next))
        at->take_reply = NULL;
}

static bool is_for_learning(const struct request *request)
{
    return request->seq || request->take_reply;
}

void pipeline_discard(struct pipeline *pipeline)
{
    for (struct request *at = STAILQ_FIRST(&pipeline->queue); at; at = STAILQ_NEXT(at, next))
        pipeline->lost_rows |= is_for_learning(at);
    requests_free(&pipeline->queue);
    pipeline->abandoned += pipeline->in_flight;
    pipeline->unsent = NULL;
    pipeline->queued = pipeline->in_flight = 0;
}

void pipeline_destroy(struct pipeline *pipeline)
{
    requests_free(&pipeline->queue);
    zmq_msg_close(&pipeline->frame);
    wire_reader_destroy(&pipeline->reader);
    link_close(&pipeline->link);
}

/* A request that the socket does not take now is tried again in the next wait. */
static void transmit(struct pipeline *pipeline)
{
    while (pipeline->unsent && pipeline->in_flight + pipeline->abandoned < pipeline->depth) {
        struct request *request = pipeline->unsent;
        if (zmq_send(pipeline->link.socket, request->bytes, request->size, ZMQ_DONTWAIT) < 0) {
            if (errno == EINTR)
                continue;
            return;
        }
        request->sendings++;
        pipeline->in_flight++;
        pipeline->unsent = STAILQ_NEXT(request, next);
    }
}

static size_t depth_for(size_t request_size)
{
    const size_t depth = BYTES_AHEAD / request_size;
    return depth < LEAST_DEPTH           ? LEAST_DEPTH
           : depth < WIRE_MAX_UNANSWERED ? depth
                                         : WIRE_MAX_UNANSWERED;
}

void pipeline_add(struct pipeline *pipeline, struct request_queue *requests)
{
    struct request *first = STAILQ_FIRST(requests);
    for (const struct request *request = first; request; request = STAILQ_NEXT(request, next))
        pipeline->queued++;
    if (first && !pipeline->depth_is_chosen)
        pipeline->depth = depth_for(first->size);
    if (!pipeline->unsent)
        pipeline->unsent = first;
    STAILQ_CONCAT(&pipeline->queue, requests);
    transmit(pipeline);
}

/* On a new socket, no late reply to an earlier sending can arrive. */
static int send_again(struct pipeline *pipeline, saew_error *error)
{
    pipeline->unsent = STAILQ_FIRST(&pipeline->queue);
    pipeline->in_flight = pipeline->abandoned = 0;
    return link_reopen(&pipeline->link, error);
}

static int send_to_next(struct pipeline *pipeline, saew_error *error)
{
    pipeline->passed++;
    link_advance(&pipeline->link);
    return send_again(pipeline, error);
}

static int recover_from_loss(struct pipeline *pipeline, saew_error *error)
{
    if (++pipeline->losses < MOST_LOSSES)
        return pipeline->link.count > 1 ? send_to_next(pipeline, error)
                                        : send_again(pipeline, error);
    size_t largest = 0;
    for (const struct request *request = STAILQ_FIRST(&pipeline->queue);
         request && request != pipeline->unsent; request = STAILQ_NEXT(request, next))
        largest = request->size > largest ? request->size : largest;
    pipeline->losses = 0;
    pipeline_discard(pipeline);
    const int code = send_again(pipeline, error);
    return code ? code
                : error_set(error, SAEW_LIMIT,
                            "the daemon keeps hanging up on a message of %zu bytes, which must be "
                            "over its limit on a message's size",
                            largest);
}

static bool reply_says(const struct pipeline *pipeline, const char *field)
{
    bool value = false;
    return !wire_read_bool(wire_find(&pipeline->reply, field), field, &value, NULL) && value;
}

static int read_refusal(const msgpack_object *reply, saew_error *error)
{
    saew_name code = {"", 0};
    saew_name message = {"", 0};
    wire_read_text(wire_find(reply, "error"), "error", &code, NULL);
    wire_read_text(wire_find(reply, "message"), "message", &message, NULL);
    return error_set(error, wire_code(code), "%.*s", (int)message.length, message.text);
}

/* Whether the reply is no answer, since another daemon or a later try may give one. */
static bool is_put_off(struct pipeline *pipeline, saew_error *why)
{
    uint64_t term = 0;
    if (wire_find(&pipeline->reply, "term"))
        wire_read_integer(wire_find(&pipeline->reply, "term"), "term", &term, NULL);
    if (term < pipeline->term)
        return error_set(why, SAEW_STANDBY, "its term is %ju, and this client has seen term %ju",
                         (uintmax_t)term, (uintmax_t)pipeline->term);
    pipeline->term = term;
    const int code = reply_says(pipeline, "ok") ? SAEW_OK : read_refusal(&pipeline->reply, why);
    const size_t count = pipeline->link.count;
    if (code == SAEW_UNCONFIRMED || (code == SAEW_STANDBY && count > 1))
        return true;
    if (!reply_says(pipeline, "standby"))
        pipeline->passed = 0;
    else if (count > 1 && (pipeline->passed < count || pipeline->needs_primary))
        return error_set(why, SAEW_STANDBY, "it is a standby");
    return false;
}

/* Nothing is discarded, since what was put off may yet count. */
static int try_next(struct pipeline *pipeline, const saew_error *why, saew_error *error)
{
    const struct wire_path refuser = pipeline->link.endpoint;
    const double now = link_now();
    pipeline->refused_at = pipeline->refused_at ? pipeline->refused_at : now;
    const int code = send_to_next(pipeline, error);
    if (code || now < pipeline->refused_at + pipeline->timeout ||
        pipeline->passed <= pipeline->link.count)
        return code;
    pipeline->refused_at = 0;
    return error_set(error, SAEW_TIMEOUT, "no primary took the request in %g s; %s: %s",
                     pipeline->timeout, refuser.text, why->message);
}

/* The reply is to the oldest request. */
static int settle(struct pipeline *pipeline, saew_error *error)
{
    const struct request request = *STAILQ_FIRST(&pipeline->queue);
    remove_first(&pipeline->queue);
    pipeline->queued--;
    pipeline->in_flight--;
    pipeline->repeated = request.sendings > 1;
    int code = SAEW_OK;
    if (!reply_says(pipeline, "ok"))
        code = read_refusal(&pipeline->reply, error);
    else if (!pipeline->repeated && reply_says(pipeline, "duplicate"))
        code = error_set(error, SAEW_CONFLICT, "another client is sending as this producer");
    else if (request.take_reply)
        code = request.take_reply(request.context, pipeline, error);
    if (code) {
        pipeline->lost_rows |= is_for_learning(&request);
        pipeline_discard(pipeline);
    } else if (request.seq) {
        pipeline->last_seq = request.seq;
        pipeline->acknowledged += request.examples;
        pipeline->replaced |= reply_says(pipeline, "replaced");
    }
    return code;
}

/* Its id is text, and no other request's is. */
static const char PING[] = "\x82\xa2op\xa4ping\xa2id\xa4ping";

static void send_ping(struct pipeline *pipeline)
{
    pipeline->pinged = STAILQ_FIRST(&pipeline->queue)->id;
    zmq_send(pipeline->link.socket, PING, sizeof PING - 1, ZMQ_DONTWAIT);
}

/* An answer that does not say `working` came in its turn, so no earlier request will get one. */
static int take_ping(struct pipeline *pipeline, saew_error *error)
{
    const bool is_lost =
        !reply_says(pipeline, "working") && pipeline->pinged == STAILQ_FIRST(&pipeline->queue)->id;
    return is_lost ? send_again(pipeline, error) : SAEW_OK;
}

static int take_reply(struct pipeline *pipeline, saew_error *error)
{
    pipeline->losses = 0;
    int code = wire_decode(&pipeline->reader, zmq_msg_data(&pipeline->frame),
                           zmq_msg_size(&pipeline->frame), &pipeline->reply, error);
    if (code) {
        pipeline_discard(pipeline);
        send_again(pipeline, NULL);
        return error_wrap(error, code, "the reply from %s", pipeline->link.endpoint.text);
    }
    saew_name text;
    if (!wire_read_text(wire_find(&pipeline->reply, "id"), "id", &text, NULL))
        return take_ping(pipeline, error);
    /* A request that the daemon could not decode is answered with no id. */
    const uint64_t oldest = STAILQ_FIRST(&pipeline->queue)->id;
    uint64_t id = pipeline->abandoned ? 0 : oldest;
    if (wire_find(&pipeline->reply, "id"))
        wire_read_integer(wire_find(&pipeline->reply, "id"), "id", &id, NULL);
    if (id < oldest) {
        pipeline->abandoned -= pipeline->abandoned > 0;
        return SAEW_OK;
    }
    /* ZeroMQ reconnects by itself, so a reply can overtake the news that others were lost. */
    if (id > oldest || !pipeline->in_flight)
        return send_again(pipeline, error);
    saew_error why;
    if (is_put_off(pipeline, &why))
        return try_next(pipeline, &why, error);
    pipeline->abandoned = 0;
    pipeline->refused_at = 0;
    pipeline->ping_after = hop_seconds;
    return settle(pipeline, error);
}

/* A quarter of the way to the time-out, a ping asks whether the daemon is at work, and its answer
 * ends this wait. A connection can die unnoticed, so half way it is replaced. */
static int await_reply(struct pipeline *pipeline, saew_error *error)
{
    struct link *link = &pipeline->link;
    const double start = link_now();
    double share = 0.25; /* of the time-out, at which the next step is due */
    for (;;) {
        const double patience = link->reached ? pipeline->timeout : pipeline->connect_timeout;
        const double due = start + (link->reached ? share : 1) * patience;
        enum link_event event = LINK_QUIET;
        transmit(pipeline);
        int code = link_wait(link, due, &event, error);
        if (code || event == LINK_READABLE)
            return code;
        const double now = link_now();
        if (now >= start + patience)
            return link_silent(link, patience, error);
        if (event == LINK_LOST) {
            code = recover_from_loss(pipeline, error);
        } else if (now >= due && share < 0.5) {
            share = 0.5;
            send_ping(pipeline);
        } else if (now >= due) {
            share = 1;
            code = send_again(pipeline, error);
        }
        if (code)
            return code;
    }
}

/* The same for a list of endpoints, which it goes round until one speaks. */
static int await_any_reply(struct pipeline *pipeline, saew_error *error)
{
    struct link *link = &pipeline->link;
    const double start = link_now();
    bool pinged = false;
    for (double since = start;;) {
        const double patience = link->reached ? pipeline->timeout : pipeline->connect_timeout;
        const double due =
            since + fmin(link->greeted ? pipeline->ping_after : hop_seconds, patience / 4);
        enum link_event event = LINK_QUIET;
        transmit(pipeline);
        int code = link_wait(link, due, &event, error);
        if (code || event == LINK_READABLE)
            return code;
        const double now = link_now();
        if (now >= start + patience)
            return link_silent(link, patience, error);
        if (event == LINK_QUIET && now < due)
            continue;
        if (event == LINK_QUIET && link->greeted && pinged)
            pipeline->ping_after *= 2;
        pinged = event == LINK_QUIET && link->greeted && !pinged;
        if (pinged)
            send_ping(pipeline);
        else if ((code = event == LINK_LOST ? recover_from_loss(pipeline, error)
                                            : send_to_next(pipeline, error)))
            return code;
        since = link_now();
    }
}

int pipeline_poll(struct pipeline *pipeline, saew_error *error)
{
    int code = SAEW_OK;
    while (!code && pipeline->queued && link_receive(&pipeline->link, &pipeline->frame)) {
        code = take_reply(pipeline, error);
        transmit(pipeline);
    }
    return code;
}

int pipeline_wait(struct pipeline *pipeline, size_t left, saew_error *error)
{
    int code = SAEW_OK;
    while (!code && pipeline->queued > left) {
        if (link_receive(&pipeline->link, &pipeline->frame))
            code = take_reply(pipeline, error);
        else
            code = pipeline->link.count > 1 ? await_any_reply(pipeline, error)
                                            : await_reply(pipeline, error);
        transmit(pipeline);
    }
    return code;
}
