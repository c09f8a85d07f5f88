/* Reads the subscriptions that reach the XPUB socket, and holds each to its key's models. */
#ifndef SAEWD_NET_SUBSCRIPTIONS_H
#define SAEWD_NET_SUBSCRIPTIONS_H

#include "daemon/net/access.h"
#include "daemon/service/registry.h"

enum subscriptions {
    SUBSCRIPTIONS_NONE,
    SUBSCRIPTIONS_NEW,     /* the models that they ask for are marked as wanted */
    SUBSCRIPTIONS_UNSOUND, /* the socket must send nothing more: replace it */
};

/* Call this before binding, and replace the socket when the client list gains or loses scopes. */
void subscriptions_prepare(void *socket, const struct access *access);

enum subscriptions subscriptions_read(void *socket, const struct access *access,
                                      struct registry *models);

#endif
