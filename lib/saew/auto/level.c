/* The noise level: the one factor that all coordinates' energies share. It falls by many orders of
 * magnitude as a precise model is learned, and jumps when the truth changes. */
#include "state.h"

/* A session's level counts as a real change, and not as one more sample of the old level, as far as
 * its squared logarithm passes this many times its variance. Some small change is always expected.
 */
static const double SIGNIFICANT = 5;
static const double USUAL_CHANGE = 0.01;

/* A rise whose relative variance is above this is the work of a few rounds. */
static const double SPIKY = 0.4;

/* No step towards the minimum of a quadratic lowers the level by this much. A loss that saturates
 * does, and its rare large gradients are still to come. After this many such sessions they are
 * overdue. */
static const double SATURATED = 1e-3;
static const double FAINT_SESSIONS = 3;

/* The kurtosis is an average over this many rounds for each unit of itself. */
static const double KURTOSIS_ROUNDS = 10;

/* A steady rise by this factor drowns the rare events that there were before. */
static const double DROWNING = 100;

/* Levels past these, for long enough, mean that the gradients come in other units. A fall needs far
 * longer, as rare events leave long runs of small gradients. */
static const double FAR_ABOVE = 1e3;
static const double FAR_BELOW = 1e-7;
static const double RISING_RUN = 16;
static const double FALLING_RUN = 64;
static const double FALLING_RUN_KURTOSES = 20;

/* The logarithm of a squared normal variable has a variance of 4.9. */
static const double WIDEST_LOG_VARIANCE = 25;

static double falling_run(const struct noise *noise)
{
    return FALLING_RUN + FALLING_RUN_KURTOSES * noise->kurtosis;
}

bool level_may_be_falling(const struct stream *stream)
{
    const double run = -stream->noise.run;
    return run > RISING_RUN / 2 && run < falling_run(&stream->noise);
}

/* Other units leave the levels' logarithms as close together as they were. The slopes of a loss
 * that has saturated differ by many orders of magnitude. */
static bool saturated(const struct stream *stream)
{
    const struct noise *noise = &stream->noise;
    const double mean = noise->run_logs / fabs(noise->run);
    return temperature_collapsed(stream) ||
           noise->run_squares / fabs(noise->run) - mean * mean > WIDEST_LOG_VARIANCE;
}

/* Makes the past read as if its gradients had been `factor` times as large. */
static void change_units(struct stream *stream, double factor)
{
    struct noise *noise = &stream->noise;
    const double square = between(1 / VAST, noise->level * factor * factor, VAST) / noise->level;
    factor = sqrt(square);
    noise->units *= factor;
    noise->level *= square;
    noise->highest *= square;
    noise->lowest *= square;
    noise->run = 0;
    noise->patience = noise->recent = 1;
    stream->batches.rare *= square;

    /* The temperature goes as the factor if the loss was scaled, and as its square if the noise
     * was. */
    stream->heat.temperature = greater(stream->heat.temperature * lesser(factor, square), 1 / VAST);
    search_again(stream);
}

enum run level_follow_run(struct stream *stream, const struct verdict *verdict)
{
    struct noise *noise = &stream->noise;
    const bool above = verdict->level * noise->level > FAR_ABOVE * noise->highest;
    const double side = above - (verdict->level < FAR_BELOW);
    if (side * noise->run <= 0)
        noise->run = noise->run_logs = noise->run_squares = 0;
    if (side == 0 || searching(stream))
        return NO_RUN;
    noise->run += side;
    const double logarithm = log(verdict->level);
    noise->run_logs += logarithm;
    noise->run_squares += logarithm * logarithm;
    if (noise->run < RISING_RUN && (-noise->run < falling_run(noise) || saturated(stream)))
        return noise->run > 1 ? IN_RUN : NO_RUN;
    const double geometric = exp(noise->run_logs / fabs(noise->run));
    change_units(stream, sqrt(geometric * (verdict->count > 1 ? 1 : MEAN_OVER_GEOMETRIC)));
    return NEW_UNITS;
}

double level_change(const struct stream *stream)
{
    const struct session *s = &stream->session;
    const struct noise *noise = &stream->noise;
    const double mean = session_level(s);
    const double averaged = 1 + lesser(session_share(stream), 0.9) * (mean - 1);

    /* A session that has met no rare event cannot show how heavy the tails are. */
    const double kurtosis = s->level_squares / s->examples / mean / mean;
    const double spread = greater(mean < 1 ? greater(kurtosis, noise->kurtosis) : kurtosis, 1);
    const double variance = (spread - 1) / s->rounds;
    const double seen = log(mean);
    const double real = greater(seen * seen - SIGNIFICANT * variance, 0) + USUAL_CHANGE;
    const double believed = exp(seen * real / (real + variance));
    if (mean > 1)
        return variance < SPIKY ? greater(averaged, believed) : averaged;

    double change = averaged;
    if (mean > SATURATED || noise->faint >= FAINT_SESSIONS)
        change = lesser(averaged, greater(believed, variance / (1 + variance)));

    /* While the curvature falls along with the level, it is as if one large gradient had been met.
     */
    if (temperature_collapsed(stream))
        change =
            between(stream->heat.curvature_level / stream->memory.rounds / noise->level, change, 1);
    return change;
}

void level_update(struct stream *stream, double change)
{
    const struct session *s = &stream->session;
    struct noise *noise = &stream->noise;
    noise->faint = session_level(s) > SATURATED ? 0 : noise->faint + 1;
    const double mean = greater(session_level(s), change);
    const double kurtosis = s->level_squares / s->examples / mean / mean;
    noise->kurtosis +=
        (kurtosis - noise->kurtosis) * s->rounds / (s->rounds + KURTOSIS_ROUNDS * noise->kurtosis);
    if (change > DROWNING && kurtosis < SPIKY * s->rounds)
        noise->kurtosis = kurtosis;
    noise->kurtosis = greater(noise->kurtosis, 1);

    /* Patience wears off as the stream grows, and as the level takes in what it let through. */
    const double before = 1 - s->rounds / (stream->memory.rounds + 1);
    noise->patience = greater(noise->patience * before * before / greater(change, 1), 1);

    noise->level = between(1 / VAST, noise->level * change, VAST);
    noise->highest = greater(noise->highest, noise->level);
    if (!temperature_collapsed(stream))
        noise->lowest = lesser(noise->lowest, noise->level);
    noise->recent /= change;
}
