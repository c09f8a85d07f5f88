#include "daemon/net/publisher.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "daemon/base/log.h"
#include "daemon/base/units.h"
#include "daemon/net/subscriptions.h"
#include "daemon/service/report.h"

/* How long a stop waits for room for the last estimates, and then for them to leave. */
#define LINGER_MS 5000
/* A queue that overflowed takes nothing until it is half empty, and ZeroMQ does not say when that
 * is. So after a recent overflow, a stop waits this long before it sends the last estimates. */
#define DRAIN_MS 5000
#define RECENT_MS 60000
/* Of a subscriber's frames. A subscription is short, but CURVE's handshake must fit too. */
#define LARGEST_FRAME 1024
#define TURN_TIME (2 * MILLISECOND)
/* Places in a queue: one, doubled since ZeroMQ frees them half a queue at a time. */
#define QUEUED_A_MODEL 2
/* Longer queues need a new socket, so they grow seldom. */
#define QUEUE_GROWTH 4
/* A model that keeps changing is published for at most about 1 / TIME_SHARE of the time. */
#define TIME_SHARE 20
/* Subscribing over and over makes a model go out no more often than this. */
#define WANTED_INTERVAL_MS 10
/* The time that ZeroMQ gets to free the queue of a connection that was cut. */
#define CUT_INTERVAL_MS 100
/* ZeroMQ lets go of an address in the background. */
#define REBIND_DELAY_MS 20

struct publication {
    struct publisher *publisher;
    STAILQ_ENTRY(publication) next;
    uint64_t group; /* of the last change that it shows */
    char topic[LONGEST_MODEL_NAME + sizeof "/"];
    size_t size;
    char bytes[];
};

/* Runs on any thread, once the last subscriber's connection has taken the estimate. */
static void release_estimate(void *bytes, void *hint)
{
    (void)bytes;
    struct publication *publication = hint;
    publication->publisher->waiting_bytes -= publication->size;
    free(publication);
}

/* Keeps what the writer holds. */
static int hold_estimate(struct publisher *publisher, struct entry *entry, saew_error *error)
{
    const msgpack_sbuffer *estimate = &publisher->writer.buffer;
    struct publication *made = malloc(sizeof *made + estimate->size);
    if (!made)
        return error_no_memory(error);
    *made =
        (struct publication){.publisher = publisher, .group = entry->group, .size = estimate->size};
    snprintf(made->topic, sizeof made->topic, "%s/", entry->name);
    memcpy(made->bytes, estimate->data, estimate->size);
    STAILQ_INSERT_TAIL(&publisher->held, made, next);
    entry->publish.held_until = entry->group + 1;
    return SAEW_OK;
}

/* ZeroMQ cannot take a message out of a queue, but drops the queue with its connection. A
 * subscriber then comes back by itself, and gets just the newest estimate of each model. */
static void drop_stale_estimates(struct publisher *publisher, uint64_t now)
{
    const struct service *service = publisher->service;
    size_t allowed = config_unread_limit(service->config);
    if (publisher->waiting_bytes <= allowed || now < publisher->cut_at + CUT_INTERVAL_MS)
        return;
    for (size_t i = 0; i < service->models.count; i++)
        allowed += QUEUED_A_MODEL * service->models.entries[i]->publish.size;
    if (publisher->waiting_bytes <= allowed)
        return;
    publisher->cut_at = now;
    if (endpoint_cut_stalled(&publisher->endpoint) && log_due(&publisher->logged_at))
        log_print(LOG_WARNING, "disconnected a subscriber that is far behind (max-unread)");
}

/* The first try fails if a queue stays full, so that the loss is known. */
static void send_topic(struct publisher *publisher, const char *topic, size_t length)
{
    void *socket = publisher->watch.socket;
    socket_set(socket, ZMQ_XPUB_NODROP, 1);
    const uint64_t now = uv_hrtime();
    socket_set(socket, ZMQ_SNDTIMEO,
               now < publisher->waits_until ? (int)((publisher->waits_until - now) / MILLISECOND)
                                            : 0);
    const bool sent = TEMP_FAILURE_RETRY(zmq_send(socket, topic, length, ZMQ_SNDMORE)) >= 0;
    socket_set(socket, ZMQ_XPUB_NODROP, 0);
    if (sent)
        return;
    publisher->overflowed_at = uv_now(publisher->timer.loop);
    socket_send(socket, topic, length, ZMQ_SNDMORE);
}

/* Takes the publication, which counts until it has left. */
static void send_publication(struct publisher *publisher, struct publication *publication)
{
    zmq_msg_t frame;
    if (!publisher->watch.socket || zmq_msg_init_data(&frame, publication->bytes, publication->size,
                                                      release_estimate, publication) != 0) {
        free(publication);
        return;
    }
    publisher->waiting_bytes += publication->size;
    send_topic(publisher, publication->topic, strlen(publication->topic));
    TEMP_FAILURE_RETRY(zmq_msg_send(&frame, publisher->watch.socket, 0));
    zmq_msg_close(&frame);
    publisher->service->counters.published++;
}

/* Sends those that are confirmed, and returns whether there were any. With `is_last`, the others
 * never will be. */
static bool send_held(struct publisher *publisher, bool is_last)
{
    struct publications all = STAILQ_HEAD_INITIALIZER(all);
    STAILQ_CONCAT(&all, &publisher->held);
    bool sent = false;
    for (struct publication *first = NULL; (first = STAILQ_FIRST(&all));) {
        STAILQ_REMOVE_HEAD(&all, next);
        const bool confirmed = first->group < publisher->service->replication.confirmed;
        sent |= confirmed;
        if (confirmed)
            send_publication(publisher, first);
        else if (is_last)
            free(first);
        else
            STAILQ_INSERT_TAIL(&publisher->held, first, next);
    }
    return sent;
}

static void publish(struct publisher *publisher, struct entry *entry, bool dropped)
{
    entry->publish.changed = entry->publish.wanted = false;
    entry->publish.sent_at = uv_now(publisher->timer.loop);
    warnings_log(&entry->warnings, entry->name, entry->model, entry->publish.sent_at);
    const struct replication_status *replication = &publisher->service->replication;
    if (!publisher->watch.socket || replication->duty == DUTY_WAITING)
        return;
    struct wire_writer *writer = &publisher->writer;
    const uint64_t began = uv_hrtime();
    saew_error error;
    wire_begin(writer);
    const int code = report_estimate(entry, WIRE_PLAIN, writer, &error);
    if (dropped)
        wire_put_bool(writer, "dropped", true);
    if (replication->is_shared) {
        wire_put_integer(writer, "term", replication->term);
        wire_put_integer(writer, "position", replication->position);
    }
    if (code || wire_end(writer, &error) || hold_estimate(publisher, entry, &error)) {
        if (log_due(&publisher->logged_at))
            log_print(LOG_ERR, "cannot publish %s: %s", entry->name, error.message);
        return;
    }
    send_held(publisher, false);
    entry->publish.size = writer->buffer.size;
    entry->publish.took = uv_hrtime() - began;
}

static uint64_t due_at(const struct service *service, const struct entry *entry)
{
    const struct config *config = service->config;
    if (entry->publish.held_until > service->replication.confirmed)
        return UINT64_MAX;
    uint64_t wait = config->heartbeat;
    const uint64_t paced = TIME_SHARE * entry->publish.took / MILLISECOND;
    const uint64_t interval = paced > config->publish_interval ? paced : config->publish_interval;
    if (entry->publish.changed && interval < wait)
        wait = interval;
    if (entry->publish.wanted && WANTED_INTERVAL_MS < wait)
        wait = WANTED_INTERVAL_MS;
    return entry->publish.sent_at ? entry->publish.sent_at + wait : 0;
}

static void on_timer(uv_timer_t *timer)
{
    struct publisher *publisher = timer->data;
    const struct service *service = publisher->service;
    uv_update_time(timer->loop);
    const uint64_t now = uv_now(timer->loop);
    const uint64_t deadline = uv_hrtime() + TURN_TIME;
    uint64_t soonest = UINT64_MAX;
    drop_stale_estimates(publisher, now);
    for (size_t i = 0; i < service->models.count; i++) {
        struct entry *entry = service->models.entries[publisher->next++ % service->models.count];
        if (due_at(service, entry) <= now) {
            publish(publisher, entry, false);
            if (uv_hrtime() > deadline) {
                soonest = now + 1;
                break;
            }
        }
        const uint64_t due = due_at(service, entry);
        soonest = due < soonest ? due : soonest;
    }
    if (soonest != UINT64_MAX)
        uv_timer_start(timer, on_timer, soonest - now, 0);
    watch_check(&publisher->watch);
}

static void on_subscriptions(void *context)
{
    struct publisher *publisher = context;
    const enum subscriptions outcome =
        subscriptions_read(publisher->watch.socket, publisher->access, &publisher->service->models);
    if (outcome == SUBSCRIPTIONS_UNSOUND) {
        if (log_due(&publisher->logged_at))
            log_print(LOG_INFO, "disconnecting the subscribers, to be sure of their keys");
        publisher_evict(publisher);
    } else if (outcome == SUBSCRIPTIONS_NEW) {
        uv_timer_start(&publisher->timer, on_timer, 0, 0);
    }
}

/* A subscriber's queue has room for every model, or a slow one would miss the same models at every
 * heartbeat. */
static size_t queue_size(const struct service *service)
{
    size_t size = service->config->publish_queue;
    while (size < QUEUED_A_MODEL * service->models.count)
        size *= QUEUE_GROWTH;
    return size;
}

static int open_socket(struct publisher *publisher, const char *address, saew_error *error)
{
    if (!publisher->watch.socket) {
        int code = watch_open(&publisher->watch, publisher->timer.loop, publisher->zmq, ZMQ_XPUB,
                              LINGER_MS, on_subscriptions, publisher, error);
        if (code)
            return code;
        void *socket = publisher->watch.socket;
        subscriptions_prepare(socket, publisher->access);
        publisher->queue_size = queue_size(publisher->service);
        socket_set(socket, ZMQ_SNDHWM, (int)publisher->queue_size);
        if ((code = access_guard(publisher->access, socket, LARGEST_FRAME, error))) {
            watch_close(&publisher->watch);
            return code;
        }
    }
    return endpoint_bind(&publisher->endpoint, publisher->watch.socket, address, error);
}

static void on_rebind(uv_timer_t *timer)
{
    struct publisher *publisher = timer->data;
    saew_error error;
    if (publisher->watch.closing)
        return;
    if (!open_socket(publisher, publisher->endpoint.name, &error))
        uv_timer_stop(timer);
    else if (log_due(&publisher->logged_at))
        log_print(LOG_WARNING, "%s; trying again", error.message);
    watch_check(&publisher->watch);
}

static void replace_socket(struct publisher *publisher)
{
    watch_close(&publisher->watch);
    uv_timer_start(&publisher->rebind_timer, on_rebind, REBIND_DELAY_MS, REBIND_DELAY_MS);
}

/* ZeroMQ cannot close one connection, so the socket is replaced. */
void publisher_evict(struct publisher *publisher)
{
    if (publisher->watch.socket)
        socket_set(publisher->watch.socket, ZMQ_LINGER, 0);
    replace_socket(publisher);
}

void publisher_notice(struct publisher *publisher)
{
    struct service *service = publisher->service;
    service->models.changed |= send_held(publisher, service->replication.duty != DUTY_PRIMARY);
    while (service->models.dropped) {
        struct entry *entry = service->models.dropped;
        service->models.dropped = entry->next_dropped;
        publish(publisher, entry, true);
        entry_free(entry);
        service->models.changed = true;
    }
    if (service->models.changed)
        uv_timer_start(&publisher->timer, on_timer, 0, 0);
    service->models.changed = false;
    /* Changing a bound socket's queues can make ZeroMQ 4.3.4 write to a peer that it has freed. */
    if (publisher->watch.socket && queue_size(service) > publisher->queue_size)
        replace_socket(publisher);
}

int publisher_start(struct publisher *publisher, uv_loop_t *loop, void *zmq,
                    struct service *service, const struct access *access, saew_error *error)
{
    publisher->service = service;
    publisher->access = access;
    publisher->zmq = zmq;
    STAILQ_INIT(&publisher->held);
    uv_timer_init(loop, &publisher->timer);
    uv_timer_init(loop, &publisher->rebind_timer);
    publisher->timer.data = publisher->rebind_timer.data = publisher;
    const int code = open_socket(publisher, service->config->publish, error);
    service->publish_endpoint = publisher->endpoint.name;
    publisher_notice(publisher);
    return code;
}

void publisher_stop(struct publisher *publisher)
{
    const struct service *service = publisher->service;
    if (!service)
        return;
    if (publisher->overflowed_at &&
        uv_now(publisher->timer.loop) < publisher->overflowed_at + RECENT_MS)
        uv_sleep(DRAIN_MS);
    watch_check(&publisher->watch);
    /* No heartbeat will make up for what a full queue has lost, so all go out, and wait for room.
     */
    publisher->waits_until = uv_hrtime() + LINGER_MS * MILLISECOND;
    for (size_t i = 0; i < service->models.count; i++)
        publish(publisher, service->models.entries[i], false);
    send_held(publisher, true);
    uv_close((uv_handle_t *)&publisher->timer, NULL);
    uv_close((uv_handle_t *)&publisher->rebind_timer, NULL);
    watch_close(&publisher->watch);
    wire_writer_destroy(&publisher->writer);
}
