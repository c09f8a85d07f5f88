/* The ensemble's refits: when one is worth its cost, what its job is given, and the place that its
 * result gets in the mixture. */
#ifndef SAEW_ENSEMBLE_REFITS_H
#define SAEW_ENSEMBLE_REFITS_H

#include "ensemble/ensemble.h"

/* These are the refit calls of `struct row_learner_ops`. */
bool refits_due(const struct row_learner *base);
bool refits_pay(const struct row_learner *base, bool rows_are_over);
int refits_take(struct row_learner *base, size_t most_bytes, struct refit_job **job,
                saew_error *error);
int refits_prepare(struct row_learner *base, size_t slots, const void *result, size_t size,
                   saew_error *error);
void refits_apply(struct row_learner *base, const void *result, size_t size);

/* Takes from the refit what the rows since have refuted. Call it when SAEW's estimate is copied. */
void refits_review(struct ensemble *ensemble);

#endif
