/* Standard errors and spreads for a refit's weights, from the rows that it was fitted on.
 *
 * One Newton step undoes the Lasso's shrinkage, and saew/information.h gives its variance. Features
 * too many to be solved for together are taken alone. A class of the multinomial loss takes the
 * other classes' margins as given. */
#ifndef SAEW_ENSEMBLE_REFIT_ERRORS_H
#define SAEW_ENSEMBLE_REFIT_ERRORS_H

#include "ensemble/refit_data.h"
#include "ensemble/refit_result.h"
#include "ensemble/start.h"

struct refit_fit {
    struct refit_data *data;
    const saew_tuning *tuning;
    const struct start *start; /* it is both in the weights and in the rows' offsets */
    struct loss loss;
    size_t slots;
    size_t classes; /* 0 but for the multinomial loss */
    const uint64_t *keep;
    size_t keep_count;
    bool sorted; /* so that neighbouring rows agree whatever the noise */
};

/* The tuning's weights with their assessments, to be freed, or NULL with no memory. */
struct refit_weight *refit_errors(const struct refit_fit *fit);

#endif
