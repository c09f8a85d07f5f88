#include "model/detail.h"

#include <stdlib.h>

/* 95% of a normal law is within this many standard errors. */
static const double NORMAL_REACH = 1.959964;

static bool assess(const saew_model *model, size_t output, struct sparse weights,
                   struct assessment *assessment)
{
    for (size_t i = 0; i < weights.size; i++)
        assessment[i] = (struct assessment){.unbiased = weights.value[i], .error = INFINITY};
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
    bool done = assessment != NULL;
    for (size_t output = 0, first = 0; done && first < weights.size; output++) {
        const struct sparse own = {output_size[output], weights.slot + first,
                                   weights.value + first};
        done = assess(model, output, own, assessment + first);
        first += own.size;
    }
    for (size_t i = 0; done && i < weights.size; i++) {
        low[i] = assessment[i].unbiased - NORMAL_REACH * assessment[i].error;
        high[i] = assessment[i].unbiased + NORMAL_REACH * assessment[i].error;
    }
    if (done)
        share_importance(weights, assessment, importance);
    free(assessment);
    return done;
}
