/* Checking and binding tcp:// and ipc:// endpoints. */
#ifndef SAEWD_NET_ENDPOINT_H
#define SAEWD_NET_ENDPOINT_H

#include <stdbool.h>

#include "saew.h"

#define ENDPOINT_BYTES 256

struct endpoint {
    char name[ENDPOINT_BYTES]; /* as bound: a port given as * is filled in */
    bool locked;
    int lock; /* of an ipc path */
};

/* Checks the spelling, and that only this machine can connect unless `may_be_public`. */
int endpoint_check(const char *text, bool may_be_public, saew_error *error);

int endpoint_bind(struct endpoint *endpoint, void *socket, const char *text, saew_error *error);
/* Shuts down the connections to the endpoint that can take no more bytes, and counts them. */
size_t endpoint_cut_stalled(const struct endpoint *endpoint);

void endpoint_release(struct endpoint *endpoint);

#endif
