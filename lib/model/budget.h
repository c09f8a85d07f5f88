/* A model's memory budget: how it is split between the features and the window, and the evictions
 * that keep to it. The model's memory is reckoned from what it has learned, and not from what its
 * arrays hold, which depends on what was read, refused or loaded. */
#ifndef SAEW_MODEL_BUDGET_H
#define SAEW_MODEL_BUDGET_H

#include "model/model.h"

/* The bytes for the rows that wait for labels. */
size_t budget_for_waiting(const saew_model *model);

/* Fixes the budget for the input that is being prepared. */
void budget_begin(saew_model *model);

/* Refuses staged classes that do not fit, even with no window. */
int budget_check_classes(const saew_model *model, const struct engine *engine, saew_error *error);

/* What staging input for `engine` may do to the feature table. */
struct table_room budget_room(saew_model *model, const struct engine *engine);

/* After staging, with the size of the widest row as it was given. Takes what evicting needs. */
int budget_settle(saew_model *model, struct engine *engine, size_t widest, saew_error *error);

/* Once the input is learned: begins a sweep if one is due. */
void budget_commit(saew_model *model);

/* A slice of the sweep. */
void budget_evict(saew_model *model);

/* About how many more features fit. No input may be pending. */
size_t budget_spare_slots(saew_model *model);

#endif
