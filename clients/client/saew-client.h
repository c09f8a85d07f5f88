/* libsaew-client: feeds a saewd daemon, and subscribes to its estimates.
 *
 * It shares its types and error codes with saew.h, and needs nothing of libsaew itself. An object
 * may be used by one thread at a time. A function that returns int returns SAEW_OK or the code that
 * it also puts in `error`, which may be NULL. No answer in time is SAEW_TIMEOUT, and a signal that
 * interrupts a wait is SAEW_CANCELLED. */
#ifndef SAEW_CLIENT_H
#define SAEW_CLIENT_H

#include <saew.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The library owns every reply. Later releases may add fields at the end. */
typedef struct saew_reply {
    uint64_t version;
    uint64_t step;
    uint64_t session;
    double radius;
    double intercept;
    double tau;           /* of a quantile model's estimate; else NAN */
    double recent_loss;   /* of an estimate; NAN if the daemon knows none */
    saew_vector vector;   /* a point, an estimate's non-zeros, or predictions */
    const char *model;    /* of an estimate */
    const char *loss;     /* of an estimate: the loss's name */
    int dropped;          /* of an estimate: this is the last word of a dropped model */
    const char *schema;   /* of an estimate: the model's schema, as JSON; "" if it has none */
    saew_classes classes; /* of a multinomial model; with predictions, only their names */
    const double *probabilities; /* with its predictions: one for each class, row after row */
    saew_vector factors; /* of an estimate: its found crosses, as saew_model_factors lists them */
    const char *link;    /* of an estimate: the link that the model names; "" if it names none */
} saew_reply;

/* The sum of `count` examples' gradients, taken at the point of `version`. */
typedef struct saew_gradient {
    saew_vector vector;
    uint64_t version;
    uint64_t count;          /* 0 reads as 1 */
    const double *intercept; /* the derivative in the intercept, or NULL to fit none */
    const double *loss_sum;  /* for monitoring, or NULL */
} saew_gradient;

/* A connection to one model of a daemon. */
typedef struct saew_client saew_client;

/* With no `endpoint`, it is the user's own daemon, or else the system's. A list, "A,B", names a
 * primary and its standbys, and the client goes to whichever is the primary. The options are:
 *   timeout          seconds to wait for a daemon that was there and has gone silent (30)
 *   connect_timeout  seconds to wait for a daemon that has never been reached (3)
 *   pipeline         messages that may be unanswered at once, up to 1000 (1 MiB of them, or 64)
 *   batch            the most rows in a message (1024)
 *   max_message      the daemon's limit on a message, in bytes (64 MiB)
 *   server_key       for CURVE, the daemon's public key: 40 characters
 *   secret_key       and the client's own secret key */
SAEW_API int saew_client_new(saew_client **client, const char *endpoint, const char *model,
                             const saew_option *options, size_t option_count, saew_error *error);

/* Tells the daemon to forget this producer. Flush first to learn what became of what was sent. */
SAEW_API void saew_client_free(saew_client *client);

/* Sending. These copy their input and return once there is room in the pipeline, so an error may be
 * that of an earlier message. When the daemon refuses one, all that was sent after it is discarded,
 * and the examples that count are the first saew_client_acknowledged(). SAEW_TIMEOUT and
 * SAEW_CANCELLED discard nothing, and the call that returns them has taken nothing: call it again
 * to go on. Across a restart or a failover each message counts once. */
SAEW_API int saew_client_examples(saew_client *client, const saew_examples *examples,
                                  saew_error *error);
SAEW_API int saew_client_examples_with(saew_client *client, const saew_examples *examples,
                                       const saew_extras *extras, saew_error *error);
SAEW_API int saew_client_gradient(saew_client *client, const saew_gradient *gradient,
                                  saew_error *error);

/* A convex loss of one row. It replaces each margin by the loss's derivative in it, and returns the
 * loss, for monitoring, or NAN. There is one margin or, for a multinomial model, one for each
 * class, and `label` is then the place of the row's own. It must not call the client. */
typedef double saew_loss(void *context, double label, double *margin, size_t margins);

/* Learns a linear model with an intercept from rows that stay here: it joins them into sums,
 * fetches each one's point and sends its gradient. It holds the latest rows until more come or it
 * is flushed, so `context` must last until saew_client_flush or saew_client_free, and asking does
 * not wait for them. `extras` may be NULL, but a multinomial model needs its `classes`. Errors are
 * as for the calls above. */
SAEW_API int saew_client_learn(saew_client *client, const saew_examples *examples,
                               const saew_extras *extras, saew_loss *loss, void *context,
                               saew_error *error);

/* For a model with a `label_wait`: rows that wait for their labels, and those labels. With no
 * `reply` or `matched` they send like the calls above, and each row or label counts in
 * saew_client_acknowledged(). Otherwise they wait for the rows' predictions, which are valid until
 * the next call, or for the number of labels that found their row. If that wait ends early, the
 * input is still on its way. Sending it again is harmless, since an id counts once. */
SAEW_API int saew_client_observe(saew_client *client, const saew_observed *rows,
                                 const saew_reply **reply, saew_error *error);
SAEW_API int saew_client_label(saew_client *client, const saew_labels *labels, uint64_t *matched,
                               saew_error *error);

/* Waits until all that was sent is acknowledged. */
SAEW_API int saew_client_flush(saew_client *client, saew_error *error);
SAEW_API uint64_t saew_client_acknowledged(const saew_client *client);

/* Asking. These are answered after all that was sent before them. `reply` is valid until the next
 * call on the client. */
SAEW_API int saew_client_create(saew_client *client, const saew_option *options,
                                size_t option_count, saew_error *error);
SAEW_API int saew_client_drop(saew_client *client, saew_error *error);

/* The point at the coordinates of `at`, whose values are not read, or all of it if `at` is NULL. */
SAEW_API int saew_client_point(saew_client *client, const saew_vector *at, const saew_reply **reply,
                               saew_error *error);
SAEW_API int saew_client_predict(saew_client *client, const saew_matrix *x,
                                 const saew_reply **reply, saew_error *error);
SAEW_API int saew_client_predict_with(saew_client *client, const saew_matrix *x,
                                      const double *offset, const saew_reply **reply,
                                      saew_error *error);
SAEW_API int saew_client_estimate(saew_client *client, const saew_reply **reply, saew_error *error);

/* The same with `detail`, which may be NULL, and is valid for as long as `reply`. */
SAEW_API int saew_client_estimate_with(saew_client *client, const saew_reply **reply,
                                       saew_detail *detail, saew_error *error);

/* Receives the estimates of one model, or of all. */
typedef struct saew_subscriber saew_subscriber;

/* With no `endpoint`, it is the user's own daemon, or else the system's. With a list, "A,B", it
 * hears them all, and skips what is older than an estimate that it has had.
 * The options are `server_key` and `secret_key`. */
SAEW_API int saew_subscriber_new(saew_subscriber **subscriber, const char *endpoint,
                                 const char *model, const saew_option *options, size_t option_count,
                                 saew_error *error);
SAEW_API void saew_subscriber_free(saew_subscriber *subscriber);

/* Waits `timeout` seconds at most, or for ever if that is negative. The current estimate comes at
 * once, and again after a restart of the daemon. A caller that falls behind gets the newest
 * estimate of each model, and every drop. `reply` is valid until the next call. */
SAEW_API int saew_subscriber_next(saew_subscriber *subscriber, double timeout,
                                  const saew_reply **reply, saew_error *error);

#ifdef __cplusplus
}
#endif

#endif
