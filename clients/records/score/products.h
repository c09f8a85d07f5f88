/* The found crosses of an export: `factors: {CROSS: [LEFT, RIGHT]}`. */
#ifndef RECORDS_PRODUCTS_H
#define RECORDS_PRODUCTS_H

#include <jansson.h>

#include "base/block.h"
#include "saew.h"

/* It starts zeroed, points into the export, and is freed even if loading fails. */
struct products {
    saew_vector listed; /* as saew_model_factors gives them; it has indices too, if the model has */
    saew_vector inputs; /* the names of all the features that the weights need a row to give */
    struct block name, index, input;
};

int products_load(struct products *products, json_t *exported, bool by_index, saew_error *error);
void products_free(struct products *products);

#endif
