/* The kernel's loops, LANES coordinates at a time, in the compiler's generic vectors. */
#include <math.h>
#include <string.h>

#include "kernel/kernel.h"

/* A value whose square is below this counts as 0, so that no sum of squares underflows. */
static const double LEAST_SQUARE = 1e-200;

/* Squares that differ by this factor are not of one feature in one unit. Then the coordinate starts
 * again: after a first value that nothing could check, or when its values have grown for good. */
static const double DWARFING = 1e7;

typedef double real __attribute__((vector_size(LANES * sizeof(double))));
typedef int64_t mask __attribute__((vector_size(LANES * sizeof(double))));
typedef uint64_t word __attribute__((vector_size(LANES * sizeof(double))));

#define INLINE static inline __attribute__((always_inline))
#define EACH_LANE(i) _Pragma("GCC unroll 8") for (size_t i = 0; (i) < LANES; (i)++)
#define EACH_EXPERT(k) _Pragma("GCC unroll 8") for (size_t k = 0; (k) < EXPERTS; (k)++)

/* One field of each lane's coordinate, as a list. */
#define PAIR(at, field) (at)[0]->field, (at)[1]->field
#define FOUR(at, field) PAIR(at, field), PAIR((at) + 2, field)
#if LANES == 2
#define ACROSS PAIR
#elif LANES == 4
#define ACROSS FOUR
#else
#define ACROSS(at, field) FOUR(at, field), FOUR((at) + 4, field)
#endif

INLINE real splat(double value)
{
    return (real){0} + value;
}

INLINE real only(mask where, real value)
{
    return (real)(where & (mask)value);
}

INLINE real pick(mask where, real yes, real no)
{
    return (real)((where & (mask)yes) | (~where & (mask)no));
}

INLINE real least(real a, real b)
{
    return pick(a < b, a, b);
}

INLINE double total(real value)
{
    double sum = 0;
    EACH_LANE (i)
        sum += value[i];
    return sum;
}

INLINE bool any(mask where)
{
    int64_t bits = 0;
    EACH_LANE (i)
        bits |= where[i];
    return bits != 0;
}

/* log2 to within 0.09, plus a constant: the bits of a double, read as an integer. */
INLINE real rough_log2(real value)
{
    return ((real)(((word)value >> 12) | (word)splat(0x1p52)) - 0x1p52) * 0x1p-40;
}

INLINE real load(const double *from, size_t count)
{
    real value = {0};
    if (count == LANES)
        memcpy(&value, from, sizeof value);
    else
        for (size_t i = 0; i < count; i++)
            value[i] = from[i];
    return value;
}

/* The coordinates of one vector. Lanes past `count` repeat the first, and are never stored. */
struct lanes {
    struct coordinate *at[LANES];
    real gradient, squares, mean, rows, hits;
    mask seated, kept, listed;
};

INLINE struct lanes gather(const struct coordinate *coordinates, const uint32_t *slot, size_t first,
                           size_t count)
{
    struct lanes c;
    EACH_LANE (i) {
        const size_t entry = first + (i < count ? i : 0);
        c.at[i] = (struct coordinate *)coordinates + (slot ? slot[entry] : entry);
    }
    c.gradient = (real){ACROSS(c.at, gradient)};
    c.squares = (real){ACROSS(c.at, squares)};
    c.mean = (real){ACROSS(c.at, mean)};
    c.rows = (real){ACROSS(c.at, rows)};
    c.hits = (real){ACROSS(c.at, hits)};
    const mask seat = {ACROSS(c.at, seat)};
    const mask flags = {ACROSS(c.at, flags)};
    c.seated = seat != 0;
    c.kept = (flags & KEPT) != 0;
    c.listed = (flags & LISTED) != 0;
    return c;
}

/* With the dispersion phi, value = (mean V - phi G) / (V + prior), and its chi-squared is
 * value^2 (V + prior) / phi^2. */
struct estimate {
    real value, chi_squared;
    real step;   /* the part of the value that is -phi G / (V + prior) */
    real shrunk; /* prior / (V + prior) */
    mask played;
};

INLINE struct estimate estimate(const struct point_rule *rule, const struct lanes *c)
{
    real fade = 1 - c->hits * rule->prior_decay;
    fade = only(fade > 0, fade);
    const real prior = rule->prior * fade * fade * fade;
    const real inverse = 1 / (c->squares + prior + LEAST_SQUARE);
    const real step = -rule->dispersion * c->gradient * inverse;
    const real score = c->mean * c->squares * rule->inverse_dispersion - c->gradient;
    const real chi_squared = score * inverse * score;
    const mask eligible = (chi_squared >= rule->floor) & (c->rows <= rule->most_rows) & c->listed;
    return (struct estimate){.value = c->mean * (c->squares * inverse) + step,
                             .chi_squared = pick(c->kept, splat(INFINITY), chi_squared),
                             .step = step,
                             .shrunk = prior * inverse,
                             .played = (eligible | c->kept) & ~c->seated};
}

/* The total weight of the experts that keep it. */
INLINE real inclusion(const struct point_rule *rule, const struct estimate *own)
{
    real sum = {0};
    EACH_EXPERT (k)
        sum += only(own->chi_squared > rule->threshold[k], splat(rule->weight[k]));
    return only(own->played, sum);
}

/* Runs `lanes_step(first, count)` over `size` entries. Whole vectors get a constant count. */
#define EACH_VECTOR(size, lanes_step)                                                              \
    do {                                                                                           \
        size_t first = 0;                                                                          \
        for (; first + LANES <= (size); first += LANES) {                                          \
            const size_t count = LANES;                                                            \
            lanes_step;                                                                            \
        }                                                                                          \
        if (first < (size)) {                                                                      \
            const size_t count = (size)-first;                                                     \
            lanes_step;                                                                            \
        }                                                                                          \
    } while (0)

INLINE void point_lanes(const struct point_rule *rule, struct lanes c, const struct seat *seats,
                        size_t count, double *point)
{
    real tail = {0};
    if (any(~c.seated)) {
        const struct estimate own = estimate(rule, &c);
        tail = inclusion(rule, &own) * own.value;
    }
    EACH_LANE (i)
        if (i < count)
            point[i] = tail[i] + seats[c.at[i]->seat].point;
}

static void point(const struct point_rule *restrict rule, const struct coordinate *coordinates,
                  const struct seat *seats, const uint32_t *slot, size_t size,
                  double *restrict values)
{
    EACH_VECTOR(size, point_lanes(rule, gather(coordinates, slot, first, count), seats, count,
                                  values + first));
}

INLINE void newton_lanes(const struct point_rule *rule, struct lanes c, size_t count,
                         struct newton *newton)
{
    const struct estimate own = estimate(rule, &c);
    for (size_t i = 0; i < count; i++)
        newton[i] = (struct newton){own.value[i], own.chi_squared[i]};
}

static void newton(const struct point_rule *restrict rule, const struct coordinate *coordinates,
                   const uint32_t *slot, size_t size, struct newton *restrict newtons)
{
    EACH_VECTOR(
        size, newton_lanes(rule, gather(coordinates, slot, first, count), count, newtons + first));
}

struct size_lanes {
    real logs, weight;
    mask any;
};

INLINE void measure_lanes(struct lanes c, real value, struct size_lanes *sums)
{
    const mask present = value * value > LEAST_SQUARE;
    const real weight = only(present & (c.squares > 0), c.rows);
    sums->logs += weight * (rough_log2(value * value * c.rows) - rough_log2(c.squares));
    sums->weight += weight;
    sums->any |= present;
}

static struct size_sums measure(const struct coordinate *coordinates, struct sparse gradient)
{
    struct size_lanes sums = {0};
    EACH_VECTOR(gradient.size, measure_lanes(gather(coordinates, gradient.slot, first, count),
                                             load(gradient.value + first, count), &sums));
    return (struct size_sums){total(sums.logs), total(sums.weight), any(sums.any)};
}

struct learning {
    real expert[EXPERTS], newton, shrinkage, rare_squares, rare_count, new_count;
    size_t found;
};

/* Cuts down the values that are too large for their own coordinate. */
INLINE real clip(const struct lesson *lesson, struct lanes *c, real value)
{
    const real square = value * value;
    const real most =
        lesson->most_square * (c->squares * lesson->count + lesson->usual_square * c->rows);
    const mask over = (square * c->rows > most) & (c->squares > 0);
    if (any(over))
        for (size_t i = 0; i < LANES; i++)
            if (over[i])
                value[i] = copysign(sqrt(most[i] / c->rows[i]), value[i]);
    const mask again =
        (square > LEAST_SQUARE) & (((c->hits == 1) & (square * DWARFING < c->squares)) |
                                   ((c->hits > 1) & (value * value > DWARFING * c->squares)));
    c->gradient = only(~again, c->gradient);
    c->squares = only(~again, c->squares);
    c->mean = only(~again, c->mean);
    c->rows = only(~again, c->rows);
    return value;
}

/* Adds the members' values to their seats, and their points to `played`. Returns the values less
 * their recent means. */
INLINE real seat_lanes(const struct lesson *lesson, const struct lanes *c, struct seat *seats,
                       real value, size_t count, real *played)
{
    real noise = value;
    EACH_LANE (i)
        if (i < count && c->at[i]->seat && value[i] != 0) {
            struct seat *seat = seats + c->at[i]->seat;
            const double fresh = lesson->fresh * value[i];
            noise[i] -= lesson->centring * seat->mean;
            seat->mean = (seat->mean + value[i] / lesson->count) / 2;
            (*played)[i] = lesson->fresh > 0 ? seat->point : seat->last;
            seat->sum += fresh;
            seat->squares += fresh * fresh;
        }
    return noise;
}

/* Returns the tail's point, and adds its slopes to the sums. */
INLINE real tail_lanes(const struct point_rule *rule, const struct estimate *own, real fresh,
                       struct learning *sums)
{
    const real slope = only(own->played, fresh * own->value);
    EACH_EXPERT (k)
        sums->expert[k] += only(own->chi_squared > rule->threshold[k], slope);
    const real weight = inclusion(rule, own);
    sums->newton += fresh * weight * own->step;
    sums->shrinkage += slope * weight * own->shrunk;
    return weight * own->value;
}

/* A coordinate is rare while it has a prior. Its value is clipped, so that a few in larger units do
 * not set the prior of all. The usual square starts from a second value, which the first checks. */
INLINE void rare_lanes(const struct lesson *lesson, mask rare, real square, real hits,
                       struct learning *sums)
{
    const double most = lesson->usual_square * lesson->most_square;
    const real weight = only(rare & (hits > (most > 0 ? 0 : 1)), 1 / hits);
    sums->rare_squares += weight * (most > 0 ? least(square, splat(most)) : square);
    sums->rare_count += weight;
    sums->new_count += only(rare & (hits == 1), splat(1));
}

INLINE void learn_lanes(const struct point_rule *rule, const struct lesson *lesson,
                        const struct coordinate *coordinates, struct seat *seats, struct lanes c,
                        real value, size_t first, size_t count, struct learning *sums)
{
    const mask present = value * value > LEAST_SQUARE;
    const struct estimate own = estimate(rule, &c);
    value = clip(lesson, &c, only(present, value) * lesson->cut);
    real played = tail_lanes(rule, &own, lesson->fresh * value, sums);
    const real noise = any(c.seated) ? seat_lanes(lesson, &c, seats, value, count, &played) : value;

    const mask forgets = c.rows > lesson->memory;
    const real fading = only(present & ~c.seated, splat(lesson->recency));
    const real keep = pick(forgets, splat(lesson->memory), c.hits + 1 - fading) /
                      pick(forgets, c.rows, c.hits + 1);
    const real added = only(present, splat(lesson->count * lesson->cut));
    c.rows = keep * c.rows + added;
    c.gradient = keep * c.gradient + value;
    c.squares = keep * c.squares + noise * noise;
    c.mean += only(present, (played - c.mean) * added / c.rows);
    c.hits += only(present, splat(1));
    const mask rare = present & (c.hits * rule->prior_decay < 1);
    if (any(rare))
        rare_lanes(lesson, rare, value * value, c.hits, sums);

    EACH_LANE (i)
        if (i < count) {
            c.at[i]->gradient = c.gradient[i];
            c.at[i]->squares = c.squares[i];
            c.at[i]->mean = c.mean[i];
            c.at[i]->rows = c.rows[i];
            c.at[i]->hits = (float)c.hits[i];
        }
    for (size_t i = 0; lesson->noise && i < count; i++)
        lesson->noise[first + i] = noise[i];

    const mask unlisted = present & ~c.listed;
    if (!any(unlisted))
        return;
    const mask found = unlisted & ((estimate(rule, &c).chi_squared >= lesson->listed_chi_squared) |
                                   (c.rows >= lesson->listed_rows));
    for (size_t i = 0; any(found) && i < count; i++)
        if (found[i]) {
            c.at[i]->flags |= LISTED;
            lesson->found[sums->found++] = (uint32_t)(c.at[i] - coordinates);
        }
}

static size_t learn(const struct point_rule *restrict rule, const struct lesson *restrict lesson,
                    struct coordinate *coordinates, struct seat *seats, struct sparse gradient,
                    struct tail_sums *tail, uint64_t *new_count)
{
    struct learning sums = {0};
    EACH_VECTOR(gradient.size,
                learn_lanes(rule, lesson, coordinates, seats,
                            gather(coordinates, gradient.slot, first, count),
                            load(gradient.value + first, count), first, count, &sums));
    EACH_EXPERT (k)
        tail->expert[k] += total(sums.expert[k]);
    tail->newton += total(sums.newton);
    tail->shrinkage += total(sums.shrinkage);
    tail->rare_squares += total(sums.rare_squares);
    tail->rare_count += total(sums.rare_count);
    *new_count += (uint64_t)total(sums.new_count);
    return sums.found;
}

static void add(double *restrict to, double factor, const double *restrict from, size_t size)
{
    size_t i = 0;
    for (; i + LANES <= size; i += LANES) {
        const real sum = load(to + i, LANES) + factor * load(from + i, LANES);
        memcpy(to + i, &sum, sizeof sum);
    }
    for (; i < size; i++)
        to[i] += factor * from[i];
}

const struct kernel KERNEL = {KERNEL_NAME, point, newton, measure, learn, add};
