#include "constant.h"

/* Beyond this margin, a row of two classes is certain, as far as a double can tell. */
static const double CERTAIN_MARGIN = 40;

enum {
    BISECTIONS = 52,
};

/* The squared loss and the deviances are Bregman divergences: a group's loss at any constant is its
 * loss at its own mean, plus that of its mean at the constant. So rows are pooled one at a time, as
 * Welford does for a variance. Under a log link, an offset divides the label, and weighs the row by
 * the curvature at exp(offset). */
static void pool(struct constant *constant, const struct scored_row *row)
{
    const struct loss loss = constant->loss;
    double label = row->label - row->offset, weight = row_mass(row);
    if (loss_entry(loss)->log_link) {
        const double exposure = loss_prediction(loss, row->offset);
        label = row->label / exposure;
        weight *= loss_curvature(loss, 0, exposure) / loss_curvature(loss, 0, 1);
    }
    const double earlier = constant->pooled.weight, earlier_mean = constant->pooled.mean;
    constant->pooled.weight += weight;
    constant->pooled.mean += (label - earlier_mean) * (weight / constant->pooled.weight);
    const double margin = loss_link(loss, constant->pooled.mean);
    if (earlier > 0 && label != earlier_mean)
        constant->pooled.loss_sum += earlier * loss_value(loss, margin, earlier_mean) +
                                     weight * loss_value(loss, margin, label);
}

bool constant_add(struct constant *constant, const struct scored_row *row)
{
    const struct loss_entry *loss = loss_entry(constant->loss);
    constant->weight += row_mass(row);
    if (loss->two_classes || loss->many_classes)
        constant->class_weight[(size_t)row->label] += row_mass(row);
    if (loss->two_classes)
        return tally_add(&constant->offsets[row->label > 0], row->offset, row_mass(row));
    if (loss->has_tau)
        return tally_add(&constant->residuals, row->label - row->offset, row_mass(row));
    if (!loss->many_classes)
        pool(constant, row);
    return true;
}

static double entropy_sum(const struct constant *constant)
{
    double sum = 0;
    for (size_t k = 0; k < MODEL_MOST_CLASSES; k++)
        if (constant->class_weight[k] > 0)
            sum += constant->class_weight[k] * log(constant->weight / constant->class_weight[k]);
    return sum;
}

static double sum_over_offsets(const struct constant *constant, double intercept,
                               double (*of_row)(struct loss loss, double margin, double label))
{
    double sum = 0;
    for (int label = 0; label < 2; label++) {
        const struct tally_entry *offset = constant->offsets[label].entries.bytes;
        for (size_t at = 0; at < constant->offsets[label].size; at++)
            sum += offset[at].weight * of_row(constant->loss, intercept + offset[at].value, label);
    }
    return sum;
}

/* Bisection on the slope. With one class, the loss falls to 0 as the intercept grows. */
static double two_class_sum(struct constant *constant)
{
    double low = INFINITY, high = -INFINITY;
    for (int label = 0; label < 2; label++) {
        struct tally *tally = &constant->offsets[label];
        if (!tally->size)
            return 0;
        const struct tally_entry *offset = tally_sort(tally);
        low = fmin(low, -offset[tally->size - 1].value - CERTAIN_MARGIN);
        high = fmax(high, -offset[0].value + CERTAIN_MARGIN);
    }
    for (int step = 0; step < BISECTIONS; step++) {
        const double middle = (low + high) / 2;
        *(sum_over_offsets(constant, middle, loss_slope) > 0 ? &high : &low) = middle;
    }
    return sum_over_offsets(constant, low, loss_value);
}

static double quantile_sum(struct constant *constant)
{
    const struct tally_entry *residual = tally_sort(&constant->residuals);
    const size_t size = constant->residuals.size;
    size_t best = 0;
    double below = residual[0].weight, sum = 0;
    while (best + 1 < size && below < constant->loss.tau * constant->weight)
        below += residual[++best].weight;
    for (size_t at = 0; at < size; at++)
        sum += residual[at].weight *
               loss_value(constant->loss, residual[best].value, residual[at].value);
    return sum;
}

double constant_loss(struct constant *constant)
{
    const struct loss_entry *loss = loss_entry(constant->loss);
    const double sum = loss->many_classes  ? entropy_sum(constant)
                       : loss->two_classes ? two_class_sum(constant)
                       : loss->has_tau     ? quantile_sum(constant)
                                           : constant->pooled.loss_sum;
    return sum / constant->weight;
}

double constant_accuracy(const struct constant *constant)
{
    double most = 0;
    for (size_t k = 0; k < MODEL_MOST_CLASSES; k++)
        most = fmax(most, constant->class_weight[k]);
    return most / constant->weight;
}

void constant_free(struct constant *constant)
{
    tally_free(&constant->offsets[0]);
    tally_free(&constant->offsets[1]);
    tally_free(&constant->residuals);
}
