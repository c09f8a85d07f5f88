/* Runs libmicrohttpd from the loop, in short turns with rests between them. */
#include "daemon/http/http.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "common/address.h"
#include "daemon/base/log.h"
#include "daemon/base/units.h"
#include "daemon/http/history.h"
#include "daemon/http/routes.h"

enum {
    /* Past this many connections the oldest is closed, so idle ones cannot lock a scraper out. */
    KEPT_CONNECTIONS = 32,
    CONNECTION_LIMIT = 2 * KEPT_CONNECTIONS, /* with those being closed */
    CONNECTION_BYTES = 32 << 10,             /* bounds a request's headers */
    IDLE_SECONDS = 30,
    TURN_MS = 2,
    /* HTTP rests this many times as long as it worked, which leaves learning 90% of the loop. */
    REST_FACTOR = 9,
    /* A turn in which the process was stopped or not scheduled is no reason to rest for long. */
    LONGEST_REST_MS = 500,
};

struct http {
    struct site site;
    struct MHD_Daemon *server;
    uv_poll_t poll;
    uv_timer_t timer;
    struct sampler sampler;
    int open_handles;
    uint64_t rest_owed;                                   /* nanoseconds */
    struct MHD_Connection *connections[KEPT_CONNECTIONS]; /* from the oldest */
    size_t connection_count;
};

static int configure(const struct config *config, union address *address, struct password *password,
                     saew_error *error)
{
    const int code = address_parse(config->http, address, error);
    if (code)
        return error_wrap(error, code, "http");
    if (config->http_password && password_read(config->http_password, password, error))
        return error_wrap(error, SAEW_INVALID, "http-password");
    if (address_is_loopback(address) || routes_are_guarded(config) || config->allow_unauthenticated)
        return SAEW_OK;
    return error_set(error, SAEW_INVALID,
                     "http: %s is beyond loopback, so anyone could see the models: "
                     "set http-password, or allow-unauthenticated",
                     config->http);
}

int http_check(const struct config *config, saew_error *error)
{
    union address address;
    struct password password;
    return config->http ? configure(config, &address, &password, error) : SAEW_OK;
}

static void forget_connection(struct http *http, const struct MHD_Connection *connection)
{
    size_t kept = 0;
    for (size_t place = 0; place < http->connection_count; place++)
        if (http->connections[place] != connection)
            http->connections[kept++] = http->connections[place];
    http->connection_count = kept;
}

static void on_connection(void *context, struct MHD_Connection *connection, void **unused,
                          enum MHD_ConnectionNotificationCode event)
{
    (void)unused;
    struct http *http = context;
    if (event == MHD_CONNECTION_NOTIFY_CLOSED) {
        forget_connection(http, connection);
        return;
    }
    if (http->connection_count == KEPT_CONNECTIONS) {
        shutdown(connection_socket(http->connections[0]), SHUT_RDWR);
        forget_connection(http, http->connections[0]);
    }
    http->connections[http->connection_count++] = connection;
}

static void take_turn(struct http *http);

static void on_timer(uv_timer_t *timer)
{
    take_turn(timer->data);
}

static void on_readable(uv_poll_t *poll, int status, int events)
{
    (void)status, (void)events;
    take_turn(poll->data);
}

/* The timer is never set to 0: libuv would run it again before it polls the other sockets. */
static void take_turn(struct http *http)
{
    const uint64_t start = uv_hrtime();
    http->site.deadline = start + TURN_MS * MILLISECOND;
    MHD_run(http->server);
    http->rest_owed += (uv_hrtime() - start) * REST_FACTOR;
    const uint64_t rest = http->rest_owed / MILLISECOND;
    http->rest_owed %= MILLISECOND;

    uv_update_time(http->timer.loop);
    MHD_UNSIGNED_LONG_LONG due = 0;
    if (rest) {
        uv_poll_stop(&http->poll);
        uv_timer_start(&http->timer, on_timer, rest < LONGEST_REST_MS ? rest : LONGEST_REST_MS, 0);
        return;
    }
    uv_poll_start(&http->poll, UV_READABLE, on_readable);
    if (MHD_get_timeout(http->server, &due) == MHD_YES)
        uv_timer_start(&http->timer, on_timer, due ? due : 1, 0);
    else
        uv_timer_stop(&http->timer);
}

/* The server owns `listener` from here on. */
static int start_server(struct http *http, uv_loop_t *loop, int listener, saew_error *error)
{
    /* clang-format off */
    http->server = MHD_start_daemon(MHD_USE_EPOLL, 0, NULL, NULL, routes_answer, &http->site,
                                    MHD_OPTION_LISTEN_SOCKET, listener,
                                    MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTION_LIMIT,
                                    MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
                                    MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
                                    MHD_OPTION_NOTIFY_CONNECTION, on_connection, http,
                                    MHD_OPTION_END);
    /* clang-format on */
    if (!http->server)
        return error_set(error, SAEW_LIMIT, "libmicrohttpd does not start");
    const int events = MHD_get_daemon_info(http->server, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    const int failure = uv_poll_init(loop, &http->poll, events);
    if (failure) {
        MHD_stop_daemon(http->server);
        return error_set(error, SAEW_LIMIT, "%s", uv_strerror(failure));
    }
    uv_timer_init(loop, &http->timer);
    http->poll.data = http->timer.data = http;
    sampler_start(&http->sampler, loop, &http->site.service->models);
    http->open_handles = 3;
    uv_poll_start(&http->poll, UV_READABLE, on_readable);
    return SAEW_OK;
}

int http_start(struct http **started, uv_loop_t *loop, const struct service *service,
               saew_error *error)
{
    const struct config *config = service->config;
    if (!config->http)
        return SAEW_OK;
    union address address;
    struct password password = {0};
    int code = configure(config, &address, &password, error);
    if (code)
        return code;
    struct http *http = calloc(1, sizeof *http);
    if (!http)
        return error_no_memory(error);
    http->site.service = service;
    http->site.password = password;
    int listener = -1;
    code = address_listen(&address, &listener, error);
    if (!code)
        code = start_server(http, loop, listener, error);
    if (code) {
        free(http);
        return error_wrap(error, code, "http: cannot listen on %s", config->http);
    }
    log_print(LOG_INFO, "the live page, /metrics and /healthz are on %s%s",
              strchr(config->http, ':') ? "" : "127.0.0.1:", config->http);
    if (config->key && !config->http_password)
        log_print(LOG_WARNING, "keys are set and http-password is not, so only /healthz answers");
    *started = http;
    return SAEW_OK;
}

static void on_closed(uv_handle_t *handle)
{
    struct http *http = handle->data;
    if (--http->open_handles == 0)
        free(http);
}

void http_stop(struct http *http)
{
    if (!http)
        return;
    uv_close((uv_handle_t *)&http->poll, on_closed);
    uv_close((uv_handle_t *)&http->timer, on_closed);
    http->sampler.timer.data = http;
    uv_close((uv_handle_t *)&http->sampler.timer, on_closed);
    MHD_stop_daemon(http->server);
}
