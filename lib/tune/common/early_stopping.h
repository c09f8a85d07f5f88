/* With a penalty for each feature, tuning can fit the validation rows as a model fits its training
 * rows. The referee picks among the penalties of a descent by rows that the descent never sees.
 * Where the folds set none aside, it goes by the validation loss. */
#ifndef SAEW_TUNE_COMMON_EARLY_STOPPING_H
#define SAEW_TUNE_COMMON_EARLY_STOPPING_H

#include "tune/common/solver.h"

struct referee {
    struct solver *solver;
    double *penalty; /* the solver's own lasso or ridge */
    double *chosen;
    double own_loss;      /* of the chosen penalties, on the referee's rows */
    double held_out_loss; /* to report: see folds.referee_share */
    double last_loss;
    int setbacks;        /* rises of the loss in a row */
    bool is_past_choice; /* the folds hold the fits of later penalties */
};

int referee_new(struct referee *referee, struct solver *solver, double *penalty);

/* Judges the present penalties, whose fits are the folds' best_w and have this validation loss.
 * Returns whether the descent should go on. */
bool referee_judge(struct referee *referee, double validation_loss);

/* Puts the chosen penalties and their fits back in the solver, and returns their held-out loss. */
double referee_conclude(struct referee *referee);

#endif
