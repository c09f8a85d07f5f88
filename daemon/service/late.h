/* Late labels: the ops observe and label, and the daemon's own clock and learn_due.
 *
 * A client's request only changes which rows wait. Time on the daemon's clock, and each batch of
 * rows that is then due, are requests of their own in the journal. So each is applied whole, and a
 * replay or a standby needs no clock. */
#ifndef SAEWD_SERVICE_LATE_H
#define SAEWD_SERVICE_LATE_H

#include "daemon/service/service.h"

/* As `status` has them, by enum late_count. */
extern const char *const LATE_COUNT_NAMES[LATE_COUNTS];

/* Begins the request that the daemon is to send to this model now, or returns false. */
bool late_write_chore(const struct service *service, const struct entry *entry,
                      struct wire_writer *request);

#endif
