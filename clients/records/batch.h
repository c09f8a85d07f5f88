/* The rows that a reader hands over at one time. */
#ifndef RECORDS_BATCH_H
#define RECORDS_BATCH_H

#include "base/row_builder.h"

/* Valid until the next call on the reader. */
struct reader_batch {
    /* Always has `indptr`, from 0; `index` for svmlight and `name` for the rest; no zero values
     * but with `whole_rows`. `weight` is NULL if every row of the batch weighs 1. Rows that weigh 0
     * are left out. */
    saew_examples examples;
    saew_extras extras;
    const uint64_t *line;  /* where each row starts, from 1 */
    const saew_name *tag;  /* Vowpal Wabbit tags, or ids; of length 0 where there is none */
    const double *time;    /* in seconds; 0 without the `time` option */
    const saew_name *task; /* of length 0 without the `task` option */
    bool has_bare_times;   /* numbers that were taken for seconds, as nothing gave their unit */
};

/* Leaves out the first rows. `indptr` then no longer starts at 0. */
static inline void batch_pass_over(struct reader_batch *batch, size_t rows)
{
    saew_examples *examples = &batch->examples;
    examples->x.rows -= rows;
    examples->x.indptr += rows;
    examples->y += rows;
    examples->weight = examples->weight ? examples->weight + rows : NULL;
    batch->extras = extras_from(batch->extras, rows);
    if (!batch->line)
        return;
    batch->line += rows;
    batch->tag += rows;
    batch->time += rows;
    batch->task += rows;
}

#endif
