#include "saew/auto/character.h"

#include <math.h>

/* A member counts towards the level with at most this many times the usual member's, so that one
 * feature whose unit has changed does not decide it. */
static const double WILD = 30;

/* Gradients are quiet if noise is under this share of their squares. */
static const double QUIET_SHARE = 0.2;

/* A member is noiseless if noise is under the first share of one row's square. So many of the
 * members cannot stay so while the intercept of a linear model passes its place. */
static const double NOISELESS_SHARE = 0.01;
static const double NOISELESS_MEMBERS = 0.25;

/* A slope is flat only over rows in which so many of the larger slopes were due. */
static const double FLAT_EVENTS = 0.5;

/* The lead is dominant if its chi-squared is this share of the largest. A feature that grows, as a
 * row number does, has a larger one at first. */
static const double DOMINANT_SHARE = 0.03;

/* A level below this is small. */
static const double SMALL_LEVEL = 0.5;

/* The lead is steady if its squared mean is this share of one row's mean square. A normal residual
 * that is a little over half its spread off has that much. */
static const double STEADY_SHARE = 0.25;

/* Gradients are centred for the sample if some member's mean adds this much to its variance. Among
 * more than a few members one always seems to, so the limit then rises with their number. */
static const double HARMFUL_MEAN = 0.5;
static const double FEW_MEMBERS = 30;

/* Means over the members, weighted by their presence. */
struct levels {
    double rows, scatter; /* these squares over the expected ones */
    double noise_share;   /* the scatter over the squares */
    double noiseless;     /* the share of the members that kept their sign, with next to no noise */
    double largest_mean;  /* the most that one member's mean adds to its variance */
    double largest_sum;   /* the largest squared sum of one member, in standard errors */
};

/* The geometric mean of the members' squares over the expected ones. */
static double usual_ratio(const struct active *active)
{
    const struct member *member = active->members.bytes;
    double logs = 0, weight = 0;
    for (size_t i = 0; i < active->size; i++) {
        if (member[i].fresh.squares > 0) {
            logs += member[i].presence * log(member[i].fresh.squares / expected_squares(active, i));
            weight += member[i].presence;
        }
    }
    return weight > 0 ? exp(logs / weight) : 0;
}

static struct levels measure(const struct active *active)
{
    const struct member *member = active->members.bytes;
    const double wild = WILD * fmax(usual_ratio(active), 1);
    struct levels sums = {0};
    double weight = 0, present = 0;
    for (size_t i = 0; i < active->size; i++) {
        const struct fresh_sums *own = &member[i].fresh;
        weight += member[i].presence;
        if (!(own->squares > 0))
            continue;
        const double share =
            member[i].presence / fmax(expected_squares(active, i), own->squares / wild);
        present += member[i].presence;
        sums.rows += share * row_squares(active, i);
        if (own->sum * member[i].centre_slope > 0 && clear_mean_squares(member + i) > 0 &&
            own->scatter < NOISELESS_SHARE * row_squares(active, i))
            sums.noiseless += 1 / (double)active->size;
        sums.scatter += share * own->scatter;
        sums.noise_share += member[i].presence * own->scatter / own->squares;
        sums.largest_mean = fmax(sums.largest_mean, share * clear_mean_squares(member + i));
        sums.largest_sum = fmax(
            sums.largest_sum,
            own->sum * own->sum / fmax(expected_squares(active, i), row_squares(active, i) / wild));
    }
    sums.rows = weight > 0 ? sums.rows / weight : 1;
    sums.scatter = weight > 0 ? sums.scatter / weight : 1;
    sums.noise_share = present > 0 ? sums.noise_share / present : 1;
    return sums;
}

/* 0 if the session has no two halves. */
static double contrast(const struct active *active)
{
    const struct member *member = active->members.bytes;
    const double early = active->fresh.early_rows, late = active->fresh.rows - early;
    double sum = 0, weight = 0;
    for (size_t i = 0; early > 0 && late > 0 && i < active->size; i++) {
        const struct fresh_sums *own = &member[i].fresh;
        if (own->scatter > 0) {
            const double difference = own->early / early - (own->sum - own->early) / late;
            sum += member[i].presence * difference * difference * early * late / own->scatter;
            weight += member[i].presence;
        }
    }
    return weight > 0 ? sum / weight : 0;
}

/* A batch of b rows has b times one row's share of the squared mean, and that share is the part of
 * the curvature that lies along an intercept. It is left in by the root of (1 - c)^2 b = 1 + c^2.
 * Other means say nothing of the curvature, and are taken out wholly. */
static double centring(const struct active *active, bool of_rows)
{
    const double batch = active->fresh.rows / active->fresh.gradients;
    return !of_rows ? 1 : batch > 1 ? (batch - sqrt(2 * batch - 1)) / (batch - 1) : 0;
}

struct character character_of(const struct active *active, double inflation, bool noisy)
{
    if (active->size == 0)
        return (struct character){.level = 1};
    const struct levels levels = measure(active);
    const struct member *member = (const struct member *)active->members.bytes + active->lead;
    const struct fresh_sums *lead = &member->fresh;
    const double squared = lead->sum * lead->sum, squares = row_squares(active, active->lead);
    const double rows = active->fresh.rows;

    /* Rows of a linear model are never nearly all mean, unless their intercept is far off. Where
     * they are, as in an exact gradient, the intercept is one coordinate among others. */
    const bool of_rows = levels.scatter > QUIET_SHARE * levels.rows;
    const bool dominant =
        squared / expected_squares(active, active->lead) > DOMINANT_SHARE * levels.largest_sum;
    const bool steady =
        squared > squares * (STEADY_SHARE * rows + BALL_SLOPE_ERRORS * inflation * inflation -
                             STEADY_SHARE / 2);
    struct character own = {
        .level = levels.rows,
        .contrast = contrast(active),
        .quiet = levels.noise_share < QUIET_SHARE,
        .exact = levels.noise_share < EXACT_SHARE,
        .lead_slope = lead->sum / rows,
        .far = steady && (of_rows || dominant) && active->has_intercept,
        .one_sided = 2 * squared >= squares * rows && lead->sum * member->centre_slope >= 0,
        .saturated = steady && lead->scatter < sqrt(EXACT_SHARE) * lead->squares,
        .mixed = squared < (1 - EXACT_SHARE) * lead->squares,
        .turned = lead->sum * member->centre_slope < 0,
    };

    /* Between rare events the slope changes with the point, and beyond a kink it does not. */
    const bool flat = pow(own.lead_slope / active->lead_slope - 1, 2) < EXACT_SHARE * EXACT_SHARE &&
                      rows * own.level > FLAT_EVENTS;
    own.lull =
        own.level == 0 || (noisy && own.exact) ||
        (own.saturated && !flat && own.level < SMALL_LEVEL && (!own.exact || active->size == 1));
    own.quiet &= !own.lull && inflation < CORRELATED;
    own.exact &= !own.lull;
    own.unrelated = active->has_intercept && own.turned && rows > active->fresh.gradients &&
                    !own.exact && !dominant && levels.noiseless > NOISELESS_MEMBERS;
    own.far &= !own.unrelated;

    /* A column of ones that the caller keeps for itself shows as a lead with one slope among noise.
     */
    const bool discrete = !own.exact && lead->scatter < EXACT_SHARE * lead->squares;

    /* Gradients between rare events have a mean too, but that is a part of their noise. */
    const bool between = active->has_intercept && own.level < SMALL_LEVEL &&
                         2 * squared > active->fresh.gradients * lead->squares;
    const double harmful = HARMFUL_MEAN * fmax((double)active->size / FEW_MEMBERS, 1);
    if (own.far || own.unrelated ||
        (levels.largest_mean > harmful && !between && inflation < CORRELATED))
        own.centring = centring(active, own.far || discrete ||
                                            (active->has_intercept && of_rows && !own.unrelated));
    return own;
}
