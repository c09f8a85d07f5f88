#include "saew/auto/assess.h"

#include <math.h>

#include "saew/auto/session.h"

/* By seat, the share of a member's sum of squares that the intercept's gradient leaves. */
static void centred_shares(const struct automatic *a, double *share)
{
    const struct coordinate *coordinates = a->coordinates.bytes;
    double squares[ACTIVE_MOST + 1] = {0}, products[ACTIVE_MOST + 1] = {0};
    for (size_t place = 0; place < a->sample.size; place++) {
        const struct sparse gradient = sample_gradient(&a->sample, place);
        const double slope = gradient.size && gradient.slot[0] == 0 ? gradient.value[0] : 0;
        for (size_t i = 0; i < gradient.size; i++) {
            squares[coordinates[gradient.slot[i]].seat] += gradient.value[i] * gradient.value[i];
            products[coordinates[gradient.slot[i]].seat] += gradient.value[i] * slope;
        }
    }
    const double constant = squares[coordinates[0].seat];
    for (size_t seat = 1; seat <= a->active.size; seat++)
        if (squares[seat] > 0 && constant > 0)
            share[seat] = fmax(1 - products[seat] / squares[seat] * products[seat] / constant, 0);
}

bool auto_assess(const struct learner *learner, struct sparse weights, bool intercept,
                 struct assessment *assessment)
{
    const struct automatic *a = (const struct automatic *)learner;
    const struct coordinate *coordinates = a->coordinates.bytes;
    const struct member *members = a->active.members.bytes;
    double share[ACTIVE_MOST + 1];
    for (size_t seat = 0; seat <= ACTIVE_MOST; seat++)
        share[seat] = 1;
    if (intercept && coordinates[0].seat)
        centred_shares(a, share);
    const double unit = intercept && coordinates[0].squares > 0 ? coordinates[0].squares : 1;
    for (size_t i = 0; i < weights.size; i++) {
        const struct coordinate *own = coordinates + weights.slot[i] + intercept;
        const double squares = own->squares * (own->seat ? members[own->seat - 1].residual : 1);
        assessment[i].spread = sqrt(own->squares * share[own->seat] / unit);
        if (squares > 0 && a->dispersion.value > 0)
            assessment[i].error = a->dispersion.value * sqrt(a->memory.inflation / squares);
    }
    return true;
}
