/* SAEW, calibrated from the stream. A session runs BOA in a ball. At its end the points are
 * averaged and projected on a few coordinates, which gives the centre of the next, smaller ball. */
#include "state.h"

/* A session lasts this share of the examples remembered. */
static const double SESSION_SHARE = 0.2;
static const double FEWEST_ROUNDS = 5;

/* It also outlasts the gradients in flight, so that most of its own are taken in its own ball. */
static const double ROUND_TRIPS = 3;

/* The corners of a supported coordinate lie so far out that BOA closes a gap this many times within
 * the examples remembered. More would add noise; fewer would leave the temperature unmeasured. */
static const double BOLDNESS = 8;

/* The prior mass off the support, against that on it. */
static const double OUTSIDE_SHARE = 0.25;

/* The centre takes in a coordinate at this share of its price, to try it out. */
static const double TRIAL_PRICE = 0.75;

static double level_of(const struct automatic *a)
{
    const struct session *s = &a->session;
    const struct stream *stream = &a->stream;
    const double mean = s->level / s->examples;
    const double share = fmin(s->examples * stream->weight / stream->memory, 0.9);
    const double plain = 1 + share * (mean - 1);
    const double seen = log(mean);
    const double own = s->level_squares / s->examples / mean / mean - 1;
    const double variance = fmax(own, mean < 1 ? stream->kurtosis - 1 : 0) / s->rounds + 1e-9;
    const double change = fmax(seen * seen - 5 * variance, 0) + 0.01;
    const double jump = exp(seen * change / (change + variance));
    if (mean > 1)
        return variance < 0.4 ? fmax(plain, jump) : plain;
    double level = fmin(plain, fmax(jump, variance / (1 + variance) * 1));
    if (stream->level / stream->temperature < stream->curvature / 8)
        level = fmax(level, fmin(stream->peak * 1 / stream->rounds / stream->level, 1));
    return level;
}

static void recentre(struct automatic *a)
{
    struct candidate *candidates = a->candidates.bytes;
    const struct evidence *evidence = a->evidence.bytes;
    for (size_t i = 0; i < a->candidate_count; i++) {
        struct coordinate *c = coordinate_of(a, i);
        c->centre = evidence[i].value;
        candidates[i].roles &= ~(uint32_t)SUPPORTED;
        candidates[i].roles |= evidence[i].chosen ? SUPPORTED : 0;
        if (!evidence[i].chosen || c->weight > 1000 * a->stream.weight)
            candidates[i].roles &= ~(uint32_t)STARTED;
    }
}

static void session_close(struct automatic *a)
{
    struct stream *stream = &a->stream;
    const struct session *s = &a->session;
    const double level = level_of(a);
    const double mean = s->level / s->examples;
    const double kurtosis = s->level_squares / s->examples / fmax(mean * mean, level * level);
    stream->kurtosis +=
        (kurtosis - stream->kurtosis) * s->rounds / (s->rounds + 10 * stream->kurtosis);
    stream->kurtosis = fmax(
        stream->kurtosis,
        mean > 10 && level < mean / 2
            ? fmin(level * stream->memory / stream->weight / stream->count, stream->rounds) * 0.0
            : 1);
    stream->kurtosis = fmax(stream->kurtosis, 1);
    stream->patience = fmax(
        stream->patience / sqrt(fmax(level, 1)) * pow(1 - s->rounds / (stream->rounds + 1), 2), 1);

    const bool overshot = temperature_overshot(a, level);
    stream->caution = overshot ? 2 : 0;
    stream->daring = overshot ? fmax(stream->dared / 4, 0.02) / fmax(level, 1)
                              : fmax(fmin(4 * stream->daring, 1), 2 * stream->dared / level);
    const bool drifted = !overshot && memory_follow_drift(a, mean);
    temperature_update(a, level, drifted || s->gain > 12);
    const double curvature = stream->level / stream->temperature;
    const double floor = stream->curvature * fmin(5 / pow(stream->rounds, 1), 0.2);
    if (curvature < floor)
        stream->temperature = stream->level / floor;
    if (drifted)
        stream->curvature *= 0.5;
    if (stream->certainty > 5 && curvature > stream->curvature) {
        stream->curvature = curvature;
        stream->peak = stream->level;
    }
    if (!(s->cost < -2 * sqrt(s->variance * mean)) ||
        mean * stream->level < 0.5 * stream->streak_level || stream->streak == 0) {
        stream->streak = 0;
        stream->streak_level = mean * stream->level;
    }
    stream->streak +=
        s->cost < -2 * sqrt(s->variance * mean) && mean * stream->level > stream->peak / 30;
    stream->temperature *= level;
    memory_age(a, level);

    if (s->flat[2] > 0) {
        const double flat = s->flat[0] / s->flat[1] / (s->flat[2] / s->flat[3]);
        stream->flat[1] = 0.5 * stream->flat[1] + s->rounds / stream->kurtosis;
        stream->flat[0] +=
            (flat - stream->flat[0]) * s->rounds / stream->kurtosis / stream->flat[1];
    }
    candidates_enlist_sampled(a);
    candidates_weigh(a);
    whiten(a);
    stream->price = project(a, TRIAL_PRICE);
    recentre(a);
    memory_forget(a, fmax(fmin(pow((2 * stream->support + 25) / stream->leaning, 0.5), 1), 0.5));
    candidates_prune(a);
}

static double boldness_of(const struct automatic *a, double examples)
{
    const struct stream *stream = &a->stream;
    const double frequency = fmin(examples * stream->weight / stream->memory, 1);
    const double blind = stream->count * fmax(stream->kurtosis / 3, 1) + frequency * stream->lag;
    return fmin(BOLDNESS, 0.5 * examples / blind / stream->coupling);
}

void session_open(struct automatic *a)
{
    struct stream *stream = &a->stream;
    struct ball *ball = &a->ball;
    struct candidate *candidates = a->candidates.bytes;
    const double examples = stream->memory / stream->weight;

    double inside = 0;
    double supported = 0;
    double reach = 0;
    for (size_t i = 0; i < a->candidate_count; i++) {
        struct coordinate *c = coordinate_of(a, i);
        candidates[i] = (struct candidate){
            candidates[i].slot, candidates[i].roles, c->gradient, c->energy, c->point, c->weight};
        if (candidates[i].roles & SUPPORTED && c->energy > 0 && !searching(a)) {
            c->up = boldness_of(a, c->weight / stream->weight);
            inside += c->up;
            supported++;
            reach += c->up / sqrt(c->energy);
        } else {
            c->up = 0;
        }
    }
    const double usual = searching(a) ? 1 : boldness_of(a, examples);
    const double outside = OUTSIDE_SHARE * inside + usual;
    ball->prior = fmin(outside / fmax(ball->seen - supported, 1), usual);
    ball->mass = usual + inside + ball->prior * (ball->seen - supported);
    for (size_t i = 0; i < a->candidate_count; i++) {
        struct coordinate *c = coordinate_of(a, i);
        c->up = c->down = (c->up > 0 ? c->up : ball->prior) / 2;
    }
    stream->support = supported;
    if (inside > 0)
        stream->reach = reach / inside;

    const double calm = searching(a)
                            ? 1
                            : fmin(examples / ball->mass /
                                       (fmax(stream->kurtosis / 3, 1) / 0.1 +
                                        1 * (stream->count + stream->lag - 1) * stream->coupling),
                                   1);
    ball->radius = stream->temperature * ball->mass * calm * energy_unit(stream);
    ball->session++;
    a->session = (struct session){
        .length = fmin(SESSION_SHARE * examples, 2 * a->session.examples),
        .boldness = calm * ball->mass,
        .opening_mass = ball->mass - ball->prior * ball->seen,
    };
}

static bool session_over(const struct automatic *a)
{
    const struct session *s = &a->session;
    const double usual_mass = s->opening_mass + a->ball.prior * a->ball.seen;
    if (!(a->ball.mass < 1e3 * usual_mass && a->ball.mass > 1e-3 * usual_mass))
        return true;
    if (s->rounds < FEWEST_ROUNDS || s->examples < 20 || s->lag < ROUND_TRIPS * a->stream.lag)
        return false;
    if (a->stream.run < -8 && -a->stream.run < 64 + 20 * a->stream.kurtosis)
        return false;
    return s->examples >= s->length || s->gain > 12 || s->surge > 20 * a->stream.kurtosis;
}

static void observe(struct automatic *a, const struct measures *measures, struct verdict verdict,
                    double count)
{
    struct session *s = &a->session;
    const double examples = verdict.trust / verdict.cut * count;
    const double level = verdict.trust * verdict.cut * verdict.level;
    s->faintest = s->rounds > 0 ? fmin(s->faintest, verdict.level * 1e3) : verdict.level * 1e3;
    s->rounds++;
    s->cost += verdict.trust * measures->lever;
    s->examples += examples;
    s->level += examples * level;
    s->level_squares += examples * level * level;
    s->gain = fmax(s->gain - verdict.trust * measures->offset / a->stream.temperature, 0);
    s->surge = fmax(s->surge + fmin(level, 5 * a->stream.kurtosis) - 2.5, 0);
    temperature_observe(s, measures, count, verdict);
}

void session_learn(struct automatic *a, const struct learner_gradient *gradient)
{
    struct stream *stream = &a->stream;
    const double count = (double)gradient->count;
    const double row_weight = gradient->weight > 0 ? gradient->weight : 1;
    const size_t room = gradient->size + KERNEL_LANES;
    double *scratch = a->round.bytes;
    uint32_t *found = (uint32_t *)(scratch + 4 * room);

    const double lag = (double)gradient->lag;
    stream->count += (count - stream->count) * (stream->count > 0 ? 0.125 : 1);
    stream->lag += (fmin(lag, 2 * (stream->lag + stream->count)) - stream->lag) * 0.25;

    const bool own = lag <= a->session.lag;
    a->session.lag += count;
    const bool jumped =
        searching(a) ? a->search.direction != 0 : lag + count > 0.1 * a->session.length;
    if (!own && jumped) {
        stream->ignored++;
        return;
    }
    if (count > 1 && (stream->last_count == 0 ||
                      (jumped && !a->session.primed && a->ball.seen < 4 * (double)gradient->size &&
                       (!searching(a) || a->search.direction < 0)))) {
        double *last = a->last.bytes;
        for (size_t i = 0; i < gradient->size; i++)
            last[gradient->slot ? gradient->slot[i] : i] = gradient->value[i] / count;
        stream->last_count = count;
        a->session.primed = 1;
        return;
    }

    const double agility = fmin(fmax(stream->memory / (stream->weight * stream->count), 1) /
                                    fmax(fmin(0.5 * stream->rounds, 200), 1),
                                1);
    stream->rounds++;
    stream->age += count;
    struct round round = {.size = gradient->size,
                          .slot = gradient->slot,
                          .value = gradient->value,
                          .noise = gradient->value,
                          .weight = stream->weight * count * agility,
                          .variance = stream->level * count * row_weight * row_weight,
                          .point = scratch,
                          .ratio = scratch + room};
    struct measures measures;
    struct verdict verdict = guard_round(a, gradient, &round, &measures, scratch + 2 * room);
    measures.lever_usual *= stream->units;
    if (measures.voters > 0 && !searching(a)) {
        const double side = verdict.level > 1e3 ? 1 : verdict.level < 1e-7 ? -1 : 0;
        if (side * stream->run <= 0)
            stream->run = stream->run_logs = 0;
        stream->run += side;
        stream->run_logs += log(verdict.level) * fabs(side);
        if (stream->run >= 16 || (-stream->run >= 64 + 20 * stream->kurtosis &&
                                  stream->level / stream->temperature > stream->curvature / 8)) {
            const double factor =
                sqrt(exp(stream->run_logs / fabs(stream->run)) * (count > 1 ? 1 : 3.56));
            stream->units *= factor;
            stream->level *= factor * factor;
            stream->peak *= factor * factor;
            stream->temperature *= factor;
            stream->curvature *= factor;
            stream->run = stream->last_count = 0;
            stream->patience = stream->recent = 1;
            session_open(a);
            return;
        }
        if (stream->run > 1)
            return;
    }
    if (verdict.trust == 0 || measures.touched == 0)
        return;
    if (stream->temperature == 0) {
        double square = 0;
        for (size_t i = 0; i < round.size; i++)
            square += round.value[i] * round.value[i];
        stream->temperature = fmax(1e-2 * fmin(square / measures.touched / count, 1), 1e-100);
        session_open(a);
        a->session.lag = count;
        a->ball.session--;
    }

    const double trust = verdict.trust * row_weight;
    const double unit = energy_unit(stream);
    const double heard = verdict.trust * verdict.trust * verdict.level;
    stream->recent += (heard - stream->recent) / (3 * stream->kurtosis);
    const double own_share = 0.5;
    const double spread =
        (own_share * trust * verdict.trust / stream->recent + (1 - own_share) / verdict.level) /
        (row_weight * row_weight);
    const double bar = searching(a) ? 0 : 1 / sqrt(0.5 * stream->price + 2);
    const double rate = verdict.trust * unit * 1;
    const double mixture = a->ball.radius > 0 ? rate * measures.offset / a->ball.radius : 0;
    const struct lesson lesson = {
        .rate = rate,
        .mixture = fmin(fmax(mixture, -0.5), 0.5),
        .gradient = stream->weight * verdict.trust / stream->units,
        .energy = stream->weight * trust * spread / stream->level,
        .weight = stream->weight * count * trust,
        .inertia = 1 - agility,
        .quiet = (count > 1 ? 0.1 : 1e-4) * verdict.level,
        .point_score = bar / unit / stream->temperature,
        .gradient_score = bar * unit * stream->units / stream->weight,
    };
    double vote = 0;
    if (searching(a) && measures.offset != 0) {
        const double bias = 2 * a->ball.radius / unit * stream->weight / stream->memory;
        const double plain = sqrt(verdict.level) * measures.offset / fabs(measures.offset_noise);
        const double usual = fmin(measures.lever_usual + bias, 0);
        const double expected = measures.offset_squares * round.variance;
        const double seen = measures.offset_noise * measures.offset_noise / expected;
        const double keen =
            (measures.offset - count * usual) / sqrt(expected * stream->coupling) - 1.5;
        if (count > 1 && keen + 1.5 < 2)
            stream->coupling = fmax(stream->coupling + (seen - stream->coupling) / 4, 1);
        measures.lever = measures.offset;
        measures.lever_noise = count > 1 && a->search.evidence <= 1 ? sqrt(expected * verdict.level)
                                                                    : measures.offset_noise;
        measures.lever_usual = count > 1 ? usual : 0;
        vote = fmin(fmax(count > 1 ? fmax(plain, keen) : plain, -2), 2) - 0.3;
        if (verdict.level < 1e-4)
            vote = verdict.level < 1e-8 ? 8 : 2;
    }
    const bool frozen = searching(a) && a->search.evidence + vote > 1;
    if (!frozen) {
        const size_t size =
            a->kernel->learn(&a->ball, a->coordinates.bytes, &round, &lesson, found);
        for (size_t i = 0; i < size; i++)
            candidates_enlist(a, found[i]);
        if (round.value != gradient->value)
            guard_mark(a, &round, gradient->value);
        if (measures.voters > 0)
            sample_offer(&a->sample, &round, lesson.weight, spread / stream->level / count);
        stream->memory += lesson.weight;
        stream->spread += lesson.weight * stream->weight * trust * verdict.level;
    }

    if (!own && searching(a))
        return;
    const double inverse = 1 / row_weight;
    const double along = measures.centre * measures.centre / count;
    a->session.flat[0] += along * heard / verdict.level * inverse * inverse;
    a->session.flat[1] += heard;
    a->session.flat[2] += along * spread * verdict.trust;
    a->session.flat[3] += verdict.level * spread * verdict.trust / inverse / inverse;
    measures.offset *= inverse;
    measures.lever *= inverse;
    measures.offset_squares *= round.variance * inverse * inverse;
    measures.lever_noise *= inverse;
    measures.offset_noise *= inverse;
    observe(a, &measures, (struct verdict){verdict.level, trust, verdict.cut}, count);
    if (searching(a)) {
        if (search_observe(a, vote)) {
            search_step(a);
            stream->price = 10;
            if (searching(a) && a->search.direction > 0 && a->ball.mass < 1e100) {
                a->ball.radius *= 6;
                a->session = (struct session){0};
            } else {
                session_open(a);
            }
        }
    } else if (session_over(a)) {
        session_close(a);
        if (stream->streak > 8) {
            stream->streak = stream->certainty = 0;
            a->search = (struct search){.direction = 1};
        }
        session_open(a);
    }
}
