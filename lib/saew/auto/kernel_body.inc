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
    FIELDS = sizeof(struct coordinate) / sizeof(double),
    STRETCH = 64, /* coordinates that are learned together */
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

INLINE real unless(flags mask, real value)
{
    return pick(mask, splat(0), value);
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

/* Spread over the arithmetic, the next round's cache misses cost little. Each of the four loops
 * over a view asks for half of them, as a processor drops a request that it has no room for. */
enum half {
    EVEN,
    ODD
};

INLINE void look_ahead(const struct coordinate *coordinates, const struct round *round, size_t at,
                       enum half half)
{
    if (!round->view)
        return;
#pragma GCC unroll 8
    for (size_t i = half; i < LANES; i += 2)
        __builtin_prefetch(&coordinates[round->ahead[at + i]], 0, 2);
}

struct sums {
    real touched, voters, level, loudest, offset, offset_variance, lever, lever_noise, offset_noise,
        lever_usual, sketch;
};

INLINE void measure_lanes(const struct ball *ball, const struct coordinate *coordinates,
                          const struct round *round, size_t at, size_t count, bool viewed,
                          struct sums *sums)
{
    look_ahead(coordinates, round, at, EVEN);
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
    sums->sketch += only(known, g) * c.reach;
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
        .sketch = total(sums.sketch),
        .lever_usual = total(sums.lever_usual),
    };
}

/* Adds the round to the coordinates' sums. Their `offset` then holds BOA's u. */
INLINE void record_lanes(const struct coordinate *coordinates, const struct round *round,
                         const struct lesson *lesson, size_t at, size_t count, struct lanes *c)
{
    look_ahead(coordinates, round, at, ODD);
    const real value = load_some(round->value + at, count);
    const flags touched = at_least(value * value, splat(SMALLEST_SQUARE));
    const real g = only(touched, value);
    const real size_of = only(touched, load_some(round->size_of + at, count));
    const flags moves = at_least(c->weight, splat(YOUNG_ROUNDS * round->weight));

    /* Nothing could check a coordinate's first value, so it goes if it dwarfs the second. */
    const flags first = both(touched, below(c->weight, splat(1.5 * round->weight)));
    const flags dropped = both(first, below(load(round->ratio + at), splat(lesson->quiet)));
    const real weight = only(touched, splat(lesson->weight));
    const real added = size_of * size_of * lesson->energy;
    c->gradient = unless(dropped, c->gradient) + g * lesson->gradient;
    c->point = unless(dropped, c->point) + weight * (c->centre + c->offset);
    c->weight = unless(dropped, c->weight) + weight;
    real energy = unless(dropped, c->energy) + added;
    if (lesson->inertia != 0)
        energy += lesson->inertia * (energy * weight / most(c->weight, splat(TINY)) - added);
    c->energy = energy;
    c->reach = reach_of(c);
    c->offset = clamp(only(moves, g) * lesson->rate * c->reach, LARGEST_STEP);
}

/* BOA's step. Returns the weight that the corners have gained. */
INLINE real step_lanes(const struct lesson *lesson, struct lanes *c)
{
    const real u = c->offset;
    const real before = c->up + c->down;
    real rise;
    real fall;
    exp_pair(-u * u, u * (1 - 2 * lesson->mixture), &rise, &fall);
    c->up *= fall;
    c->down *= rise;
    return c->up + c->down - before;
}

struct gains {
    real mass, seen;
    uint32_t *found; /* the end of the new candidates' slots */
};

INLINE void put_back(const struct ball *ball, struct coordinate *coordinates,
                     const struct round *round, const struct lesson *lesson, size_t at,
                     size_t count, struct lanes c, struct gains *gains)
{
    look_ahead(coordinates, round, at, ODD);
    const real value = load_some(round->value + at, count);
    const flags touched = at_least(value * value, splat(SMALLEST_SQUARE));
    const flags unlisted = both(touched, at_least(c.stamp, splat(0)));
    gains->seen += only(both(unlisted, below(c.stamp, splat(1))), splat(1));
    c.stamp = pick(touched, pick(unlisted, splat(ball->session), splat(LISTED)), c.stamp);

    struct coordinate spare;
    double *line[LANES];
    locate(coordinates, round->slot, at, count, &spare, line);
    scatter(line, c.field);

    /* The score times the weight, which saves a division. */
    const real score = c.reach * (c.point * lesson->point_score * c.energy -
                                  c.gradient * lesson->gradient_score * c.weight);
    unsigned chosen = bits(both(unlisted, below(c.weight * c.weight, score * score)));
    for (; chosen; chosen &= chosen - 1) {
        const size_t i = at + (size_t)__builtin_ctz(chosen);
        *gains->found++ = round->slot ? round->slot[i] : (uint32_t)i;
    }
}

/* A coordinate's update is one long chain of slow operations. Cut into three loops over a stretch
 * of coordinates, many chains overlap. */
INLINE void learn_stretch(const struct ball *ball, struct coordinate *coordinates,
                          const struct round *round, const struct lesson *lesson, size_t from,
                          size_t to, struct lanes *restrict c, struct gains *gains)
{
    const size_t whole = (to - from) / LANES;
    const size_t rest = (to - from) % LANES;
    for (size_t k = 0; k < whole; k++)
        record_lanes(coordinates, round, lesson, from + k * LANES, LANES, &c[k]);
    if (rest)
        record_lanes(coordinates, round, lesson, to - rest, rest, &c[whole]);
    for (size_t k = 0; k < whole + (rest > 0); k++) {
        look_ahead(coordinates, round, from + k * LANES, EVEN);
        gains->mass += step_lanes(lesson, &c[k]);
    }
    for (size_t k = 0; k < whole; k++)
        put_back(ball, coordinates, round, lesson, from + k * LANES, LANES, c[k], gains);
    if (rest)
        put_back(ball, coordinates, round, lesson, to - rest, rest, c[whole], gains);
}

static size_t learn_all(struct ball *shared, struct coordinate *coordinates,
                        const struct round *given, const struct lesson *taught, uint32_t *found)
{
    const struct ball ball = *shared;
    const struct round round = *given;
    const struct lesson lesson = *taught;
    struct gains gains = {.found = found};
    for (size_t from = 0; from < round.size; from += STRETCH) {
        const size_t size = round.size - from < STRETCH ? round.size - from : STRETCH;
        struct lanes own[STRETCH / LANES];
        struct lanes *view = round.view ? (struct lanes *)round.view + from / LANES : own;
        if (!round.view)
            view_all(&ball, round.slot ? coordinates : coordinates + from,
                     round.slot ? round.slot + from : NULL, size, own, NULL);
        learn_stretch(&ball, coordinates, &round, &lesson, from, from + size, view, &gains);
    }
    const double seen = total(gains.seen);
    shared->seen += seen;
    shared->mass += total(gains.mass) + seen * ball.prior;
    return (size_t)(gains.found - found);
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
