/* From a request's bytes to its handler, and from the outcome to a reply. */
#ifndef SAEWD_SERVICE_DISPATCH_H
#define SAEWD_SERVICE_DISPATCH_H

#include "daemon/service/sender.h"
#include "daemon/service/service.h"

/* Applies one request whole or not at all, and writes its reply. Returns the reply's code. */
int dispatch_request(struct service *service, const void *bytes, size_t size, struct sender sender,
                     struct wire_writer *reply, saew_error *error);

/* Writes the reply that refuses a request for the reason in `error`. */
void dispatch_refusal(struct service *service, const void *bytes, size_t size,
                      const saew_error *error, struct wire_writer *reply);

#endif
