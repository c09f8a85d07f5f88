/* Cuts down outliers: single values that stand out from their round, and whole rounds. */
#include "state.h"

/* One round may bring this share of all the energy so far. A limit that grows with the stream lets
 * rare events through unharmed, such as the clicks among a thousand views. */
static const double LARGEST_SHARE = 0.05;

/* In the first rounds that share would be less than an ordinary round's size. */
static const double LOUD_ROUND = 40;

/* Each outlying round raises the limit, and by more each time: a few do little harm, and a kind of
 * round that keeps coming gets through after about eight, however large it is. */
static const double PATIENCE_FACTOR = 4;
static const double PATIENCE_POWER = 1.5;

/* A coordinate starts afresh when two values in a row pass its limit by this factor. The first
 * leaves a half on its stamp, which any later touch wipes off. */
static const double NEW_SCALE = 10;
static const double MARK = 0.5;

/* A level so low says no more than a higher one would, and must not be divided by. */
static const double LOWEST_LEVEL = 1e-60;

static double rounds_of(const struct automatic *a, const struct round *round, size_t i)
{
    return coordinate_at(a, round, i)->weight / round->weight;
}

/* The mean of the ratios, told from their geometric mean, which a few outliers barely move. */
static double typical_ratio(const struct automatic *a, const struct round *round)
{
    double exponents = 0;
    double voters = 0;
    for (size_t i = 0; i < round->size; i++)
        if (round->ratio[i] > 0 && rounds_of(a, round, i) >= YOUNG_ROUNDS) {
            exponents += ilogb(lesser(round->ratio[i], VAST)) + 0.5;
            voters++;
        }
    return voters > 0 ? MEAN_OVER_GEOMETRIC * exp2(exponents / voters) : 1;
}

/* The factor that brings a value within its limit. */
static double cut_of(struct automatic *a, const struct round *round, size_t i, double typical)
{
    const double rounds = rounds_of(a, round, i);
    const double settled = lesser(rounds / SETTLED_ROUNDS, 1);
    const double limit = typical * greater(LOUD / (settled * settled), LARGEST_SHARE * rounds);
    if (!(round->ratio[i] > limit))
        return 1;
    const double cut = sqrt(limit / lesser(round->ratio[i], VAST * VAST));
    struct coordinate *c = coordinate_at(a, round, i);
    if (cut * NEW_SCALE >= 1 || c->stamp == floor(c->stamp))
        return cut;
    const double corner = (c->up + c->down) / 2;
    *c = (struct coordinate){.up = corner, .down = corner, .stamp = c->stamp};
    return 1;
}

/* Moves the round to scratch space, with its loud values cut. Returns whether any was. */
static bool clip_values(struct automatic *a, struct round *round, double count)
{
    const double spikes = count > 1 ? a->stream.batches.tails / NORMAL_KURTOSIS : 1;
    const double typical = greater(typical_ratio(a, round), spikes);
    double *value = round_array(a, round->size, CLIPPED);
    double *noise = round_array(a, round->size, NOISES);
    double *size_of = round_array(a, round->size, SIZES);
    bool clipped = false;
    for (size_t i = 0; i < round->size; i++) {
        const double cut = round->ratio[i] > LOUD * typical ? cut_of(a, round, i, typical) : 1;
        value[i] = cut * round->value[i];
        noise[i] = cut * round->noise[i];
        size_of[i] = cut * round->size_of[i];
        clipped |= cut < 1 || (round->ratio[i] > 0 && coordinate_at(a, round, i)->weight == 0);
    }
    round->value = value;
    round->noise = noise;
    round->size_of = size_of;
    return clipped;
}

void guard_mark(struct automatic *a, const struct round *round, const double *given)
{
    for (size_t i = 0; i < round->size; i++) {
        const double value = round->value[i];
        if (fabs(given[i]) > NEW_SCALE * fabs(value) && value * value >= SMALLEST_SQUARE)
            coordinate_at(a, round, i)->stamp += MARK;
    }
}

/* Outliers that come back are rare events, and the gap between two is about the kurtosis. Those
 * that come in a row are not rare. */
static void expect_outliers(struct noise *noise, double level, double round)
{
    const double gap = round - noise->last_outlier;
    if (gap == 1)
        noise->kurtosis = greater(noise->kurtosis / 2, lesser(noise->kurtosis, NORMAL_KURTOSIS));
    else if (noise->patience > 1)
        noise->kurtosis = greater(noise->kurtosis, lesser(level, gap));
    noise->last_outlier = round;
    noise->patience = lesser(PATIENCE_FACTOR * pow(noise->patience, PATIENCE_POWER), VAST);
}

void guard_measure(struct automatic *a, struct round *round, struct measures *measures,
                   struct verdict *verdict)
{
    struct stream *stream = &a->stream;
    struct noise *noise = &stream->noise;
    a->kernel->measure(&a->ball, a->coordinates.bytes, round, measures);
    bool clipped = measures->loudest > LOUD && clip_values(a, round, verdict->count);
    if (clipped) {
        round->view = NULL; /* a coordinate may have started afresh */
        a->kernel->measure(&a->ball, a->coordinates.bytes, round, measures);
    }
    verdict->level =
        measures->voters > 0 ? between(LOWEST_LEVEL, measures->level / measures->voters, VAST) : 1;
    if (verdict->count > 1)
        batch_track_tails(a, round, verdict->level);

    const double rounds = remembered(stream) / stream->count;
    const double limit = noise->patience * greater(LOUD_ROUND, LARGEST_SHARE * rounds);
    verdict->cut = 1;
    if (verdict->level > limit) {
        verdict->cut = sqrt(limit / verdict->level);
        verdict->trust *= verdict->cut;
        if (!searching(stream) && noise->run <= 0)
            expect_outliers(noise, verdict->level, stream->memory.rounds);
        clipped = true;
    }
    stream->clipped += clipped;
}
