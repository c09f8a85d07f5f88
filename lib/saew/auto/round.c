/* One gradient's way through the learner: it is admitted, measured, learned and counted. */
#include "state.h"

/* How quickly the usual count and lag follow the stream. One late gradient barely moves the lag. */
static const double COUNT_RATE = 0.125;
static const double LAG_RATE = 0.25;

/* A session's centre lies far from the last one's while what is in flight is more than this share
 * of its length. Gradients from the old ball would then be set against the wrong point. */
static const double SHORT_SESSION = 0.1;

/* A gradient counts in full up to this share of a session's length in age, or twice the usual lag.
 * Its weight then falls as the square, and ends at OLDEST times that age. */
static const double FRESH_SHARE = 0.25;
static const double OLDEST = 8;

/* A coordinate's scale is an average over the later half of the rounds, up to this many, however
 * little of the evidence is remembered. */
static const double SCALE_ROUNDS = 200;

/* `recent` is an average over this many rounds for each unit of kurtosis. */
static const double RECENT_ROUNDS = 3;

/* In a batch, a round's level holds for all its coordinates only if about this many vote on it. */
static const double STEADY_VOTERS = 30;

/* A first value is dropped if its square is over this many times the second one's. In a batch it
 * holds the mean as well as the noise, so less is enough. */
static const double FIRST_VALUE_LIMIT = 1e4;
static const double FIRST_BATCH_LIMIT = 10;

/* A batch is dense if it touches at least this share of the coordinates. */
static const double DENSE_SHARE = 0.25;

static double freshness(const struct stream *stream, double lag)
{
    const double horizon =
        greater(2 * (stream->lag + stream->count), FRESH_SHARE * stream->session.length);
    if (lag <= horizon)
        return 1;
    return lag < OLDEST * horizon ? (horizon / lag) * (horizon / lag) : 0;
}

/* Returns the weight that the gradient's age leaves it, which may be none. */
static double admit(struct automatic *a, const struct round *round, double count, double lag)
{
    struct stream *stream = &a->stream;
    struct session *session = &stream->session;
    stream->count += (count - stream->count) * (stream->count > 0 ? COUNT_RATE : 1);
    stream->lag += (lesser(lag, 2 * (stream->lag + stream->count)) - stream->lag) * LAG_RATE;

    const bool own = lag <= session->arrived;
    const bool jumped = searching(stream) ? stream->search.direction != 0
                                          : lag + count > SHORT_SESSION * session->length;
    session->arrived += count;
    const double fresh = !own && jumped ? 0 : freshness(stream, lag);
    stream->ignored += fresh == 0;
    if (fresh == 0 || count == 1)
        return fresh;

    /* A batch's noise is its difference from the one before, which must be from the same ball. */
    const bool moved_on = jumped && !session->primed && stream->search.direction <= 0 &&
                          (double)round->size > DENSE_SHARE * a->ball.seen;
    if (stream->batches.count > 0 && !moved_on)
        return fresh;
    batch_prime(a, round, count);
    session->primed = 1;
    return 0;
}

/* The evidence's memory over the scales', which is the longer. */
static double agility_of(const struct stream *stream)
{
    const double rounds = greater(remembered(stream) / stream->count, 1);
    return lesser(rounds / between(1, stream->memory.rounds / 2, SCALE_ROUNDS), 1);
}

/* Brings the measures to what they would be for a row of weight 1, in today's units. */
static void standardise(const struct stream *stream, const struct round *round,
                        struct measures *measures, double weight)
{
    const double inverse = 1 / weight;
    measures->offset *= inverse;
    measures->offset_noise *= inverse;
    measures->offset_variance *= round->variance * inverse * inverse;
    measures->lever *= inverse;
    measures->lever_noise *= inverse;
    measures->lever_usual *= stream->noise.units;
}

/* A round's energy is half what it had, and half what it would have had at the usual level. With
 * the first half alone, a rare feature that has only met small residuals would seem to have no
 * curvature. With the second alone, one that has met a single large residual would seem
 * significant. */
static double energy_factor(const struct stream *stream, const struct verdict *verdict)
{
    const double own = verdict->trust * verdict->trust / verdict->weight / stream->noise.recent;
    return (own + 1 / verdict->steady) / (2 * verdict->weight * verdict->weight);
}

static void learn(struct automatic *a, const struct round *round, const struct measures *measures,
                  const struct verdict *verdict, double agility)
{
    struct stream *stream = &a->stream;
    struct memory *memory = &stream->memory;
    const struct session *session = &stream->session;
    const double weight = memory->weight * verdict->trust;
    const double energy = energy_factor(stream, verdict) / stream->noise.level;
    const double rate = verdict->trust * session->reach;
    const struct lesson lesson = {
        .rate = rate / verdict->weight,
        .mixture = between(-0.5, rate * measures->offset / a->ball.radius, 0.5),
        .gradient = weight / (verdict->weight * stream->noise.units),
        .energy = weight * energy,
        .weight = weight * verdict->count,
        .inertia = 1 - agility,
        .quiet = verdict->level / (verdict->count > 1 ? FIRST_BATCH_LIMIT : FIRST_VALUE_LIMIT),
        .point_score = session->bar / (session->reach * stream->heat.temperature),
        .gradient_score = session->bar * session->reach * stream->noise.units / memory->weight,
    };
    uint32_t *found = (uint32_t *)round_array(a, round->size, FOUND);
    const size_t size = a->kernel->learn(&a->ball, a->coordinates.bytes, round, &lesson, found);
    for (size_t i = 0; i < size; i++)
        candidates_enlist(a, found[i]);

    /* Before any coordinate can vote, nothing tells an outlier from the rest. */
    if (memory->rounds > YOUNG_ROUNDS + 1)
        sample_offer(&a->sample, round, lesson.weight, energy / verdict->count);
    memory->total += lesson.weight;
    memory->spread += lesson.weight * weight * verdict->level;
}

static void steady(struct noise *noise, const struct measures *measures, struct verdict *verdict)
{
    const double heard = verdict->trust * verdict->trust * verdict->level;
    noise->recent += (heard - noise->recent) / (RECENT_ROUNDS * noise->kurtosis);
    verdict->steady = verdict->level;
    if (verdict->count > 1) {
        const double usual = noise->recent / (verdict->cut * verdict->cut);
        verdict->steady = (measures->voters * verdict->level + STEADY_VOTERS * usual) /
                          (measures->voters + STEADY_VOTERS);
    }
}

void round_learn(struct automatic *a, const struct learner_gradient *gradient)
{
    struct stream *stream = &a->stream;
    const double count = (double)gradient->count;
    const double weight = gradient->weight > 0 ? gradient->weight : 1;
    const bool own = (double)gradient->lag <= stream->session.arrived;
    struct round round = {
        .size = gradient->size,
        .slot = gradient->slot,
        .value = gradient->value,
        .noise = gradient->value,
        .size_of = gradient->value,
        .variance = stream->noise.level * count * weight * weight,
        .ratio = round_array(a, gradient->size, RATIOS),
    };
    views_take(a, &round);
    const double fresh = admit(a, &round, count, (double)gradient->lag);
    if (fresh == 0)
        return;
    const double agility = agility_of(stream);
    round.weight = stream->memory.weight * count * agility;
    round.voting = YOUNG_ROUNDS * round.weight;
    if (count > 1)
        batch_find_noise(a, &round, count);

    struct measures measures;
    struct verdict verdict = {.count = count, .weight = weight, .trust = fresh * weight};
    guard_measure(a, &round, &measures, &verdict);
    if (measures.touched == 0) {
        stream->search.often_zero += stream->search.direction == 0;
        return;
    }
    stream->memory.rounds++;
    stream->memory.examples += count;
    const enum run run = measures.voters > 0 ? level_follow_run(stream, &verdict) : NO_RUN;
    if (run == NEW_UNITS)
        session_open(a);
    if (run != NO_RUN)
        return;
    if (stream->heat.temperature == 0)
        search_begin(a, &round, count);
    standardise(stream, &round, &measures, weight);
    steady(&stream->noise, &measures, &verdict);

    const double vote = searching(stream) ? search_vote(a, &measures, &verdict) : 0;
    if (!searching(stream) || !search_holds_still(&stream->search, &measures, vote)) {
        learn(a, &round, &measures, &verdict, agility);
        if (round.value != gradient->value)
            guard_mark(a, &round, gradient->value);
    }
    if (!searching(stream)) {
        if (stream->repeats.found == 0)
            serial_observe(stream, verdict.trust / weight * measures.sketch);
        session_observe(stream, &measures, &verdict);
        session_go_on(a);
    } else if (own) {
        session_observe(stream, &measures, &verdict);
        search_go_on(a, vote, verdict.level);
    }
}
