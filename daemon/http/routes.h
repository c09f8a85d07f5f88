#ifndef SAEWD_HTTP_ROUTES_H
#define SAEWD_HTTP_ROUTES_H

#include "daemon/http/body.h"

/* libmicrohttpd's handler of requests. `context` is the struct site. */
enum MHD_Result routes_answer(void *context, struct MHD_Connection *connection, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **request);

/* Whether every path but /healthz needs the password. With keys and no password, nobody has it. */
static inline bool routes_are_guarded(const struct config *config)
{
    return config->key || config->http_password;
}

static inline int connection_socket(struct MHD_Connection *connection)
{
    return MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
}

/* The page's files, which the build turns into strings. */
extern const unsigned char page_html[], page_css[], page_js[];
extern const unsigned char card_js[], chart_js[], dom_js[], format_js[], history_js[];

#endif
