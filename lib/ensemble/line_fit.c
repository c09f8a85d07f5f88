#include "ensemble/line_fit.h"

enum {
    BISECTIONS = 64
};

/* The exponential of more is not finite. */
static const double LARGEST_LOG = 700;

/* Rows of one class, or counts of 0, have no best constant. A normal prior of this precision, in
 * rows, gives the unseen outcome a chance of about 1 in their number. */
static const double CONSTANT_PRIOR = 0.2;

struct line {
    const struct refit_data *data;
    struct loss loss;
    const double *held_out; /* NULL for the constant */
    size_t first;
    double prior;
};

static double slope_at(const struct line *line, double at)
{
    const struct refit_data *data = line->data;
    const double *label = data->builder.label.bytes;
    const struct past_margins *past = data->past.bytes;
    double sum = line->prior * at;
    for (size_t i = line->first; i < data->builder.rows; i++) {
        const double from = line->held_out ? past[i].mixture : refit_data_offset(data, i);
        const double direction = line->held_out ? line->held_out[i] - from : 1;
        if (isfinite(direction) && direction != 0)
            sum += refit_data_weight(data, i) * direction *
                   loss_slope(line->loss, from + at * direction, label[i]);
    }
    return sum;
}

/* The loss is convex along the line, so its slope rises. */
static double minimise(const struct line *line, double low, double high)
{
    for (int step = 0; step < BISECTIONS; step++) {
        const double middle = (low + high) / 2;
        *(slope_at(line, middle) < 0 ? &low : &high) = middle;
    }
    return low;
}

double fit_constant(const struct refit_data *data, struct loss loss)
{
    const struct loss_entry *entry = loss_entry(loss);
    const double *label = data->builder.label.bytes;
    double least = INFINITY, most = -INFINITY, mean_weight = 0;
    for (size_t i = 0; i < data->builder.rows; i++) {
        const double target = label[i] - (entry->of_residual ? refit_data_offset(data, i) : 0);
        least = fmin(least, target);
        most = fmax(most, target);
        mean_weight += ((const double *)data->builder.weight.bytes)[i] / (double)data->builder.rows;
    }
    struct line line = {.data = data, .loss = loss};
    if (entry->of_residual)
        return minimise(&line, least, most);
    if (entry->two_classes || most == 0)
        line.prior = CONSTANT_PRIOR * mean_weight;
    return minimise(&line, -LARGEST_LOG, LARGEST_LOG);
}

double fit_share(const struct refit_data *data, struct loss loss, const double *held_out,
                 size_t first)
{
    return minimise(
        &(struct line){.data = data, .loss = loss, .held_out = held_out, .first = first}, 0, 1);
}
