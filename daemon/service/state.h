/* The bytes of a snapshot: every model with its producers. See docs/internals/save-format.md. */
#ifndef SAEWD_SERVICE_STATE_H
#define SAEWD_SERVICE_STATE_H

#include "daemon/service/service.h"

int state_save(const struct service *service, saew_write *write, void *context, saew_error *error);

/* One model and its producers. The loaded entry has no name and is in no registry. */
bool state_save_entry(const struct entry *entry, saew_write *write, void *context);
int state_load_entry(struct entry **entry, uint64_t format, saew_read *read, void *context,
                     saew_error *error);

/* The service must have no models. `format` is that of the state directory. */
int state_load(struct service *service, uint64_t format, saew_read *read, void *context,
               saew_error *error);

#endif
