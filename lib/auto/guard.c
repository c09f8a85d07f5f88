/* Decides how far to trust a round: less if it is far larger or far older than the others. */
#include <string.h>

#include "state.h"

/* One round may bring this share of all the energy so far. A limit that grows with the stream lets
 * rare events through unharmed, such as the clicks among a thousand views. */
static const double LARGEST_SHARE = 0.05;

/* In the first rounds that share would be less than an ordinary round's size. */
static const double LOUD_ROUND = 40;

/* Each outlier multiplies the limit by this, so that a lasting change of scale gets through. */
static const double PATIENCE_GAIN = 4;

/* The mean of a squared normal variable, over its geometric mean. */
static const double MEAN_OVER_GEOMETRIC = 3.56;

/* A level so low says no more than a higher one would, and must not be divided by. */
static const double LOWEST_LEVEL = 1e-60;

static double rounds_of(const struct automatic *a, const struct round *round, size_t i)
{
    const struct coordinate *coordinates = a->coordinates.bytes;
    return coordinates[round->slot ? round->slot[i] : i].weight / round->weight;
}

/* The geometric mean of the ratios, which a few outliers barely move. */
static double typical_ratio(const struct automatic *a, const struct round *round)
{
    double exponents = 0;
    double voters = 0;
    for (size_t i = 0; i < round->size; i++)
        if (round->ratio[i] > 0 && rounds_of(a, round, i) >= YOUNG_ROUNDS) {
            exponents += ilogb(fmin(round->ratio[i], 1e300)) + 0.5;
            voters++;
        }
    return voters > 0 ? MEAN_OVER_GEOMETRIC * exp2(exponents / voters) : 1;
}

/* Cuts the values that stand out from the rest of their round. Returns whether there were any. */
static bool clip_values(const struct automatic *a, struct round *round, double *spare)
{
    const double typical = fmax(typical_ratio(a, round), 1);
    bool clipped = false;
    double *noise = spare + round->size + KERNEL_LANES;
    for (size_t i = 0; i < round->size; i++) {
        spare[i] = round->value[i];
        noise[i] = round->noise[i];
        if (round->ratio[i] <= LOUD * typical)
            continue;
        const double rounds = rounds_of(a, round, i);
        const double settled = fmin(rounds / SETTLED_ROUNDS, 1);
        const double limit = typical * fmax(LOUD / (settled * settled), LARGEST_SHARE * rounds);
        struct coordinate *c =
            (struct coordinate *)a->coordinates.bytes + (round->slot ? round->slot[i] : i);
        if (round->ratio[i] > 100 * limit && c->stamp != floor(c->stamp)) {
            const double weight = (c->up + c->down) / 2;
            *c = (struct coordinate){.up = weight, .down = weight, .stamp = c->stamp};
            clipped = true;
        } else if (round->ratio[i] > limit) {
            const double factor = sqrt(limit / fmin(round->ratio[i], 1e300));
            spare[i] *= factor;
            noise[i] *= factor;
            clipped = true;
        }
    }
    round->value = spare;
    round->noise = noise;
    return clipped;
}

void guard_mark(struct automatic *a, const struct round *round, const double *given)
{
    struct coordinate *coordinates = a->coordinates.bytes;
    for (size_t i = 0; i < round->size; i++)
        if (fabs(given[i]) > 10 * fabs(round->value[i]) && fabs(round->value[i]) > 1e-99)
            coordinates[round->slot ? round->slot[i] : i].stamp += 0.5;
}

static void remove_mean(struct automatic *a, struct round *round, double count, double *noise)
{
    double *last = a->last.bytes;
    const double share = 1 - 1 / sqrt(count);
    const double before = a->stream.last_count > 0 ? a->stream.last_count : count;
    const double used = fmin(share, sqrt(2 * before / count));
    const double scale = 1 / sqrt(1 + used * used * count / before);
    for (size_t i = 0; i < round->size; i++) {
        double *own = &last[round->slot ? round->slot[i] : i];
        noise[i] = round->value[i] != 0 ? (round->value[i] - used * count * *own) * scale : 0;
        *own = round->value[i] != 0 ? round->value[i] / count : *own;
    }
    a->stream.last_count = count;
    round->noise = noise;
}

/* A gradient counts in full up to an age that the sessions allow for, then less, then not at all.
 */
static double freshness(const struct automatic *a, double lag)
{
    const struct stream *stream = &a->stream;
    const double usual = 2 * (stream->lag + stream->count);
    const double horizon = fmax(usual, a->session.length / 4);
    if (lag <= horizon)
        return 1;
    return lag < 8 * horizon ? (horizon / lag) * (horizon / lag) : 0;
}

struct verdict guard_round(struct automatic *a, const struct learner_gradient *gradient,
                           struct round *round, struct measures *measures, double *spare)
{
    struct stream *stream = &a->stream;
    if (gradient->count > 1)
        remove_mean(a, round, (double)gradient->count, spare + round->size + KERNEL_LANES);
    a->kernel->measure(&a->ball, a->coordinates.bytes, round, measures);
    const double weight = gradient->weight > 0 ? gradient->weight : 1;
    bool clipped = measures->loudest > LOUD && clip_values(a, round, spare);
    if (clipped)
        a->kernel->measure(&a->ball, a->coordinates.bytes, round, measures);

    struct verdict verdict = {
        .level = measures->voters > 0 ? fmax(measures->level / measures->voters, LOWEST_LEVEL) : 1,
        .cut = 1,
        .trust = freshness(a, (double)gradient->lag),
    };
    (void)weight;
    const double rounds = stream->memory / stream->weight / stream->count;
    const double limit = stream->patience * fmax(LOUD_ROUND, LARGEST_SHARE * rounds);
    if (verdict.level > limit) {
        verdict.cut = sqrt(limit / verdict.level);
        verdict.trust *= verdict.cut;
        stream->patience *= searching(a) || stream->run > 0 ? 1 : PATIENCE_GAIN;
        clipped = true;
    }
    stream->clipped += clipped;
    stream->ignored += verdict.trust == 0;
    return verdict;
}
