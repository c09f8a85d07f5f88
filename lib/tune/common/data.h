/* The caller's examples, checked, shuffled and scaled, over the features of the training rows. */
#ifndef SAEW_TUNE_COMMON_DATA_H
#define SAEW_TUNE_COMMON_DATA_H

#include "tune/common/design.h"
#include "tune/common/run.h"

struct column {
    uint64_t index;
    double centre, scale; /* a stored value is (value - centre) / scale */
    double deviation;     /* the stored values' standard deviation: 0 for a constant */
};

struct data {
    struct design train;
    struct design validation; /* none if the caller gave none */
    struct column *column;
    struct contrast *contrast; /* by column, or NULL: see contrasts.h */
    double label_centre;       /* taken off the labels of the squared loss */

    struct map *features; /* from index to slot */
    uint32_t *column_of;  /* by slot */
};

int data_load(struct data *data, struct run *run, const saew_examples *train,
              const saew_examples *validation);

/* The column of a feature, or SIZE_MAX if no training row has it. */
size_t data_find(const struct data *data, uint64_t index);

#endif
