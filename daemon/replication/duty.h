/* Whether this daemon is the primary, and the changes of term that decide it. */
#ifndef SAEWD_REPLICATION_DUTY_H
#define SAEWD_REPLICATION_DUTY_H

#include "daemon/net/server.h"
#include "daemon/replication/terms.h"

struct node {
    struct server *server;
    struct store *store;
    struct replication_status *status; /* the service's */
    struct terms terms;
    bool may_resume;    /* as the primary, unless those that it follows know of a later term */
    uint64_t outrun_at; /* when a daemon that holds a later term's history last reported, or 0 */
};

/* Reads the terms, and takes up the duty that they and the settings give. */
int duty_start(struct node *node, struct server *server, saew_error *error);
void duty_resume(struct node *node);

/* Makes these the terms, on the disk first. */
int duty_save(struct node *node, struct terms terms, saew_error *error);

/* There is a daemon with this term. A primary of an earlier one takes no more changes. */
void duty_learn_term(struct node *node, uint64_t term);

/* The journal is now the start of the history of this origin and term. Not for use in a turn. */
int duty_join(struct node *node, uint64_t origin, uint64_t term, uint64_t lineage,
              saew_error *error);

/* A promotion claims a term, from which moment the daemon confirms nothing of an earlier one, and
 * then leads it. Leading is not for use in a turn. */
int duty_claim_term(struct node *node, saew_error *error);
int duty_lead(struct node *node, saew_error *error);

/* Lets the replies, requests and estimates that wait see the status. Not for use in a turn. */
void duty_announce(struct node *node);

#endif
