/* Requests on their way to the daemon. Each is kept until it is answered, and all that are kept are
 * sent again, in order, on a new connection.
 * Each counts once, since the daemon applies only a producer's next `seq`.
 *
 * They are sent again when the connection closes, when a reply is for a later request than the
 * oldest, and once after half of the timeout passes in silence. Late replies die with the old
 * socket. A refused message does not use up its number: the daemon refuses those after it as a gap,
 * those replies are ignored, and the number is used again. The producer is forgotten at the end
 * only if everything was answered, so that a copy still on its way cannot count twice.
 *
 * With a list of endpoints, each new connection is to the next. A daemon is also passed over if it
 * is a standby, cannot have its standbys confirm, or has an earlier term than one that has
 * answered. Once all have been tried, a standby's answer to a read will do. */
#ifndef CLIENT_PIPELINE_H
#define CLIENT_PIPELINE_H

#include <sys/queue.h>

#include "common/wire/wire.h"
#include "link.h"

enum {
    PIPELINE_CONNECT_TIMEOUT = 3, /* seconds, by default */
};

struct pipeline;

struct request {
    STAILQ_ENTRY(request) next;
    uint64_t id;
    uint64_t seq; /* 0 for a request that teaches nothing */
    uint64_t examples;
    /* If set, it reads the reply, in whichever wait that comes. A failure counts as a refusal. */
    int (*take_reply)(void *context, struct pipeline *pipeline, saew_error *error);
    void *context;
    unsigned sendings;
    size_t size;
    char bytes[];
};

STAILQ_HEAD(request_queue, request);

struct pipeline {
    struct link link;
    size_t depth;
    bool depth_is_chosen; /* or else it follows the size of the latest request */
    double timeout;
    double connect_timeout;

    struct request_queue queue;
    struct request *unsent; /* the first of the queue that this socket has not been given */
    size_t queued;
    size_t in_flight;
    size_t abandoned; /* replies still to come to requests that have been discarded */
    uint64_t pinged;  /* the id of the oldest request at the last ping */
    unsigned losses;  /* connections lost since the last reply */

    uint64_t term;      /* the highest of any reply */
    bool needs_primary; /* even for reads */
    size_t passed;      /* daemons passed over since a primary answered */
    double refused_at;  /* the first of those refusals since any daemon answered, or 0 */
    double ping_after;  /* seconds of silence, with a list */

    uint64_t last_seq; /* acknowledged */
    uint64_t acknowledged;
    bool lost_rows; /* a request for learning has failed; the caller clears this */
    bool replaced;  /* the model has been, since this producer began */

    /* The last reply, and whether its request was sent more than once. */
    zmq_msg_t frame;
    struct wire_reader reader;
    msgpack_object reply;
    bool repeated;
};

/* Sets the defaults; the link is then the caller's to open. Destroy it even if this fails. */
int pipeline_init(struct pipeline *pipeline, saew_error *error);
void pipeline_destroy(struct pipeline *pipeline);

/* Takes all of `requests`, and sends as many as the depth allows. */
void pipeline_add(struct pipeline *pipeline, struct request_queue *requests);

/* Waits until at most `left` requests are unanswered. A refusal discards those after it. */
int pipeline_wait(struct pipeline *pipeline, size_t left, saew_error *error);

/* Takes the replies that have come, as pipeline_wait() does. */
int pipeline_poll(struct pipeline *pipeline, saew_error *error);

/* No request that is now unanswered will have its `take_reply` called. */
void pipeline_ignore_replies(struct pipeline *pipeline);

/* Gives up on every unanswered request. */
void pipeline_discard(struct pipeline *pipeline);

void requests_free(struct request_queue *requests);

#endif
