/* SAEW, calibrated from the stream. A session runs BOA in a ball. At its end the points are
 * averaged and projected on a few coordinates, which gives the centre of the next, smaller ball. */
#include "state.h"

/* A session lasts this share of the examples remembered, and at most so many times the last one. */
static const double SESSION_SHARE = 0.3;
static const double FASTEST_GROWTH = 2;

/* It needs enough rounds to measure anything and to meet a rare event, and must outlast the
 * gradients in flight. */
static const double FEWEST_ROUNDS = 5;
static const double FEWEST_KURTOSES = 3;
static const double FEWEST_EXAMPLES = 20;
static const double ROUND_TRIPS = 3;

/* It ends early once leaving the centre has gained this many nats. With the centre at the optimum,
 * the chance of that is about exp(-ALARMING_GAIN). */
static const double ALARMING_GAIN = 12;

/* It also ends early once the rounds' levels, each less SURGE_ALLOWANCE and at most SURGE_STEP
 * kurtoses, have added up to ALARMING_SURGE kurtoses, or when it holds more energy than the past.
 */
static const double SURGE_ALLOWANCE = 2.5;
static const double SURGE_STEP = 5;
static const double ALARMING_SURGE = 20;

/* And at once when the corners' weights have moved by this factor, which keeps their sum exact. */
static const double MASS_RANGE = 1e3;

/* A coordinate's boldness is its corners' prior weight, and the radius is the temperature times the
 * sum of them. BOA then closes a gap in that coordinate so many times within the examples
 * remembered. More adds noise to the points; less leaves the temperature unmeasured. */
static const double BOLDNESS = 18;

/* No step may close more than this share of a gap before the gradients show its effect. */
static const double LARGEST_BLIND_STEP = 0.5;

/* The boldness off the support, against that on it. */
static const double OUTSIDE_SHARE = 0.25;

/* The most boldness in all, for each example remembered. Wandering then adds half as much to the
 * noise's variance. */
static const double MOST_WANDERING = 0.08;

/* The centre takes in a coordinate at this share of its price, to try it out. */
static const double TRIAL_PRICE = 0.85;

/* A coordinate becomes a candidate when its squared score passes this share of the price, plus 2.
 */
static const double CANDIDATE_PRICE = 0.5;

/* A starting value is judged like any other after this many examples. */
static const double START_GRACE = 1000;

static double boldness_of(const struct stream *stream, double weight)
{
    const double frequency = lesser(weight / stream->memory.total, 1);
    const double spikes = greater(tails_of(stream, weight) / NORMAL_KURTOSIS, 1);
    const double blind = (stream->count * spikes + frequency * stream->lag) * stream->heat.coupling;
    return lesser(BOLDNESS, LARGEST_BLIND_STEP * weight / stream->memory.weight / blind);
}

/* All the weight may gather on one corner, so the limits hold for the sum of the boldnesses. */
static double boldness_allowed(const struct stream *stream)
{
    const double spikes = greater(stream->noise.kurtosis / NORMAL_KURTOSIS, 1);
    const double blind = (stream->count + stream->lag - 1) * stream->heat.coupling;
    return remembered(stream) / (spikes / MOST_WANDERING + blind);
}

/* Gives the corners their prior weights, most of it to those of the support. */
static void share_prior(struct automatic *a)
{
    struct stream *stream = &a->stream;
    struct ball *ball = &a->ball;
    const struct candidate *candidates = a->candidates.bytes;
    double inside = 0;
    double corners = 0;
    stream->support = 0;
    for (size_t i = 0; i < a->candidate_count; i++) {
        struct coordinate *c = coordinate_of(a, i);
        c->up = 0;
        if (candidates[i].roles & SUPPORTED && c->energy > 0 && !searching(stream)) {
            c->up = boldness_of(stream, c->weight);
            inside += c->up;
            corners += c->up / sqrt(c->energy);
            stream->support++;
        }
    }
    if (inside > 0)
        stream->corner = corners / inside;

    /* `usual` also weighs the centre itself, as an expert that no gradient moves. */
    const double usual = searching(stream) ? 1 : boldness_of(stream, stream->memory.total);
    const double others = greater(ball->seen - stream->support, 0);
    ball->prior = lesser((OUTSIDE_SHARE * inside + usual) / greater(others, 1), usual);
    ball->mass = usual + inside + ball->prior * others;
    for (size_t i = 0; i < a->candidate_count; i++) {
        struct coordinate *c = coordinate_of(a, i);
        c->up = c->down = (c->up > 0 ? c->up : ball->prior) / 2;
    }
}

void session_open(struct automatic *a)
{
    struct stream *stream = &a->stream;
    struct ball *ball = &a->ball;
    struct candidate *candidates = a->candidates.bytes;
    for (size_t i = 0; i < a->candidate_count; i++) {
        const struct coordinate *c = coordinate_of(a, i);
        candidates[i].gradient = c->gradient;
        candidates[i].point = c->point;
        candidates[i].weight = c->weight;
    }
    share_prior(a);
    const double boldness =
        searching(stream) ? ball->mass : lesser(ball->mass, boldness_allowed(stream));
    const double age = lesser(remembered(stream), stream->memory.examples);
    stream->session = (struct session){
        .length = lesser(SESSION_SHARE * age, FASTEST_GROWTH * stream->session.examples),
        .boldness = boldness,
        .opening_mass = ball->mass - ball->prior * ball->seen,
        .reach = energy_unit(stream),
        .bar = searching(stream) ? 0 : 1 / sqrt(CANDIDATE_PRICE * stream->price + 2),
    };
    ball->radius = stream->heat.temperature * boldness * stream->session.reach;
    ball->session++;
    a->views.size = 0;
}

static void recentre(struct automatic *a)
{
    struct candidate *candidates = a->candidates.bytes;
    const struct evidence *evidence = a->evidence.bytes;
    for (size_t i = 0; i < a->candidate_count; i++) {
        struct coordinate *c = coordinate_of(a, i);
        c->centre = evidence[i].value;
        if (evidence[i].belief > 0)
            candidates[i].roles |= SUPPORTED;
        else
            candidates[i].roles &= ~(uint32_t)(SUPPORTED | STARTED);
        if (c->weight > START_GRACE * a->stream.memory.weight)
            candidates[i].roles &= ~(uint32_t)STARTED;
    }
}

static void session_close(struct automatic *a)
{
    struct stream *stream = &a->stream;

    /* What the session has shown of the stream. */
    const double change = level_change(stream);
    const bool overshot = temperature_overshot(stream, change);
    const bool drifted = !overshot && drift_follow(a);
    temperature_update(stream, change, overshot, drifted || stream->session.gain > ALARMING_GAIN);
    level_update(stream, change);
    memory_age(a, change);

    if (drifted && drift_starts_afresh(a))
        return;

    /* The next centre. */
    candidates_enlist_sampled(a);
    whiten(a);
    stream->price = choose(a, TRIAL_PRICE);
    const struct correction correction = project(a);
    recentre(a);
    candidates_prune(a);

    stream->heat.dared = correction.dared;
    memory_distrust(stream, correction.leaning);
}

void session_observe(struct stream *stream, const struct measures *measures,
                     const struct verdict *verdict)
{
    struct session *s = &stream->session;
    const double trust = verdict->trust;
    const double examples = trust / verdict->cut * verdict->count;
    const double level = trust * verdict->cut * verdict->level;
    s->rounds++;
    s->examples += examples;
    s->level += examples * level;
    s->level_squares += examples * level * level;
    s->gain = greater(s->gain - trust * measures->offset / stream->heat.temperature, 0);
    s->surge += lesser(level, SURGE_STEP * stream->noise.kurtosis);
    s->surge = greater(s->surge - SURGE_ALLOWANCE, 0);

    /* Dividing by the round's own level leaves what the features alone contribute. */
    const double steadied = trust / verdict->steady;
    const double lever = measures->lever_noise * measures->lever_noise;
    s->cost += trust * measures->lever;
    s->work += trust * (measures->lever - verdict->count * measures->lever_usual);
    s->usual_squares += examples * measures->lever_usual * measures->lever_usual;
    s->variance += steadied * lever;
    s->actual_variance += trust * trust * lever;
    s->coupled += steadied * measures->offset_noise * measures->offset_noise;
    s->uncoupled += trust * measures->offset_variance;
}

static bool session_over(const struct automatic *a)
{
    const struct stream *stream = &a->stream;
    const struct session *s = &stream->session;
    const double usual_mass = s->opening_mass + a->ball.prior * a->ball.seen;
    if (!(a->ball.mass < usual_mass * MASS_RANGE && a->ball.mass * MASS_RANGE > usual_mass))
        return true;
    if (s->rounds < greater(FEWEST_ROUNDS, FEWEST_KURTOSES * stream->noise.kurtosis) ||
        s->examples < FEWEST_EXAMPLES || s->arrived < ROUND_TRIPS * stream->lag ||
        level_may_be_falling(stream))
        return false;
    return s->examples >= s->length || s->gain > ALARMING_GAIN || s->level > remembered(stream) ||
           s->surge > ALARMING_SURGE * stream->noise.kurtosis;
}

void session_go_on(struct automatic *a)
{
    if (session_over(a)) {
        session_close(a);
        session_open(a);
    }
}
