/* What the threads of `saew serve` share: the estimate that they answer with, and their counts. */
#ifndef CLI_SERVE_SITE_H
#define CLI_SERVE_SITE_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>

#include "clients/records/saew-records.h"

/* An estimate lasts until it has been replaced and its last request is answered. */
struct served {
    saew_scorer *scorer;
    size_t outputs;
    uint64_t step;
    atomic_size_t users;
};

enum {
    SITE_STATUSES = 600,
};

struct site {
    const char *model;
    const char *hosts; /* names that requests may use beside localhost, with commas; or NULL */
    size_t max_body;
    bool is_loopback, subscribes;

    pthread_mutex_t lock;  /* for `served` */
    struct served *served; /* NULL while there is none */

    atomic_bool connected;
    atomic_size_t body_bytes; /* of all the requests under way */
    atomic_uint_fast64_t estimates, estimate_time, predictions, doubts, nanoseconds;
    atomic_uint_fast64_t responses[SITE_STATUSES];
};

/* Takes over `scorer`. With NULL, the site is no longer ready. */
int site_replace(struct site *site, saew_scorer *scorer, uint64_t step, saew_error *error);

/* NULL if the site is not ready. */
struct served *site_take(struct site *site);
void served_release(struct served *served);

/* In Prometheus's text format. */
void site_print_metrics(struct site *site, FILE *out);

#endif
