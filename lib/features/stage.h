/* Scratch space in which a caller's vector or matrix becomes rows of slots, with repeats added up.
 * It is used again by every call, so that a steady stream allocates nothing. */
#ifndef SAEW_FEATURES_STAGE_H
#define SAEW_FEATURES_STAGE_H

#include "ensemble/examples.h"
#include "features/table.h"

/* All zeros is an empty one. */
struct stage {
    struct block start, slot, value;
    struct block seen; /* a hash set of the slots in the row being merged */
    uint32_t stamp;    /* entries of `seen` up to this are from earlier rows */
};

/* Validates `x` and adds its coordinates to the table, or with no `room` leaves out those that are
 * absent. `rows` points into the stage and into `x`. */
int stage_matrix(struct stage *stage, struct map *table, const struct table_room *room,
                 const saew_matrix *x, struct row_batch *rows, saew_error *error);

/* The same for one vector. */
int stage_vector(struct stage *stage, struct map *table, struct table_room room,
                 const saew_vector *vector, struct sparse *staged, saew_error *error);

size_t stage_memory(const struct stage *stage);
void stage_free(struct stage *stage);

#endif
