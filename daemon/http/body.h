/* A response that is written a part at a time, as the client reads it and as the loop has time.
 * No part costs more than one model's estimate. */
#ifndef SAEWD_HTTP_BODY_H
#define SAEWD_HTTP_BODY_H

#include <microhttpd.h>
#include <stdio.h>

#include "daemon/net/keys.h"
#include "daemon/service/service.h"

/* What the routes may use. */
struct site {
    const struct service *service;
    struct password password; /* empty if none is set */
    uint64_t deadline;        /* of this turn's HTTP work, as uv_hrtime counts */
};

enum progress {
    BODY_GOES_ON,
    BODY_DONE,
    BODY_FAILED,
};

/* Writes the next part, which may be nothing. Models can come and go between two parts. */
typedef enum progress body_step(void *state, const struct service *service, FILE *out);

/* Takes `state`, one allocation, and frees it in any case. NULL if either finds no memory. */
struct MHD_Response *body_new(const struct site *site, body_step *step, void *state);

struct MHD_Response *metrics_body(const struct site *site);

/* The live page asks for a few of the models whose names hold `filter`, after the first `skip`. If
 * it names a `model`, it asks the same of that model's weights. */
struct live_query {
    const char *model, *filter; /* may be empty */
    size_t skip;
    const char *class; /* the one whose weights are wanted, or NULL */
};

struct MHD_Response *live_body(const struct site *site, const struct live_query *query);

#endif
