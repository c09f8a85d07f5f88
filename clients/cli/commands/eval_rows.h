/* A model under evaluation, and the rows as it reads and predicts them. Two models have a reader
 * each, since their schemas may differ. */
#ifndef CLI_EVAL_ROWS_H
#define CLI_EVAL_ROWS_H

#include "clients/cli/margins.h"
#include "clients/records/evaluate/score.h"

/* Starts zeroed. */
typedef struct scored_model {
    const char *name; /* as it was typed */
    bool live;
    double negative_rate; /* of the rows */
    loaded_export export;
    struct margins margins;
    struct score score;
    row_source source;
    struct reader_batch batch;
    size_t next;            /* in the batch */
    uint64_t unknown_tasks; /* rows skipped for that */

    /* The present row, and where it is. Its line is 0 at the end. */
    struct scored_row row;
    size_t files_left;
    uint64_t line;
} scored_model;

/* Moves on to the next row. */
int scored_model_advance(scored_model *model, saew_error *error);

/* Below 0 if the row of `first` comes earlier than that of `second`, and 0 if they are the same. */
int scored_model_order(const scored_model *first, const scored_model *second);
void scored_model_free(scored_model *model);

#endif
