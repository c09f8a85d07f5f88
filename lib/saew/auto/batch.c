/* The noise of a gradient that sums several examples.
 *
 * Far from the optimum such a sum is mostly its mean, which must not pass for a feature's scale.
 * For a coordinate that is in every batch, the difference from the last batch takes the mean out. A
 * rare coordinate has the opposite trouble: its value is one row's, with no sign of how large that
 * row's residual was, so a few small values must not pass for its scale either. */
#include "state.h"

/* A coordinate with this share of all the weight is taken to be in every batch. */
static const double EVERY_BATCH = 0.95;

/* Only frequent ones vote on the level: a rare one's square does not grow with the count. */
static const double MOST_BATCHES = 0.7;

/* A rare coordinate is young for this many rounds for each unit of kurtosis. Its squares are then
 * raised to half those usual among the young, but by no more than a factor, as it may truly be on a
 * smaller scale. */
static const double YOUNG_FOR = 2;
static const double LARGEST_RAISE = 1e3;

/* The averages run over this many values for each unit of kurtosis, and no value counts for more
 * than so many kurtoses. */
static const double RARE_VALUES = 30;
static const double TAIL_VALUES = 300;
static const double LARGEST_VALUE = 100;
static const double HEAVIEST_TAILS = 100;

void batch_prime(struct automatic *a, const struct round *round, double count)
{
    double *last = a->last.bytes;
    for (size_t i = 0; i < round->size; i++)
        last[slot_at(round, i)] = round->value[i] / count;
    a->stream.batches.count = count;
}

struct youth {
    double squares, count;
};

static double rare_size(const struct stream *stream, const struct round *round, double value,
                        double energy, double weight, struct youth *youth)
{
    const struct batches *batches = &stream->batches;
    const double square = value * value;
    const double usual =
        weight > 0 ? energy / weight * round->variance * stream->noise.recent : square;
    double size = (square + usual) / 2;
    if (weight < YOUNG_FOR * batches->tails * stream->memory.weight * stream->count) {
        const double most = LARGEST_VALUE * batches->tails * batches->rare;
        youth->squares += most > 0 ? lesser(square, most) : square;
        youth->count++;
        size = greater(size, lesser(batches->rare / 2, LARGEST_RAISE * square));
    }
    return sqrt(size);
}

void batch_find_noise(struct automatic *a, struct round *round, double count)
{
    struct stream *stream = &a->stream;
    struct batches *batches = &stream->batches;
    double *last = a->last.bytes;
    double *noise = round_array(a, round->size, NOISES);
    double *size_of = round_array(a, round->size, SIZES);

    /* This leaves as much of the mean as single rows would have, so that a gradient with no noise
     * at all still has a scale. A far smaller last batch is too noisy to be taken out in full. */
    const double removed = lesser(1 - 1 / sqrt(count), sqrt(2 * batches->count / count));
    const double scale = 1 / sqrt(1 + removed * removed * count / batches->count);

    /* A dropped first value leaves a coordinate one round behind. */
    const double dense = EVERY_BATCH * stream->memory.total - 1.2 * stream->memory.weight * count;
    struct youth youth = {0};
    for (size_t i = 0; i < round->size; i++) {
        const double value = round->value[i];
        noise[i] = size_of[i] = value;
        if (value == 0)
            continue;
        const struct coordinate *c = coordinate_at(a, round, i);
        const double weight = c->stamp < 0 || c->stamp >= a->ball.era ? c->weight : 0;
        double *mean = &last[slot_at(round, i)];
        if (weight >= dense)
            noise[i] = size_of[i] = (value - removed * count * *mean) * scale;
        else
            size_of[i] = rare_size(stream, round, value, c->energy, weight, &youth);
        *mean = value / count;
    }
    if (youth.count > 0) {
        const double before = batches->rare > 0 ? RARE_VALUES * batches->tails : 0;
        batches->rare = (before * batches->rare + youth.squares) / (before + youth.count);
    }
    batches->count = count;
    round->noise = noise;
    round->size_of = size_of;
    round->voting = greater(round->voting, MOST_BATCHES * stream->memory.total);
}

void batch_track_tails(struct automatic *a, const struct round *round, double level)
{
    struct batches *batches = &a->stream.batches;
    const double scale = 1 / greater(level, 1);
    double count = TAIL_VALUES * batches->tails;
    double squares = count * batches->tails;
    for (size_t i = 0; i < round->size; i++) {
        const double ratio = lesser(round->ratio[i] * scale, LARGEST_VALUE * batches->tails);
        if (ratio > 0 && coordinate_at(a, round, i)->weight >= YOUNG_ROUNDS * round->weight) {
            squares += ratio * ratio;
            count++;
        }
    }
    batches->tails = between(NORMAL_KURTOSIS, squares / count, HEAVIEST_TAILS);
}
