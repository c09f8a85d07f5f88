/* Where the state and the sockets go if no setting says. */
#ifndef SAEWD_CONFIG_PLACES_H
#define SAEWD_CONFIG_PLACES_H

#include "daemon/config/settings.h"

/* Fills in `state_dir`, `listen` and `publish` from the environment, where they are not set. */
int places_choose(struct config *config, saew_error *error);

/* Makes the folders above them that are missing, for the daemon's user alone. */
int places_make(const struct config *config, saew_error *error);

#endif
