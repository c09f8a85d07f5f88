/* Generated rows with a known truth, for the tuners' tests. */
#ifndef TESTS_TUNE_PLANTED_H
#define TESTS_TUNE_PLANTED_H

#include "tune/common/tune.h"

struct shape {
    size_t rows, columns;
    bool logistic;
    bool sparse;   /* two columns in three are mostly zero */
    bool weighted; /* rows weigh from 0.5 to 2 */
    size_t tasks;  /* row i is of task i % tasks, whose truth is on one group */
    size_t groups; /* column j is in group j % groups */
    double noise;
};

struct planted {
    struct shape shape;
    saew_examples examples; /* dense */
    saew_vector task;
    double *x, *y, *weight, *task_number;
};

enum {
    TRUE_FEATURES = 4 /* without tasks, the first columns, with weights of 1 and -1 in turn */
};

/* The truth depends on the shape alone, so another seed gives validation rows. */
struct planted planted_new(struct shape shape, uint64_t seed);
void planted_free(struct planted *planted);

/* The margin of a row under the `count` weights from `first`. */
double planted_margin(const struct planted *planted, size_t row, const saew_tuning *tuning,
                      size_t first, size_t count, double intercept);

/* The weighted mean loss of a result without tasks. */
double planted_loss(const struct planted *planted, const saew_tuning *tuning);

/* A feature's weight in a result without tasks. */
double weight_of(const saew_tuning *tuning, uint64_t index);

/* Runs a tuner that must succeed. `validation` may be NULL. */
saew_tuning *tuned(tune_method *method, const struct planted *train,
                   const struct planted *validation, struct tune_settings settings);

#endif
