/* The search for one penalty, given the validation loss and its derivative in the logarithm. */
#ifndef SAEW_TUNE_COMMON_SEARCH_H
#define SAEW_TUNE_COMMON_SEARCH_H

#include "tune/common/run.h"

struct probe {
    double log_penalty;
    double loss;
    double slope;      /* NAN if it is not known: the neighbouring probes then stand in */
    double negligible; /* a change of the loss that the fit was too rough to show, or 0 */
    bool is_last;      /* no smaller penalty should be tried */
};

struct search {
    struct run *run;
    void *context;
    void (*evaluate)(void *context, struct probe *probe); /* at probe->log_penalty */
    void *state;
    void (*remember)(void *state); /* the last probe is the best so far */
    void (*recall)(void *state);   /* start again from the best */
    double progress_from, progress_to;
    double guess; /* of the best penalty, or 0 */
};

/* Goes down from `largest`, where the model is empty, and returns the best probe. */
struct probe search_penalty(const struct search *search, double largest);

#endif
