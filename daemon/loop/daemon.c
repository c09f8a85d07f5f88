#include "daemon/loop/daemon.h"

#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "base/error.h"
#include "daemon/base/log.h"
#include "daemon/base/units.h"
#include "daemon/config/places.h"
#include "daemon/http/http.h"
#include "daemon/loop/notify.h"
#include "daemon/loop/refitter.h"
#include "daemon/net/publisher.h"
#include "daemon/replication/replication.h"
#include "daemon/service/budget.h"
#include "daemon/service/checkpoint.h"
#include "daemon/service/late.h"
#include "daemon/store/compactor.h"
#include "tune/common/tune.h"

#define CHORE_INTERVAL_MS 1000
#define CHORE_TIME (10 * MILLISECOND)
/* Enough for the rows that a second brings to the end of their wait, after a busy stream stops. */
#define DUE_ROWS_TIME (100 * MILLISECOND)
/* After a start, producers get this many seconds to come back, however long the daemon was down. */
#define RETURN_GRACE 3600

static const int handled_signals[] = {SIGTERM, SIGINT, SIGHUP};

struct daemon {
    const struct config *config;
    saew_error failure;
    bool stopping;
    uint64_t started_at;
    size_t next_checkpoint; /* the model to look at first, so that all get their turn */
    size_t next_waiting;    /* the same */

    uv_loop_t loop;
    uv_signal_t signals[COUNT_OF(handled_signals)];
    uv_timer_t chores, watchdog, stopper;
    void *zmq;

    struct service service;
    struct store store;
    struct compactor compactor;
    struct access access;
    struct publisher publisher;
    struct refitter refitter;
    struct server server;
    struct replication replication;
    struct http *http;
};

int daemon_check(const struct config *config, saew_error *error)
{
    const bool may_be_public = config->key || config->allow_unauthenticated;
    int code = endpoint_check(config->listen, may_be_public, error);
    if (code)
        return error_wrap(error, code, "listen");
    code = endpoint_check(config->publish, may_be_public, error);
    if (code)
        return error_wrap(error, code, "publish");
    if (strcmp(config->listen, config->publish) == 0 && !strstr(config->listen, ":*"))
        return error_set(error, SAEW_INVALID, "listen and publish must differ");
    code = http_check(config, error);
    if (code || (code = replication_check(config, error)))
        return code;
    struct access access = {0};
    code = access_load(&access, config, error);
    access_destroy(&access);
    return code;
}

/* Closes every handle, so that the loop ends when the work on other threads has. */
static void stop(struct daemon *daemon)
{
    if (daemon->stopping)
        return;
    daemon->stopping = true;
    notify_send("STOPPING=1");
    http_stop(daemon->http);
    refitter_stop(&daemon->refitter);
    compactor_stop(&daemon->compactor);
    replication_stop(&daemon->replication);
    server_stop(&daemon->server);
    publisher_stop(&daemon->publisher);
    uv_close((uv_handle_t *)&daemon->chores, NULL);
    uv_close((uv_handle_t *)&daemon->watchdog, NULL);
    uv_close((uv_handle_t *)&daemon->stopper, NULL);
    access_stop(&daemon->access);
    for (size_t i = 0; i < COUNT_OF(handled_signals); i++) {
        uv_close((uv_handle_t *)&daemon->signals[i], NULL);
        signal(handled_signals[i], SIG_IGN); /* a second one must not cut the last snapshot short */
    }
}

static void on_stopper(uv_timer_t *timer)
{
    stop(timer->data);
}

static void on_signal(uv_signal_t *handle, int number)
{
    struct daemon *daemon = handle->data;
    if (number != SIGHUP) {
        log_print(LOG_INFO, "stopping");
        stop(daemon);
    } else if (access_reload(&daemon->access)) {
        publisher_evict(&daemon->publisher);
    }
}

static void on_settled(void *context, const saew_error *failure)
{
    struct daemon *daemon = context;
    if (failure) {
        daemon->failure = daemon->failure.code ? daemon->failure : *failure;
        registry_clear(&daemon->service.models);
        compactor_stop(&daemon->compactor);
        uv_timer_start(&daemon->stopper, on_stopper, 0, 0);
        return;
    }
    publisher_notice(&daemon->publisher);
    refitter_notice(&daemon->refitter);
    compactor_notice(&daemon->compactor);
}

static void on_committed(void *context)
{
    struct daemon *daemon = context;
    replication_notice(&daemon->replication);
}

/* Each is a journalled `forget`, so that replay needs no clock. */
static void forget_idle_producers(struct daemon *daemon)
{
    const struct service *service = &daemon->service;
    const uint64_t idle = daemon->config->producer_idle;
    if (service->uptime < (idle < RETURN_GRACE ? idle : RETURN_GRACE))
        return;
    const uint64_t now = (uint64_t)time(NULL);
    const uint64_t deadline = uv_hrtime() + CHORE_TIME;
    struct wire_writer request = {0};
    saew_error error = {0};
    for (size_t i = 0; i < service->models.count; i++) {
        const struct entry *entry = service->models.entries[i];
        for (const struct producer *oldest = TAILQ_FIRST(&entry->producers.by_age), *next = NULL;
             oldest && !entry->held && oldest->last_time + idle < now && !error.code;
             oldest = next) {
            next = TAILQ_NEXT(oldest, link);
            if (oldest->lasting)
                continue;
            if (uv_hrtime() > deadline)
                break;
            wire_begin(&request);
            wire_put_string(&request, "op", "forget");
            wire_put_string(&request, "model", entry->name);
            wire_put_text(&request, "producer", oldest->name);
            log_print(LOG_DEBUG, "forgetting the idle producer %s of %s",
                      wire_quote(oldest->name).text, entry->name);
            server_submit(&daemon->server, &request, &error);
        }
    }
    wire_writer_destroy(&request);
}

/* Waits end even while no request comes. */
static void end_waits(struct daemon *daemon)
{
    struct service *service = &daemon->service;
    const uint64_t deadline = uv_hrtime() + DUE_ROWS_TIME;
    service->now = (uint64_t)time(NULL);
    struct wire_writer request = {0};
    saew_error error;
    for (size_t left = service->models.count;
         left > 0 && service->models.count && uv_hrtime() < deadline; left--) {
        const size_t place = daemon->next_waiting++ % service->models.count;
        while (late_write_chore(service, service->models.entries[place], &request) &&
               !server_submit(&daemon->server, &request, &error) && uv_hrtime() < deadline)
            continue;
    }
    wire_writer_destroy(&request);
}

static void take_checkpoints(struct daemon *daemon)
{
    struct service *service = &daemon->service;
    const uint64_t deadline = uv_hrtime() + CHORE_TIME;
    service->now = (uint64_t)time(NULL);
    store_admit(&daemon->store, 0);
    for (size_t left = service->models.count; left > 0 && uv_hrtime() < deadline; left--)
        checkpoint_notice_time(
            service, service->models.entries[daemon->next_checkpoint++ % service->models.count]);
    store_commit(&daemon->store); /* they change nothing, so a failure leaves nothing to undo */
}

static void on_chores(uv_timer_t *timer)
{
    struct daemon *daemon = timer->data;
    daemon->service.uptime = (uv_hrtime() - daemon->started_at) / SECOND;
    unread_sweep(&daemon->server.unread);
    budget_trim(&daemon->service);
    transfers_expire(&daemon->service.transfers, (uint64_t)time(NULL));
    if (daemon->server.store && !daemon->failure.code)
        store_probe(&daemon->store);
    if (service_takes_changes(&daemon->service)) {
        if (daemon->server.store && !daemon->failure.code)
            take_checkpoints(daemon);
        forget_idle_producers(daemon);
        end_waits(daemon);
    }
    refitter_notice(&daemon->refitter);
    compactor_notice(&daemon->compactor);
}

static void on_watchdog(uv_timer_t *timer)
{
    (void)timer;
    notify_send("WATCHDOG=1");
}

/* Signals are caught from before recovery, and acted on once the loop runs. */
static void open_handles(struct daemon *daemon)
{
    for (size_t i = 0; i < COUNT_OF(handled_signals); i++) {
        uv_signal_init(&daemon->loop, &daemon->signals[i]);
        daemon->signals[i].data = daemon;
        uv_signal_start(&daemon->signals[i], on_signal, handled_signals[i]);
    }
    uv_timer_init(&daemon->loop, &daemon->chores);
    uv_timer_init(&daemon->loop, &daemon->watchdog);
    uv_timer_init(&daemon->loop, &daemon->stopper);
    daemon->chores.data = daemon->stopper.data = daemon;
}

static int recover(struct daemon *daemon, saew_error *error)
{
    if (daemon->config->in_memory) {
        log_print(LOG_WARNING, "--in-memory: nothing is kept, and models end with the process");
        return SAEW_OK;
    }
    const int code = store_open(&daemon->store, &daemon->service, error);
    if (code)
        return code;
    daemon->server.store = &daemon->store;
    return compactor_start(&daemon->compactor, &daemon->loop, &daemon->store, error);
}

static int open_sockets(struct daemon *daemon, saew_error *error)
{
    daemon->zmq = zmq_ctx_new();
    if (!daemon->zmq)
        return error_set(error, SAEW_LIMIT, "cannot start ZeroMQ: %s", zmq_strerror(zmq_errno()));
    struct server *server = &daemon->server;
    server->service = &daemon->service;
    server->access = &daemon->access;
    server->on_settled = on_settled;
    server->on_committed = on_committed;
    server->context = daemon;
    daemon->service.listen_endpoint = server->endpoint.name;
    int code = access_start(&daemon->access, &daemon->loop, daemon->zmq, error);
    if (!code)
        code = publisher_start(&daemon->publisher, &daemon->loop, daemon->zmq, &daemon->service,
                               &daemon->access, error);
    if (!code)
        code = server_start(server, &daemon->loop, daemon->zmq, error);
    if (!code && server->store)
        code =
            replication_start(&daemon->replication, server, &daemon->compactor, daemon->zmq, error);
    return code;
}

static int start(struct daemon *daemon, saew_error *error)
{
    if (!tune_warm_up())
        return error_no_memory(error);
    int code = access_load(&daemon->access, daemon->config, error);
    if (!code)
        code = places_make(daemon->config, error);
    if (!code)
        code = recover(daemon, error);
    uv_update_time(&daemon->loop);
    if (!code)
        code = open_sockets(daemon, error);
    if (!code)
        code = http_start(&daemon->http, &daemon->loop, &daemon->service, error);
    if (code)
        return code;
    refitter_start(&daemon->refitter, &daemon->loop, &daemon->server);
    daemon->started_at = uv_hrtime();
    uv_timer_start(&daemon->chores, on_chores, 0, CHORE_INTERVAL_MS);
    const uint64_t interval = notify_watchdog_interval();
    if (interval)
        uv_timer_start(&daemon->watchdog, on_watchdog, interval, interval);
    notify_send("READY=1");
    log_print(LOG_INFO, "ready: requests on %s, estimates on %s, %s, %s kernels",
              daemon->server.endpoint.name, daemon->publisher.endpoint.name,
              daemon->config->key ? "encrypted" : "no keys", model_kernel_name());
    return SAEW_OK;
}

static void release(struct daemon *daemon)
{
    if (daemon->zmq)
        zmq_ctx_term(daemon->zmq);
    unread_sweep(&daemon->server.unread);
    endpoint_release(&daemon->server.endpoint);
    endpoint_release(&daemon->publisher.endpoint);
    compactor_destroy(&daemon->compactor);
    store_close(&daemon->store);
    access_destroy(&daemon->access);
    uv_loop_close(&daemon->loop);
}

static int serve(struct daemon *daemon, saew_error *error)
{
    const int failure = uv_loop_init(&daemon->loop);
    if (failure)
        return error_set(error, SAEW_LIMIT, "cannot start the loop: %s", uv_strerror(failure));
    open_handles(daemon);
    if (start(daemon, error)) {
        daemon->failure = *error;
        stop(daemon);
    }
    uv_run(&daemon->loop, UV_RUN_DEFAULT);
    if (daemon->server.store && !daemon->failure.code)
        store_compact(&daemon->store);
    release(daemon);
    *error = daemon->failure;
    return error->code;
}

int daemon_run(const struct config *config, saew_error *error)
{
    struct daemon *daemon = calloc(1, sizeof *daemon);
    if (!daemon)
        return error_no_memory(error);
    daemon->config = config;
    int code = service_init(&daemon->service, config, error);
    if (!code) {
        code = serve(daemon, error);
        service_destroy(&daemon->service);
    }
    free(daemon);
    return code;
}
