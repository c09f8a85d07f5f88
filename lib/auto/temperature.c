/* Estimates the temperature, the gradients' variance over the risk's curvature.
 *
 * Let d be the point less the average point. The "work" of a round, d . (gradient - average
 * gradient), has the mean d'Hd for the Hessian H, and the variance d'Sd for the gradients'
 * covariance S. The temperature is the ratio of the two. Wandering in the ball thus measures it. */
#include "state.h"

/* Earlier sessions count for less, and never for so much that the estimate stops following. */
static const double CERTAINTY_KEPT = 0.85;
static const double MOST_CERTAINTY = 200;

/* A session this many standard deviations from what was expected overrules the earlier ones. */
static const double SURPRISE = 3;

void temperature_observe(struct session *session, const struct measures *measures, double examples,
                         struct verdict verdict)
{
    const double trust = verdict.trust;
    const double weighed = trust * examples;
    session->work += trust * measures->lever - weighed * measures->lever_usual;

    /* Dividing by the round's own level leaves what the features alone contribute. */
    const double steady = trust / verdict.level;
    session->actual += trust * trust * measures->lever_noise * measures->lever_noise;
    session->variance += steady * measures->lever_noise * measures->lever_noise;
    session->offset_variance += steady * measures->offset_noise * measures->offset_noise;
    session->offset_variance_apart += trust * measures->offset_squares;
}

bool temperature_overshot(const struct automatic *a, double level)
{
    const struct session *s = &a->session;
    const double wander = 0.5 * s->boldness * s->examples * a->stream.weight / a->stream.memory;
    const double noise = fmax(s->level / s->examples, level);
    return s->cost > 1.5 * wander * a->stream.temperature * noise + 2 * sqrt(s->variance * noise);
}

void temperature_update(struct automatic *a, double level, bool drifted)
{
    struct stream *stream = &a->stream;
    const struct session *s = &a->session;

    const double variance =
        fmin(s->variance, 0.2 * s->variance + s->actual / (s->level / s->examples));
    if (s->offset_variance_apart > 0)
        stream->coupling =
            fmax(fmax(s->offset_variance / s->offset_variance_apart, 1), sqrt(stream->coupling));

    /* Where the level changes, it is the noise that has changed, as a rule, and not the curvature.
     */
    const double expected = stream->temperature;
    const double noise = fmax(fmax(s->level / s->examples, level), 1);
    const double information = variance / expected / expected / noise;
    const double bias = 1 * stream->support * s->examples * stream->weight / stream->memory;
    const double work = (s->work / expected - bias) / noise;
    double certainty = fmin(CERTAINTY_KEPT * stream->certainty, MOST_CERTAINTY);
    certainty = 1 / (1 / certainty + 0.25 * log(level) * log(level));
    const double miss = work - information;
    if (miss < 0 &&
        (drifted || (1 > 0 && a->stream.caution >= 2) || work < -SURPRISE * sqrt(information))) {
        stream->temperature *= a->stream.caution >= 2 ? 1 : 1.2;
        stream->certainty = fmax(certainty, 1);
        return;
    }
    if (miss * miss > SURPRISE * SURPRISE * information * (1 + information / certainty))
        certainty = fmin(certainty, 1);

    /* The mode of the posterior, for normal work and a gamma prior on the ratio r of the expected
     * temperature to the true one: information r^2 - (work - certainty) r - certainty = 0. */
    const double b = work - certainty;
    const double root = sqrt(b * b + 4 * information * certainty);
    double ratio = b > 0 ? (b + root) / (2 * information) : 2 * certainty / (root - b);
    if (!(ratio > 0 && ratio < INFINITY))
        ratio = 1;
    ratio = fmin(fmax(ratio, 1 / 4), 100);
    stream->temperature = fmin(fmax(expected / ratio, 1e-100), 1e100);
    stream->certainty = fmax(certainty + fmin(information * ratio * ratio, MOST_CERTAINTY), 0.5);
}
