/* A model's options, validated and with their defaults filled in. model/option_table.c has the
 * table that fills them. */
#ifndef SAEW_SETTINGS_H
#define SAEW_SETTINGS_H

#include "loss/loss.h"
#include "saew/schedule.h"

enum cross_choice {
    CROSS_NONE,
    CROSS_AUTO,
};

struct settings {
    struct loss loss;
    enum link_kind link;
    enum schedule schedule;
    size_t max_nonzero; /* 0 sets no limit; kept slots and the intercept do not count */
    struct constants constants;
    bool layer; /* examples are learned by the ensemble, and not by SAEW alone */
    size_t window;
    enum cross_choice cross;
    size_t max_memory; /* 0 sets no limit */
    double negative_rate;
    double label_wait;    /* in seconds; 0 keeps no rows for late labels */
    double default_label; /* INFINITY if there is none */

    /* No slot is twice in one vector, and all are below `slots`. The values of `keep` are 0. */
    size_t slots;
    struct sparse_buffer keep, start;
    double start_intercept;
};

/* A learner of the settings' schedule, with `keep` and `start` applied, or NULL with no memory.
 * With `intercept`, its slot 0 is the intercept and feature slot s is its s + 1. */
struct learner *settings_learner(const struct settings *settings, bool intercept);

#endif
