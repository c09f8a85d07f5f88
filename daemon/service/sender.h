/* Who sent a request, and so what it may do. */
#ifndef SAEWD_SERVICE_SENDER_H
#define SAEWD_SERVICE_SENDER_H

#include <stdbool.h>

#include "saew.h"

/* Each role may do all that the ones before it may, but a writer cannot be a standby. */
enum role {
    ROLE_NONE,
    ROLE_READ_ONLY,
    ROLE_STANDBY,
    ROLE_WRITER,
    ROLE_ADMIN,
};

enum origin {
    FROM_CLIENT,
    FROM_DAEMON,  /* its own events, such as a refit's result */
    FROM_JOURNAL, /* a replay: no limit applies, and nothing is journalled or published */
    FROM_PRIMARY, /* a standby's replay, which is published */
};

/* What a change depends on besides its bytes. The journal keeps it with them. */
struct stamp {
    uint64_t key;    /* stands for the sender's public key; 0 if there is none */
    uint64_t memory; /* the model's share of the budget at the time */
    /* Journals before format 4 lack these, and give 0. */
    uint64_t learner; /* the layout number of the model's learner */
    uint64_t version; /* of the model before the request, or the first of one that it makes */
};

#define NO_STAMP ((struct stamp){.memory = SIZE_MAX})

/* Its strings are the client list's, and last until that is read again. */
struct sender {
    enum origin origin;
    enum role role;       /* of a client's key */
    const char *label;    /* of the key, or NULL */
    const char *scope;    /* the models that it may use, or NULL for all: see scope.h */
    saew_name connection; /* of a client, until its request has begun */
    struct stamp stamp;
};

#endif
