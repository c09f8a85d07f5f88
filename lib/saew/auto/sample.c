#include "saew/auto/sample.h"

#include <math.h>
#include <string.h>

/* A full sample keeps about this share of its gradients, which makes the copying rare. */
static const double THINNING = 0.8;

static size_t at_most(size_t value, size_t most)
{
    return value < most ? value : most;
}

bool sample_reserve(struct sample *sample, size_t widest)
{
    const size_t values = sample->values.size + at_most(widest, SAMPLE_WIDEST) * SAMPLE_GRADIENTS;
    return block_reserve(&sample->key, SAMPLE_GRADIENTS, sizeof(double)) &&
           block_reserve(&sample->end, SAMPLE_GRADIENTS, sizeof(uint32_t)) &&
           sparse_reserve(&sample->values, at_most(values, SAMPLE_VALUES));
}

void sample_free(struct sample *sample)
{
    block_free(&sample->key);
    block_free(&sample->end);
    sparse_free(&sample->values);
}

/* Room for more is never touched, and so takes no memory. */
size_t sample_memory(const struct sample *sample)
{
    return (sample->size + sample->values.size) * (sizeof(uint32_t) + sizeof(double));
}

/* The key is from the high bits of a linear congruential generator (Knuth's MMIX). */
double sample_draw(struct sample *sample)
{
    sample->random = sample->random * 6364136223846793005U + 1442695040888963407U;
    const double key = ((double)(sample->random >> 12) + 0.5) * 0x1p-52;
    return sample->bar > 0 && key >= sample->bar ? 0 : key;
}

struct sparse sample_gradient(const struct sample *sample, size_t place)
{
    const uint32_t *end = sample->end.bytes;
    const uint32_t start = place ? end[place - 1] : 0;
    const struct sparse all = sparse_view(&sample->values);
    return (struct sparse){end[place] - start, all.slot + start, all.value + start};
}

static void thin(struct sample *sample)
{
    double *key = sample->key.bytes;
    uint32_t *end = sample->end.bytes;
    uint32_t *slot = sample->values.slot.bytes;
    double *value = sample->values.value.bytes;
    double highest = 0;
    for (size_t place = 0; place < sample->size; place++)
        highest = fmax(highest, key[place]);
    sample->bar = THINNING * highest;

    size_t kept = 0;
    uint32_t from = 0;
    uint32_t to = 0;
    for (size_t place = 0; place < sample->size; place++) {
        const uint32_t size = end[place] - from;
        if (key[place] < sample->bar) {
            memmove(slot + to, slot + from, size * sizeof *slot);
            memmove(value + to, value + from, size * sizeof *value);
            key[kept] = key[place];
            end[kept++] = to += size;
        }
        from += size;
    }
    sample->size = kept;
    sample->values.size = to;
}

void sample_add(struct sample *sample, double key, struct sparse gradient, double factor,
                size_t most)
{
    const size_t size = at_most(gradient.size, SAMPLE_WIDEST);
    while (sample->size >= at_most(most, SAMPLE_GRADIENTS) ||
           sample->values.size + size > SAMPLE_VALUES)
        thin(sample);
    for (size_t i = 0; i < size; i++)
        if (gradient.value[i] != 0)
            sparse_append(&sample->values, sparse_slot(gradient, i), factor * gradient.value[i]);
    ((double *)sample->key.bytes)[sample->size] = key;
    ((uint32_t *)sample->end.bytes)[sample->size++] = (uint32_t)sample->values.size;
}

void sample_discount(struct sample *sample, double discount)
{
    double *key = sample->key.bytes;
    for (size_t place = 0; place < sample->size; place++)
        key[place] = fmin(key[place] / discount, 0x1p900);
    sample->bar = fmin(sample->bar / discount, 0x1p900);
}

void sample_transfer(struct sample *sample, size_t slots, struct archive *archive)
{
    uint32_t *end = sample->end.bytes;
    archive_size(archive, &sample->size, SAMPLE_GRADIENTS, "the sample's size");
    archive_u64(archive, &sample->random, 1);
    archive_finite(archive, &sample->bar, 1);
    archive_finite(archive, sample->key.bytes, sample->size);
    for (size_t place = 0; archive_loading(archive) && place < sample->size; place++)
        archive_require(archive, ((double *)sample->key.bytes)[place] > 0, "a key of the sample");
    archive_u32(archive, end, sample->size);
    size_t values = 0;
    for (size_t place = 0; place < sample->size; values = end[place++])
        archive_require(archive, values <= end[place] && end[place] <= SAMPLE_VALUES,
                        "the sample's layout");
    if (!archive_ok(archive))
        return;
    if (archive_loading(archive) && !sparse_reserve(&sample->values, values)) {
        archive_no_memory(archive);
        return;
    }
    uint32_t *slot = sample->values.slot.bytes;
    sample->values.size = values;
    archive_u32(archive, slot, values);
    archive_f64(archive, sample->values.value.bytes, values);
    for (size_t i = 0; i < values; i++)
        archive_require(archive, slot[i] < slots, "a sampled slot");
}
