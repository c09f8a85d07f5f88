/* Checks of what a caller hands to a model. Each message names the field and the cause. */
#ifndef SAEW_LOSS_VALIDATE_H
#define SAEW_LOSS_VALIDATE_H

#include "loss/loss.h"
#include "saew.h"

#define VALUE_RULE "values must be finite and at most 1e30 in size"

/* Finite, and at most 1e30 in size. */
int check_values(const char *field, const double *value, size_t count, saew_error *error);

/* Its shape and values; the feature table checks coordinates. `widest` gets the longest row. */
int check_matrix(const saew_matrix *x, size_t *widest, saew_error *error);

int check_labels_and_weights(const saew_examples *examples, struct loss loss, saew_error *error);

/* Either may be NULL. */
int check_offsets_and_counts(const double *offset, const double *count, size_t rows,
                             saew_error *error);

#endif
