/* Where the active set was played in each recent session, and the gradients that it met there. How
 * those follow the point shows the risk's curvature, which intervals need. Nothing is learned from
 * it. */
#ifndef SAEW_AUTO_PATH_H
#define SAEW_AUTO_PATH_H

#include "saew/auto/active.h"

enum {
    PATH_SESSIONS = 96, /* the rows grow some hundredfold in so many */
    PATH_VISITS = 24 * ACTIVE_MOST,
};

/* One member in one session. While that is open, these are the coordinate's sums at its start. */
struct visit {
    double point;    /* the average, with the start; while open, times the rows and without it */
    double gradient; /* the sum */
    double rows;
};

struct leg {
    size_t size; /* its visits */
    double rows;
    double curvature;  /* the sum of its gradients' */
    double dispersion; /* the learner's */
    double weight;     /* what the discounts have left of it */
};

/* All zeros is empty. The visits of the open session follow those of the closed ones. */
struct path {
    size_t legs, closed, open;
    double curvature;              /* of the open session */
    struct leg leg[PATH_SESSIONS]; /* oldest first */
    struct block slot;             /* uint32_t */
    struct block visits;           /* struct visit */
};

bool path_reserve(struct path *path, size_t slots);
void path_free(struct path *path);
size_t path_memory(const struct path *path);

void path_open(struct path *path, const struct active *active,
               const struct coordinate *coordinates);

/* Comes before the sums are discounted. `start` is by slot, or NULL. */
void path_close(struct path *path, const struct coordinate *coordinates, const double *start,
                double rows, double dispersion);

/* Discounts the past, and multiplies its gradients by `factor`. After a `change`, the past says
 * nothing of the present optimum. */
void path_forget(struct path *path, double discount, double factor, bool change);

void path_transfer(struct path *path, size_t slots, struct archive *archive);

#endif
