/* The HTTP server of `saew serve`. docs/serving.md lists its routes. */
#ifndef CLI_SERVE_ROUTES_H
#define CLI_SERVE_ROUTES_H

#include <microhttpd.h>

#include "site.h"

/* `address` is HOST:PORT, or a port alone for loopback. MHD_stop_daemon() ends it. */
int routes_start(struct MHD_Daemon **server, struct site *site, const char *address,
                 unsigned threads, saew_error *error);

#endif
