#include "routes.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <unistr.h>
#include <uv.h>

#include "answer.h"
#include "base/error.h"
#include "clients/records/text/text.h"
#include "common/address.h"

enum {
    CONNECTION_LIMIT = 1000, /* within the usual limit of 1,024 open files */
    IDLE_SECONDS = 60,
    /* All the requests under way may hold this many bodies of the largest size. */
    HELD_BODIES = 64,
    /* Bounds an answer: a request's records, times the model's classes. */
    MOST_MARGINS = 1 << 18,
};

struct request {
    struct buffer body;
    int flags;        /* for saew_score */
    unsigned refusal; /* the status, once the body has been given up */
};

/* Takes over `text`, which is NULL with no memory. */
static enum MHD_Result send_text(struct site *site, struct MHD_Connection *connection,
                                 unsigned status, const char *type, char *text)
{
    struct MHD_Response *response =
        text ? MHD_create_response_from_buffer(strlen(text), text, MHD_RESPMEM_MUST_FREE) : NULL;
    if (!response) {
        free(text);
        return MHD_NO;
    }
    site->responses[status]++;
    const bool sent = MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type) &&
                      MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return sent ? MHD_YES : MHD_NO;
}

static enum MHD_Result send_json(struct site *site, struct MHD_Connection *connection,
                                 unsigned status, json_t *body)
{
    char *text = json_dumps(body, JSON_COMPACT);
    json_decref(body);
    return send_text(site, connection, status, "application/json", text);
}

/* A message that was cut short may end inside a character. */
static json_t *json_of_message(saew_name text)
{
    const char *fault = (const char *)u8_check((const uint8_t *)text.text, text.length);
    return json_of_text(fault ? text_between(text.text, fault) : text);
}

static enum MHD_Result refuse(struct site *site, struct MHD_Connection *connection, unsigned status,
                              const char *cause)
{
    return send_json(site, connection, status,
                     json_pack("{so}", "error", json_of_message(text_of(cause))));
}

static enum MHD_Result refuse_body(struct site *site, struct MHD_Connection *connection,
                                   unsigned status)
{
    if (status == MHD_HTTP_SERVICE_UNAVAILABLE)
        return refuse(site, connection, status, "too many large requests are under way");
    saew_error error;
    error_set(&error, SAEW_LIMIT, "the body is above the limit of %zu bytes (--max-body)",
              site->max_body);
    return refuse(site, connection, status, error.message);
}

static json_t *with_warnings(struct site *site, json_t *answer, const char *notes)
{
    json_t *warnings = NULL;
    for (saew_name rest = text_of(notes); rest.length;) {
        saew_name note = text_take_until(&rest, '\n');
        if (text_take_prefix(&note, "warning: ") && (warnings || (warnings = json_array())))
            json_array_append_new(warnings, json_of_message(note));
    }
    if (warnings) {
        site->doubts++;
        json_object_set_new(answer, "warnings", warnings);
    }
    return answer;
}

static enum MHD_Result score(struct site *site, struct MHD_Connection *connection,
                             const struct request *request)
{
    const uint64_t start = uv_hrtime();
    struct served *served = site_take(site);
    if (!served)
        return refuse(site, connection, MHD_HTTP_SERVICE_UNAVAILABLE, "there is no estimate yet");
    const saew_table table = {.json = buffer_text(&request->body).text,
                              .length = request->body.length,
                              .member = "instances",
                              .most_rows = MOST_MARGINS / served->outputs};
    const saew_scores *scores = NULL;
    saew_error error;
    const int code = saew_score(served->scorer, &table, request->flags, &scores, &error);
    served_release(served);
    if (code)
        return refuse(site, connection,
                      code == SAEW_NO_MEMORY ? MHD_HTTP_SERVICE_UNAVAILABLE
                      : code == SAEW_LIMIT   ? MHD_HTTP_CONTENT_TOO_LARGE
                                             : MHD_HTTP_BAD_REQUEST,
                      error.message);
    json_t *answer = with_warnings(site, answer_of(scores), scores->notes);
    site->predictions += scores->rows;
    saew_scores_free(scores);
    const enum MHD_Result result = send_json(site, connection, MHD_HTTP_OK, answer);
    site->nanoseconds += uv_hrtime() - start;
    return result;
}

static enum MHD_Result send_metrics(struct site *site, struct MHD_Connection *connection)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return MHD_NO;
    site_print_metrics(site, out);
    fclose(out);
    return send_text(site, connection, MHD_HTTP_OK, "text/plain; version=0.0.4", text);
}

static enum MHD_Result send_readiness(struct site *site, struct MHD_Connection *connection)
{
    struct served *served = site_take(site);
    const bool ready = served;
    served_release(served);
    return send_json(site, connection, ready ? MHD_HTTP_OK : MHD_HTTP_SERVICE_UNAVAILABLE,
                     json_pack("{sssb}", "name", site->model, "ready", ready));
}

static const char *header_of(struct MHD_Connection *connection, const char *name)
{
    return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static bool is_own_host(const struct site *site, struct MHD_Connection *connection)
{
    const char *host = header_of(connection, MHD_HTTP_HEADER_HOST);
    const int socket =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    return !site->is_loopback || !host || address_is_own_host(host, socket, site->hosts);
}

/* What follows this site's model in the path, or NULL. */
static const char *after_model(const struct site *site, const char *url)
{
    saew_name path = text_of(url);
    return text_take_prefix(&path, "/v1/models/") && text_take_prefix(&path, site->model)
               ? path.text
               : NULL;
}

static enum MHD_Result route(struct site *site, struct MHD_Connection *connection, const char *url,
                             const char *method, const struct request *request)
{
    if (!is_own_host(site, connection))
        return refuse(site, connection, MHD_HTTP_FORBIDDEN,
                      "the Host header is not this server's; add its name to --http-hosts");
    const char *verb = after_model(site, url);
    const bool scores = verb && (!strcmp(verb, ":predict") || !strcmp(verb, ":explain"));
    const bool reads = !strcmp(method, "GET") || !strcmp(method, "HEAD");
    if (scores ? strcmp(method, "POST") != 0 : !reads && verb && !*verb)
        return refuse(site, connection, MHD_HTTP_METHOD_NOT_ALLOWED,
                      scores ? "use POST" : "use GET");
    if (scores)
        return request->refusal ? refuse_body(site, connection, request->refusal)
                                : score(site, connection, request);
    if (verb && !*verb)
        return send_readiness(site, connection);
    if (reads && !strcmp(url, "/v1/models"))
        return send_json(site, connection, MHD_HTTP_OK, json_pack("{s[s]}", "models", site->model));
    if (reads && !strcmp(url, "/"))
        return send_json(site, connection, MHD_HTTP_OK, json_pack("{ss}", "status", "alive"));
    if (reads && !strcmp(url, "/metrics"))
        return send_metrics(site, connection);
    saew_error error;
    error_set(&error, SAEW_NO_MODEL, "there is nothing here; POST to /v1/models/%s:predict",
              site->model);
    return refuse(site, connection, MHD_HTTP_NOT_FOUND, error.message);
}

static void drop_body(struct site *site, struct request *request)
{
    site->body_bytes -= request->body.length;
    buffer_free(&request->body);
}

/* No answer can be sent in the middle of a body, so the rest of a refused one is thrown away. */
static void add_to_body(struct site *site, struct request *request, saew_name piece)
{
    const size_t before = request->body.length;
    if (request->refusal)
        return;
    if (before + piece.length > site->max_body)
        request->refusal = MHD_HTTP_CONTENT_TOO_LARGE;
    else if (site->body_bytes / HELD_BODIES < site->max_body)
        buffer_append(&request->body, piece);
    site->body_bytes += request->body.length - before;
    if (!request->refusal && request->body.length == before)
        request->refusal = MHD_HTTP_SERVICE_UNAVAILABLE;
    if (request->refusal)
        drop_body(site, request);
}

static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *url,
                                  const char *method, const char *version, const char *piece,
                                  size_t *size, void **state)
{
    (void)version;
    struct site *site = context;
    struct request *request = *state;
    if (!request) {
        const char *length = header_of(connection, MHD_HTTP_HEADER_CONTENT_LENGTH);
        if (length && strtoull(length, NULL, 10) > site->max_body)
            return refuse_body(site, connection, MHD_HTTP_CONTENT_TOO_LARGE);
        *state = request = calloc(1, sizeof *request);
        if (request && strstr(url, ":explain"))
            request->flags = SAEW_EXPLAIN;
        return request ? MHD_YES : MHD_NO;
    }
    if (!*size)
        return route(site, connection, url, method, request);
    add_to_body(site, request, (saew_name){piece, *size});
    *size = 0;
    return MHD_YES;
}

static void on_end(void *context, struct MHD_Connection *connection, void **state,
                   enum MHD_RequestTerminationCode why)
{
    (void)connection, (void)why;
    if (*state)
        drop_body(context, *state);
    free(*state);
    *state = NULL;
}

int routes_start(struct MHD_Daemon **server, struct site *site, const char *text, unsigned threads,
                 saew_error *error)
{
    union address address;
    const int code = address_parse(text, &address, error);
    if (code)
        return error_wrap(error, code, "--http");
    const bool is_v6 = address.any.sa_family == AF_INET6;
    site->is_loopback = address_is_loopback(&address);
    /* The server's threads inherit this mask, and so leave signals to the caller. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    /* clang-format off */
    *server = MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD | (is_v6 ? MHD_USE_DUAL_STACK : 0),
                               0, NULL, NULL, on_request, site,
                               MHD_OPTION_SOCK_ADDR, &address.any,
                               MHD_OPTION_THREAD_POOL_SIZE, threads > 1 ? threads : 0,
                               MHD_OPTION_CONNECTION_LIMIT, (unsigned)CONNECTION_LIMIT,
                               MHD_OPTION_CONNECTION_TIMEOUT, (unsigned)IDLE_SECONDS,
                               MHD_OPTION_NOTIFY_COMPLETED, on_end, site,
                               MHD_OPTION_END);
    /* clang-format on */
    const int cause = errno;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return *server
               ? SAEW_OK
               : error_set(error, SAEW_CONFLICT, "cannot listen on %s: %s", text, strerror(cause));
}
