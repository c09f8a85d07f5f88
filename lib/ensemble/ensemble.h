/* The ensemble's state. ensemble.c learns rows with it, and refits.c brings its refits in. */
#ifndef SAEW_ENSEMBLE_ENSEMBLE_H
#define SAEW_ENSEMBLE_ENSEMBLE_H

#include "ensemble/adagrad.h"
#include "ensemble/mixer.h"
#include "ensemble/past_groups.h"
#include "ensemble/selector.h"
#include "ensemble/sparse_pair.h"
#include "ensemble/start.h"

/* The sparse candidates come first, in the order of their kinds. */
enum candidate {
    CANDIDATE_POINT = SPARSE_KINDS,
    CANDIDATE_ADAGRAD,
    CLAMP_REFERENCE = CANDIDATE_ADAGRAD + 1,
    CANDIDATES = CANDIDATE_ADAGRAD + ADAGRADS,
};

/* AdaGrad is the best predictor on the first rows. Priors say so; after some hundred rows they no
 * longer matter. */
static const double SAEW_PRIOR = 0.25;
static const double REFIT_PRIOR = 0.5;
static const double ADAGRAD_PRIOR = 1;

struct ensemble {
    struct row_learner base;
    const struct settings *settings;
    struct start start;

    struct row_learner *saew;
    uint64_t refresh_at; /* the row before which its estimate is copied again */

    size_t slots;      /* as last reserved */
    size_t most_slots; /* ever reserved */
    struct sparse_pair sparse;
    struct adagrad adagrad;

    struct row_stats stats;
    struct window window;
    struct groups groups;          /* as of the last prediction */
    bool replays;                  /* labels come in runs, so the learners take kept rows instead */
    struct sparse_buffer replayed; /* such a row, less the features that were evicted */
    struct selector selector;
    struct mixer mixer;
    struct mixer_candidate candidate[CANDIDATES];
};

#endif
