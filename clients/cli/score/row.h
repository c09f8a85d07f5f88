/* A labelled row, and what a model said of it. */
#ifndef CLI_SCORE_ROW_H
#define CLI_SCORE_ROW_H

#include <stdbool.h>

struct scored_row {
    double label; /* 0 or 1 for two classes, and a place for many */
    double weight, count, offset;
    double margin; /* with the offset; for many classes, the log-odds of the row's own */
    double loss;
    bool right;  /* the likeliest class is its own */
    bool unseen; /* the model lacks its class */
};

/* What the row counts for in a mean. */
static inline double row_mass(const struct scored_row *row)
{
    return row->weight * row->count;
}

#endif
