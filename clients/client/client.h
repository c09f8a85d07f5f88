/* The client's internals, which `saew` also uses. It is not installed. */
#ifndef CLIENT_CLIENT_H
#define CLIENT_CLIENT_H

#include "newest.h"
#include "pipeline.h"
#include "saew-client.h"
#include "sum.h"

enum {
    CLIENT_PRODUCER_SIZE = 65,
};

struct saew_client {
    struct pipeline pipeline;
    struct wire_writer writer;
    char *model;
    size_t batch;
    size_t max_message;
    uint64_t last_id;
    char producer[CLIENT_PRODUCER_SIZE];
    uint64_t last_seq;  /* given to a message */
    bool remembered;    /* the daemon is not to forget the producer */
    bool lasting;       /* nor even after any silence */
    uint64_t refill;    /* the end of the gap that it sends again, or 0 */
    saew_error delayed; /* a wait that failed after its call had taken the input */
    struct sums sums;   /* of saew_client_learn() */
    saew_reply reply;
    double *predictions, *probabilities; /* of `reply`, joined from several messages */
};

struct saew_subscriber {
    struct link link;
    TAILQ_HEAD(estimate_queue, estimate) waiting; /* the newest of each model, oldest first */
    void *by_topic;                               /* a tree of the same */
    struct newest newest;                         /* with a list of endpoints */
    zmq_msg_t frame;
    struct wire_reader reader;
    saew_reply reply;
};

/* Starts a request for the client's model, if it has one. The caller adds the other fields. */
struct wire_writer *client_begin(saew_client *client, const char *op);

/* Ends the request, and keeps it in `requests` unless it is too large for the daemon. */
int client_end(saew_client *client, struct request_queue *requests, uint64_t seq, uint64_t examples,
               saew_error *error);

/* Ends and sends a request that may safely arrive twice. The answer is `pipeline.reply`. */
int client_ask(saew_client *client, saew_error *error);

/* Checks the shape of the rows, and that they have labels. */
int client_check_examples(const saew_examples *examples, saew_error *error);

/* saew_client_gradient(), but it does not wait for room. `classes` is as for
 * model_prepare_class_gradient(), or NULL. */
int client_add_gradient(saew_client *client, const saew_gradient *gradient,
                        const saew_classes *classes, saew_error *error);

/* pipeline_wait() or pipeline_poll(), and the upkeep of the producer after a refusal. */
int client_wait(saew_client *client, size_t left, saew_error *error);
int client_poll(saew_client *client, saew_error *error);

int client_become_new_producer(saew_client *client, saew_error *error);

/* Goes on as an earlier producer, of whose messages the daemon has `last_seq`. */
void client_resume(saew_client *client, const char *producer, uint64_t last_seq);

#endif
