/* The caller's examples, checked, shuffled and scaled, over the features of the training rows. */
#ifndef SAEW_TUNE_COMMON_DATA_H
#define SAEW_TUNE_COMMON_DATA_H

#include "tune/common/rows.h"
#include "tune/common/run.h"

struct column {
    uint64_t index;
    double centre, scale; /* a stored value is (value - centre) / scale */
    double spread;        /* the stored values' standard deviation: 0 for a constant */
};

struct data {
    struct rows train;
    struct rows validation; /* none if the caller gave none */
    struct column *column;
    double label_centre; /* taken off the labels of the squared loss */

    struct data_slot *slot; /* a hash table from index to column */
    size_t slots;
};

int data_load(struct data *data, struct run *run, const saew_examples *train,
              const saew_examples *validation);

/* The column of a feature, or SIZE_MAX if no training row has it. */
size_t data_find(const struct data *data, uint64_t index);

#endif
