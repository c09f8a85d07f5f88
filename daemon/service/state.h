/* The bytes of a snapshot: every model with its producers. See docs/save-format.md. */
#ifndef SAEWD_SERVICE_STATE_H
#define SAEWD_SERVICE_STATE_H

#include "daemon/service/service.h"

int state_save(const struct service *service, saew_write *write, void *context, saew_error *error);

/* The service must have no models. */
int state_load(struct service *service, saew_read *read, void *context, saew_error *error);

#endif
