#include "row.h"

#include <float.h>

/* A class that the model lacks has no probability. To keep the loss finite it gets this one. */
static const double UNSEEN_PROBABILITY = DBL_EPSILON;

bool row_judge(struct scored_row *row, struct loss loss, const double *margin, size_t classes)
{
    if (loss_entry(loss)->many_classes) {
        const size_t own = (size_t)row->label;
        row->unseen = own >= classes;
        row->margin =
            row->unseen ? log(UNSEEN_PROBABILITY) : softmax_log_odds(margin, classes, own);
        row->right = softmax_likeliest(margin, classes) == own;
    } else {
        row->margin = *margin;
        row->right = (row->margin > 0) == (row->label > 0);
    }
    row->loss = loss_value(loss, row->margin, row->label);
    return isfinite(row->margin) && isfinite(row->loss);
}
