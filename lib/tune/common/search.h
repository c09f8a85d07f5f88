/* The search for one penalty, given the validation loss and its derivative in the logarithm. */
#ifndef SAEW_TUNE_COMMON_SEARCH_H
#define SAEW_TUNE_COMMON_SEARCH_H

#include "tune/common/run.h"

struct probe {
    double log_penalty;
    double loss, slope;
    bool is_last; /* no smaller penalty should be tried */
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
