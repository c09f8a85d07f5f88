/* The read-only HTTP side: /healthz, /metrics and the live page. See docs/monitoring.md. */
#ifndef SAEWD_HTTP_H
#define SAEWD_HTTP_H

#include <uv.h>

#include "daemon/service/service.h"

struct http;

/* Both succeed, and do nothing, if no HTTP is configured. */
int http_check(const struct config *config, saew_error *error);
int http_start(struct http **http, uv_loop_t *loop, const struct service *service,
               saew_error *error);

/* Drops the connections at once, and frees `http` when its handles have closed. Accepts NULL. */
void http_stop(struct http *http);

#endif
