/* What learning rows costs, counted in weights updated. */
#ifndef SAEW_MODEL_WORK_H
#define SAEW_MODEL_WORK_H

#include "model/model.h"

/* Refuses staged rows whose work is past the model's limit. */
int work_check(const saew_model *model, const struct row_batch *rows, saew_error *error);

/* The rows of the next slice, which starts at `first`: at least one. */
struct row_batch work_slice(const saew_model *model, const struct row_batch *rows, size_t first);

#endif
