/* Reading and checking the examples that a tuner is given. */
#ifndef SAEW_TUNE_COMMON_INPUT_H
#define SAEW_TUNE_COMMON_INPUT_H

#include "loss/loss.h"
#include "saew.h"

static inline uint64_t input_index(const saew_matrix *x, size_t row_start, size_t entry)
{
    return x->entries.index ? x->entries.index[entry] : entry - row_start;
}

static inline double input_weight(const saew_examples *examples, size_t row)
{
    return examples->weight ? examples->weight[row] : 1;
}

/* Refuses what is malformed. */
int input_check(const saew_examples *examples, saew_extras extras, struct loss loss,
                saew_error *error);

/* Refuses training rows that are too few, or whose labels do not vary. */
int input_check_labels(const saew_examples *examples, saew_extras extras, struct loss loss,
                       saew_error *error);

#endif
