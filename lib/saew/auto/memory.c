/* How much the past counts. It fades a little with each session, and more as the noise falls. To
 * forget is to raise the weight of what is to come, so no coordinate has to be visited. */
#include "state.h"

/* Each session, the past keeps this power of its share. Early points lie far from the optimum,
 * where a quadratic is a poor model of the risk. The price is about 1% more variance. */
static const double FADING = 0.1;

/* Forgetting leaves at least this much, or the next steps would be taken blind. */
static const double LEAST_ROUNDS = 4;
static const double LEAST_ROUND_TRIPS = 2;
static const double LEAST_EXAMPLES = 30;

/* After the level rises, the past is worth more than its number of examples, which steadies the
 * centre against an overshoot. Each session takes away this power of the excess, which is bounded.
 */
static const double EXCESS_REPAID = 0.3;
static const double MOST_EXCESS = 30;

/* A correction's chi-squared may be this much for each coordinate, and this much more. Beyond it, a
 * modest error in the curvature would outweigh the noise, so the past gives way to newer points. */
static const double LEANING_EACH = 2;
static const double LEANING_BASE = 25;
static const double LEANING_LEAST_KEPT = 0.5;

/* Weights beyond this start afresh, long before their squares could overflow. */
static const double HEAVIEST = 1e30;

void memory_forget(struct stream *stream, double factor)
{
    const double least =
        greater(LEAST_ROUNDS * stream->count + LEAST_ROUND_TRIPS * stream->lag, LEAST_EXAMPLES);
    stream->memory.weight /= greater(factor, lesser(least / remembered(stream), 1));
}

/* Scales the candidates' sums and drops those of all others. */
static void new_era(struct automatic *a, double factor)
{
    for (size_t i = 0; i < a->candidate_count; i++) {
        struct coordinate *c = coordinate_of(a, i);
        c->gradient *= factor;
        c->energy *= factor;
        c->point *= factor;
        c->weight *= factor;
    }
    a->ball.era = a->ball.session + 1;
    a->stream.memory.total *= factor;
    a->stream.memory.spread *= factor * factor;
    sample_clear(&a->sample);
}

void memory_erase(struct automatic *a)
{
    new_era(a, 0);
    a->stream.memory.rounds = 0;
}

void memory_age(struct automatic *a, double change)
{
    struct stream *stream = &a->stream;
    struct memory *memory = &stream->memory;
    const double fading = pow(1 - lesser(session_share(stream), 0.5), FADING);
    const double excess = greater(remembered(stream) / memory->examples, 1);
    const double kept = fading * change * pow(excess, -EXCESS_REPAID);

    /* Weighing by inverse variance: what was gathered under more noise counts for less. */
    memory->spread /= change;
    memory_forget(stream, lesser(kept, MOST_EXCESS / excess));
    if (memory->weight > HEAVIEST || memory->weight < 1 / HEAVIEST) {
        new_era(a, 1 / memory->weight);
        memory->weight = 1;
    }
}

void memory_distrust(struct stream *stream, double leaning)
{
    const double allowed = LEANING_EACH * stream->support + LEANING_BASE;
    if (leaning > allowed)
        memory_forget(stream, greater(sqrt(allowed / leaning), LEANING_LEAST_KEPT));
}
