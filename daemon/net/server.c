#include "daemon/net/server.h"

#include <time.h>
#include <unistd.h>

#include "base/error.h"
#include "daemon/base/log.h"
#include "daemon/base/units.h"
#include "daemon/service/dispatch.h"

/* A turn ends at either of these, so that timers and subscribers never wait long. */
#define TURN_TIME (8 * MILLISECOND)
#define TURN_BYTES (8 * MIB)
/* A group of either size is worth a commit of its own. Its replies then go out, so that a client
 * that pipelines can send more while the next group is learned. */
#define GROUP_REQUESTS 64
#define GROUP_BYTES (256 * KIB)

#define ENVELOPE_BYTES 1024
#define LINGER_MS 1000
/* A frame up to this much over max-message is refused, and a larger one disconnects its sender. */
#define FRAME_SLACK KIB
/* Room for all that a client may have unanswered. ZeroMQ frees a queue's places half a queue at a
 * time, and late: hence the factor. */
#define REPLY_QUEUE (4 * WIRE_MAX_UNANSWERED)

static void drop_envelope(struct exchange *exchange, size_t first)
{
    while (exchange->envelope_frames > first)
        zmq_msg_close(&exchange->envelope[--exchange->envelope_frames]);
}

/* A message arrives whole, so only its first frame can be missing. */
static bool receive_frame(void *socket, zmq_msg_t *frame)
{
    zmq_msg_init(frame);
    return TEMP_FAILURE_RETRY(zmq_msg_recv(frame, socket, ZMQ_DONTWAIT)) >= 0;
}

static bool receive(void *socket, struct exchange *exchange)
{
    exchange->envelope_frames = 0;
    exchange->envelope_too_large = exchange->answered = false;
    size_t bytes = 0;
    while (receive_frame(socket, &exchange->request)) {
        if (!zmq_msg_more(&exchange->request))
            return true;
        bytes += zmq_msg_size(&exchange->request);
        if (exchange->envelope_frames == ENVELOPE_FRAMES || bytes > ENVELOPE_BYTES) {
            exchange->envelope_too_large = true;
            zmq_msg_close(&exchange->request);
        } else {
            zmq_msg_t *frame = &exchange->envelope[exchange->envelope_frames++];
            zmq_msg_init(frame);
            zmq_msg_move(frame, &exchange->request);
        }
    }
    drop_envelope(exchange, 0);
    return false;
}

static int check_limits(const struct server *server, struct exchange *exchange, bool unread_is_full,
                        saew_error *error)
{
    const struct config *config = server->service->config;
    const size_t size = zmq_msg_size(&exchange->request);
    if (exchange->envelope_too_large) {
        drop_envelope(exchange, 1);
        return error_set(error, SAEW_LIMIT, "at most %d frames and %d bytes may precede a request",
                         ENVELOPE_FRAMES - 1, ENVELOPE_BYTES);
    }
    if (size > config->max_message)
        return error_set(error, SAEW_LIMIT, "the message has %zu bytes, over %ju (max-message)",
                         size, (uintmax_t)config->max_message);
    if (unread_is_full)
        return error_set(error, SAEW_LIMIT, "too many replies wait to be read (max-unread)");
    return SAEW_OK;
}

/* Handles a request and keeps its reply. Returns the bytes of both. */
static size_t answer(struct server *server, struct exchange *exchange)
{
    const void *bytes = zmq_msg_data(&exchange->request);
    const size_t size = zmq_msg_size(&exchange->request);
    const saew_name client = {zmq_msg_data(exchange->envelope), zmq_msg_size(exchange->envelope)};
    const bool full = unread_is_full(&server->unread, client);
    struct wire_writer *reply = &server->writer;
    saew_error error;
    exchange->code = check_limits(server, exchange, full, &error);
    if (exchange->code)
        dispatch_refusal(server->service, bytes, size, &error, reply);
    else
        exchange->code =
            dispatch_request(server->service, bytes, size,
                             access_sender(server->access, &exchange->request), reply, &error);
    if (exchange->code && log_due(&server->logged_at))
        log_print(LOG_DEBUG, "refused a request: %s", error.message);
    exchange->answered = !reply->failed && !(full && reply->buffer.size > UNCOUNTED_REPLY_BYTES) &&
                         unread_frame(&server->unread, client, reply->buffer.data,
                                      reply->buffer.size, &exchange->reply);
    return size + reply->buffer.size;
}

static void drop_reply(struct exchange *exchange)
{
    if (exchange->answered)
        zmq_msg_close(&exchange->reply);
    exchange->answered = false;
}

static bool send_frame(void *socket, zmq_msg_t *frame, int flags)
{
    return TEMP_FAILURE_RETRY(zmq_msg_send(frame, socket, flags | ZMQ_DONTWAIT)) >= 0;
}

/* Only the first frame can fail: the client has gone, or its queue is full. */
static void finish(struct server *server, struct exchange *exchange)
{
    bool sent = exchange->answered && !server->failed;
    for (size_t i = 0; i < exchange->envelope_frames && sent; i++)
        sent = send_frame(server->watch.socket, &exchange->envelope[i], ZMQ_SNDMORE);
    sent = sent && send_frame(server->watch.socket, &exchange->reply, 0);
    struct counters *counters = &server->service->counters;
    counters->requests++;
    counters->refused += exchange->code != SAEW_OK;
    counters->dropped_replies += !sent;
    drop_envelope(exchange, 0);
    drop_reply(exchange);
    zmq_msg_close(&exchange->request);
}

static void finish_up_to(struct server *server, size_t end)
{
    for (; server->finished < end; server->finished++)
        finish(server, &server->turn[server->finished]);
}

/* After a failed commit the store takes the service back to the last good one. The unfinished
 * requests are then handled again, and the store commits each by itself. */
static void start_over(struct server *server)
{
    server->failed = store_roll_back(server->store, &server->failure) != SAEW_OK;
    for (size_t i = server->finished; i < server->handled && !server->failed; i++) {
        drop_reply(&server->turn[i]);
        answer(server, &server->turn[i]);
    }
    finish_up_to(server, server->handled);
}

/* Sends the replies of the group that was being committed, and commits the one gathered since. */
static void advance(struct server *server, bool in_background)
{
    struct store *store = server->store;
    bool good = !store || store_await(store);
    if (good)
        finish_up_to(server, server->committing);
    if (good && store)
        good = in_background ? store_begin_commit(store) : store_commit(store);
    server->committing = server->handled;
    if (!good)
        start_over(server);
    else if (!store || !in_background)
        finish_up_to(server, server->handled);
}

static void settle(struct server *server)
{
    advance(server, false);
    server->on_settled(server->context, server->failed ? &server->failure : NULL);
}

/* Handles the next request. Returns its bytes with its reply's, or 0 if there is none. */
static size_t take_request(struct server *server)
{
    struct exchange *exchange = &server->turn[server->handled];
    if (!receive(server->watch.socket, exchange))
        return 0;
    if (server->store && !store_admit(server->store, zmq_msg_size(&exchange->request)))
        settle(server);
    const size_t bytes = server->failed ? 0 : answer(server, exchange);
    server->handled++;
    return bytes;
}

static void on_requests(void *context)
{
    struct server *server = context;
    const uint64_t deadline = uv_hrtime() + TURN_TIME;
    size_t bytes = 0;
    size_t committed_bytes = 0;
    server->service->now = (uint64_t)time(NULL);
    server->finished = server->committing = server->handled = 0;
    for (size_t more = 0; !server->failed && (more = take_request(server));) {
        bytes += more;
        /* A dropped model must get its last message before a later failure can discard it. */
        if (server->handled == TURN_REQUESTS || bytes >= TURN_BYTES || uv_hrtime() > deadline ||
            server->service->models.dropped)
            break;
        const bool enough = server->handled - server->committing >= GROUP_REQUESTS ||
                            bytes - committed_bytes >= GROUP_BYTES;
        if (enough && !(server->store && store_would_wait(server->store))) {
            advance(server, true);
            committed_bytes = bytes;
        }
    }
    if (server->handled > 0)
        settle(server);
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
    server->on_settled(server->context, NULL);
    return code;
}

int server_start(struct server *server, uv_loop_t *loop, void *zmq, saew_error *error)
{
    const struct config *config = server->service->config;
    int code =
        watch_open(&server->watch, loop, zmq, ZMQ_ROUTER, LINGER_MS, on_requests, server, error);
    if (code)
        return code;
    server->unread.limit = config->max_unread;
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
    watch_close(&server->watch);
    wire_writer_destroy(&server->writer);
}
