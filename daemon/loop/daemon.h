/* The daemon's parts on one loop, from recovery to a clean stop. */
#ifndef SAEWD_LOOP_DAEMON_H
#define SAEWD_LOOP_DAEMON_H

#include "daemon/config/settings.h"

/* Checks all that can be checked without binding a socket or opening the state directory. */
int daemon_check(const struct config *config, saew_error *error);

/* Serves until SIGTERM or SIGINT. The settings must have passed daemon_check(). */
int daemon_run(const struct config *config, saew_error *error);

#endif
