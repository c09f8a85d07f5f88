/* Estimates the temperature, the gradients' variance over the risk's curvature.
 *
 * The lever d is the point less the average point. The "work" of a round, d . (gradient - average
 * gradient), has the mean d'Hd for the Hessian H, and the variance d'Sd for the gradients'
 * covariance S. The temperature is the ratio of the two. Wandering in the ball thus measures it. */
#include "state.h"

/* Earlier sessions count for less, and never for so much that the estimate stops following. */
static const double CERTAINTY_KEPT = 0.85;
static const double MOST_CERTAINTY = 200;
static const double LEAST_CERTAINTY = 0.5;

/* When the level changes it is the noise that has, as a rule, and the temperature follows it. But
 * the curvature may have too, by up to this power of the change. */
static const double CURVATURE_POWER = 0.5;

/* A session this many standard deviations from what was expected overrules the earlier ones. */
static const double SURPRISE = 3;

/* Too high a temperature does the harm, so it rises by less in one session than it may fall. */
static const double LARGEST_RISE = 2;
static const double LARGEST_FALL = 100;

/* While the optimum moves, the work says nothing but that the ball may be too small. */
static const double DRIFTING_RISE = 1.2;

/* The variance is half the actual one, as the energies are. Past this kurtosis the actual one rests
 * on so few rounds that it may only lower the temperature. */
static const double HEAVY_KURTOSIS = 8;

/* Where a loss has saturated, both the work and the actual variance are near zero. This share of
 * the variance at the usual level is added, against the actual one's own noise. */
static const double USUAL_VARIANCE_SHARE = 0.2;

/* A session has overshot if moving off the average point cost this many times what wandering alone
 * would, and so many standard deviations more. */
static const double OVERSHOT_FACTOR = 1.5;
static const double OVERSHOT_DEVIATIONS = 2;

/* The trust region of the correction, in noise variances for each example. It shrinks after an
 * overshoot, comes back to the usual, and goes past that only by doubling what was just used. */
static const double USUAL_DARING = 0.2;
static const double LEAST_DARING = 0.02;
static const double DARING_FACTOR = 4;

/* The curvature is held above its steepest times this, over the number of rounds. A logistic loss
 * that has met one class only then moves as the logarithm of the rounds, and not in proportion to
 * them. */
static const double FLATTENING_ROUNDS = 5;
static const double FIRST_FLATTENING = 0.2;
static const double COLLAPSE = 8;

/* Only a curvature that was measured with this certainty can be the steepest. */
static const double SURE = 5;

/* The search starts again after this many sessions that pulled one way, by so many standard
 * deviations, without halving the level, and with less than this factor gained since the last one.
 */
static const double STUCK_SESSIONS = 8;
static const double STUCK_DEVIATIONS = 2;
static const double STUCK_GAIN = 30;

bool temperature_overshot(const struct stream *stream, double change)
{
    const struct session *s = &stream->session;
    const double level = greater(session_level(s), change);
    const double wandering = s->boldness / 2 * session_share(stream) * stream->heat.temperature;
    return s->cost >
           OVERSHOT_FACTOR * wandering * level + OVERSHOT_DEVIATIONS * sqrt(s->variance * level);
}

bool temperature_collapsed(const struct stream *stream)
{
    return stream->noise.level / stream->heat.temperature * COLLAPSE < stream->heat.curvature;
}

static double variance_of(const struct stream *stream)
{
    const struct session *s = &stream->session;
    const double actual = s->actual_variance / session_level(s);
    const double light = lesser(HEAVY_KURTOSIS / stream->noise.kurtosis, 1);
    const double mixed = s->variance + light * light / 2 * greater(actual - s->variance, 0);
    return lesser(mixed, USUAL_VARIANCE_SHARE * s->variance + actual);
}

static void regress(struct stream *stream, double change, bool overshot, bool drifted)
{
    const struct session *s = &stream->session;
    struct heat *heat = &stream->heat;
    const double variance = variance_of(stream);

    /* The average gradient is taken off every row alike, whatever its features: that is noise too.
     */
    const double unevenness = variance > 0 ? 2 * s->usual_squares / variance : 0;

    /* In units of the temperature so far. Each coordinate of the support has followed the noise of
     * the average gradient, which adds one nat of work over the examples remembered. */
    const double level = greater(greater(session_level(s), change), 1) + unevenness;
    const double information = variance / heat->temperature / heat->temperature / level;
    const double bias = stream->support * session_share(stream);
    const double work = (s->work / heat->temperature - bias) / level;

    const double doubt = CURVATURE_POWER * log(change);
    double certainty =
        1 / (1 / lesser(CERTAINTY_KEPT * heat->certainty, MOST_CERTAINTY) + doubt * doubt);
    const double miss = work - information;

    /* A convex risk never gives negative work unless its optimum moves. */
    if (miss < 0 && (drifted || overshot || work < -SURPRISE * sqrt(information))) {
        heat->temperature *= overshot ? 1 : DRIFTING_RISE;
        heat->certainty = greater(certainty, 1);
        return;
    }
    if (miss * miss > SURPRISE * SURPRISE * information * (1 + information / certainty))
        certainty = lesser(certainty, 1);

    /* The mode of the posterior, for normal work and a gamma prior on the ratio r of the
     * temperature so far to the true one: information r^2 - (work - certainty) r - certainty = 0.
     */
    const double b = work - certainty;
    const double root = sqrt(b * b + 4 * information * certainty);
    double ratio = b > 0 ? (b + root) / (2 * information) : 2 * certainty / (root - b);
    ratio = ratio > 0 && ratio < INFINITY ? between(1 / LARGEST_RISE, ratio, LARGEST_FALL) : 1;
    heat->temperature /= ratio;
    heat->certainty =
        greater(certainty + lesser(information * ratio * ratio, MOST_CERTAINTY), LEAST_CERTAINTY);
}

static void hold_curvature(struct stream *stream)
{
    struct heat *heat = &stream->heat;
    const double level = stream->noise.level;
    const double flattest =
        heat->curvature * lesser(FLATTENING_ROUNDS / stream->memory.rounds, FIRST_FLATTENING);
    heat->temperature = lesser(heat->temperature, level / flattest);
    if (heat->certainty > SURE && level / heat->temperature > heat->curvature) {
        heat->curvature = level / heat->temperature;
        heat->curvature_level = level;
    }
}

static bool stuck(struct stream *stream)
{
    const struct session *s = &stream->session;
    struct heat *heat = &stream->heat;
    const double level = session_level(s) * stream->noise.level;
    const bool pulled = s->cost < -STUCK_DEVIATIONS * sqrt(s->variance * session_level(s));
    if (!pulled || heat->stuck == 0 || level < heat->stuck_level / 2) {
        heat->stuck = 0;
        heat->stuck_level = level;
    }
    heat->stuck += pulled && level * STUCK_GAIN > heat->curvature_level;
    return heat->stuck > STUCK_SESSIONS;
}

void temperature_update(struct stream *stream, double change, bool overshot, bool drifted)
{
    const struct session *s = &stream->session;
    struct heat *heat = &stream->heat;
    if (s->uncoupled > 0)
        heat->coupling = greater(between(1, s->coupled / s->uncoupled, VAST), sqrt(heat->coupling));
    if (overshot)
        heat->daring = greater(heat->dared / DARING_FACTOR, LEAST_DARING) / greater(change, 1);
    else
        heat->daring =
            greater(lesser(DARING_FACTOR * heat->daring, USUAL_DARING), 2 * heat->dared / change);

    regress(stream, change, overshot, drifted);
    hold_curvature(stream);
    heat->temperature = between(1 / VAST, heat->temperature * change, VAST);
    if (stuck(stream))
        search_again(stream);
}
