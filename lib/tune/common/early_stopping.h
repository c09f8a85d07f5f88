/* Early stopping of a descent in many penalties, which can overfit the validation rows. It keeps
 * the penalties with the least loss on rows that were set aside, and that the descent never sees.
 * Where the folds set none aside, it goes by the validation loss. */
#ifndef SAEW_TUNE_COMMON_EARLY_STOPPING_H
#define SAEW_TUNE_COMMON_EARLY_STOPPING_H

#include "tune/common/solver.h"

struct early_stopping {
    struct solver *solver;
    double *penalty; /* the solver's own lasso or ridge */
    double *chosen;
    double best_loss;     /* of the chosen penalties, on the rows set aside */
    double held_out_loss; /* to report: see folds.set_aside_share */
    double last_loss;
    int setbacks;        /* how many times running the loss has risen */
    bool is_past_choice; /* the folds hold the fits of later penalties */
};

int early_stopping_new(struct early_stopping *stopping, struct solver *solver, double *penalty);

/* Checks the present penalties, whose fits are the folds' best_w and have this validation loss.
 * Returns whether the descent should go on. */
bool early_stopping_check(struct early_stopping *stopping, double validation_loss);

/* Puts the chosen penalties and their fits back in the solver, and returns their held-out loss. */
double early_stopping_finish(struct early_stopping *stopping);

#endif
