/* Turns a fit of the mean into one of a quantile, by moving its intercept. */
#ifndef SAEW_ENSEMBLE_SHIFT_H
#define SAEW_ENSEMBLE_SHIFT_H

#include "ensemble/refit_data.h"

/* Adds the weighted `tau` quantile of the held-out residuals to `intercept`, and to the held-out
 * margins, which are NaN for rows that were never held out. Returns false with no memory. */
bool shift_to_quantile(const struct refit_data *data, double tau, double *held_out_margin,
                       double *intercept);

#endif
