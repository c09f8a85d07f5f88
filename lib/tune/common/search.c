/* The validation loss is not convex in the penalty, and has a kink wherever the support changes. So
 * the search walks down from the empty model, where fits are cheapest and each starts the next,
 * until the loss has clearly turned. Then it closes in on the best probe from the side to which the
 * hypergradient points, or the parabola through its neighbours if there is none. */
#include "tune/common/search.h"

enum {
    MOST_STEPS = 24,
    MOST_REFINEMENTS = 6,
};

/* Each step halves the penalty, which ends at 6e-8 of the largest. */
static const double STEP = M_LN2;

/* One probe this much above the best, or two that are above it at all, end the walk. */
static const double CLEAR_RISE = 0.01;

/* A change of the loss by less than this share of it is not worth a fit. */
static const double NEGLIGIBLE = 2e-5;

/* A rough walk ends at a step that changes the loss by under this many times the fit's own error.
 * Past such a plateau, only weights that separate a few rare rows still grow. The held-out rows may
 * happen to agree with them all, and would then lead the walk down to no penalty. */
static const double PLATEAU = 10;

/* A refinement keeps this share of the bracket from its ends, so that the bracket shrinks. */
static const double BRACKET_MARGIN = 0.15;

/* The share of the progress that the walk stands for, and the steps that it usually takes. */
static const double WALK_SHARE = 0.7, USUAL_STEPS = 6;

static struct probe try_penalty(const struct search *search, double log_penalty, double done)
{
    struct probe probe = {.log_penalty = log_penalty};
    search->evaluate(search->context, &probe);
    const double span = search->progress_to - search->progress_from;
    run_report(search->run, search->progress_from + done * span, probe.loss);
    return probe;
}

/* The minimum of the cubic with both probes' losses and slopes. */
static double interpolate(struct probe best, struct probe other)
{
    const double width = other.log_penalty - best.log_penalty;
    const double first = best.slope * width, last = other.slope * width;
    const double rise = other.loss - best.loss;
    const double square = 3 * rise - 2 * first - last, cube = first + last - 2 * rise;
    const double share = -first / (square + sqrt(fmax(0, square * square - 3 * cube * first)));
    return best.log_penalty + width * fmin(fmax(share, BRACKET_MARGIN), 1 - BRACKET_MARGIN);
}

static double secant(struct probe one, struct probe other)
{
    return (other.loss - one.loss) / (other.log_penalty - one.log_penalty);
}

/* Gives the probes the slopes of the parabola through them, or 0 if two of them are one. */
static void fit_parabola(struct probe *below, struct probe *best, struct probe *above)
{
    const double down = best->log_penalty - below->log_penalty;
    const double up = above->log_penalty - best->log_penalty;
    below->slope = best->slope = above->slope = 0;
    if (down == 0 || up == 0)
        return;
    best->slope = (up * secant(*below, *best) + down * secant(*best, *above)) / (down + up);
    below->slope = 2 * secant(*below, *best) - best->slope;
    above->slope = 2 * secant(*best, *above) - best->slope;
}

static struct probe refine(const struct search *search, struct probe below, struct probe best,
                           struct probe above)
{
    const bool has_slopes = !isnan(best.slope);
    for (int round = 1; round <= MOST_REFINEMENTS && run_may_go_on(search->run); round++) {
        if (!has_slopes)
            fit_parabola(&below, &best, &above);
        struct probe *side = best.slope > 0 ? &below : &above;
        const double predicted_change = best.slope * (side->log_penalty - best.log_penalty);
        if (fabs(predicted_change) / 2 <= fmax(NEGLIGIBLE * best.loss, best.negligible))
            break;
        search->recall(search->state);
        const double done = WALK_SHARE + (1 - WALK_SHARE) * round / MOST_REFINEMENTS;
        const struct probe probe = try_penalty(search, interpolate(best, *side), done);
        if (probe.loss < best.loss) {
            *(side == &below ? &above : &below) = best;
            best = probe;
            search->remember(search->state);
        } else {
            *side = probe;
        }
    }
    return best;
}

/* Tries one step above the guess. That serves as the first step if the loss is still falling there.
 */
static bool jump_to_guess(const struct search *search, const struct probe *empty,
                          struct probe *probe)
{
    if (!(search->guess > 0) || log(search->guess) + 2 * STEP >= empty->log_penalty)
        return false;
    *probe = try_penalty(search, log(search->guess) + STEP, 0);
    if (probe->slope > 0 && probe->loss < empty->loss)
        return true;
    search->recall(search->state);
    return false;
}

struct probe search_penalty(const struct search *search, double largest)
{
    struct probe walk[MOST_STEPS + 1] = {try_penalty(search, log(largest), 0)};
    search->remember(search->state);
    int last = 0, best = 0;
    while (last < MOST_STEPS && !walk[last].is_last && run_may_go_on(search->run)) {
        last++;
        const double done = WALK_SHARE * last / (last + USUAL_STEPS / 2);
        if (last > 1 || !jump_to_guess(search, &walk[0], &walk[1]))
            walk[last] = try_penalty(search, walk[last - 1].log_penalty - STEP, done);
        const struct probe probe = walk[last];
        if (probe.loss < walk[best].loss) {
            best = last;
            search->remember(search->state);
        }
        const bool has_risen = probe.loss > (1 + CLEAR_RISE) * walk[best].loss || last >= best + 2;
        const double slope = isnan(probe.slope) ? secant(probe, walk[last - 1]) : probe.slope;
        const double flat = fmax(NEGLIGIBLE * probe.loss, PLATEAU * probe.negligible);
        const bool is_flat = fabs(slope) <= flat && fabs(probe.loss - walk[last - 1].loss) <= flat;
        if (last > 2 && ((has_risen && slope <= 0) || is_flat))
            break;
    }
    return refine(search, walk[best < last ? best + 1 : best], walk[best],
                  walk[best > 0 ? best - 1 : best]);
}
