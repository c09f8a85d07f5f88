/* From a tuner's scaled columns back to the caller's features and units. */
#ifndef SAEW_TUNE_COMMON_RESULT_H
#define SAEW_TUNE_COMMON_RESULT_H

#include "tune/common/data.h"

struct outcome {
    const double *w; /* the columns' weights, then the intercept; so for each task, if any */
    double penalty;
    const double *column_penalty; /* NULL if it is `penalty` for all */
    int penalty_power;            /* of the weight, in the penalty */
    double validation_loss, baseline_loss;
    size_t folds;
    bool set_aside;

    const uint32_t *column_group, *task_group;
    size_t tasks;
    const double *task;
};

/* Sets `*tuning` unless the run has failed, or fails now. */
void result_make(saew_tuning **tuning, struct run *run, const struct data *data,
                 const struct outcome *outcome);

#endif
