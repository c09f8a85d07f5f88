/* The refits of a model that looks for crosses. The search runs inside the job, so what it finds is
 * journalled with the weights, and a replay needs no search.
 *
 * The result is little-endian 8-byte words: the model's slots when the job was taken, a count, and
 * the pair_key of so many crosses. The row learner's own result follows, in which the k-th cross
 * has the k-th slot past the model's. */
#ifndef SAEW_MODEL_CROSS_REFIT_H
#define SAEW_MODEL_CROSS_REFIT_H

#include "model/model.h"

int cross_refit_take(saew_model *model, size_t memory, struct refit_job **job, saew_error *error);

/* Gives the crosses slots, and makes `result` the row learner's. It may need model_abandon. */
int cross_refit_prepare(saew_model *model, const void **result, size_t *size, saew_error *error);

/* Once the learner has applied it: multiplies the crosses that have a weight, and no more. */
void cross_refit_commit(saew_model *model);

#endif
