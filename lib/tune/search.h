/* The search for one penalty, given the validation loss and its derivative in the logarithm. */
#ifndef SAEW_TUNE_SEARCH_H
#define SAEW_TUNE_SEARCH_H

#include "run.h"

struct probe {
    double log_penalty;
    double loss, slope;
    bool is_last; /* no smaller penalty should be tried */
};

struct search {
    struct run *run;
    void *context;
    void (*evaluate)(void *context, struct probe *probe); /* at probe->log_penalty */
    void (*remember)(void *context);                      /* the last probe is the best so far */
    void (*recall)(void *context);                        /* start again from the best */
    double progress_from, progress_to;
};

/* Goes down from `largest`, where the model is empty, and returns the best probe. */
struct probe search_penalty(const struct search *search, double largest);

#endif
