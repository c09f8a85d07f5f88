/* Where an HTTP server listens, and the host names that it answers to. */
#ifndef SAEW_COMMON_ADDRESS_H
#define SAEW_COMMON_ADDRESS_H

#include <netinet/in.h>
#include <stdbool.h>

#include "saew.h"

union address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

/* `text` is HOST:PORT, or a port alone for loopback. */
int address_parse(const char *text, union address *address, saew_error *error);
bool address_is_loopback(const union address *address);

/* Gives a listening socket that does not block. */
int address_listen(const union address *address, int *listener, saew_error *error);

/* Whether a Host header names this server: as localhost, by the address that `connection` reached,
 * or as one of `names`, a list with commas that may be NULL. This stops DNS rebinding: a page
 * of another site whose name was pointed at this machine sends that site's name. */
bool address_is_own_host(const char *header, int connection, const char *names);

#endif
