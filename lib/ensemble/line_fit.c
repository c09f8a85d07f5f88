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
    const double *margin;
    bool stacks; /* the line leads from the mixture to the margins, and not from them along 1 */
    size_t first, end;
    double prior;
};

static double slope_at(const struct line *line, double at)
{
    const struct refit_data *data = line->data;
    const double *label = data->builder.label.bytes;
    double sum = line->prior * at;
    for (size_t i = line->first; i < line->end; i++) {
        const struct kept_row *kept = refit_data_source(data, i);
        const double from = line->stacks ? kept->estimate + kept->to_mixture : line->margin[i];
        const double direction = line->stacks ? line->margin[i] - from : 1;
        if (isfinite(line->margin[i]) && direction != 0)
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

double fit_shift(const struct refit_data *data, struct loss loss, const double *margin)
{
    const struct loss_entry *entry = loss_entry(loss);
    const double *label = data->builder.label.bytes;
    double least = INFINITY, most = -INFINITY, mean_weight = 0;
    for (size_t i = data->first; i < data->builder.rows; i++) {
        const double target = label[i] - (entry->of_residual ? margin[i] : 0);
        least = fmin(least, target);
        most = fmax(most, target);
        mean_weight += ((const double *)data->builder.weight.bytes)[i] / (double)data->builder.rows;
    }
    struct line line = {.data = data,
                        .loss = loss,
                        .margin = margin,
                        .first = data->first,
                        .end = data->builder.rows};
    if (entry->of_residual)
        return least <= most ? minimise(&line, least, most) : 0;
    if (entry->two_classes || most == 0)
        line.prior = CONSTANT_PRIOR * mean_weight;
    return minimise(&line, -LARGEST_LOG, LARGEST_LOG);
}

double fit_share(const struct refit_data *data, struct loss loss, const double *held_out,
                 size_t first, size_t end)
{
    return minimise(&(struct line){.data = data,
                                   .loss = loss,
                                   .margin = held_out,
                                   .stacks = true,
                                   .first = first,
                                   .end = end},
                    0, 1);
}
