/* The found crosses of an export, `factors: {CROSS: [LEFT, RIGHT]}`, and their products. */
#ifndef CLI_PRODUCTS_H
#define CLI_PRODUCTS_H

#include <jansson.h>

#include "base/map.h"

/* It starts zeroed, points into the export, and is freed even if loading fails. */
struct products {
    saew_vector listed; /* as saew_model_factors gives them; it has indices too, if the model has */
    saew_vector inputs; /* the names of all the features that the weights need a row to give */
    struct map places;  /* of the listed names */
    struct block name, index, input, place, weight;
    struct block cell; /* by place: what the row being read gives */
};

int products_load(struct products *products, json_t *exported, bool by_index, saew_error *error);
void products_free(struct products *products);

/* Takes each entry of a row, and then gives what the crosses add to its margin. */
void products_note(struct products *products, saew_name name, double value);
double products_end_row(struct products *products);

#endif
