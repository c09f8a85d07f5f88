/* The kernel's loops over coordinates, LANES at a time. A path's file includes this last. */
#include <math.h>

#include "kernel/algebra.inc"
#include "kernel/kernel.h"

/* A value whose square is below this counts as 0, so that no sum of squares underflows. */
static const double LEAST_SQUARE = 1e-200;

/* Squares that differ by this factor are not of one feature in one unit. Then the coordinate starts
 * again: after a first value that nothing could check, or when its values have grown for good. */
static const double DWARFING = 1e7;

#define EACH_EXPERT(k) UNROLLED (k, EXPERTS)

/* The work is split into short passes over a reading. In one long pass each vector's operations
 * wait for each other, and the processor cannot look far enough ahead to start on the next. */
#define EACH_VECTOR(at, reading) for (size_t at = 0; (at) < (reading)->size; (at) += LANES)

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a tag's fields go from its low bits up");
_Static_assert(TRIANGLE_MOST < 1 << SEAT_BITS, "every seat has a number");

INLINE bool any(mask where)
{
    return lane_bits(where) != 0;
}

/* Exact below 2^52. */
INLINE real as_real(word whole)
{
    return (real)(whole | (word)splat(0x1p52)) - 0x1p52;
}

/* log2 to within 0.09, plus a constant: the bits of a double, read as an integer. */
INLINE real rough_log2(real value)
{
    return as_real((word)value >> 12) * 0x1p-40;
}

/* How many lanes of the vector from `at` on are entries. */
INLINE size_t lanes_at(const struct reading *reading, size_t at)
{
    return reading->size - at < LANES ? reading->size - at : LANES;
}

INLINE word tags_at(const struct reading *reading, size_t at)
{
    return load_narrow(reading->tag + at);
}

INLINE real hits_of(word tag)
{
    return as_real(tag & MOST_HITS);
}

INLINE mask is_seated(word tag)
{
    return has_bits(tag, (((uint64_t)1 << SEAT_BITS) - 1) << HIT_BITS);
}

INLINE mask has_flag(word tag, enum coordinate_flag flag)
{
    return has_bits(tag, (uint64_t)flag << (HIT_BITS + SEAT_BITS));
}

INLINE mask is_present(real value)
{
    return above(value * value, splat(LEAST_SQUARE));
}

static void gather(struct reading *restrict reading, const struct coordinate *coordinates,
                   const uint32_t *slot, size_t size)
{
    struct coordinate *all = (struct coordinate *)coordinates;
    reading->size = size;
    for (size_t at = 0; at < size; at += LANES) {
        struct coordinate *own[LANES];
        if (slot && at + LANES <= size)
            EACH_LANE (i)
                own[i] = all + slot[at + i];
        else
            EACH_LANE (i)
                own[i] = at + i >= size ? &reading->spare : all + (slot ? slot[at + i] : at + i);
        void *sums[LANES];
        EACH_LANE (i) {
            reading->coordinate[at + i] = own[i];
            reading->tag[at + i] = own[i]->tag;
            sums[i] = own[i];
        }
        real field[COORDINATE_SUMS];
        gather_four(sums, field);
        store(reading->gradient + at, field[0]);
        store(reading->squares + at, field[1]);
        store(reading->mean + at, field[2]);
        store(reading->rows + at, field[3]);
    }
}

INLINE real prior_of(const struct point_rule *rule, real hits)
{
    const real left = 1 - hits * rule->prior_decay;
    return only(above(left, splat(0)), FADED_PRIOR(rule->prior, left));
}

/* The chi-squared is its square over V + prior. */
INLINE real score_at(const struct point_rule *rule, const struct reading *reading, size_t at)
{
    return load(reading->mean + at) * load(reading->squares + at) * rule->inverse_dispersion -
           load(reading->gradient + at);
}

/* With the dispersion phi, estimate = (mean V - phi G) / (V + prior), and its chi-squared is
 * estimate^2 (V + prior) / phi^2. */
INLINE void estimate(const struct point_rule *rule, struct reading *reading, size_t at)
{
    const word tag = tags_at(reading, at);
    const real squares = load(reading->squares + at);
    const real prior = prior_of(rule, hits_of(tag));
    const real inverse = 1 / (squares + prior + LEAST_SQUARE);
    const real step = -rule->dispersion * load(reading->gradient + at) * inverse;
    const real score = score_at(rule, reading, at);
    store(reading->estimate + at, load(reading->mean + at) * (squares * inverse) + step);
    store(reading->step + at, step);
    store(reading->shrunk + at, prior * inverse);
    store(reading->chi_squared + at,
          pick(has_flag(tag, KEPT), splat(INFINITY), score * inverse * score));
}

INLINE mask keeps(const struct point_rule *rule, size_t expert, real chi_squared)
{
    return above(chi_squared, splat(rule->threshold[expert]));
}

INLINE struct seat *seat_of(const struct reading *reading, size_t entry, const struct seat *seats)
{
    return (struct seat *)seats + (struct coordinate){.tag = reading->tag[entry]}.seat;
}

INLINE real seated_point(const struct reading *reading, size_t at, const struct seat *seats)
{
    const struct seat *seat[LANES];
    EACH_LANE (i)
        seat[i] = seat_of(reading, at + i, seats);
    return (real){ACROSS(seat, point)};
}

INLINE void truncate_estimate(const struct point_rule *rule, struct reading *reading, size_t at,
                              const struct seat *seats)
{
    const word tag = tags_at(reading, at);
    const real chi_squared = load(reading->chi_squared + at);
    const mask eligible = at_least(chi_squared, splat(rule->floor)) &
                          at_least(splat(rule->most_rows), load(reading->rows + at)) &
                          has_flag(tag, LISTED);
    const mask played = (eligible | has_flag(tag, KEPT)) & ~is_seated(tag);
    real sum[2] = {{0}, {0}}; /* two chains, so that additions overlap */
    EACH_EXPERT (k)
        sum[k % 2] = add_where(keeps(rule, k, chi_squared), sum[k % 2], splat(rule->weight[k]));
    const real inclusion = only(played, sum[0] + sum[1]);
    const real estimate = only(played, load(reading->estimate + at));
    real point = inclusion * estimate;
    if (any(is_seated(tag)))
        point += seated_point(reading, at, seats);
    store(reading->inclusion + at, inclusion);
    store(reading->estimate + at, estimate);
    store(reading->point + at, point);
}

static void play(struct reading *restrict reading, const struct point_rule *restrict rule,
                 const struct seat *seats)
{
    EACH_VECTOR (at, reading)
        estimate(rule, reading, at);
    EACH_VECTOR (at, reading)
        truncate_estimate(rule, reading, at, seats);
}

static void measure(const struct reading *reading, const double *values, struct size_sums *sums)
{
    real logs = {0};
    real weights = {0};
    mask present = {0};
    EACH_VECTOR (at, reading) {
        const real value = load_some(values + at, lanes_at(reading, at));
        const real squares = load(reading->squares + at);
        const real rows = load(reading->rows + at);
        const real weight = only(is_present(value) & above(squares, splat(0)), rows);
        logs += weight * (rough_log2(value * value * rows) - rough_log2(squares));
        weights += weight;
        present |= is_present(value);
    }
    sums->logs += total(logs);
    sums->weight += total(weights);
    sums->any |= any(present);
}

/* What the passes of `learn` hand on, for one vector. */
struct lanes {
    real value; /* clipped, in the learner's units */
    real inverse_hits;
    mask present;
};

/* Cuts down the values that are too large for their own coordinate. */
INLINE void clip(const struct lesson *lesson, struct reading *reading, size_t at, real given,
                 struct lanes *own)
{
    const real squares = load(reading->squares + at);
    const real rows = load(reading->rows + at);
    const real hits = hits_of(tags_at(reading, at));
    own->present = is_present(given);
    own->inverse_hits = 1 / (hits + 1);
    real value = only(own->present, given * (lesson->unit * lesson->cut));
    const real square = value * value;
    const real most = lesson->most_square * (squares * lesson->count + lesson->usual_square * rows);
    const mask over = above(square * rows, most) & above(squares, splat(0));
    if (__builtin_expect(any(over), 0)) {
        real limit = most / rows;
        for (size_t i = 0; i < LANES; i++)
            limit[i] = copysign(sqrt(limit[i]), value[i]);
        value = pick(over, limit, value);
    }
    own->value = value;
    const mask several = above(hits, splat(1));
    const mask again =
        above(square, splat(LEAST_SQUARE)) &
        ((~several & above(squares, square * DWARFING)) |
         (several & ~is_seated(tags_at(reading, at)) & above(value * value, DWARFING * squares)));
    if (__builtin_expect(any(again), 0)) {
        double *sums[] = {reading->gradient, reading->squares, reading->mean, reading->rows};
        UNROLLED (k, COORDINATE_SUMS)
            store(sums[k] + at, only(~again, load(sums[k] + at)));
    }
}

/* Adds the slopes of a fresh gradient at the tail's experts. */
INLINE void add_slopes(const struct point_rule *rule, const struct reading *reading,
                       const struct lanes *lanes, struct tail_sums *sums)
{
    real expert[EXPERTS] = {{0}};
    real newton = {0};
    real shrinkage = {0};
    EACH_VECTOR (at, reading) {
        const real value = lanes[at / LANES].value;
        const real slope = value * load(reading->estimate + at);
        const real inclusion = load(reading->inclusion + at);
        EACH_EXPERT (k)
            expert[k] =
                add_where(keeps(rule, k, load(reading->chi_squared + at)), expert[k], slope);
        newton += value * inclusion * load(reading->step + at);
        shrinkage += slope * inclusion * load(reading->shrunk + at);
    }
    EACH_EXPERT (k)
        sums->expert[k] += total(expert[k]);
    sums->newton += total(newton);
    sums->shrinkage += total(shrinkage);
}

/* Adds the members' fresh values to their seats. The tail's lanes write back the zeros of seat 0.
 */
INLINE void add_to_seats(const struct lesson *lesson, const struct reading *reading, size_t at,
                         struct seat *seats, const struct lanes *own)
{
    enum {
        SUM = 1,
        SQUARES,
        ALTERNATING
    };
    const mask member = is_seated(tags_at(reading, at)) & own->present;
    if (!any(member))
        return;
    void *place[LANES];
    real seat[4];
    EACH_LANE (i)
        place[i] = seat_of(reading, at + i, seats);
    gather_four(place, seat);
    seat[SUM] += only(member, own->value);
    seat[SQUARES] += only(member, own->value * own->value);
    seat[ALTERNATING] += only(member, lesson->sign * own->value);
    scatter_four(place, seat);
}

/* Puts the members' points back to where a stale gradient was taken. */
INLINE void recall_points(const struct lesson *lesson, struct reading *reading)
{
    for (size_t i = 0; i < reading->size; i++) {
        const size_t seat = (struct coordinate){.tag = reading->tag[i]}.seat;
        reading->point[i] = seat ? lesson->stale[seat * lesson->stride] : reading->point[i];
    }
}

/* Between rare events a value is small, and the curvature is in proportion to it, not to its
 * square. So a sparse coordinate's small value counts in V as its product with the usual one. It
 * may only be in small units, so its square is raised by the gradient's smallness at most. */
INLINE real counted_square(const struct lesson *lesson, real value, real rows)
{
    const real absolute = pick(above(value, splat(0)), value, -value);
    const real usual = splat(lesson->usual_value), most = absolute * lesson->smallness;
    const real least = pick(above(usual, most), most, usual);
    const mask raised = above(least, absolute) & above(splat(lesson->memory / 2), rows);
    return absolute * pick(raised, least, absolute);
}

INLINE void add_to_sums(const struct lesson *lesson, struct reading *reading, size_t at,
                        const struct lanes *own)
{
    const real before = load(reading->rows + at);
    const mask forgets = above(before, splat(lesson->memory));
    const word tag = tags_at(reading, at);
    const mask counted = own->present & above(splat(MOST_HITS), hits_of(tag));
    const mask fades = counted & ~is_seated(tag) & above(splat(lesson->frequent_rows), before);
    real keep = 1 - only(fades, lesson->recency * own->inverse_hits);
    if (any(forgets))
        keep = pick(forgets, lesson->memory / before, keep);
    const real added = only(own->present, splat(lesson->count * lesson->cut * lesson->weight));
    const real square = counted_square(lesson, own->value, before);
    const real rows = keep * before + added;
    const real mean = load(reading->mean + at);
    store(reading->rows + at, rows);
    store(reading->gradient + at,
          keep * load(reading->gradient + at) + lesson->weight * own->value);
    store(reading->squares + at, keep * load(reading->squares + at) + lesson->weight * square);
    store(reading->mean + at, add_where(above(added, splat(0)), mean,
                                        (load(reading->point + at) - mean) * added / rows));
    store_narrow(reading->tag + at, tag + (word)only(counted, (real)((word){0} + 1)));
}

INLINE void scatter(const struct reading *reading, size_t at)
{
    void *sums[LANES];
    EACH_LANE (i) {
        struct coordinate *own = reading->coordinate[at + i];
        sums[i] = own;
        own->tag = reading->tag[at + i];
    }
    scatter_four(sums, (real[]){load(reading->gradient + at), load(reading->squares + at),
                                load(reading->mean + at), load(reading->rows + at)});
}

/* A coordinate is rare while it has a prior. Its value is clipped, so that a few in larger units do
 * not set the prior of all. The usual square starts from a second value, which the first checks. */
INLINE void add_rare(const struct point_rule *rule, const struct lesson *lesson,
                     const struct reading *reading, const struct lanes *lanes,
                     struct tail_sums *sums)
{
    const double most = lesson->usual_square * lesson->most_square;
    const real limit = splat(most > 0 ? most : INFINITY);
    real squares = {0};
    real count = {0};
    real first = {0};
    EACH_VECTOR (at, reading) {
        const struct lanes *own = lanes + at / LANES;
        const real hits = hits_of(tags_at(reading, at));
        const mask rare = own->present & above(splat(1), hits * rule->prior_decay);
        const real weight =
            only(rare & ~is_seated(tags_at(reading, at)) & above(hits, splat(most > 0 ? 0 : 1)),
                 own->inverse_hits);
        const real square = own->value * own->value;
        squares += weight * pick(above(square, limit), limit, square);
        count += weight;
        first = add_where(rare & at_least(splat(1), hits), first, splat(1));
    }
    sums->rare_squares += total(squares);
    sums->rare_count += total(count);
    sums->first_hits += total(first);
}

/* The entries that have become candidates, a bit each. */
INLINE uint64_t find_candidates(const struct point_rule *rule, const struct lesson *lesson,
                                const struct reading *reading, const struct lanes *lanes)
{
    uint64_t found = 0;
    EACH_VECTOR (at, reading) {
        const word tag = tags_at(reading, at);
        const real score = score_at(rule, reading, at);
        const real precision = load(reading->squares + at) + prior_of(rule, hits_of(tag));
        const mask worthy = at_least(score * score, lesson->listed_chi_squared * precision) |
                            at_least(load(reading->rows + at), splat(lesson->frequent_rows));
        found |= (uint64_t)lane_bits(lanes[at / LANES].present & ~has_flag(tag, LISTED) & worthy)
                 << at;
    }
    return found;
}

static uint64_t learn(struct reading *restrict reading, const struct point_rule *restrict rule,
                      const struct lesson *restrict lesson, const double *values,
                      struct seat *seats, struct tail_sums *sums, double *clipped)
{
    struct lanes lanes[READING_MOST / LANES];
    EACH_VECTOR (at, reading)
        clip(lesson, reading, at, load_some(values + at, lanes_at(reading, at)),
             lanes + at / LANES);
    if (lesson->stale) {
        recall_points(lesson, reading);
    } else {
        add_slopes(rule, reading, lanes, sums);
        EACH_VECTOR (at, reading)
            add_to_seats(lesson, reading, at, seats, lanes + at / LANES);
    }
    EACH_VECTOR (at, reading)
        add_to_sums(lesson, reading, at, lanes + at / LANES);
    add_rare(rule, lesson, reading, lanes, sums);
    EACH_VECTOR (at, reading)
        scatter(reading, at);
    if (clipped)
        EACH_VECTOR (at, reading)
            store_some(clipped + at, lanes[at / LANES].value, lanes_at(reading, at));
    return find_candidates(rule, lesson, reading, lanes);
}

const struct kernel KERNEL = {KERNEL_NAME, gather, play,         measure,
                              learn,       add,    add_products, multiply};
