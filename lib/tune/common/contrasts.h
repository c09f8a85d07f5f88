/* Contrasts. A column that nearly repeats one or two earlier ones is replaced by what they leave of
 * it, brought to about its own size.
 *
 * A product with a factor far from 0, such as a year squared or a date by shop, is all but a
 * multiple of its other factor. What it adds lies in a tiny difference, for which a Lasso would
 * have to pay with two huge weights of opposite signs. As a contrast it costs one ordinary weight.
 */
#ifndef SAEW_TUNE_COMMON_CONTRASTS_H
#define SAEW_TUNE_COMMON_CONTRASTS_H

#include "tune/common/data.h"

/* For scaled training rows, with no validation rows beside them. */
void contrasts_make(struct data *data, struct run *run);

/* Turns weights on the contrasts into those on the columns as they were. */
void contrasts_undo(const struct data *data, double *w);

#endif
