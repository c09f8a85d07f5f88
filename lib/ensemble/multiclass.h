/* The learner of the multinomial loss: a SAEW for each class, over the same slots, and one window
 * whose refit is of all classes together. It takes rows or gradients.
 *
 * A row's label is the place of its class, and a class begins with its first row. The margin that
 * learning gives is the log-odds of the row's own class. Of its ops, it has no `estimate`. */
#ifndef SAEW_ENSEMBLE_MULTICLASS_H
#define SAEW_ENSEMBLE_MULTICLASS_H

#include "ensemble/examples.h"
#include "saew/affine.h"

/* NULL with no memory. */
struct row_learner *multiclass_new(const struct settings *settings);

/* Makes room for this many classes in all, before the op `reserve` makes room in each. It has no
 * effect on what is learned. A class that it adds starts as `start` says, if that is not NULL. */
bool multiclass_reserve(struct row_learner *learner, size_t classes, const struct settings *start);

/* Begins the classes below `classes`, which are reserved, where no row does so. */
void multiclass_begin(struct row_learner *learner, size_t classes);
size_t multiclass_begun(const struct row_learner *learner);

/* A reserved class's own learner, for points and gradients. */
struct affine *multiclass_learner(struct row_learner *learner, size_t place);

struct sparse multiclass_estimate(struct row_learner *learner, size_t place, double *intercept);

/* For each row last learned, the place of the class that was likeliest beforehand. */
const double *multiclass_predictions(const struct row_learner *learner);

#endif
