/* Applying each of a producer's messages exactly once. */
#ifndef SAEWD_SERVICE_SEQUENCE_H
#define SAEWD_SERVICE_SEQUENCE_H

#include "daemon/service/request.h"

/* A message's `producer` and `seq`. */
struct sequence {
    saew_name name;
    uint64_t seq, refill;
    bool lasting;
    struct producer *producer; /* NULL for one that is new */
};

/* Refuses a message that is out of turn, and notes in the request whether it is a duplicate. */
int sequence_read(struct request *request, struct sequence *sequence);

/* Commits what the model has prepared, and advances the producer, if there is one. */
int sequence_commit(struct request *request, const struct sequence *sequence, uint64_t examples,
                    struct input_size size);

/* Puts the model's step, and what became of the message's `seq`, into the reply. */
void sequence_acknowledge(struct request *request);

#endif
