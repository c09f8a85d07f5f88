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
    return block_reserve(&sample->gradients, SAMPLE_GRADIENTS, sizeof(struct sampled)) &&
           sparse_reserve(&sample->values, at_most(values, SAMPLE_VALUES));
}

void sample_free(struct sample *sample)
{
    block_free(&sample->gradients);
    sparse_free(&sample->values);
}

/* Room for more is never touched, and so takes no memory. */
size_t sample_memory(const struct sample *sample)
{
    return sample->size * sizeof(struct sampled) +
           sample->values.size * (sizeof(uint32_t) + sizeof(double));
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
    const struct sampled *own = sample->gradients.bytes;
    const uint32_t start = place ? own[place - 1].end : 0;
    const struct sparse all = sparse_view(&sample->values);
    return (struct sparse){own[place].end - start, all.slot + start, all.value + start};
}

double sample_event(const struct sample *sample, uint32_t slot)
{
    const struct sparse all = sparse_view(&sample->values);
    double squares = 0, absolutes = 0;
    for (size_t i = 0; i < all.size; i++) {
        if (all.slot[i] == slot) {
            squares += all.value[i] * all.value[i];
            absolutes += fabs(all.value[i]);
        }
    }
    return absolutes > 0 ? squares / absolutes : 0;
}

static void thin(struct sample *sample)
{
    struct sampled *own = sample->gradients.bytes;
    uint32_t *slot = sample->values.slot.bytes;
    double *value = sample->values.value.bytes;
    double highest = 0;
    for (size_t place = 0; place < sample->size; place++)
        highest = fmax(highest, own[place].key);
    sample->bar = THINNING * highest;

    size_t kept = 0, closed = 0;
    uint32_t from = 0, to = 0;
    for (size_t place = 0; place < sample->size; place++) {
        const uint32_t size = own[place].end - from;
        if (own[place].key < sample->bar) {
            memmove(slot + to, slot + from, size * sizeof *slot);
            memmove(value + to, value + from, size * sizeof *value);
            own[kept] = own[place];
            own[kept++].end = to += size;
            closed += place < sample->closed;
        }
        from += size;
    }
    sample->size = kept;
    sample->closed = closed;
    sample->values.size = to;
}

void sample_add(struct sample *sample, struct sampled own, struct sparse gradient, double factor,
                size_t most)
{
    const size_t size = at_most(gradient.size, SAMPLE_WIDEST);
    while (sample->size >= at_most(most, SAMPLE_GRADIENTS) ||
           sample->values.size + size > SAMPLE_VALUES)
        thin(sample);
    for (size_t i = 0; i < size; i++)
        if (gradient.value[i] != 0)
            sparse_append(&sample->values, sparse_slot(gradient, i), factor * gradient.value[i]);
    own.end = (uint32_t)sample->values.size;
    ((struct sampled *)sample->gradients.bytes)[sample->size++] = own;
}

static size_t closed_values(const struct sample *sample)
{
    const struct sampled *own = sample->gradients.bytes;
    return sample->closed ? own[sample->closed - 1].end : 0;
}

void sample_retract(struct sample *sample)
{
    sample->size = sample->closed;
    sample->values.size = closed_values(sample);
}

void sample_centre(struct sample *sample)
{
    for (size_t place = 0; place < sample->size; place++)
        ((struct sampled *)sample->gradients.bytes)[place].centring = 1;
}

void sample_close(struct sample *sample, double centring, double factor)
{
    double *value = sample->values.value.bytes;
    for (size_t i = closed_values(sample); i < sample->values.size; i++)
        value[i] *= factor;
    for (; sample->closed < sample->size; sample->closed++)
        ((struct sampled *)sample->gradients.bytes)[sample->closed].centring = centring;
}

void sample_discount(struct sample *sample, double discount)
{
    struct sampled *own = sample->gradients.bytes;
    for (size_t place = 0; place < sample->size; place++)
        own[place].key = fmin(own[place].key / discount, 0x1p900);
    sample->bar = fmin(sample->bar / discount, 0x1p900);
}

void sample_transfer_values(struct sample *sample, size_t slots, struct archive *archive)
{
    const struct sampled *own = sample->gradients.bytes;
    size_t values = 0;
    for (size_t place = 0; place < sample->size; values = own[place++].end)
        archive_require(archive,
                        own[place].key > 0 && values <= own[place].end &&
                            own[place].end <= SAMPLE_VALUES,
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

void sample_transfer(struct sample *sample, size_t slots, struct archive *archive)
{
    struct sampled *own = sample->gradients.bytes;
    archive_size(archive, &sample->size, SAMPLE_GRADIENTS, "the sample's size");
    archive_size(archive, &sample->closed, sample->size, "the sample's past");
    archive_u64(archive, &sample->random, 1);
    archive_finite(archive, &sample->bar, 1);
    for (size_t place = 0; place < sample->size; place++) {
        archive_finite(archive, &own[place].key, 1);
        archive_finite(archive, &own[place].centring, 1);
        archive_f64(archive, &own[place].curvature, 1);
        archive_u32(archive, &own[place].point, 1);
        archive_u32(archive, &own[place].end, 1);
    }
    sample_transfer_values(sample, slots, archive);
}
