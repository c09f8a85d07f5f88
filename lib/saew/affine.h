/* A SAEW learner over a model's features and, if wanted, an intercept. The intercept is then the
 * learner's slot 0, which is kept, and feature slot s is the learner's s + 1. */
#ifndef SAEW_AFFINE_H
#define SAEW_AFFINE_H

#include "base/block.h"
#include "saew/settings.h"
#include "saew/status.h"

enum {
    AFFINE_SLOT_BYTES = 128
}; /* about what each schedule holds for a slot */

/* All zeros has no learner, and may be freed. */
struct affine {
    struct learner *learner;
    const struct settings *settings;
    bool intercept;
    struct block slot[2], value; /* rows in the learner's slots: this one, and the next */
    struct sparse_buffer estimate;
};

/* These two return false with no memory. */
bool affine_init(struct affine *affine, const struct settings *settings, bool intercept);
bool affine_reserve(struct affine *affine, size_t slots, size_t widest);
void affine_free(struct affine *affine);

/* Lists the intercept's slot and then these, in one of the two buffers, and prefetches them. */
const uint32_t *affine_slots(struct affine *affine, size_t buffer, const uint32_t *slot,
                             size_t size);

/* `intercept` is the derivative in the intercept. */
void affine_update(struct affine *affine, struct learner_gradient gradient, double intercept);

/* The point at `slot`, or if that is NULL at 0, 1, 2... Both need no reserved width. */
void affine_point(const struct affine *affine, const uint32_t *slot, size_t size, double *point);
double affine_point_intercept(const struct affine *affine);

void affine_free_slot(struct affine *affine, uint32_t slot);

struct sparse affine_estimate(struct affine *affine, double *intercept);
void affine_status(const struct affine *affine, struct model_status *status);
size_t affine_memory(const struct affine *affine);

static inline bool affine_assess(const struct affine *affine, struct sparse weights,
                                 struct assessment *assessment)
{
    return affine->learner->ops->assess(affine->learner, weights, affine->intercept, assessment);
}

#endif
