/* Before mixing, the sparse candidates' margins and that of SAEW's point are clamped to
 *
 *     reference +- (width * the labels' spread + |reference - the labels' centre|)
 *
 * where the reference is one AdaGrad learner's margin. BOA needs bounded losses, and only AdaGrad's
 * margins are bounded by design: SAEW's can be far off while it looks for the problem's scale, and
 * so can a refit's on few rows. The last term leaves extrapolation alone. The early width would cut
 * off the tails of real labels, so it ends once a refit of those has earned most of the weight. */
#ifndef SAEW_ENSEMBLE_CLAMP_H
#define SAEW_ENSEMBLE_CLAMP_H

#include "ensemble/adagrad.h"

static inline double clamp_width(uint64_t rows, struct loss loss, double refit_weight)
{
    const double early = 2, later = 8;
    const uint64_t early_rows = 1024;

    const bool refit_rules = refit_weight > 0.5 && loss_entry(loss)->of_residual;
    return rows < early_rows && !refit_rules ? early : later;
}

static inline void clamp_margins(double *margin, size_t count, double reference, double offset,
                                 double width, const struct adagrad *adagrad)
{
    const double length = width * adagrad->unit + fabs(reference - offset - adagrad->centre);
    for (size_t k = 0; k < count; k++)
        if (fabs(margin[k] - reference) > length)
            margin[k] = reference + copysign(length, margin[k] - reference);
}

#endif
