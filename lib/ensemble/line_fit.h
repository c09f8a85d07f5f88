/* Fits of one number to a refit's rows, for any loss of one margin. */
#ifndef SAEW_ENSEMBLE_LINE_FIT_H
#define SAEW_ENSEMBLE_LINE_FIT_H

#include "ensemble/refit_data.h"

/* The constant that is best added to these margins. Rows whose margin is NaN do not count. */
double fit_shift(const struct refit_data *data, struct loss loss, const double *margin);

/* Stacking (Breiman, 1996): the s from 0 to 1 at which (1 - s) mixture + s held_out has the least
 * loss, on the rows from `first` up to `end` whose held-out margin is not NaN. */
double fit_share(const struct refit_data *data, struct loss loss, const double *held_out,
                 size_t first, size_t end);

#endif
