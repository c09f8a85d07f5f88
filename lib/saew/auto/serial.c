/* Streams whose rows resemble the ones before them, such as a time series.
 *
 * Every test in the learner takes rounds to be independent. A run of like gradients would pass for
 * a change of the truth, again and again. So while neighbouring rounds are correlated, several
 * gradients are gathered at one point and learned as one batch, long enough to be nearly
 * independent of the next. */
#include "state.h"

/* The correlation is measured over this many rounds, which gives it a standard error of 0.09. */
static const double MEASURED_ROUNDS = 128;

/* Above the first, more are gathered; below the second, fewer. */
static const double CORRELATED = 0.35;
static const double INDEPENDENT = 0.05;

static const double FASTEST_RISE = 3;
static const double FALL = 0.5;

/* In examples. A longer wait would cost more in lag than it gains. */
static const double MOST_GATHERED = 512;

/* The sketch is first freed of the energies' growth. */
void serial_observe(struct stream *stream, double sketch)
{
    struct serial *serial = &stream->serial;
    struct autocovariance *seen = &serial->seen;
    sketch *= sqrt(stream->memory.total / stream->noise.level);
    seen->sum += sketch;
    seen->squares += sketch * sketch;
    seen->products += sketch * seen->last;
    seen->last = sketch;
    if (++seen->rounds < MEASURED_ROUNDS)
        return;

    const double of_the_mean = seen->sum * seen->sum / seen->rounds;
    const double correlation = (seen->products - of_the_mean) / (seen->squares - of_the_mean);
    *seen = (struct autocovariance){0};

    /* The learner's own way to a distant optimum looks the same, but only for a while. */
    const bool again = serial->was_correlated != 0 || serial->wanted > 1;
    serial->was_correlated = correlation > CORRELATED && correlation < 1;
    if (serial->was_correlated != 0 && again)
        serial->wanted *= lesser((1 + correlation) / (1 - correlation), FASTEST_RISE);
    else if (correlation < INDEPENDENT)
        serial->wanted *= FALL;
    serial->wanted = between(1, floor(serial->wanted), MOST_GATHERED);
}

static void learn_gathered(struct automatic *a)
{
    struct serial *serial = &a->stream.serial;
    const struct learner_gradient sum = {
        .size = (size_t)serial->size,
        .slot = a->gathered.slot.bytes,
        .value = a->gathered.value.bytes,
        .count = (uint64_t)serial->count,
        .lag = (uint64_t)serial->lag,
        .weight = serial->weight / serial->count,
    };
    serial->size = serial->gradients = serial->count = serial->weight = 0;
    round_learn(a, &sum);
}

/* `place` is never cleared: an entry counts only if the list agrees with it. */
static void gather(struct automatic *a, const struct learner_gradient *gradient)
{
    struct serial *serial = &a->stream.serial;
    uint32_t *slot = a->gathered.slot.bytes;
    double *value = a->gathered.value.bytes;
    uint16_t *place = a->gathered.place.bytes;
    size_t size = (size_t)serial->size;
    for (size_t i = 0; i < gradient->size; i++) {
        const uint32_t own = slot_of(gradient, i);
        if (place[own] >= size || slot[place[own]] != own) {
            place[own] = (uint16_t)size;
            slot[size] = own;
            value[size++] = 0;
        }
        value[place[own]] += gradient->value[i];
    }
    serial->size = (double)size;
    if (serial->gradients++ == 0)
        serial->lag = (double)gradient->lag;
    serial->count += (double)gradient->count;
    serial->weight += (double)gradient->count * (gradient->weight > 0 ? gradient->weight : 1);
}

void serial_learn(struct automatic *a, const struct learner_gradient *gradient)
{
    const struct serial *serial = &a->stream.serial;
    if ((serial->wanted == 1 && serial->gradients == 0) || 2 * gradient->size > WIDEST_GATHERED) {
        round_learn(a, gradient);
        return;
    }
    gather(a, gradient);
    if (serial->gradients >= serial->wanted ||
        serial->count + (double)gradient->count > MOST_GATHERED ||
        2 * serial->size > WIDEST_GATHERED)
        learn_gathered(a);
}

void serial_transfer(struct automatic *a, struct archive *archive)
{
    const struct serial *serial = &a->stream.serial;
    const bool sound = serial->size >= 0 && 2 * serial->size <= WIDEST_GATHERED &&
                       serial->size <= (double)a->slots && is_count(serial->count) &&
                       is_count(serial->lag);
    if (!archive_require(archive, sound, "the gathered gradients"))
        return;
    const size_t size = (size_t)serial->size;
    const uint32_t *slot = a->gathered.slot.bytes;
    archive_slots(archive, a->gathered.slot.bytes, size, a->slots);
    archive_f64(archive, a->gathered.value.bytes, size);
    for (size_t i = 0; i < size && archive_loading(archive) && archive_ok(archive); i++) {
        uint16_t *place = (uint16_t *)a->gathered.place.bytes + slot[i];
        archive_require(archive, *place >= i || slot[*place] != slot[i], "a gathered slot");
        *place = (uint16_t)i;
    }
}
