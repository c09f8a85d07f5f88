/* Who sent a request, and so what it may do. */
#ifndef SAEWD_SERVICE_SENDER_H
#define SAEWD_SERVICE_SENDER_H

/* Each role may do all that the ones before it may. */
enum role {
    ROLE_NONE,
    ROLE_READ_ONLY,
    ROLE_WRITER,
    ROLE_ADMIN,
};

enum origin {
    FROM_CLIENT,
    FROM_DAEMON,  /* its own events, such as a refit's result */
    FROM_JOURNAL, /* a replay: no limit applies, and nothing is journalled or published */
};

struct sender {
    enum origin origin;
    enum role role; /* of a client's key */
};

#endif
