#include "model/detail.h"

#include <stdlib.h>

/* 95% of a normal law is within this many standard errors. */
static const double NORMAL_REACH = 1.959964;
static const double TAIL = 0.025;

/* Errors are themselves estimates, so chance reaches further than a normal law says. A choice is
 * taken to be this many times rarer than it seems. */
static const double CAUTION = 4;

/* Thresholds and truths are taken on a grid of this step, in standard errors. */
static const double KNOT = 0.25;
enum {
    KNOTS = 48,
    THRESHOLDS = 32,
};

/* A weight was chosen for being past a threshold, so its interval reaches further towards 0. The
 * end on that side is the truth t for which P(Z + t > z | |Z + t| > threshold) is TAIL, where z is
 * the weight in standard errors. `z[k]` is the z whose end is at knot k, or 0 until it is needed.
 */
struct selection {
    double z[KNOTS];
};

static double upper_tail(double z)
{
    return erfc(z / M_SQRT2) / 2;
}

/* Its inverse, by bisection. */
static double upper_quantile(double chance)
{
    double z = 0;
    for (int halvings = 0; halvings < 24; halvings++) {
        const double further = z + ldexp(8, -halvings);
        z = upper_tail(further) > chance ? further : z;
    }
    return z;
}

static void selection_init(struct selection *selection, double threshold)
{
    for (int k = 0; k < KNOTS; k++) {
        const double truth = k * KNOT;
        const double chosen = upper_tail(threshold - truth) + upper_tail(threshold + truth);
        selection->z[k] = truth + upper_quantile(TAIL * chosen);
    }
}

/* All in standard errors. `selections` is by threshold. */
static double reach_towards_zero(struct selection *selections, double threshold, double z)
{
    const size_t place = (size_t)fmin(ceil(threshold / KNOT), THRESHOLDS - 1);
    struct selection *selection = selections + place;
    if (selection->z[0] == 0)
        selection_init(selection, (double)place * KNOT);
    if (!(z > selection->z[0]))
        return selection->z[0];
    for (int k = 1; k < KNOTS; k++)
        if (z < selection->z[k])
            return z - KNOT * (k - (selection->z[k] - z) / (selection->z[k] - selection->z[k - 1]));
    return NORMAL_REACH;
}

static int ascending(const void *left, const void *right)
{
    const double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

/* The threshold is taken to be the one that lets in, by chance, as many as the estimate has of
 * weights that chance could explain; and at least one. But most of those have passed it, so it is
 * no higher than their lower quartile. `weak` is scratch space. */
static double search_threshold(const struct assessment *assessment, size_t size, double features,
                               double *weak)
{
    const double beyond_chance = upper_quantile(TAIL / features);
    size_t count = 0;
    for (size_t i = 0; i < size; i++) {
        weak[count] = fabs(assessment[i].unbiased) / assessment[i].error;
        count += weak[count] > 0 && weak[count] < beyond_chance;
    }
    qsort(weak, count, sizeof *weak, ascending);
    const double nulls = fmax(features - (double)(size - count), 1);
    const double threshold = upper_quantile(fmax((double)count, 1) / nulls / 2 / CAUTION);
    return count ? fmin(threshold, weak[count / 4]) : threshold;
}

/* An interval also holds the weight as it is published, which may be shrunk. `given` is by slot,
 * for those below the settings' `slots`: such a weight was not chosen by the rows. A found cross
 * had to beat the best of all the false pairs. */
static void set_intervals(const saew_model *model, const bool *given, struct sparse weights,
                          const struct assessment *assessment, double *low, double *high)
{
    struct selection selections[THRESHOLDS] = {0};
    const double features = (double)model->table.count;
    const double of_features = search_threshold(assessment, weights.size, features, low);
    const double of_crosses = upper_quantile(TAIL / (features * (features + 1) / 2));
    for (size_t i = 0; i < weights.size; i++) {
        const double centre = assessment[i].unbiased, error = assessment[i].error;
        low[i] = -(high[i] = INFINITY);
        if (!assessment_is_valid(assessment[i]) || !isfinite(error))
            continue;
        const uint32_t slot = weights.slot[i];
        const double threshold = slot < model->settings.slots && given[slot] ? 0
                                 : cross_set_know(&model->crosses, slot)     ? of_crosses
                                                                             : of_features;
        const double inner = reach_towards_zero(selections, threshold, fabs(centre) / error);
        low[i] = fmin(centre - (centre > 0 ? inner : NORMAL_REACH) * error, weights.value[i]);
        high[i] = fmax(centre + (centre > 0 ? NORMAL_REACH : inner) * error, weights.value[i]);
    }
}

static bool *given_slots(const struct settings *settings)
{
    bool *given = calloc(settings->slots + 1, sizeof *given);
    const struct sparse lists[] = {sparse_view(&settings->keep), sparse_view(&settings->start)};
    for (size_t k = 0; given && k < 2; k++)
        for (size_t i = 0; i < lists[k].size; i++)
            given[lists[k].slot[i]] = true;
    return given;
}

static bool assess(const saew_model *model, size_t output, struct sparse weights,
                   struct assessment *assessment)
{
    for (size_t i = 0; i < weights.size; i++)
        assessment[i] = unassessed(weights.value[i]);
    const struct row_learner *learner = model->engine.row_learner;
    return learner ? learner->ops->assess(learner, output, weights, assessment)
                   : affine_assess(&model->engine.affine, weights, assessment);
}

/* With no spread known, the features are taken to be in one unit. */
static void share_importance(struct sparse weights, const struct assessment *assessment,
                             double *importance)
{
    bool known = false;
    for (size_t i = 0; i < weights.size; i++)
        known |= assessment[i].spread > 0;
    double sum = 0;
    for (size_t i = 0; i < weights.size; i++)
        sum += importance[i] = fabs(weights.value[i]) * (known ? assessment[i].spread : 1);
    for (size_t i = 0; sum > 0 && i < weights.size; i++)
        importance[i] /= sum;
}

bool detail_compute(const saew_model *model, struct sparse weights, const uint64_t *output_size,
                    double *detail)
{
    double *low = detail, *high = low + weights.size, *importance = high + weights.size;
    struct assessment *assessment = calloc(weights.size + 1, sizeof *assessment);
    bool *given = given_slots(&model->settings);
    bool done = assessment && given;
    for (size_t output = 0, first = 0; done && first < weights.size; output++) {
        const struct sparse own = {output_size[output], weights.slot + first,
                                   weights.value + first};
        if (own.size == 0)
            continue;
        done = assess(model, output, own, assessment + first);
        set_intervals(model, given, own, assessment + first, low + first, high + first);
        first += own.size;
    }
    if (done)
        share_importance(weights, assessment, importance);
    free(given);
    free(assessment);
    return done;
}
