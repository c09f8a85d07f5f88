#include "daemon/net/server.h"

#include <stdlib.h>
#include <time.h>

#include "base/error.h"
#include "daemon/base/log.h"
#include "daemon/base/units.h"
#include "daemon/service/dispatch.h"

/* A turn ends after this, so that timers and subscribers never wait long. Its end waits for the
 * disk, so it is long beside an fsync. Clients are served all through it. */
#define TURN_TIME (32 * MILLISECOND)
/* Past either, a group waits for the commit before it, which bounds the replies that are held. */
#define MOST_GROUP_REQUESTS 1024
#define MOST_GROUP_BYTES (8 * MIB)
/* A group of either size is worth a commit of its own. Its replies then go out, so that a client
 * that pipelines can send more while the next group is learned. */
#define GROUP_REQUESTS 64
#define GROUP_BYTES (256 * KIB)

#define LONG_COMMIT_BYTES (4 * MIB)

#define LINGER_MS 1000
/* A frame up to this much over max-message is refused, and a larger one disconnects its sender. */
#define FRAME_SLACK KIB
/* Room for all that a client may have unanswered. ZeroMQ frees a queue's places half a queue at a
 * time, and late: hence the factor. */
#define REPLY_QUEUE (4 * WIRE_MAX_UNANSWERED)

static int check_limits(const struct server *server, struct exchange *exchange, bool unread_is_full,
                        saew_error *error)
{
    const struct config *config = server->service->config;
    const size_t size = zmq_msg_size(&exchange->request);
    if (exchange->envelope_too_large)
        return error_set(error, SAEW_LIMIT, "at most %d frames and %d bytes may precede a request",
                         ENVELOPE_FRAMES - 1, ENVELOPE_BYTES);
    if (size > config_message_limit(config))
        return error_set(error, SAEW_LIMIT, "the message has %zu bytes, over %zu (%s)", size,
                         config_message_limit(config),
                         size > config->max_message ? "max-message" : "its share of max-memory");
    if (unread_is_full)
        return error_set(error, SAEW_LIMIT, "too many replies wait to be read (max-unread)");
    return SAEW_OK;
}

/* Keeps the reply that the server's writer holds. */
static void keep_reply(struct server *server, struct exchange *exchange, bool unread_is_full)
{
    const msgpack_sbuffer *reply = &server->writer.buffer;
    exchange->answered = !server->writer.failed &&
                         !(unread_is_full && reply->size > UNCOUNTED_REPLY_BYTES) &&
                         unread_frame(&server->unread, exchange_client(exchange), reply->data,
                                      reply->size, &exchange->reply);
    server->group_bytes += reply->size;
}

static bool is_overdue(const struct server *server, const struct exchange *exchange)
{
    return uv_hrtime() - exchange->since > server->service->config->standby_timeout * MILLISECOND;
}

/* With no room left, nothing would be read, not even the standby that they all wait for. */
static bool gives_up_waiting(struct server *server, const struct exchange *exchange)
{
    return is_overdue(server, exchange) || !lanes_have_room(&server->lanes);
}

/* With no `handling`, the request is handled to its end. Returns whether it has its reply. */
static bool answer(struct server *server, struct exchange *exchange, struct handling *handling)
{
    const void *bytes = zmq_msg_data(&exchange->request);
    const size_t size = zmq_msg_size(&exchange->request);
    const bool full = unread_is_full(&server->unread, exchange_client(exchange));
    struct sender sender = access_sender(server->access, exchange_key(exchange));
    sender.connection = exchange_client(exchange);
    saew_error error;
    exchange->code = check_limits(server, exchange, full, &error);
    if (exchange->code)
        dispatch_refusal(server->service, bytes, size, &error, &server->writer);
    else
        exchange->code =
            dispatch_begin(server->service, bytes, size, sender, &server->writer, handling, &error);
    if (handling && exchange->code == SAEW_UNCONFIRMED && !gives_up_waiting(server, exchange))
        *handling =
            (struct handling){.waits = true, .awaited_news = server->service->replication.news + 1};
    exchange->shows_no_model = handling && handling->shows_no_model;
    exchange->is_report = handling && handling->is_report;
    exchange->group = handling && handling->only_reads ? handling->group : server->service->group;
    if (handling && handling->waits)
        return false;
    server->group_requests++;
    server->group_bytes += size;
    if (handling && handling->task)
        return false;
    if (exchange->code && log_due(&server->logged_at))
        log_print(LOG_DEBUG, "refused a request: %s", error.message);
    keep_reply(server, exchange, full);
    return true;
}

static void finish(struct server *server, struct exchange *exchange)
{
    const bool sent = !server->failed && exchange_send(exchange, server->watch.socket);
    struct counters *counters = &server->service->counters;
    if (!exchange->is_report) {
        counters->requests++;
        counters->refused += exchange->code != SAEW_OK;
        counters->dropped_replies += !sent;
    }
    exchange_close(exchange);
    STAILQ_INSERT_HEAD(&server->spare, exchange, next);
}

static bool is_confirmed(const struct server *server, const struct exchange *exchange)
{
    return exchange->shows_no_model || exchange->group < server->service->replication.confirmed;
}

/* A reply has its request's id, and is all that is kept of it by now. */
static void refuse_unconfirmed(struct server *server, struct exchange *exchange)
{
    saew_error error;
    exchange->code =
        error_set(&error, SAEW_UNCONFIRMED,
                  "the standbys have not confirmed what this reply would show "
                  "(min-standbys); a change may yet count, so send it again unchanged");
    if (!exchange->answered)
        return;
    dispatch_refusal(server->service, zmq_msg_data(&exchange->reply),
                     zmq_msg_size(&exchange->reply), &error, &server->writer);
    exchange_drop_reply(exchange);
    keep_reply(server, exchange, false);
}

static void finish_held(struct server *server, bool all)
{
    all |= server->service->replication.duty != DUTY_PRIMARY;
    for (struct exchange *first = NULL; (first = STAILQ_FIRST(&server->held.list));) {
        const bool confirmed = is_confirmed(server, first);
        if (!confirmed && !all && !held_is_full(&server->held) && !is_overdue(server, first))
            return;
        held_remove_first(&server->held);
        if (!confirmed)
            refuse_unconfirmed(server, first);
        finish(server, first);
    }
}

/* The reply is committed here. */
static void release(struct server *server, struct exchange *exchange)
{
    if (is_confirmed(server, exchange) && !exchanges_have_client(&server->held.list, exchange)) {
        finish(server, exchange);
        return;
    }
    exchange->since = uv_hrtime();
    held_add(&server->held, exchange);
    finish_held(server, false);
}

static void finish_committed(struct server *server)
{
    if (!server->failed)
        server->on_committed(server->context);
    finish_held(server, false);
    struct exchange *first = NULL;
    while ((first = STAILQ_FIRST(&server->handled)) && first->group < server->committed) {
        STAILQ_REMOVE_HEAD(&server->handled, next);
        release(server, first);
    }
}

/* A reply that shows nothing uncommitted need not wait for other clients' changes. */
static void deliver(struct server *server, struct exchange *exchange)
{
    if (exchange->group < server->committed && !exchanges_have_client(&server->handled, exchange))
        release(server, exchange);
    else
        STAILQ_INSERT_TAIL(&server->handled, exchange, next);
}

static void pass_on(struct server *server, struct lane *lane)
{
    struct exchange *exchange = lane->first;
    lanes_advance(&server->lanes, lane);
    deliver(server, exchange);
}

/* Does one slice, and returns whether the lane's first request has more. */
static bool go_on(struct server *server, struct lane *lane)
{
    if (!dispatch_continue(&lane->handling, &server->writer, &lane->first->code))
        return true;
    if (lane->handling.group > lane->first->group)
        lane->first->group = lane->handling.group;
    keep_reply(server, lane->first, false);
    pass_on(server, lane);
    return false;
}

/* Those that have changed nothing yet are left to begin again. */
static void complete_tasks(struct server *server)
{
    for (size_t left = server->lanes.count; left > 0; left--) {
        struct lane *lane = lanes_rotate(&server->lanes);
        for (bool more = lane->handling.task && !dispatch_cancel(&lane->handling); more;)
            more = go_on(server, lane);
    }
}

/* After a failed commit the store takes the service back to the last good one. The requests since
 * then are handled again, and the store commits each by itself. */
static void start_over(struct server *server)
{
    complete_tasks(server);
    server->failed = store_roll_back(server->store, &server->failure) != SAEW_OK;
    for (struct exchange *at = STAILQ_FIRST(&server->handled); at && !server->failed;
         at = STAILQ_NEXT(at, next)) {
        if (at->group >= server->committed) {
            exchange_drop_reply(at);
            answer(server, at, NULL);
        }
    }
}

/* Sends the replies of the group that was being committed, and commits the one gathered since. */
static void advance(struct server *server, bool in_background)
{
    struct store *store = server->store;
    bool good = !store || store_await(store);
    if (good) {
        server->committed = server->service->group;
        finish_committed(server);
    }
    if (good && store)
        good = in_background ? store_begin_commit(store) : store_commit(store);
    if (!good)
        start_over(server);
    server->service->group++;
    server->group_requests = server->group_bytes = 0;
    if (!good || !store || !in_background) {
        server->committed = server->service->group;
        finish_committed(server);
    }
}

static void settle(struct server *server)
{
    advance(server, false);
    server->on_settled(server->context, server->failed ? &server->failure : NULL);
}

/* Returns whether the request has its reply. */
static bool begin(struct server *server, struct exchange *exchange, struct handling *handling)
{
    *handling = (struct handling){0};
    if (server->store && !store_admit(server->store, zmq_msg_size(&exchange->request)))
        settle(server);
    return !server->failed && answer(server, exchange, handling);
}

/* A client with requests in hand has its ping answered out of turn, so it knows to wait on. */
static bool answer_ping(struct server *server, struct exchange *exchange)
{
    if (!dispatch_ping(server->service, zmq_msg_data(&exchange->request),
                       zmq_msg_size(&exchange->request), &server->writer))
        return false;
    exchange->code = SAEW_OK;
    keep_reply(server, exchange, false);
    finish(server, exchange);
    return true;
}

/* Returns false if no request could be read. */
static bool take_request(struct server *server)
{
    if (STAILQ_EMPTY(&server->spare)) {
        struct exchange *made = malloc(sizeof *made);
        if (!made)
            return false;
        STAILQ_INSERT_HEAD(&server->spare, made, next);
    }
    struct exchange *exchange = STAILQ_FIRST(&server->spare);
    if (!lanes_have_room(&server->lanes) || !exchange_receive(exchange, server->watch.socket))
        return false;
    STAILQ_REMOVE_HEAD(&server->spare, next);
    exchange->since = uv_hrtime();
    struct handling handling;
    struct lane *lane = lanes_find(&server->lanes, exchange);
    if ((lane || exchanges_have_client(&server->held.list, exchange)) &&
        answer_ping(server, exchange))
        return true;
    if (lane)
        lanes_join(&server->lanes, lane, exchange);
    else if (begin(server, exchange, &handling))
        deliver(server, exchange);
    else
        lanes_open(&server->lanes, exchange, &handling);
    return true;
}

/* Returns false if every lane waits. */
static bool serve_lane(struct server *server)
{
    for (size_t left = server->lanes.count; left > 0 && !server->failed; left--) {
        struct lane *lane = lanes_rotate(&server->lanes);
        if (lane->handling.task)
            go_on(server, lane);
        else if (dispatch_still_waits(server->service, &lane->handling) &&
                 !(lane->handling.awaited_news && gives_up_waiting(server, lane->first)))
            continue;
        else if (begin(server, lane->first, &lane->handling))
            pass_on(server, lane);
        return true;
    }
    return false;
}

/* Returns false if there was nothing to do. `took` says whether a request was read. */
static bool serve_next(struct server *server, bool *took)
{
    *took = take_request(server);
    finish_held(server, false); /* it may have been a standby's */
    return server->service->models.dropped || serve_lane(server) || *took;
}

static bool is_group_full(const struct server *server)
{
    return server->group_requests >= MOST_GROUP_REQUESTS || server->group_bytes >= MOST_GROUP_BYTES;
}

static bool is_time_to_commit(const struct server *server, bool took)
{
    if (is_group_full(server))
        return true;
    /* With only slices left to do, the group will not grow. */
    const bool enough = server->group_requests >= GROUP_REQUESTS ||
                        server->group_bytes >= GROUP_BYTES ||
                        (!took && !STAILQ_EMPTY(&server->handled));
    return enough && !(server->store && store_would_wait(server->store));
}

/* A large request takes long to write, and other clients are served meanwhile. The rest of the loop
 * must wait, since it may not see the change before it is committed. */
static void serve_during_long_commit(struct server *server)
{
    struct store *store = server->store;
    if (!store || server->failed || server->service->models.dropped)
        return;
    if (store->group.size >= LONG_COMMIT_BYTES)
        advance(server, true);
    zmq_pollitem_t input = {.socket = server->watch.socket, .events = ZMQ_POLLIN};
    while (store_would_wait(store) && store->writer.piece.size >= LONG_COMMIT_BYTES &&
           !server->failed && !server->service->models.dropped && !is_group_full(server))
        if (!serve_next(server, &(bool){false}))
            zmq_poll(&input, 1, 1);
}

static void on_requests(void *context);

static void on_lanes(uv_idle_t *idle)
{
    struct server *server = idle->data;
    on_requests(server);
    watch_check(&server->watch);
}

static void on_requests(void *context)
{
    struct server *server = context;
    const uint64_t deadline = uv_hrtime() + TURN_TIME;
    bool worked = false;
    server->service->now = (uint64_t)time(NULL);
    if (!server->failed)
        server->on_committed(server->context);
    /* A dropped model must get its last message before a later failure can discard it. */
    while (!server->failed && !server->service->models.dropped) {
        bool took = false;
        const bool is_idle = !serve_next(server, &took);
        /* The replies to a commit under way will bring more requests. */
        if (is_idle && !(server->store && server->store->writer.busy))
            break;
        worked = true;
        serve_during_long_commit(server);
        if (uv_hrtime() > deadline)
            break;
        if (is_idle || is_time_to_commit(server, took))
            advance(server, true);
    }
    if (worked)
        settle(server);
    if (server->lanes.count > 0 && !server->failed &&
        (worked || !server->service->replication.is_pending))
        uv_idle_start(&server->lanes_idle, on_lanes);
    else
        uv_idle_stop(&server->lanes_idle);
}

int server_submit(struct server *server, struct wire_writer *request, saew_error *error)
{
    int code = server->failed ? error_set(error, SAEW_STORAGE, "the daemon is stopping")
                              : wire_end(request, error);
    if (code)
        return code;
    server->service->now = (uint64_t)time(NULL);
    if (server->store)
        store_commit_singly(server->store);
    code = dispatch_request(server->service, request->buffer.data, request->buffer.size,
                            (struct sender){.origin = FROM_DAEMON, .stamp = NO_STAMP},
                            &server->writer, error);
    settle(server);
    return code;
}

void server_free_models(struct server *server)
{
    for (size_t left = server->lanes.count; left > 0; left--) {
        struct lane *lane = lanes_rotate(&server->lanes);
        for (bool more = lane->handling.task && !lane->handling.only_reads; more;)
            more = go_on(server, lane);
    }
    if (!STAILQ_EMPTY(&server->handled))
        settle(server);
}

void server_notice(struct server *server)
{
    finish_held(server, false);
    if (server->lanes.count > 0 && !server->failed)
        uv_idle_start(&server->lanes_idle, on_lanes);
    watch_check(&server->watch);
}

int server_start(struct server *server, uv_loop_t *loop, void *zmq, saew_error *error)
{
    const struct config *config = server->service->config;
    int code =
        watch_open(&server->watch, loop, zmq, ZMQ_ROUTER, LINGER_MS, on_requests, server, error);
    if (code)
        return code;
    lanes_init(&server->lanes, config_queue_limit(config));
    STAILQ_INIT(&server->handled);
    STAILQ_INIT(&server->spare);
    held_init(&server->held, config_queue_limit(config));
    uv_idle_init(loop, &server->lanes_idle);
    server->lanes_idle.data = server;
    server->committed = ++server->service->group;
    server->unread.limit = config_unread_limit(config);
    void *socket = server->watch.socket;
    socket_set(socket, ZMQ_ROUTER_MANDATORY, 1); /* so that a dropped reply is seen and counted */
    socket_set(socket, ZMQ_SNDHWM, REPLY_QUEUE);
    socket_set(socket, ZMQ_RCVHWM, (int)config->receive_queue);
    code =
        access_guard(server->access, socket, (int64_t)(config->max_message + FRAME_SLACK), error);
    return code ? code : endpoint_bind(&server->endpoint, socket, config->listen, error);
}

void server_stop(struct server *server)
{
    if (server->watch.socket) {
        complete_tasks(server);
        finish_held(server, true);
        lanes_destroy(&server->lanes);
        uv_close((uv_handle_t *)&server->lanes_idle, NULL);
    }
    while (!STAILQ_EMPTY(&server->spare)) {
        struct exchange *spare = STAILQ_FIRST(&server->spare);
        STAILQ_REMOVE_HEAD(&server->spare, next);
        free(spare);
    }
    watch_close(&server->watch);
    wire_writer_destroy(&server->writer);
}
