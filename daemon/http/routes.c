#include "daemon/http/routes.h"

#include <stdlib.h>
#include <string.h>

#include "common/address.h"
#include "daemon/base/units.h"

static const char plain_text[] = "text/plain; charset=utf-8";
static const char script[] = "text/javascript; charset=utf-8";

/* Trusted Types make the browser refuse any script that would parse a string as HTML. */
static const char *const common_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for "
     "'script'"},
    {"X-Content-Type-Options", "nosniff"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "no-referrer"},
    {"Cache-Control", "no-store"},
    {"Allow", "GET, HEAD"},
};

static const struct {
    const char *path;
    const char *type;
    const unsigned char *text;
} files[] = {
    {"/", "text/html; charset=utf-8", page_html},
    {"/page.css", "text/css; charset=utf-8", page_css},
    {"/page.js", script, page_js},
    {"/card.js", script, card_js},
    {"/chart.js", script, chart_js},
    {"/dom.js", script, dom_js},
    {"/format.js", script, format_js},
    {"/history.js", script, history_js},
};

/* With no memory for the response or its headers, the connection is closed. */
static enum MHD_Result respond(struct MHD_Connection *connection, unsigned status, const char *type,
                               struct MHD_Response *response)
{
    if (!response)
        return MHD_NO;
    enum MHD_Result result = MHD_add_response_header(response, "Content-Type", type);
    for (size_t place = 0; result && place < COUNT_OF(common_headers); place++)
        result =
            MHD_add_response_header(response, common_headers[place][0], common_headers[place][1]);
    if (result && status == MHD_HTTP_UNAUTHORIZED)
        result = MHD_add_response_header(response, "WWW-Authenticate", "Basic realm=\"saewd\"");
    if (result)
        result = MHD_queue_response(connection, status, response);
    MHD_destroy_response(response);
    return result;
}

/* `text` is a constant. */
static enum MHD_Result respond_with(struct MHD_Connection *connection, unsigned status,
                                    const char *type, const char *text)
{
    return respond(
        connection, status, type,
        MHD_create_response_from_buffer(strlen(text), (void *)text, MHD_RESPMEM_PERSISTENT));
}

static const char *argument(struct MHD_Connection *connection, const char *name)
{
    const char *value = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
    return value ? value : "";
}

static struct MHD_Response *answer_page(const struct site *site, struct MHD_Connection *connection)
{
    const struct live_query query = {
        .model = argument(connection, "model"),
        .filter = argument(connection, "filter"),
        .skip = strtoul(argument(connection, "skip"), NULL, 10),
        .class = MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, "class"),
    };
    return live_body(site, &query);
}

static bool has_password(const struct site *site, struct MHD_Connection *connection)
{
    char *given = NULL;
    MHD_free(MHD_basic_auth_get_username_password(connection, &given));
    const bool matches = given && password_matches(&site->password, given);
    MHD_free(given);
    return matches;
}

static enum MHD_Result route(const struct site *site, struct MHD_Connection *connection,
                             const char *path)
{
    if (strcmp(path, "/healthz") == 0) {
        if (site->service->storage.error.code)
            return respond_with(connection, MHD_HTTP_SERVICE_UNAVAILABLE, plain_text,
                                "storage refuses writes; the log and `saew status` say why\n");
        return respond_with(connection, MHD_HTTP_OK, plain_text, "ok\n");
    }
    if (routes_are_guarded(site->service->config) && !has_password(site, connection))
        return respond_with(connection, MHD_HTTP_UNAUTHORIZED, plain_text,
                            "this needs the password that the daemon's http-password names\n");
    if (strcmp(path, "/metrics") == 0)
        return respond(connection, MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8",
                       metrics_body(site));
    if (strcmp(path, "/page.json") == 0)
        return respond(connection, MHD_HTTP_OK, "application/json", answer_page(site, connection));
    for (size_t place = 0; place < COUNT_OF(files); place++)
        if (strcmp(path, files[place].path) == 0)
            return respond_with(connection, MHD_HTTP_OK, files[place].type,
                                (const char *)files[place].text);
    return respond_with(connection, MHD_HTTP_NOT_FOUND, plain_text,
                        "not found; the paths are /, /metrics and /healthz\n");
}

enum MHD_Result routes_answer(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **request)
{
    (void)version, (void)upload;
    const struct site *site = context;
    /* The first call has only the headers. An answer to it closes the connection. */
    if (*request)
        return *upload_size ? MHD_NO : route(site, connection, path);
    /* Browsers always send a Host. Some load balancers' health checks do not. */
    const char *host = MHD_lookup_connection_value(connection, MHD_HEADER_KIND, "Host");
    if (host && !address_is_own_host(host, connection_socket(connection),
                                     site->service->config->http_hosts))
        return respond_with(connection, MHD_HTTP_FORBIDDEN, plain_text,
                            "the Host header is not this daemon's; list the name in http-hosts\n");
    if (strcmp(method, "GET") != 0 && strcmp(method, "HEAD") != 0)
        return respond_with(connection, MHD_HTTP_METHOD_NOT_ALLOWED, plain_text,
                            "this server is read-only\n");
    *request = connection;
    return MHD_YES;
}
