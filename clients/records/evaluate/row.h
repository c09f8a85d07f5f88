/* A labelled row, and what a model said of it. */
#ifndef RECORDS_EVALUATE_ROW_H
#define RECORDS_EVALUATE_ROW_H

#include "model/host.h"

struct scored_row {
    double label; /* 0 or 1 for two classes, and a place for many */
    double weight, count, offset;
    double margin; /* with the offset; for many classes, the log-odds of the row's own */
    double loss;
    bool right;  /* the likeliest class is its own */
    bool unseen; /* the model lacks its class */
};

/* Given its label, sets the row's margin and what follows from it. `margin` has one value or, for
 * many classes, `classes` of them. Returns false if the prediction is too large to score. */
bool row_judge(struct scored_row *row, struct loss loss, const double *margin, size_t classes);

/* What the row counts for in a mean. */
static inline double row_mass(const struct scored_row *row)
{
    return row->weight * row->count;
}

#endif
