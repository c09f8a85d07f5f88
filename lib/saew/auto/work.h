/* The budget for the work between gradients. Each gradient earns some, the ends of epochs and
 * sessions spend it, and no session ends while it is overdrawn. So that work stays within a
 * multiple of the work on the gradients, in any order of the rows, beyond a first allowance.
 *
 * It is counted in the time that one value of a gradient takes, and never read from a clock, so a
 * replay is exact. */
#ifndef SAEW_AUTO_WORK_H
#define SAEW_AUTO_WORK_H

#include "base/archive.h"

struct work {
    double credit;
};

void work_init(struct work *work);

void work_earn(struct work *work, size_t values);
void work_spend_on_epoch(struct work *work, size_t members);
void work_spend_on_session(struct work *work, size_t members, size_t sampled_values,
                           size_t candidates);

static inline bool work_is_affordable(const struct work *work)
{
    return work->credit >= 0;
}

#endif
