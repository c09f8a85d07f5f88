/* The hot loops, compiled once for each instruction set. The including file defines LANES, the
 * types `real` and `flags`, the operations on them, and KERNEL with KERNEL_NAME. */
#include <stdbool.h>
#include <string.h>

#include "ball.h"

#define INLINE static inline __attribute__((always_inline))

/* Stands in for a zero under a division; the quotient is then multiplied by zero or not used. */
#define TINY 1e-290

/* BOA's guarantee needs the learning rate times a corner's regret to stay within this. */
#define LARGEST_STEP 0.5

enum {
    FIELDS = sizeof(struct coordinate) / sizeof(double)
};

/* LANES coordinates, field by field, and their offsets from the centre. */
struct lanes {
    union {
        struct {
            real centre, up, down, stamp, gradient, energy, point, weight;
        };
        real field[FIELDS];
    };
    real reach, offset;
};

_Static_assert(sizeof(struct lanes) == LANES * VIEW_VALUES * sizeof(double), "a view's size");

INLINE real load(const double *from)
{
    real value;
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE void store(double *to, real value)
{
    memcpy(to, &value, sizeof value);
}

INLINE real clamp(real value, double bound)
{
    return least(most(value, splat(-bound)), splat(bound));
}

/* The coordinates from `at` on. Lanes past the end get `spare`. */
INLINE void locate(const struct coordinate *coordinates, const uint32_t *slot, size_t at,
                   size_t count, const struct coordinate *spare, double *line[LANES])
{
#pragma GCC unroll 8
    for (size_t i = 0; i < LANES; i++)
        line[i] = (double *)(i < count ? &coordinates[slot ? slot[at + i] : at + i] : spare);
}

INLINE real reach_of(const struct lanes *c)
{
    return inverse_root(most(c->energy, splat(TINY)));
}

/* Loads coordinates, as they would be had every session's end visited them. */
INLINE struct lanes fetch(const struct ball *ball, const struct coordinate *coordinates,
                          const uint32_t *slot, size_t at, size_t count)
{
    static const struct coordinate spare;
    double *line[LANES];
    locate(coordinates, slot, at, count, &spare, line);
    struct lanes c;
    gather(line, c.field);
    const flags listed = below(c.stamp, splat(0));
    const flags current = either(listed, at_least(c.stamp, splat(ball->session)));
    const flags remembered = either(listed, at_least(c.stamp, splat(ball->era)));
    c.up = pick(current, c.up, splat(ball->prior / 2));
    c.down = pick(current, c.down, splat(ball->prior / 2));
    c.gradient = only(remembered, c.gradient);
    c.energy = only(remembered, c.energy);
    c.point = only(remembered, c.point);
    c.weight = only(remembered, c.weight);
    c.reach = reach_of(&c);
    c.offset = (c.up - c.down) * (ball->radius / ball->mass) * c.reach;
    return c;
}

INLINE void view_lanes(const struct ball *ball, const struct coordinate *coordinates,
                       const uint32_t *slot, size_t at, size_t count, struct lanes *view,
                       double *point)
{
    const struct lanes c = fetch(ball, coordinates, slot, at, count);
    if (view)
        view[at / LANES] = c;
    if (point)
        store_some(point + at, c.centre + c.offset, count);
}

static void view_all(const struct ball *shared, const struct coordinate *coordinates,
                     const uint32_t *slot, size_t size, void *view, double *point)
{
    const struct ball ball = *shared;
    size_t at = 0;
    for (; at + LANES <= size; at += LANES)
        view_lanes(&ball, coordinates, slot, at, LANES, view, point);
    if (at < size)
        view_lanes(&ball, coordinates, slot, at, size - at, view, point);
}

INLINE struct lanes lanes_of(const struct ball *ball, const struct coordinate *coordinates,
                             const struct round *round, size_t at, size_t count, bool viewed)
{
    return viewed ? ((const struct lanes *)round->view)[at / LANES]
                  : fetch(ball, coordinates, round->slot, at, count);
}

/* Spread over the arithmetic, the next round's cache misses cost little. Both passes ask for them,
 * as a processor drops a request that it has no room for. */
INLINE void look_ahead(const struct coordinate *coordinates, const struct round *round, size_t at)
{
#pragma GCC unroll 8
    for (size_t i = 0; i < LANES; i++)
        __builtin_prefetch(&coordinates[round->ahead[at + i]], 0, 2);
}

struct sums {
    real touched, voters, level, loudest, offset, offset_variance, lever, lever_noise, offset_noise,
        lever_usual;
};

INLINE void measure_lanes(const struct ball *ball, const struct coordinate *coordinates,
                          const struct round *round, size_t at, size_t count, bool viewed,
                          struct sums *sums)
{
    if (viewed)
        look_ahead(coordinates, round, at);
    const struct lanes c = lanes_of(ball, coordinates, round, at, count, viewed);
    const real g = load_some(round->value + at, count);
    const flags touched = at_least(g * g, splat(SMALLEST_SQUARE));
    const flags known = both(touched, below(splat(0), c.energy));

    const real offset = c.offset;
    const real noise = load_some(round->noise + at, count);
    const real scaled = only(known, noise) * c.reach;
    const real ratio = scaled * scaled * c.weight * (1 / round->variance);
    store(round->ratio + at, ratio);

    const real rounds = c.weight * (1 / round->weight);
    const real settled = least(rounds * (1 / SETTLED_ROUNDS), splat(1));
    const flags votes = both(known, at_least(c.weight, splat(round->voting)));
    sums->touched += only(touched, splat(1));
    sums->voters += only(votes, splat(1));
    sums->level += only(votes, ratio);
    sums->loudest = most(sums->loudest, ratio * settled * settled);

    const real share = inverse(most(c.weight, splat(TINY)));
    const real lever = only(known, c.centre + offset - c.point * share);
    sums->offset += g * offset;
    sums->offset_variance += only(touched, offset * offset * c.energy * share);
    sums->offset_noise += noise * offset;
    sums->lever += g * lever;
    sums->lever_noise += noise * lever;
    sums->lever_usual += c.gradient * share * lever;
}

static void measure_all(const struct ball *shared, const struct coordinate *coordinates,
                        const struct round *given, struct measures *measures)
{
    const struct ball ball = *shared;
    const struct round round = *given;
    struct sums sums = {0};
    size_t at = 0;
    for (; round.view && at + LANES <= round.size; at += LANES)
        measure_lanes(&ball, coordinates, &round, at, LANES, true, &sums);
    for (; at + LANES <= round.size; at += LANES)
        measure_lanes(&ball, coordinates, &round, at, LANES, false, &sums);
    if (at < round.size)
        measure_lanes(&ball, coordinates, &round, at, round.size - at, round.view, &sums);
    *measures = (struct measures){
        .touched = total(sums.touched),
        .voters = total(sums.voters),
        .level = total(sums.level),
        .loudest = largest(sums.loudest),
        .offset = total(sums.offset),
        .offset_variance = total(sums.offset_variance),
        .lever = total(sums.lever),
        .lever_noise = total(sums.lever_noise),
        .offset_noise = total(sums.offset_noise),
        .lever_usual = total(sums.lever_usual),
    };
}

struct gains {
    real mass, seen;
};

INLINE size_t learn_lanes(const struct ball *ball, struct coordinate *coordinates,
                          const struct round *round, const struct lesson *lesson, size_t at,
                          size_t count, bool viewed, struct gains *gains, uint32_t *found)
{
    if (viewed)
        look_ahead(coordinates, round, at);
    struct lanes c = lanes_of(ball, coordinates, round, at, count, viewed);
    const real value = load_some(round->value + at, count);
    const flags touched = at_least(value * value, splat(SMALLEST_SQUARE));
    const real g = only(touched, value);
    const real size_of = only(touched, load_some(round->size_of + at, count));

    /* Nothing could check a coordinate's first value, so it goes if it dwarfs the second. */
    const flags first = both(touched, below(c.weight, splat(1.5 * round->weight)));
    const flags dropped = both(first, below(load(round->ratio + at), splat(lesson->quiet)));
    const flags moves = at_least(c.weight, splat(YOUNG_ROUNDS * round->weight));
    const real weight = only(touched, splat(lesson->weight));
    c.gradient = pick(dropped, splat(0), c.gradient) + g * lesson->gradient;
    const real added = size_of * size_of * lesson->energy;
    c.energy = pick(dropped, splat(0), c.energy) + added;
    c.point = pick(dropped, splat(0), c.point) + weight * (c.centre + c.offset);
    c.weight = pick(dropped, splat(0), c.weight) + weight;
    const real share = inverse(most(c.weight, splat(TINY)));
    c.energy += lesson->inertia * (c.energy * share * weight - added);

    /* BOA's step. */
    const real reach = reach_of(&c);
    const real u = clamp(only(moves, g) * reach * lesson->rate, LARGEST_STEP);
    const real tilt = u * (1 - 2 * lesson->mixture);
    const real before = c.up + c.down;
    real rise;
    real fall;
    exp_pair(-u * u, tilt, &rise, &fall);
    c.up *= fall;
    c.down *= rise;
    gains->mass += c.up + c.down - before;

    const flags listed = below(c.stamp, splat(0));
    const flags unseen = both(at_least(c.stamp, splat(0)), below(c.stamp, splat(1)));
    gains->seen += only(both(touched, unseen), splat(1));
    c.stamp = pick(touched, pick(listed, splat(LISTED), splat(ball->session)), c.stamp);

    const real average = c.point * share;
    const real score =
        (average * c.energy * lesson->point_score - c.gradient * lesson->gradient_score) * reach;
    unsigned chosen = bits(both(touched, below(splat(1), score * score))) & ~bits(listed);
    struct coordinate spare;
    double *line[LANES];
    locate(coordinates, round->slot, at, count, &spare, line);
    scatter(line, c.field);

    size_t size = 0;
    for (; chosen; chosen &= chosen - 1) {
        const size_t i = at + (size_t)__builtin_ctz(chosen);
        found[size++] = round->slot ? round->slot[i] : (uint32_t)i;
    }
    return size;
}

static size_t learn_all(struct ball *shared, struct coordinate *coordinates,
                        const struct round *given, const struct lesson *taught, uint32_t *found)
{
    const struct ball ball = *shared;
    const struct round round = *given;
    const struct lesson lesson = *taught;
    struct gains gains = {0};
    size_t size = 0;
    size_t at = 0;
    for (; round.view && at + LANES <= round.size; at += LANES)
        size +=
            learn_lanes(&ball, coordinates, &round, &lesson, at, LANES, true, &gains, found + size);
    for (; at + LANES <= round.size; at += LANES)
        size += learn_lanes(&ball, coordinates, &round, &lesson, at, LANES, false, &gains,
                            found + size);
    if (at < round.size)
        size += learn_lanes(&ball, coordinates, &round, &lesson, at, round.size - at, round.view,
                            &gains, found + size);
    const double seen = total(gains.seen);
    shared->seen += seen;
    shared->mass += total(gains.mass) + seen * ball.prior;
    return size;
}

static double dot_all(const double *a, const double *b, size_t size)
{
    real sum = splat(0);
    for (size_t at = 0; at < size; at += LANES)
        sum += load(a + at) * load(b + at);
    return total(sum);
}

static void add_all(double *to, double factor, const double *from, size_t size)
{
    for (size_t at = 0; at < size; at += LANES)
        store(to + at, load(to + at) + factor * load(from + at));
}

const struct kernel KERNEL = {KERNEL_NAME, view_all, measure_all, learn_all, dot_all, add_all};
