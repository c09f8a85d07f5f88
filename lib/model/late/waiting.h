/* The rows that wait for their labels, and the clock that they wait by. It knows nothing of the
 * learner: docs/late-labels.md states the rules, and late.c joins the two.
 *
 * Positives are reported early and negatives never. So with a default label, every row is learned
 * when its wait ends, in the order of arrival, and what is learned is a fair sample at all times.
 * With none, a row is learned when its label comes.
 *
 * A change is begun, made by the calls that may fail, and then committed or abandoned. */
#ifndef SAEW_MODEL_LATE_WAITING_H
#define SAEW_MODEL_LATE_WAITING_H

#include "base/row_builder.h"
#include "queue.h"
#include "saew/settings.h"
#include "saew/status.h"

enum waiting_queue {
    WAITING_ROWS,  /* until their wait ends */
    WAITING_READY, /* copies of the rows that are to be learned before then */
    WAITING_EARLY, /* labels that found no row, for one wait */
    WAITING_PAST,  /* the ids of rows whose wait has ended, for one more */
    WAITING_QUEUES,
};

/* All that a change may alter outside the queues. */
struct waiting_state {
    double now;     /* the latest time */
    double skipped; /* the jumps in `now` that no row has waited through */
    bool timed;     /* the rows bring their own times */
    bool behind;    /* the latest of them were more than a wait old */
    bool has_names, has_indices;
    struct late_counts counts;
};

/* All zeros is empty. */
struct waiting {
    struct waiting_state state;
    struct queue queue[WAITING_QUEUES];

    struct waiting_change {
        bool begun;
        struct waiting_state before;
        struct queue_end end[WAITING_QUEUES];
        size_t leaving[WAITING_QUEUES]; /* records that the commit pops */
        size_t answered_count;
    } change;
    struct block answered; /* the records that the change has marked as answered */

    /* What waiting_take_due gave: the rows, and the margins that were served for them. */
    struct row_builder due;
    struct block served;
};

void waiting_free(struct waiting *waiting);
void waiting_free_scratch(struct waiting *waiting);
size_t waiting_bytes(const struct waiting *waiting);
size_t waiting_scratch_bytes(const struct waiting *waiting);
void waiting_transfer(struct waiting *waiting, struct archive *archive);
void waiting_status(const struct waiting *waiting, struct model_status *status);

void waiting_begin(struct waiting *waiting);

/* These do nothing if no change is begun. */
void waiting_commit(struct waiting *waiting);
void waiting_abandon(struct waiting *waiting);

/* Moves to a time of the host's clock. */
void waiting_set_clock(struct waiting *waiting, double wait, double time);

/* Whether the host's clock has a reason to be set to this time, though no rows or labels come. */
bool waiting_wants_clock(const struct waiting *waiting, double wait, double time);

/* The input is valid. `room` is the most bytes that all the queues may take. */
int waiting_observe(struct waiting *waiting, const struct settings *settings, size_t room,
                    const saew_observed *rows, const double *margin, saew_error *error);
int waiting_label(struct waiting *waiting, const struct settings *settings,
                  const saew_labels *labels, uint64_t *matched, saew_error *error);

/* Whether any record is to leave its queue. The second takes a batch of those, and fills `due`. It
 * returns false with no memory. */
bool waiting_has_due(const struct waiting *waiting, double wait, size_t room);
bool waiting_take_due(struct waiting *waiting, const struct settings *settings, size_t room);

#endif
