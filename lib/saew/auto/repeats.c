/* Gradients that repeat: those of an exact function, or of the same few batches again and again.
 *
 * Everything else in the learner reads the curvature off the gradients' noise. These have none, so
 * it is added, alike for all coordinates and in proportion to the gradient. It fades as the optimum
 * is reached. A trial tells such a stream: some gradients at one point, held against each other. */
#include <string.h>

#include "state.h"

/* Each coordinate's added noise, over the length of the gradient of one example. */
static const double NOISE = 0.7;

/* The first trial is free, as a young point does not move. Only a stream that passes it has more:
 * after this many rounds, and then whenever they have doubled. */
static const double SECOND_TRIAL = 32;

/* One trial may fail because the function has just changed. */
static const double MOST_FAILURES = 2;

/* Below this share of the first squared length, the order of a sum shows in its rounding. */
static const double ROUNDING = 1e-10;

/* The finaliser of SplitMix64. */
static uint64_t mix(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111ebU;
    return bits ^ bits >> 31;
}

/* The same for gradients that agree in the first 20 bits of each value, in whatever order. */
static double fingerprint(const struct learner_gradient *gradient)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < gradient->size; i++) {
        uint64_t bits = 0;
        memcpy(&bits, &gradient->value[i], sizeof bits);
        if (gradient->value[i] != 0)
            sum += mix((bits + (UINT64_C(1) << 31)) >> 32 << 32 | slot_of(gradient, i));
    }
    return (double)(sum >> 11);
}

static double squared_length(const struct learner_gradient *gradient)
{
    double sum = 0;
    for (size_t i = 0; i < gradient->size; i++)
        sum += gradient->value[i] * gradient->value[i];
    return sum;
}

/* Two batches that are the same are no chance, unless they are zero. Two single rows may well be.
 */
static bool trial_passed(const struct repeats *repeats, uint64_t count)
{
    size_t pairs = 0;
    for (size_t i = 0; i < TRIAL_ROUNDS; i++)
        for (size_t j = 0; j < i; j++)
            pairs +=
                repeats->fingerprint[i] == repeats->fingerprint[j] && repeats->fingerprint[i] != 0;
    return count > 1 ? pairs > 0 : pairs == TRIAL_ROUNDS * (TRIAL_ROUNDS - 1) / 2;
}

/* The scales so far belong to the other kind of stream. */
static void change_kind(struct automatic *a)
{
    struct stream *stream = &a->stream;
    stream->repeats.found = stream->repeats.found == 0;
    memory_erase(a);
    if (!searching(stream))
        search_again(stream);
    session_open(a);
}

static void end_trial(struct automatic *a, uint64_t count)
{
    struct repeats *repeats = &a->stream.repeats;
    const bool passed = trial_passed(repeats, count);
    repeats->failures = passed ? 0 : repeats->failures + 1;
    repeats->tried = repeats->held = 0;
    if (repeats->found == 0 ? passed : repeats->failures >= MOST_FAILURES)
        change_kind(a);
    if (repeats->found == 0)
        repeats->next_trial = VAST;
    else if (passed)
        repeats->next_trial = greater(2 * repeats->rounds, SECOND_TRIAL);
}

/* Returns whether the point must stay where it is. */
static bool try(struct automatic *a, const struct learner_gradient *gradient, double square)
{
    struct repeats *repeats = &a->stream.repeats;
    if (repeats->first_square == 0)
        repeats->first_square = square;
    if (square <= ROUNDING * repeats->first_square && repeats->found != 0) {
        repeats->tried = repeats->held = 0;
        return false;
    }
    const bool at_this_point = (double)gradient->lag <= repeats->held;
    repeats->held += (double)gradient->count;
    if (at_this_point && repeats->first_square > 0)
        repeats->fingerprint[(size_t)repeats->tried++] = fingerprint(gradient);
    if (repeats->tried == TRIAL_ROUNDS)
        end_trial(a, gradient->count);
    return repeats->found != 0;
}

/* A coordinate that has never had a gradient is left at rest. */
static void add_noise(struct automatic *a, struct learner_gradient *gradient, double square)
{
    const struct coordinate *coordinates = a->coordinates.bytes;
    const double noise = NOISE * sqrt(square / (double)gradient->count);
    const uint64_t seed = mix((uint64_t)a->stream.repeats.rounds);
    double *value = round_array(a, gradient->size, DITHERED);
    for (size_t i = 0; i < gradient->size; i++) {
        const uint64_t slot = slot_of(gradient, i);
        value[i] = gradient->value[i];
        if (value[i] != 0 || coordinates[slot].stamp != 0)
            value[i] += mix(seed + slot) & 1 ? noise : -noise;
    }
    gradient->value = value;
}

bool repeats_admit(struct automatic *a, struct learner_gradient *gradient)
{
    struct repeats *repeats = &a->stream.repeats;
    const bool from_a_row = gradient->weight > 0;
    if (from_a_row || repeats->next_trial == VAST)
        return true;
    const double square = squared_length(gradient);
    if (repeats->rounds++ >= repeats->next_trial && try(a, gradient, square))
        return false;
    if (repeats->found != 0)
        add_noise(a, gradient, square);
    return true;
}
