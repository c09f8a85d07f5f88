#include "saew/auto/seating.h"

#include <string.h>

#include "saew/auto/bfgs.h"
#include "saew/auto/covariance.h"
#include "saew/projection.h"

/* A coordinate is frequent if the sample should have so many of its values, or is half full of it.
 */
static const double FREQUENT_HITS = 40;

/* The active set has two seats for each non-zero, but at least this many. Up to twice as many
 * frequent coordinates all sit, since a column far from zero shows its worth only when it does. */
static const size_t LEAST_SEATS = 128;

/* With more non-zeros than this, nearly all the error is the tail's. Half the seats then do
 * as well, unless the members are correlated. */
static const size_t OVERFULL = (size_t)8 * ACTIVE_MOST;

/* The lead's own deviation is trusted by half once the sample has so many gradients, unless it has
 * moved against the others' by this much in the logarithm: then its unit has changed. */
static const double TRUSTING_GRADIENTS = 30;
static const double CHANGED_UNIT = 2;

enum {
    MEDIAN_ROUNDS = 4
};

static size_t seats_for(const struct automatic *a, size_t nonzero)
{
    size_t seats = 2 * nonzero;
    if (nonzero > OVERFULL) {
        seats = ACTIVE_MOST / 2;
        for (size_t i = 0; i < a->active.size; i++)
            seats += members_of(&a->active)[i].residual < 0.5;
    }
    seats = a->ranking.size <= 2 * LEAST_SEATS ? ACTIVE_MOST : seats;
    return seats < LEAST_SEATS ? LEAST_SEATS : seats < ACTIVE_MOST ? seats : ACTIVE_MOST;
}

/* The share of the gradients that a frequent coordinate is in. Where events are rare, only the row
 * of a batch that had one tells anything, so it must be in as many more as a batch has rows. */
static double frequent_share(const struct automatic *a)
{
    const struct active *active = &a->active;
    const double batch = active->fresh.rows / fmax(active->fresh.gradients, 1);
    const double hits = FREQUENT_HITS * (1 + fmax(batch - 1, 0) * (1 - active->evenness));
    return fmin(hits / (double)a->sample.size, 0.5);
}

void seating_choose(struct automatic *a, const struct character *character)
{
    /* An exact gradient is 0 where a weight is right, which does not make its coordinate rare. */
    const double share = character->exact ? 0 : frequent_share(a);
    const struct tail_review review = {parts_of(a),        start_of(a),
                                       a->memory.hit_rows, share * (double)a->sample.size,
                                       a->active.size,     a->most_in_tail};
    a->tail.frequent_rows = a->memory.hit_rows * share;
    a->ranking.size = 0;
    const size_t nonzero = tail_review(&a->tail, &review, &a->ranking);
    const size_t seats = seats_for(a, nonzero);

    /* A member of the estimate keeps its seat, even if the point has dropped it. */
    uint32_t *slot = a->ranking.slot.bytes;
    double *claim = a->ranking.value.bytes;
    for (size_t i = 0; i < a->ranking.size; i++) {
        const size_t seat = review.parts.coordinates[slot[i]].seat;
        if (seat && claim[i] < NONZERO_CLAIM && members_of(&a->active)[seat - 1].accepted != 0)
            claim[i] += NONZERO_CLAIM;
    }
    a->ranking.size = keep_largest(slot, claim, a->ranking.size, seats);
    reader_point(a->reader.bytes, &review.parts, sparse_view(&a->ranking), a->ranking.value.bytes);

    /* Separate steps for dense features go wrong if those are correlated. They wait for a seat. */
    const bool room = a->ranking.size < (nonzero > OVERFULL ? seats : ACTIVE_MOST);
    a->tail.rule.most_rows = room ? a->memory.hit_rows / 2 : INFINITY;
}

/* What a member takes with it into the next session. */
struct carried {
    double accepted, centre_slope, noise_share, residual;
    double deviation; /* 0 for a newcomer */
    double past[TRAIL_EPOCHS];
};

/* The share of a member's remembered squares that is noise, now that they hold the session's.
 * Where there is no noise at all, as with rows that take turns, the mean must give the unit. */
static double noise_share(const struct automatic *a, const struct coordinate *own, double centring)
{
    const struct active *active = &a->active;
    const struct member *member = members_of(active) + own->seat - 1;
    if (!(member->fresh.squares > 0))
        return member->noise_share;
    const double kept =
        centring == 1 ? fmax(member->fresh.scatter, 0) : row_squares(active, own->seat - 1U);
    const bool noisy = kept > EXACT_SHARE * member->fresh.squares;
    const double share =
        centring > 0 && noisy && clear_mean_squares(member) > 0 ? kept / member->fresh.squares : 1;
    const double added =
        member->fresh.squares * a->session.rows / active->fresh.rows / own->squares;
    return member->noise_share +
           (a->dispersion.value > 0 ? fmin(added, 1) : 1) * (share - member->noise_share);
}

static struct carried carry(const struct automatic *a, const struct coordinate *own, double point,
                            double centring)
{
    struct carried carried = {.accepted = point, .noise_share = 1, .residual = 1};
    for (size_t age = 0; age < TRAIL_EPOCHS; age++)
        carried.past[age] = own->seat ? trail_points(&a->active.trail, own->seat)[age] : point;
    if (!own->seat)
        return carried;
    const struct active *active = &a->active;
    const size_t i = own->seat - 1U;
    carried.accepted = members_of(active)[i].accepted;
    carried.centre_slope = members_of(active)[i].fresh.sum;
    carried.noise_share = noise_share(a, own, centring);
    carried.residual = members_of(active)[i].residual;

    /* The first session sets the units. */
    carried.deviation = a->dispersion.value > 0 ? variables_of(active)[i].deviation
                                                : sqrt(row_squares(active, i) / active->fresh.rows);
    return carried;
}

static void reseat(struct automatic *a, struct sparse point, const struct carried *carried)
{
    struct active *active = &a->active;
    struct coordinate *coordinates = a->coordinates.bytes;
    uint32_t *slot = active->slot.bytes;
    for (size_t i = 0; i < active->size; i++)
        coordinates[slot[i]].seat = 0;
    active->size = active->risk.size = point.size;
    active->lead = 0;
    double best = 0;
    for (size_t i = 0; i < point.size; i++) {
        struct coordinate *own = coordinates + (slot[i] = point.slot[i]);
        own->seat = (uint16_t)(i + 1);
        members_of(active)[i] = (struct member){
            .centre = point.value[i],
            .centre_slope = carried[i].centre_slope,
            .accepted = carried[i].accepted,
            .presence = fmin(own->rows / a->memory.hit_rows, 1),
            .noise_share = carried[i].noise_share,
            .residual = carried[i].residual,
        };
        memcpy(trail_points(&active->trail, i + 1), carried[i].past, sizeof carried[i].past);
        const double rank = members_of(active)[i].presence * (own->flags & KEPT ? 2 : 1);
        if (rank > best) {
            best = rank;
            active->lead = i;
        }
    }
    active->has_intercept = best > 1 && !active->unrelated;
    active_retract(active);
}

/* The sample gives the covariance's shape. Its scale must stay as it was, since the radius and the
 * dispersion are in its units. Returns the factor on the deviations that keeps it: at first their
 * usual ratio to the former ones, and later the lead's, since members that come and go would make
 * the first drift. */
static double keep_scale(const struct automatic *a, const struct carried *carried,
                         const double *deviation)
{
    const struct active *active = &a->active;
    double shift = 0;
    for (int round = 0; round < MEDIAN_ROUNDS; round++) {
        double sum = 0, total = 0;
        for (size_t i = 0; i < active->size; i++) {
            const double miss = log(carried[i].deviation / deviation[i]) - shift;
            if (isfinite(miss)) {
                const double weight = members_of(active)[i].presence / (1 + miss * miss);
                sum += weight * miss;
                total += weight;
            }
        }
        shift += total > 0 ? sum / total : 0;
    }
    const double sampled = (double)a->sample.size;
    const double miss = log(carried[active->lead].deviation / deviation[active->lead]) - shift;
    return exp(fabs(miss) < CHANGED_UNIT ? shift + miss * sampled / (sampled + TRUSTING_GRADIENTS)
                                         : shift);
}

/* A gradient that is all mean does not show a newcomer's unit. That takes the largest, or beside
 * an intercept at least the intercept's, as a feature's mean is then its gradient over that one's.
 */
static void carry_curvature(struct automatic *a, size_t former_size, const uint16_t *former,
                            const struct carried *carried, bool quiet, double *deviation)
{
    double largest = 0;
    for (size_t i = 0; i < a->active.size; i++) {
        const struct coordinate *own = (const struct coordinate *)a->coordinates.bytes +
                                       ((const uint32_t *)a->active.slot.bytes)[i];
        deviation[i] = former[i] ? carried[i].deviation : sqrt(own->squares / a->memory.rows);
        largest = former[i] || !(a->dispersion.value > 0) ? fmax(largest, deviation[i]) : largest;
    }
    const double lead = deviation[a->active.lead];
    for (size_t i = 0; quiet && largest > 0 && i < a->active.size; i++)
        if (!former[i])
            deviation[i] = a->active.has_intercept ? fmax(deviation[i], lead) : largest;
    bfgs_reseat(&a->active.risk, former_size, former);
}

void seating_take(struct automatic *a, const struct character *character)
{
    const struct sparse point = sparse_view(&a->ranking);
    const struct coordinate *coordinates = a->coordinates.bytes;
    struct active *active = &a->active;
    struct carried carried[ACTIVE_MOST];
    double deviation[ACTIVE_MOST] = {0}, residual[ACTIVE_MOST];
    uint16_t former[ACTIVE_MOST] = {0};
    const size_t former_size = active->size;
    for (size_t i = 0; i < point.size; i++) {
        const struct coordinate *own = coordinates + point.slot[i];
        carried[i] = carry(a, own, point.value[i], character->centring);
        deviation[i] = sqrt(carried[i].noise_share * own->squares / a->memory.rows);
        residual[i] = carried[i].residual;
        former[i] = a->dispersion.value > 0 ? own->seat : 0;
    }
    reseat(a, point, carried);
    active->evenness = 1;
    if (point.size == 0)
        return;
    const struct covariance_job job = {a->kernel,  &a->sample, coordinates,        point.size,
                                       point.slot, residual,   a->memory.inflation};

    /* A member whose rows happen to be fitted has small gradients, but its curvature has not
     * fallen. The covariance keeps a share of these rough deviations, so each falls only slowly. */
    const double scale = keep_scale(a, carried, deviation);
    for (size_t i = 0; i < point.size; i++)
        deviation[i] = fmax(deviation[i], former[i] ? carried[i].deviation / scale : 0);
    if (character->exact)
        carry_curvature(a, former_size, former, carried, character->quiet, deviation);
    else
        active->evenness = covariance_estimate(&job, deviation, active->risk.correlation.bytes);
    const double factor = keep_scale(a, carried, deviation);
    for (size_t i = 0; i < point.size; i++)
        variables_of(active)[i] = (struct variable){.deviation = factor * deviation[i]};
    active_anchor(active, coordinates, a->memory.rows);
}

/* With no intercept the features' units are unknown. The largest one's weight then moves by 1, or
 * by less if its gradients are larger than those of a loss of size 1. */
double seating_margin(const struct automatic *a)
{
    const struct active *active = &a->active;
    if (active->has_intercept)
        return variables_of(active)[active->lead].deviation;
    double largest = 0;
    for (size_t i = 0; i < active->size; i++)
        largest = fmax(largest, variables_of(active)[i].deviation);
    return largest > 0 ? fmin(largest, 1) : 1;
}
