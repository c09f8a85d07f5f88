/* The JSON object of an evaluation, but for the models' names. docs/evaluation.md has its fields.
 */
#ifndef RECORDS_EVALUATE_FIGURES_H
#define RECORDS_EVALUATE_FIGURES_H

#include "comparison.h"
#include "constant.h"
#include "score.h"

/* With a `rival`, its figures are under "against". NULL with no memory. */
json_t *figures_of(double rows, struct score *score, struct constant *constant, struct score *rival,
                   const struct comparison *comparison);

#endif
