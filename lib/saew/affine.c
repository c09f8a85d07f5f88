#include "saew/affine.h"

#include <math.h>

/* What is left of a sum that cancels is less than the first for each row, in single precision. It
 * has at most so many significant bits, or else is below the third share of the other values. */
static const double ROUNDING = 1e-5;
static const int ROUNDING_BITS = 14;
static const double DOUBLE_ROUNDING = 1e-13;

struct learner *settings_learner(const struct settings *settings, bool intercept)
{
    struct constants constants = settings->constants;
    constants.dimension += constants.dimension && intercept;
    struct learner *learner =
        SCHEDULES[settings->schedule].create(settings->max_nonzero, &constants);
    if (!learner)
        return NULL;
    if (!learner->ops->reserve(learner, settings->slots + intercept, intercept)) {
        learner->ops->free(learner);
        return NULL;
    }
    if (intercept)
        learner->ops->keep(learner, 0);
    if (intercept && settings->start_intercept != 0)
        learner->ops->start(learner, 0, settings->start_intercept);
    const struct sparse keep = sparse_view(&settings->keep), start = sparse_view(&settings->start);
    for (size_t i = 0; i < keep.size; i++)
        learner->ops->keep(learner, keep.slot[i] + intercept);
    for (size_t i = 0; i < start.size; i++)
        learner->ops->start(learner, start.slot[i] + intercept, start.value[i]);
    return learner;
}

bool affine_init(struct affine *affine, const struct settings *settings, bool intercept)
{
    *affine = (struct affine){.learner = settings_learner(settings, intercept),
                              .settings = settings,
                              .intercept = intercept};
    return affine->learner && affine_reserve(affine, settings->slots, 0);
}

bool affine_reserve(struct affine *affine, size_t slots, size_t widest)
{
    if (!affine->intercept)
        return affine->learner->ops->reserve(affine->learner, slots, widest);
    return affine->learner->ops->reserve(affine->learner, slots + 1, widest + 1) &&
           block_reserve(&affine->slot[0], widest + 1, sizeof(uint32_t)) &&
           block_reserve(&affine->slot[1], widest + 1, sizeof(uint32_t)) &&
           block_reserve(&affine->value, widest + 1, sizeof(double)) &&
           sparse_reserve(&affine->estimate, slots);
}

void affine_free(struct affine *affine)
{
    if (affine->learner)
        affine->learner->ops->free(affine->learner);
    block_free(&affine->slot[0]);
    block_free(&affine->slot[1]);
    block_free(&affine->value);
    sparse_free(&affine->estimate);
    affine->learner = NULL;
}

const uint32_t *affine_slots(struct affine *affine, size_t buffer, const uint32_t *slot,
                             size_t size)
{
    uint32_t *shifted = affine->slot[buffer].bytes;
    shifted[0] = 0;
#pragma omp simd
    for (size_t i = 0; i < size; i++)
        shifted[i + 1] = slot[i] + 1;
    affine->learner->ops->prefetch(affine->learner, shifted + 1, size);
    return shifted;
}

/* A loss that ignores the intercept, such as Cox's, leaves rounding errors for its gradient. The
 * learner knows no units, and would fit those. */
static bool is_rounding(struct learner_gradient gradient, double intercept)
{
    if (fabs(intercept) > ROUNDING * (double)gradient.count)
        return false;
    const double bits = ldexp(frexp(intercept, &(int){0}), ROUNDING_BITS);
    const double share = bits == trunc(bits) ? ROUNDING : DOUBLE_ROUNDING;
    for (size_t i = 0; i < gradient.size; i++)
        if (fabs(intercept) < share * fabs(gradient.value[i]))
            return true;
    return false;
}

void affine_update(struct affine *affine, struct learner_gradient gradient, double intercept)
{
    if (affine->intercept) {
        double *value = affine->value.bytes;
        value[0] = is_rounding(gradient, intercept) ? 0 : intercept;
        memcpy(value + 1, gradient.value, gradient.size * sizeof *value);
        if (gradient.slot)
            gradient.slot = affine_slots(affine, 0, gradient.slot, gradient.size);
        gradient.value = value;
        gradient.size++;
    }
    affine->learner->ops->update(affine->learner, &gradient);
}

void affine_point(const struct affine *affine, const uint32_t *slot, size_t size, double *point)
{
    enum {
        BATCH = 256
    };
    const struct learner *learner = affine->learner;
    if (!affine->intercept) {
        learner->ops->point(learner, slot, size, point);
        return;
    }
    for (size_t first = 0; first < size; first += BATCH) {
        uint32_t shifted[BATCH];
        const size_t count = size - first < BATCH ? size - first : BATCH;
        for (size_t i = 0; i < count; i++)
            shifted[i] = (slot ? slot[first + i] : (uint32_t)(first + i)) + 1;
        learner->ops->point(learner, shifted, count, point + first);
    }
}

double affine_point_intercept(const struct affine *affine)
{
    double intercept = affine->settings->start_intercept;
    if (affine->intercept)
        affine->learner->ops->point(affine->learner, NULL, 1, &intercept);
    return intercept;
}

void affine_free_slot(struct affine *affine, uint32_t slot)
{
    affine->learner->ops->free_slot(affine->learner, slot + affine->intercept);
}

struct sparse affine_estimate(struct affine *affine, double *intercept)
{
    const struct sparse all = affine->learner->ops->estimate(affine->learner);
    *intercept = affine->intercept ? 0 : affine->settings->start_intercept;
    if (!affine->intercept)
        return all;
    affine->estimate.size = 0;
    for (size_t i = 0; i < all.size; i++) {
        if (sparse_slot(all, i) == 0)
            *intercept = all.value[i];
        else
            sparse_append(&affine->estimate, sparse_slot(all, i) - 1, all.value[i]);
    }
    return sparse_view(&affine->estimate);
}

void affine_status(const struct affine *affine, struct model_status *status)
{
    const struct learner_status own = affine->learner->ops->status(affine->learner);
    status->session = own.session;
    status->radius = own.radius;
    status->clipped = own.clipped;
    status->ignored = own.ignored;
    status->restarts = own.restarts;
    if (own.warning)
        status->warning[status->warning_count++] = own.warning;
    status->error_bound = own.error_bound > 0 ? own.error_bound : NAN;
}

/* The estimate's blocks are left out: only the pages under its few non-zeros are ever touched. */
size_t affine_memory(const struct affine *affine)
{
    return affine->learner->ops->status(affine->learner).memory + affine->slot[0].size +
           affine->slot[1].size + affine->value.size;
}
