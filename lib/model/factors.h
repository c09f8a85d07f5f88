/* The crosses that a model starts with, listed as saew_model_factors does. */
#ifndef SAEW_MODEL_FACTORS_H
#define SAEW_MODEL_FACTORS_H

#include "model/model.h"

/* Gives a new model the crosses of its option `factors`, if it has that. */
int factors_start(saew_model *model, const saew_option *options, size_t count, saew_error *error);

#endif
