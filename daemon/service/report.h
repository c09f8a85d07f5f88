/* Parts of replies that the publisher and several ops share. */
#ifndef SAEWD_SERVICE_REPORT_H
#define SAEWD_SERVICE_REPORT_H

#include "daemon/service/service.h"

/* Puts the fields of a model's estimate into the open map. */
int report_estimate(struct entry *entry, enum wire_form form, struct wire_writer *writer,
                    saew_error *error);

/* Puts a vector's fields, with `index` unless it has `name`. */
void report_vector(struct wire_writer *writer, const saew_vector *vector, enum wire_form form);

#endif
