#include "sample.h"

#include <math.h>
#include <string.h>

/* Of a wider gradient only the start is kept, so that the sample holds enough rounds to be of use.
 */
enum {
    WIDEST_ROUND = SAMPLE_VALUES / 32
};

/* A full sample drops about a quarter of its rounds at once, which makes the copying rare. */
static const double THINNING = 0.75;

static size_t width(size_t size)
{
    return size < WIDEST_ROUND ? size : WIDEST_ROUND;
}

static bool make_room(struct sample *sample, size_t values)
{
    if (values > SAMPLE_VALUES)
        values = SAMPLE_VALUES;
    return block_reserve(&sample->slot, values, sizeof(uint32_t)) &&
           block_reserve(&sample->value, values, sizeof(double));
}

bool sample_reserve(struct sample *sample, size_t widest)
{
    return make_room(sample, sample->start[sample->rounds] + width(widest) * SAMPLE_ROUNDS);
}

void sample_free(struct sample *sample)
{
    block_free(&sample->slot);
    block_free(&sample->value);
}

/* Room for more is never touched, and so takes no memory. */
size_t sample_memory(const struct sample *sample)
{
    return sample->start[sample->rounds] * (sizeof(uint32_t) + sizeof(double));
}

void sample_clear(struct sample *sample)
{
    sample->rounds = 0;
    sample->bar = 0;
}

/* Between 0 and 1, from the high bits of a linear congruential generator (Knuth's MMIX). */
static double uniform(uint64_t *state)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return ((double)(*state >> 12) + 0.5) * 0x1p-52;
}

static void thin(struct sample *sample)
{
    uint32_t *slot = sample->slot.bytes;
    double *value = sample->value.bytes;
    double highest = 0;
    for (size_t r = 0; r < sample->rounds; r++)
        highest = fmax(highest, sample->key[r]);
    sample->bar = THINNING * highest;

    size_t kept = 0;
    uint32_t to = 0;
    for (size_t r = 0; r < sample->rounds; r++) {
        const uint32_t from = sample->start[r];
        const uint32_t size = sample->start[r + 1] - from;
        if (!(sample->key[r] < sample->bar))
            continue;
        memmove(slot + to, slot + from, size * sizeof *slot);
        memmove(value + to, value + from, size * sizeof *value);
        sample->key[kept] = sample->key[r];
        sample->start[kept++] = to;
        to += size;
    }
    sample->start[kept] = to;
    sample->rounds = kept;
}

void sample_offer(struct sample *sample, const struct round *round, double weight, double square)
{
    const double key = uniform(&sample->random) / weight;
    if (sample->bar > 0 && key >= sample->bar)
        return;
    const size_t size = width(round->size);
    while (sample->rounds == SAMPLE_ROUNDS || sample->start[sample->rounds] + size > SAMPLE_VALUES)
        thin(sample);

    uint32_t *slot = sample->slot.bytes;
    double *value = sample->value.bytes;
    const double factor = sqrt(square);
    uint32_t to = sample->start[sample->rounds];
    for (size_t i = 0; i < size; i++) {
        slot[to] = round->slot ? round->slot[i] : (uint32_t)i;
        value[to] = round->noise[i] * factor;
        to += round->value[i] != 0;
    }
    sample->key[sample->rounds++] = key;
    sample->start[sample->rounds] = to;
}

void sample_transfer(struct sample *sample, size_t slots, struct archive *archive)
{
    archive_u64(archive, &sample->rounds, 1);
    archive_u64(archive, &sample->random, 1);
    archive_f64(archive, &sample->bar, 1);
    if (!archive_require(archive, sample->rounds <= SAMPLE_ROUNDS, "the sample's rounds"))
        return;
    archive_f64(archive, sample->key, sample->rounds);
    archive_u32(archive, sample->start + 1, sample->rounds);
    for (size_t r = 0; r < sample->rounds; r++)
        if (!archive_require(archive,
                             sample->start[r] <= sample->start[r + 1] &&
                                 sample->start[r + 1] <= SAMPLE_VALUES,
                             "the sample's layout"))
            return;
    const size_t values = sample->start[sample->rounds];
    if (archive_loading(archive) && !make_room(sample, values)) {
        archive_no_memory(archive);
        return;
    }
    uint32_t *slot = sample->slot.bytes;
    archive_u32(archive, slot, values);
    archive_f64(archive, sample->value.bytes, values);
    for (size_t i = 0; i < values; i++)
        if (!archive_require(archive, slot[i] < slots, "a sampled slot"))
            return;
}
