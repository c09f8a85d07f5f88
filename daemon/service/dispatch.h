/* From a request's bytes to its handler, and from the outcome to a reply. */
#ifndef SAEWD_SERVICE_DISPATCH_H
#define SAEWD_SERVICE_DISPATCH_H

#include "daemon/service/sender.h"
#include "daemon/service/service.h"

/* Applies one request whole or not at all, and writes its reply. Returns the reply's code. */
int dispatch_request(struct service *service, const void *bytes, size_t size, struct sender sender,
                     struct wire_writer *reply, saew_error *error);

/* How far a request has come. Start from zeros. With neither `waits` nor `task`, it has ended. */
struct handling {
    bool waits;                           /* nothing was done, so begin again later */
    char awaited[LONGEST_MODEL_NAME + 1]; /* the busy model that it waits for, */
    size_t awaited_size;                  /* or its size, if it waits for scratch memory */
    uint64_t awaited_news;                /* or else the replication's next, or 0 */
    bool shows_no_model;                  /* so its reply need not wait for standbys */
    bool is_report;                       /* of another daemon, and so no client's request */
    struct task *task;                    /* it has more slices to do */
    bool only_reads;                      /* one model, whose last change is in `group` */
    uint64_t group;
};

/* The same, but unless `handling` is NULL it does only one slice of a long request. The bytes must
 * then stay in place. Meanwhile the model can be read, and other requests for it wait. */
int dispatch_begin(struct service *service, const void *bytes, size_t size, struct sender sender,
                   struct wire_writer *reply, struct handling *handling, saew_error *error);

/* Does the task's next slice. After the last, it writes the reply and its code, and returns true.
 * The reply may then show changes up to `group`. */
bool dispatch_continue(struct handling *handling, struct wire_writer *reply, int *code);

/* Ends a task as if it had not begun. Returns false if it is journalled, and so must go on. */
bool dispatch_cancel(struct handling *handling);

/* If the request is a ping, writes the reply that says its client's requests are in hand. */
bool dispatch_ping(struct service *service, const void *bytes, size_t size,
                   struct wire_writer *reply);

bool dispatch_still_waits(const struct service *service, const struct handling *handling);

/* Writes the reply that refuses a request for the reason in `error`. */
void dispatch_refusal(struct service *service, const void *bytes, size_t size,
                      const saew_error *error, struct wire_writer *reply);

#endif
