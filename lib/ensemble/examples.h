/* What a model asks of whatever learns from its examples: SAEW alone (plain.c) or the ensemble. The
 * model validates rows and turns coordinates into slots; a row learner does the rest. The intercept
 * has no slot here: the row learner holds it. */
#ifndef SAEW_ENSEMBLE_EXAMPLES_H
#define SAEW_ENSEMBLE_EXAMPLES_H

#include "saew/settings.h"
#include "saew/status.h"

/* Row i is entries start[i] up to start[i + 1]. Within a row no slot comes twice, in no set order.
 * Values may be 0. They are finite, and at most 1e30 before repeats were added up. */
struct row_batch {
    size_t count;
    size_t widest; /* entries in the longest row */
    const uint64_t *start;
    const uint32_t *slot; /* never NULL */
    const double *value;
    size_t following;     /* slots of later rows that lie after its own */
    bool dense;           /* every row's slots are 0, 1, 2... */
    const double *label;  /* pass loss_accepts(); NULL for `predict` */
    const double *weight; /* 0 to 1e30; NULL if all are 1 */
    const double *offset; /* NULL if all are 0 */
    const double *copies; /* the rows that each stands for; NULL if all are 1 */

    /* If this is not NULL, a learner that follows its estimate's margins writes them here, each
     * from before its row was learned. */
    double *estimate_margin;
};

struct refit_job;
struct row;
struct row_builder;
struct tune_settings;
struct window;

typedef void weights_visitor(void *context, struct sparse weights);

struct row_learner {
    const struct row_learner_ops *ops;
    size_t slot_bytes;     /* about what one more feature costs, for the memory limit */
    struct window *window; /* NULL if it has none */
};

struct row_learner_ops {
    /* Changes whenever `transfer` does. State saved under another number is skipped, and a new row
     * learner gets the saved estimate as its settings' `start`. */
    uint32_t (*layout)(void);
    void (*free)(struct row_learner *learner);

    /* Takes all the memory that learning `rows` (which may be NULL) needs, with slots below
     * `slots`. It has no effect on what is learned: the rows may never come, and `slots` may then
     * fall. */
    bool (*reserve)(struct row_learner *learner, size_t slots, const struct row_batch *rows);

    /* Cannot fail. margin[i] gets row i's margin, offset included, from before it was learned; the
     * model derives the predictions and the progressive loss. A row of weight 0 gets a margin and
     * teaches nothing. */
    void (*learn)(struct row_learner *learner, const struct row_batch *rows, double *margin);

    /* These change nothing but scratch space, and return false with no memory. Features that the
     * model has not seen are left out of `rows`. The estimate may be in any order and hold zeros.
     * Saving calls `estimate` too, so it takes its memory in `reserve` or `prepare_refit`.
     * With no `predict`, the model predicts from the estimate. */
    bool (*predict)(struct row_learner *learner, const struct row_batch *rows, double *margin);
    struct sparse (*estimate)(struct row_learner *learner, double *intercept);

    /* As in saew/learner.h, for the estimate of one class, or else of output 0. A grid has none. */
    bool (*assess)(const struct row_learner *learner, size_t output, struct sparse weights,
                   struct assessment *assessment);

    /* Shows every sparse vector that it may publish, and forgets a slot, which is then 0 in all. */
    void (*visit_support)(struct row_learner *learner, weights_visitor *visit, void *context);
    void (*free_slot)(struct row_learner *learner, uint32_t slot);

    /* Fills in session, radius, clipped, ignored, restarts, and the fields from `layer` on. */
    void (*status)(const struct row_learner *learner, struct model_status *status);
    size_t (*memory)(const struct row_learner *learner); /* called on every request: O(1) */

    /* Saves, without allocating, or loads into a new one with the same settings after
     * reserve(slots, NULL). `slots` is the number of features: check loaded slots against it. */
    void (*transfer)(struct row_learner *learner, size_t slots, struct archive *archive);

    /* The refit calls of host.h; all NULL where there is none. `prepare_refit` validates the bytes
     * and takes memory, with no effect on what is learned; `apply_refit` may or may not follow. */
    bool (*refit_due)(const struct row_learner *learner);
    bool (*refit_pays)(const struct row_learner *learner, bool rows_are_over);
    int (*take_refit)(struct row_learner *learner, size_t memory, struct refit_job **job,
                      saew_error *error);
    int (*prepare_refit)(struct row_learner *learner, size_t slots, const void *result, size_t size,
                         saew_error *error);
    void (*apply_refit)(struct row_learner *learner, const void *result, size_t size);
};

/* Adds features to a refit's rows, in slots past the model's. */
struct widener {
    /* Chooses them, adds them to the window's rows, and raises `slots`. */
    int (*choose)(struct widener *widener, struct row_builder *rows, struct tune_settings *settings,
                  size_t *slots, saew_error *error);
};

/* The first member of a job's own struct. */
struct refit_job {
    int (*run)(struct refit_job *job, saew_progress *progress, void *context, const void **result,
               size_t *size, saew_error *error);
    void (*free)(struct refit_job *job);
    struct widener *widener; /* may be set before the run */
};

/* NULL with no memory. `settings` outlives the learner, but its `start` lists are only to be read
 * during this call. The ensemble serves `layer: true` and `schedule: grid`. */
struct row_learner *plain_new(const struct settings *settings);
struct row_learner *ensemble_new(const struct settings *settings);

#endif
