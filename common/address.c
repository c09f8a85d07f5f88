#include "common/address.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/error.h"

enum {
    HOST_BYTES = 256,
    LOOPBACK_NETWORK = 127,
    BACKLOG = 128,
};

/* Copies the host of "HOST[:PORT]" or "[HOST][:PORT]". Returns the port's digits, which may be
 * none, or NULL if the text is neither. */
static const char *split(const char *text, char host[HOST_BYTES])
{
    const bool bracketed = text[0] == '[';
    text += bracketed;
    const size_t length = strcspn(text, bracketed ? "]" : ":");
    if (length >= HOST_BYTES || (bracketed && !text[length]))
        return NULL;
    memcpy(host, text, length);
    host[length] = '\0';
    const char *rest = text + length + bracketed;
    if (!*rest)
        return rest;
    return *rest == ':' && strspn(rest + 1, "0123456789") == strlen(rest + 1) ? rest + 1 : NULL;
}

/* Names are not looked up: the daemon's sandbox may have no resolver. */
static bool parse_host(const char *host, uint16_t port, union address *address)
{
    if (strcasecmp(host, "localhost") == 0)
        host = "127.0.0.1";
    address->v4 = (struct sockaddr_in){.sin_family = AF_INET, .sin_port = htons(port)};
    if (inet_pton(AF_INET, host, &address->v4.sin_addr) == 1)
        return true;
    address->v6 = (struct sockaddr_in6){.sin6_family = AF_INET6, .sin6_port = htons(port)};
    return inet_pton(AF_INET6, host, &address->v6.sin6_addr) == 1;
}

int address_parse(const char *text, union address *address, saew_error *error)
{
    char host[HOST_BYTES] = "";
    const char *digits = strspn(text, "0123456789") == strlen(text) ? text : split(text, host);
    const unsigned long port = digits ? strtoul(digits, NULL, 10) : 0;
    if (port >= 1 && port <= UINT16_MAX &&
        parse_host(host[0] ? host : "localhost", (uint16_t)port, address))
        return SAEW_OK;
    return error_set(error, SAEW_INVALID,
                     "\"%s\" is not HOST:PORT, with localhost or an IP address, and a port from 1 "
                     "to 65535",
                     text);
}

/* An IPv6 socket sees its IPv4 clients in this form. */
static struct in6_addr widen(const union address *address)
{
    if (address->any.sa_family == AF_INET6)
        return address->v6.sin6_addr;
    struct in6_addr mapped = {.s6_addr = {[10] = 0xff, 0xff}};
    memcpy(&mapped.s6_addr[12], &address->v4.sin_addr, sizeof address->v4.sin_addr);
    return mapped;
}

bool address_is_loopback(const union address *address)
{
    const struct in6_addr wide = widen(address);
    return IN6_IS_ADDR_LOOPBACK(&wide) ||
           (IN6_IS_ADDR_V4MAPPED(&wide) && wide.s6_addr[12] == LOOPBACK_NETWORK);
}

int address_listen(const union address *address, int *listener, saew_error *error)
{
    const int on = 1;
    const socklen_t size =
        address->any.sa_family == AF_INET ? sizeof address->v4 : sizeof address->v6;
    *listener = socket(address->any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (*listener >= 0 && setsockopt(*listener, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        bind(*listener, &address->any, size) == 0 && listen(*listener, BACKLOG) == 0)
        return SAEW_OK;
    const int code = error_set(error, SAEW_CONFLICT, "%s", strerror(errno));
    if (*listener >= 0)
        close(*listener);
    return code;
}

static bool is_reached_address(const union address *named, int connection)
{
    union address reached = {0};
    socklen_t size = sizeof reached;
    if (getsockname(connection, &reached.any, &size) != 0)
        return false;
    const struct in6_addr left = widen(named);
    const struct in6_addr right = widen(&reached);
    return memcmp(left.s6_addr, right.s6_addr, sizeof left.s6_addr) == 0;
}

static bool is_listed(const char *host, const char *names)
{
    while (names && *names) {
        const size_t length = strcspn(names, ", ");
        char entry[HOST_BYTES];
        char listed[HOST_BYTES];
        snprintf(entry, sizeof entry, "%.*s", (int)length, names);
        if (length && split(entry, listed) && strcasecmp(listed, host) == 0)
            return true;
        names += length + (names[length] != '\0');
    }
    return false;
}

bool address_is_own_host(const char *header, int connection, const char *names)
{
    char host[HOST_BYTES];
    union address named;
    if (!split(header, host))
        return false;
    if (is_listed(host, names))
        return true;
    return parse_host(host, 0, &named) &&
           (address_is_loopback(&named) || is_reached_address(&named, connection));
}
