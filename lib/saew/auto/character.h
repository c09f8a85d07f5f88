/* The character of a session's fresh gradients: how large they are, and how much of that is noise
 * and how much their mean. It does not depend on where the model expected them to point. */
#ifndef SAEW_AUTO_CHARACTER_H
#define SAEW_AUTO_CHARACTER_H

#include "saew/auto/active.h"

/* Noise under this share of the squares is only rounding. */
static const double EXACT_SHARE = 1e-12;

/* Rows with a larger inflation are correlated. They are never centred, nor quiet, since their slow
 * mean is a part of their noise. */
static const double CORRELATED = 2.5;

struct character {
    double level;    /* their mean square for one row, over the model's */
    double contrast; /* the squared difference of the session's halves; 1 for independent rows */
    double centring; /* see struct sampled */
    bool quiet;      /* a gradient is nearly all mean, so two say as much as many */
    bool exact;      /* it is all mean, so their covariance says nothing */

    /* Of the lead. */
    double lead_slope; /* its mean gradient */
    bool far;          /* it is an intercept, and so far off that it alone should move */
    bool one_sided;    /* its rows nearly all had the sign of the last session's, or were 0 */
    bool saturated;    /* they all had one slope, as they do beyond the kinks of a loss */
    bool lull;         /* that slope is small, or the noise has paused, as between rare events */
    bool unrelated; /* the others have a large mean without it, so it is no intercept of theirs */
    bool mixed;     /* they had both signs, by enough to cancel */
    bool turned;    /* their sum changed its sign */
};

/* `noisy` says that earlier gradients had noise, not long ago. */
struct character character_of(const struct active *active, double inflation, bool noisy);

#endif
