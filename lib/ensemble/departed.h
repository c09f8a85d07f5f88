/* The rows for the second stage of a refit, which fits the departed features: those that are more
 * common in the history's old rows than in the whole window. All the others keep the weights that
 * the window gave them, so old rows count only where later ones do not contradict them. */
#ifndef SAEW_ENSEMBLE_DEPARTED_H
#define SAEW_ENSEMBLE_DEPARTED_H

#include "ensemble/history.h"
#include "ensemble/refit_data.h"
#include "ensemble/start.h"

/* Fills `data` with the window's rows, which hold the intercept in place, and then the old rows
 * that have a departed feature. Only those features are kept, and the margin of `first_stage` is
 * added to the offsets. With no departed feature there are no rows. With no memory it returns
 * false; the data must be freed either way. */
bool departed_data_make(struct refit_data *data, struct refit_data *recent,
                        const struct history *old, const struct start *first_stage, size_t slots,
                        struct loss loss);

#endif
