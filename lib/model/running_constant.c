#include "model/running_constant.h"

#include "base/bounds.h"
#include "ensemble/median_of_means.h"

/* The sums are halved when they hold this many rows, and this many of the rarer outcome. */
static const double MOST_ROWS = 8192;
static const double MOST_EVENTS = 512;

/* Past the first rows, the intercept moves too little to be worth a logarithm for each. */
enum {
    ROWS_PER_FIT = 16
};

bool running_constant_reserve(struct running_constant *constant, size_t classes)
{
    return block_reserve(&constant->class_weight, classes, sizeof(double));
}

void running_constant_free(struct running_constant *constant)
{
    block_free(&constant->class_weight);
}

double running_constant_rarity(const struct running_constant *constant, struct loss loss)
{
    const struct loss_entry *entry = loss_entry(loss);
    if (!entry->two_classes && !entry->log_link)
        return 1;
    const double others = constant->rows - constant->events;
    const double rarer =
        entry->two_classes && others < constant->events ? others : constant->events;
    return (constant->rows + 1) / (rarer + 1);
}

/* A class that is new counts as if it had come once. */
static double learn_class(struct running_constant *constant, size_t class, double weight)
{
    double *class_weight = constant->class_weight.bytes;
    while (constant->classes <= class)
        class_weight[constant->classes++] = 0;
    const double share = class_weight[class] > 0 ? class_weight[class] / (constant->weight - weight)
                                                 : 1 / constant->rows;
    class_weight[class] += weight;
    return share > 0 && share < 1 ? -log(share) : 0;
}

/* The ratio is Mantel and Haenszel's, which with no offsets is the odds. */
static void add_outcome(struct running_constant *constant, double label, double offset,
                        double weight)
{
    const double surprise = offset == 0 ? 0.5 : 1 / (1 + exp(label > 0 ? offset : -offset));
    *(label > 0 ? &constant->numerator : &constant->denominator) += weight * surprise;
}

/* The ratio is the mean label. Under a log link, an offset divides the label, and weighs the row by
 * the curvature there. */
static void add_to_mean(struct running_constant *constant, struct loss loss, double label,
                        double offset, double weight)
{
    double target = loss_entry(loss)->log_link ? label : label - offset;
    if (loss_entry(loss)->log_link && offset != 0) {
        const double exposure = exp(clip(offset, log(MODEL_LARGEST_VALUE)));
        target = label / exposure;
        weight *= loss_curvature(loss, 0, exposure) / loss_curvature(loss, 0, 1);
    }
    constant->numerator += weight * copysign(peaks_cut(&constant->targets, fabs(target)), target);
    constant->denominator += weight;
}

/* Robbins and Monro's steps, in units of the ratio, which is the mean distance to the labels. */
static void step_to_quantile(struct running_constant *constant, struct loss loss, double target,
                             double weight)
{
    if (constant->denominator == 0)
        constant->intercept = target;
    const double distance = fabs(target - constant->intercept);
    constant->numerator += weight * peaks_cut(&constant->targets, distance);
    constant->denominator += weight;
    const double relative_weight = weight * constant->rows / constant->weight;
    constant->intercept -= relative_weight * loss_slope(loss, constant->intercept, target) *
                           constant->numerator / constant->denominator /
                           sqrt(constant->rows * loss.tau * (1 - loss.tau));
}

static void fit(struct running_constant *constant, struct loss loss)
{
    const struct loss_entry *entry = loss_entry(loss);
    const double numerator = constant->numerator, denominator = constant->denominator;
    const double total = entry->two_classes ? numerator + denominator : denominator;
    if (entry->two_classes && !entry->link)
        constant->intercept = entry->best_margin(numerator - denominator);
    else if (!entry->has_tau && total > 0)
        constant->intercept = loss_link(loss, numerator / total);
}

static void halve(struct running_constant *constant)
{
    constant->rows = floor(constant->rows / 2);
    constant->events = fmin(constant->events / 2, constant->rows);
    constant->weight /= 2;
    constant->numerator /= 2;
    constant->denominator /= 2;
    for (size_t k = 0; k < constant->classes; k++)
        ((double *)constant->class_weight.bytes)[k] /= 2;
}

double running_constant_learn(struct running_constant *constant, struct loss loss, double label,
                              double offset, double weight)
{
    const struct loss_entry *entry = loss_entry(loss);
    if (constant->rows >= MOST_ROWS &&
        constant->rows >= MOST_EVENTS * running_constant_rarity(constant, loss))
        halve(constant);
    constant->rows++;
    constant->events += label > 0;
    constant->weight += weight;
    if (entry->many_classes)
        return learn_class(constant, (size_t)label, weight);

    const double own = loss_value(loss, offset + constant->intercept, label);
    if (entry->two_classes)
        add_outcome(constant, label, offset, weight);
    else if (entry->has_tau)
        step_to_quantile(constant, loss, label - offset, weight);
    else
        add_to_mean(constant, loss, label, offset, weight);
    if (constant->rows < ROWS_PER_FIT || (uint64_t)constant->rows % ROWS_PER_FIT == 0)
        fit(constant, loss);
    return own;
}

void running_constant_transfer(struct running_constant *constant, struct archive *archive)
{
    double *const field[] = {&constant->intercept, &constant->rows,      &constant->events,
                             &constant->weight,    &constant->numerator, &constant->denominator};
    for (size_t i = 0; i < sizeof field / sizeof *field; i++)
        archive_finite(archive, field[i], 1);
    archive_require(archive,
                    constant->events >= 0 && constant->events <= constant->rows &&
                        constant->rows <= 0x1p53,
                    "the constant's count of rows");
    peaks_transfer(&constant->targets, archive);
    archive_size(archive, &constant->classes, MODEL_MOST_CLASSES, "the constant's classes");
    if (archive_loading(archive) && !running_constant_reserve(constant, constant->classes))
        archive_no_memory(archive);
    else if (constant->classes)
        archive_finite(archive, constant->class_weight.bytes, constant->classes);
}
