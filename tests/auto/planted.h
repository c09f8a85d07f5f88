/* Streams with a known sparse truth, learned from their gradients through the public interface. */
#ifndef TESTS_PLANTED_H
#define TESTS_PLANTED_H

#include <stdbool.h>

#include "loss/loss.h"
#include "saew.h"

enum {
    MOST_COLUMNS = 200
};

struct planted;

/* Changes a row's features before its label is drawn, or its gradient before it is sent. */
typedef void planted_change(const struct planted *planted, size_t row, double *values);

/* Zeros give independent normal features, a squared loss and one row at a time with no lag. */
struct shape {
    const char *name;
    size_t rows, columns, nonzero;
    double size;  /* the truth's l1 norm */
    double noise; /* the labels' standard deviation; logistic labels have their own */
    struct loss loss;
    double correlation;      /* of neighbouring columns */
    double mean;             /* of every column but the first, which is then 1 */
    double decades;          /* each column's unit is up to this many decades from 1 */
    double label_unit, unit; /* of the labels and of all features; 0 is 1 */
    size_t batch, in_flight; /* rows in a gradient, and gradients on their way; 0 is 1 */
    planted_change *features;
    planted_change *gradient;
    size_t seeds; /* for its median; 0 is the usual number */
    double limit; /* on the median error */
};

struct planted {
    struct shape shape;
    uint64_t seed;
    saew_model *model;
    double truth[MOST_COLUMNS];
    double unit[MOST_COLUMNS];
    size_t strongest; /* the column with the largest weight */
    size_t nonzero;   /* in the last estimate */
};

void planted_start(struct planted *planted, struct shape shape, uint64_t seed);
void planted_new_truth(struct planted *planted);
void planted_learn(struct planted *planted, size_t rows);

/* The mean squared miss of the margin, over that of maximum likelihood told the support and given
 * the shape's rows: 1 is as good as knowing which columns matter. */
double planted_error(struct planted *planted);

struct errors {
    double median, worst, median_nonzero;
};

/* Learns the shape from so many seeds, at most 32. */
struct errors planted_errors(struct shape shape, size_t seeds);

#endif
