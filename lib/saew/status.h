/* What a model reports of itself. Each of its parts fills in its own fields. */
#ifndef SAEW_STATUS_H
#define SAEW_STATUS_H

#include <stdint.h>

#include "loss/loss.h"

enum {
    MODEL_MOST_CANDIDATES = 64,
    MODEL_MOST_WARNINGS = 8,
};

/* One of the predictors that the ensemble mixes. */
struct model_candidate {
    char name[64];
    double weight;
    double loss; /* recent mean loss */
    bool published;
};

/* Mean losses over some examples, each predicted before it was learned; NAN if there is none. */
struct model_losses {
    double loss, constant_loss;
    uint64_t mark; /* where those examples end */
};

/* What became of observed rows and their labels. The order is part of the save format. */
enum late_count {
    ROWS_WAITING,    /* observed, and not yet learned or dropped */
    ROWS_UNLABELLED, /* their wait ended with no label */
    ROWS_REPEATED,
    LABELS_MATCHED,
    LABELS_EARLY, /* matched when their row came */
    LABELS_REPEATED,
    LABELS_LATE,
    LABELS_UNKNOWN,
    LATE_COUNTS,
};

struct late_counts {
    uint64_t of[LATE_COUNTS];
};

/* Strings are constants, or are owned by the model until it next learns. */
struct model_status {
    struct loss loss;
    enum link_kind link;
    const char *schedule;
    const char *input;       /* "none", "gradients" or "examples" */
    const char *coordinates; /* "none", "index" or "name" */
    bool learns_intercept;
    uint64_t step, version, first_version;
    uint64_t session;
    double radius;
    double error_bound; /* `confidence`: its bound on the estimate's l1 error; else NAN */

    uint64_t stale; /* gradients that arrived after their point had moved */
    uint64_t last_lag, largest_lag;
    double mean_lag; /* over gradients, in examples */
    uint64_t clipped, ignored, restarts;

    /* Mean loss before learning, over all examples and over the last thousand or so. NAN if there
     * is none: gradients count only if they come with a `loss_sum`. See model/loss_monitor.h. */
    double progressive_loss, recent_loss;
    double baseline_loss;
    double constant_loss; /* an intercept's alone, on the examples of `recent_loss` */
    uint64_t setbacks;
    bool worse_than_constant; /* the estimate is, on recent examples */

    size_t features, classes;
    uint64_t evicted;  /* features */
    uint64_t left_out; /* values whose feature had no slot */
    size_t memory;

    double negative_rate, label_wait, default_label; /* as in struct settings */
    struct late_counts late;

    bool layer;
    bool labels_in_runs;
    size_t window;      /* rows that it would keep */
    size_t window_rows; /* rows being kept */
    uint64_t refits;    /* applied so far */
    size_t candidate_count;
    struct model_candidate candidate[MODEL_MOST_CANDIDATES];
    size_t warning_count;
    const char *warning[MODEL_MOST_WARNINGS]; /* always constants */
};

/* The vector path that this processor runs. */
const char *model_kernel_name(void);

#endif
