#include "daemon/net/publisher.h"

#include <unistd.h>

#include "daemon/base/log.h"
#include "daemon/base/units.h"
#include "daemon/service/report.h"

/* How long a stop waits for slow subscribers to take the last estimates. */
#define LINGER_MS 10000
/* A queue that overflowed takes nothing until it is half empty, and ZeroMQ does not say when that
 * is. So after a recent overflow, a stop waits this long before it sends the last estimates. */
#define DRAIN_MS 5000
#define RECENT_MS 60000
/* Of a subscriber's frames. A subscription is short, but CURVE's handshake must fit too. */
#define LARGEST_FRAME 1024
#define SUBSCRIPTIONS_A_TURN 256
#define TURN_TIME (2 * MILLISECOND)
/* Places in a queue: one, doubled since ZeroMQ frees them half a queue at a time. */
#define QUEUED_A_MODEL 2
/* Subscribing over and over makes a model go out no more often than this. */
#define WANTED_INTERVAL_MS 10
/* ZeroMQ lets go of an address in the background. */
#define REBIND_DELAY_MS 20

/* The first try fails if a queue is full, so that the loss is known. */
static void send_topic(struct publisher *publisher, const char *topic, size_t length)
{
    void *socket = publisher->watch.socket;
    socket_set(socket, ZMQ_XPUB_NODROP, 1);
    const bool sent =
        TEMP_FAILURE_RETRY(zmq_send(socket, topic, length, ZMQ_SNDMORE | ZMQ_DONTWAIT)) >= 0;
    socket_set(socket, ZMQ_XPUB_NODROP, 0);
    if (sent)
        return;
    publisher->overflowed_at = uv_now(publisher->timer.loop);
    socket_send(socket, topic, length, ZMQ_SNDMORE);
}

static void publish(struct publisher *publisher, struct entry *entry, bool dropped)
{
    entry->publish.changed = entry->publish.wanted = false;
    entry->publish.sent_at = uv_now(publisher->timer.loop);
    struct wire_writer *writer = &publisher->writer;
    saew_error error;
    wire_begin(writer);
    const int code = report_estimate(entry, WIRE_PLAIN, writer, &error);
    if (dropped)
        wire_put_bool(writer, "dropped", true);
    if (code || wire_end(writer, &error)) {
        if (log_due(&publisher->logged_at))
            log_print(LOG_ERR, "cannot publish %s: %s", entry->name, error.message);
        return;
    }
    char topic[LONGEST_MODEL_NAME + sizeof "/"];
    const int length = snprintf(topic, sizeof topic, "%s/", entry->name);
    send_topic(publisher, topic, (size_t)length);
    socket_send(publisher->watch.socket, writer->buffer.data, writer->buffer.size, 0);
    publisher->service->counters.published++;
}

static uint64_t due_at(const struct config *config, const struct entry *entry)
{
    uint64_t wait = config->heartbeat;
    if (entry->publish.changed && config->publish_interval < wait)
        wait = config->publish_interval;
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
    for (size_t i = 0; i < service->models.count; i++) {
        struct entry *entry = service->models.entries[publisher->next++ % service->models.count];
        if (due_at(service->config, entry) <= now) {
            publish(publisher, entry, false);
            if (uv_hrtime() > deadline) {
                soonest = now + 1;
                break;
            }
        }
        const uint64_t due = due_at(service->config, entry);
        soonest = due < soonest ? due : soonest;
    }
    if (soonest != UINT64_MAX)
        uv_timer_start(timer, on_timer, soonest - now, 0);
    watch_check(&publisher->watch);
}

static bool topic_starts_with(const char *model, saew_name prefix)
{
    const size_t length = strlen(model);
    if (prefix.length == length + 1 && prefix.text[length] == '/')
        prefix.length--;
    return prefix.length <= length && memcmp(model, prefix.text, prefix.length) == 0;
}

/* Gives each subscriber's queue room for every model, or a slow one would miss the same models at
 * every heartbeat. Call it for each new subscriber: ZeroMQ starts those at the size set before
 * binding. */
static void lengthen_queues(struct publisher *publisher)
{
    const size_t size = QUEUED_A_MODEL * publisher->most_models;
    if (size > publisher->service->config->publish_queue)
        socket_set(publisher->watch.socket, ZMQ_SNDHWM, (int)size);
}

static void on_subscriptions(void *context)
{
    struct publisher *publisher = context;
    const struct service *service = publisher->service;
    bool subscribed = false;
    for (int i = 0; i < SUBSCRIPTIONS_A_TURN; i++) {
        char frame[1 + LONGEST_MODEL_NAME + 1]; /* 1 to subscribe, then a prefix */
        const int size = zmq_recv(publisher->watch.socket, frame, sizeof frame, ZMQ_DONTWAIT);
        if (size < 0)
            break;
        if (size == 0 || (size_t)size > sizeof frame || frame[0] != 1)
            continue;
        const saew_name prefix = {frame + 1, (size_t)size - 1};
        for (size_t j = 0; j < service->models.count; j++)
            service->models.entries[j]->publish.wanted |=
                topic_starts_with(service->models.entries[j]->name, prefix);
        subscribed = true;
    }
    if (subscribed) {
        lengthen_queues(publisher);
        uv_timer_start(&publisher->timer, on_timer, 0, 0);
    }
}

void publisher_notice(struct publisher *publisher)
{
    struct service *service = publisher->service;
    if (service->models.count > publisher->most_models) {
        publisher->most_models = service->models.count;
        lengthen_queues(publisher);
    }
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
}

static void on_rebind(uv_timer_t *timer)
{
    struct publisher *publisher = timer->data;
    saew_error error;
    if (!endpoint_bind(&publisher->endpoint, publisher->watch.socket, publisher->endpoint.name,
                       &error))
        uv_timer_stop(timer);
    else if (log_due(&publisher->logged_at))
        log_print(LOG_WARNING, "%s; trying again", error.message);
    watch_check(&publisher->watch);
}

/* ZeroMQ cannot close one connection, but unbinding closes all that came through the address. */
void publisher_evict(struct publisher *publisher)
{
    zmq_unbind(publisher->watch.socket, publisher->endpoint.name);
    watch_check(&publisher->watch);
    uv_timer_start(&publisher->rebind_timer, on_rebind, REBIND_DELAY_MS, REBIND_DELAY_MS);
}

int publisher_start(struct publisher *publisher, uv_loop_t *loop, void *zmq,
                    struct service *service, const struct access *access, saew_error *error)
{
    int code = watch_open(&publisher->watch, loop, zmq, ZMQ_XPUB, LINGER_MS, on_subscriptions,
                          publisher, error);
    if (code)
        return code;
    publisher->service = service;
    uv_timer_init(loop, &publisher->timer);
    uv_timer_init(loop, &publisher->rebind_timer);
    publisher->timer.data = publisher->rebind_timer.data = publisher;
    void *socket = publisher->watch.socket;
    socket_set(socket, ZMQ_XPUB_VERBOSE, 1); /* else a topic's second subscriber goes unseen */
    socket_set(socket, ZMQ_SNDHWM, (int)service->config->publish_queue);
    code = access_guard(access, socket, LARGEST_FRAME, error);
    if (!code)
        code = endpoint_bind(&publisher->endpoint, socket, service->config->publish, error);
    service->publish_endpoint = publisher->endpoint.name;
    publisher_notice(publisher);
    return code;
}

void publisher_stop(struct publisher *publisher)
{
    if (!publisher->watch.socket)
        return;
    const struct service *service = publisher->service;
    if (publisher->overflowed_at &&
        uv_now(publisher->timer.loop) < publisher->overflowed_at + RECENT_MS)
        uv_sleep(DRAIN_MS);
    watch_check(&publisher->watch);
    /* No heartbeat will make up for what a full queue has lost, so all go out, with no limit. */
    socket_set(publisher->watch.socket, ZMQ_SNDHWM, 0);
    for (size_t i = 0; i < service->models.count; i++)
        publish(publisher, service->models.entries[i], false);
    uv_close((uv_handle_t *)&publisher->timer, NULL);
    uv_close((uv_handle_t *)&publisher->rebind_timer, NULL);
    watch_close(&publisher->watch);
    wire_writer_destroy(&publisher->writer);
}
