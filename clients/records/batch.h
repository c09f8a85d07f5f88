/* The rows that a reader hands over at one time. */
#ifndef RECORDS_BATCH_H
#define RECORDS_BATCH_H

#include "saew.h"

/* Valid until the next call on the reader. */
struct reader_batch {
    /* Always has `indptr`, from 0; `index` for svmlight and `name` for the rest; no zero values
     * but with `whole_rows`. `weight` is NULL if every row of the batch weighs 1. Rows that weigh 0
     * are left out. */
    saew_examples examples;
    saew_extras extras;
    const uint64_t *line;  /* where each row starts, from 1 */
    const saew_name *tag;  /* Vowpal Wabbit tags; of length 0 where there is none */
    const saew_name *task; /* of length 0 without the `task` option */
};

#endif
