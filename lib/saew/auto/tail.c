#include "saew/auto/tail.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* The chi-squared that each expert asks of a weight. They reach lower than the active set's, since
 * the prior holds down that of a rare feature. */
static const double THRESHOLDS[EXPERTS] = {DBL_MAX, 25, 12, 6, 3, 1, 0.25, 0};

/* The first expert is played only on evidence: its prior share would shrink even a sure weight. */
static const struct experts_prior SPARSE_FIRST = {
    .count = EXPERTS, .favourite = 0, .fall = 0.3, .least_first = 0.35};

/* The prior's first weight, in hits: about what a spread of 1 in the log-odds is worth. */
static const double FIRST_PRIOR_WEIGHT = 20;

/* The prior is in the units of the usual rare feature. It fades over this many hits, after which a
 * feature's own units do not matter. */
static const double PRIOR_HITS = 1200;

/* However rare events are, a prior of so many hits weighs as much as one. */
static const double EVENT_HITS = 10;

/* The floor is raised until the estimate holds only this share of the features seen, or this many.
 */
static const double SPARSE_SHARE = 0.19;
static const double SPARSE_COUNT = 250;

/* But no higher than this, which one feature in five passes by chance: those above may all matter.
 */
static const double HIGHEST_FLOOR = 1.5;

/* Candidates reach down to this share of the floor, so that it can fall as far in one session. */
static const double LISTED_SHARE = 0.6;

/* The review counts candidates by the top bits of their chi-squared as a
 * float: in eighths of an octave. */
enum {
    BIN_SHIFT = 20,
    BINS = 1 << (31 - BIN_SHIFT),
};

void tail_init(struct tail *tail)
{
    *tail =
        (struct tail){.rule.prior_decay = 1 / PRIOR_HITS, .prior_weight.value = FIRST_PRIOR_WEIGHT};
    memcpy(tail->rule.threshold, THRESHOLDS, sizeof THRESHOLDS);
    experts_init(&tail->experts, &SPARSE_FIRST);
    tail_play(tail, 0, 0);
}

void tail_favour_start(struct tail *tail)
{
    experts_init(&tail->experts, &FROM_START);
    tail_play(tail, tail->rule.dispersion, 0);
}

void tail_list(struct tail *tail, struct coordinate *coordinates, uint32_t slot)
{
    if (!(coordinates[slot].flags & LISTED))
        ((uint32_t *)tail->candidates.bytes)[tail->size++] = slot;
    coordinates[slot].flags |= LISTED;
}

void tail_prepare(struct tail *tail, double event, struct lesson *lesson)
{
    lesson->usual_square = tail->usual_square;
    lesson->usual_value = event * event > tail->usual_square ? event : sqrt(tail->usual_square);
    lesson->listed_chi_squared = LISTED_SHARE * tail->rule.floor;
    lesson->frequent_rows = tail->frequent_rows;
}

void tail_absorb(struct tail *tail, size_t found)
{
    struct tail_sums *sums = &tail->sums;
    tail->size += found;
    tail->seen += (uint64_t)sums->first_hits;
    sums->first_hits = 0;
    tail->steps.slope += sums->newton;
    tail->steps.squares += sums->newton * sums->newton;
    sums->newton = 0;
    if (sums->rare_count > 0) {
        tail->usual_weight += sums->rare_count;
        tail->usual_square +=
            (sums->rare_squares - sums->rare_count * tail->usual_square) / tail->usual_weight;
        sums->rare_squares = sums->rare_count = 0;
    }
}

void tail_judge(struct tail *tail, double rate)
{
    experts_update(&tail->experts, tail->sums.expert, rate);
    scale_update(&tail->prior_weight, tail->sums.shrinkage * tail->rule.inverse_dispersion, 1);

    /* Less than one hit would change nothing, and take long to come back from. */
    tail->prior_weight.value = fmax(tail->prior_weight.value, 1);
}

void tail_fade_prior(struct tail *tail, double evenness)
{
    tail->rule.prior_decay = evenness / PRIOR_HITS;
}

void tail_retract(struct tail *tail)
{
    tail->sums = (struct tail_sums){0};
    tail->steps = (struct tail_steps){0};
}

void tail_play(struct tail *tail, double dispersion, double event)
{
    tail->rule.dispersion = dispersion;
    tail->rule.inverse_dispersion = dispersion > 0 ? 1 / dispersion : 0;
    const double usual = fmax(tail->usual_square, event * event / EVENT_HITS);
    tail->rule.prior = tail->prior_weight.value * usual;
    memcpy(tail->rule.weight, tail->experts.weight, sizeof tail->rule.weight);
}

static size_t bin_of(double chi_squared)
{
    const float single = chi_squared < FLT_MAX ? (float)chi_squared : FLT_MAX;
    uint32_t bits = 0;
    memcpy(&bits, &single, sizeof bits);
    return bits >> BIN_SHIFT & (BINS - 1);
}

/* The least chi-squared that at most `count` of the candidates pass. */
static double quantile(const uint32_t *histogram, double count)
{
    uint32_t bin = BINS;
    for (double above = 0; bin > 0 && above + histogram[bin - 1] <= count;)
        above += histogram[--bin];
    const uint32_t bits = bin << BIN_SHIFT;
    float edge = 0;
    memcpy(&edge, &bits, sizeof edge);
    return edge;
}

static void forget_beyond(struct coordinate *own, double memory)
{
    if (own->rows > memory) {
        own->gradient *= memory / own->rows;
        own->squares *= memory / own->rows;
        own->rows = memory;
    }
}

/* A seat goes first to what is kept, then to what is non-zero, then by the chi-squared with no
 * prior.
 */
static double claim(const struct point_rule *rule, const struct coordinate *own, bool nonzero)
{
    const double score = own->mean * own->squares * rule->inverse_dispersion - own->gradient;
    const double strength = log1p(fmin(score * (score / own->squares), DBL_MAX)) / log(DBL_MAX);
    return strength + (own->flags & KEPT ? 2 * NONZERO_CLAIM : nonzero ? NONZERO_CLAIM : 0);
}

/* That of the first expert past those that BOA plays. It needs no more to judge them. */
static double next_threshold(const struct tail *tail)
{
    size_t next = EXPERTS - 1;
    while (next > 1 && tail->rule.weight[next] == 0 && tail->rule.weight[next - 1] == 0)
        next--;
    return tail->rule.threshold[next];
}

static void set_floor(struct tail *tail, const struct tail_review *review,
                      const uint32_t *histogram)
{
    const double sparse = fmax(SPARSE_COUNT, SPARSE_SHARE * (double)tail->seen);
    const double room = fmax(sparse - (double)review->members, sparse / 4);
    const double wanted = fmax(fmin(quantile(histogram, room), HIGHEST_FLOOR),
                               quantile(histogram, (double)review->max_nonzero));

    /* Reviews must stay short, and features with a single hit can crowd just below the floor. */
    const double crowd = quantile(histogram, (double)review->max_nonzero + 2.0 * TAIL_USUAL_MOST);
    const double unplayed = fmin(next_threshold(tail), quantile(histogram, TAIL_USUAL_MOST / 8.0));
    const double affordable = fmax(crowd / LISTED_SHARE, unplayed);
    tail->rule.floor = fmax(fmax(wanted, affordable), LISTED_SHARE * tail->rule.floor);
}

size_t tail_review(struct tail *tail, const struct tail_review *review,
                   struct sparse_buffer *frequent)
{
    uint32_t *candidates = tail->candidates.bytes;
    uint32_t histogram[BINS] = {0};
    size_t kept = 0;
    size_t nonzero = 0;
    const struct point_parts *parts = &review->parts;
    struct reading reading = {0};
    const double *point = reading.point;
    const double *chi_squared = reading.chi_squared;
    for (size_t first = 0; first < tail->size; first += READING_MOST) {
        for (size_t at = first; at < first + READING_MOST && at < tail->size; at++)
            forget_beyond(parts->coordinates + candidates[at], review->memory);
        reader_gather(&reading, parts, (struct sparse){tail->size, candidates, NULL}, first);
        parts->kernel->play(&reading, &tail->rule, parts->seats);
        for (size_t i = 0; i < reading.size; i++) {
            const uint32_t slot = candidates[first + i];
            struct coordinate *own = parts->coordinates + slot;
            const bool pinned = own->flags & KEPT || (review->start && review->start[slot] != 0);
            const bool often = own->rows >= tail->frequent_rows;

            /* A member that is missing from a short memory would lose its weight in the tail. */
            const bool seatable =
                own->seat ? often || point[i] != 0 : often && own->hits >= review->least_hits;
            if ((seatable || own->flags & KEPT) && own->squares > 0)
                sparse_append(frequent, slot, claim(&tail->rule, own, pinned || point[i] != 0));
            nonzero += point[i] != 0;
            histogram[bin_of(chi_squared[i])] += !own->seat;
            const bool stays = pinned | often | (own->seat != 0) |
                               (chi_squared[i] >= LISTED_SHARE * tail->rule.floor);
            candidates[kept] = slot;
            kept += stays;
            if (parts->dropped)
                parts->dropped[slot / 64] |= (uint64_t)!stays << slot % 64;
            else
                own->flags &= stays ? KEPT | LISTED : KEPT;
        }
    }
    tail->size = kept;
    set_floor(tail, review, histogram);
    return nonzero;
}

void tail_discount(struct tail *tail, struct coordinate *coordinates, double discount,
                   double gradient_factor, double square_factor)
{
    const uint32_t *candidates = tail->candidates.bytes;
    for (size_t i = 0; i < tail->size; i++) {
        struct coordinate *own = coordinates + candidates[i];
        if (own->seat || own->rows >= tail->frequent_rows) {
            own->gradient *= discount * gradient_factor;
            own->squares *= discount * square_factor;
            own->rows *= discount;
        }
    }
    tail->frequent_rows *= discount;
    tail->rule.most_rows *= discount;
}

void tail_forget(struct tail *tail, double kept)
{
    experts_forget(&tail->experts, kept);
    scale_forget(&tail->prior_weight, kept);
    tail->usual_weight *= kept;
}

void tail_transfer(struct tail *tail, size_t slots, struct archive *archive)
{
    double *reals[] = {&tail->rule.prior,      &tail->rule.floor,
                       &tail->rule.most_rows,  &tail->usual_square,
                       &tail->usual_weight,    &tail->frequent_rows,
                       &tail->steps.slope,     &tail->sums.shrinkage,
                       &tail->rule.dispersion, &tail->rule.inverse_dispersion};
    for (size_t i = 0; i < sizeof reals / sizeof *reals; i++)
        archive_f64(archive, reals[i], 1);
    archive_f64(archive, tail->sums.expert, EXPERTS);
    experts_transfer(&tail->experts, archive);
    memcpy(tail->rule.weight, tail->experts.weight, sizeof tail->rule.weight);
    scale_transfer(&tail->prior_weight, archive);
    archive_u64(archive, &tail->seen, 1);
    archive_require(archive, tail->seen <= UINT32_MAX, "the number of coordinates seen");
    archive_size(archive, &tail->size, slots, "the number of candidates");
    archive_slots(archive, tail->candidates.bytes, tail->size, slots);
}
