/* Whether learning is working, and if not, why, in words for the user. It changes no estimate. */
#ifndef SAEW_AUTO_HEALTH_H
#define SAEW_AUTO_HEALTH_H

#include "base/archive.h"

/* All zeros is healthy. */
struct health {
    double too_old;   /* the share of recent gradients */
    double restarted; /* the number of recent restarts */
    double stalled;   /* the share of recent sessions */
};

void health_gradient(struct health *health, bool too_old);

/* A session is `stalled` if its steps did not bring the gradients down. */
void health_session(struct health *health, bool restarted, bool stalled);

/* A constant string, or NULL if all is well. */
const char *health_warning(const struct health *health);

void health_transfer(struct health *health, struct archive *archive);

#endif
