/* Checkpoints: the estimates of models fed with gradients, in the journal.
 *
 * A gradient belongs to the point that it was taken at. Another learner, as after an upgrade, would
 * have been at other points, and learns nonsense from it. So a replay holds its own estimate
 * against each checkpoint. If they differ, or the learner has another layout, the model is adrift:
 * its gradients are only counted, and it starts again from each checkpoint. */
#ifndef SAEWD_SERVICE_CHECKPOINT_H
#define SAEWD_SERVICE_CHECKPOINT_H

#include "daemon/service/request.h"

/* Journals one, if the model has learned gradients since the last. If that fails, the last stays.
 */
void checkpoint_take(struct service *service, struct entry *entry);

/* One is taken when the model's examples have grown by a share, and else when its time has come. */
void checkpoint_notice_gradient(struct service *service, struct entry *entry);
void checkpoint_notice_time(struct service *service, struct entry *entry);

/* In a replay, after a gradient is prepared: lets it be learned, or only counted, or refuses it. */
int checkpoint_vet_gradient(struct request *request);

/* After a snapshot or a journal is read: what follows may be this learner's own. */
void checkpoints_reset(struct service *service);

#endif
