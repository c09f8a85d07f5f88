#include "saew/auto/assess.h"

#include <math.h>
#include <stdlib.h>

#include "saew/auto/response.h"

_Static_assert((int)ACTIVE_MOST <= (int)INFORMATION_MOST, "all members are solved for together");

/* This share of the sample is left out. A gradient of the rest weighs its level, plus 1/2, to minus
 * the second. */
static const double OLD_SHARE = 0.33;
static const double ROBUSTNESS = 0.6;

/* The gradients' covariance stands for the curvature, and in one direction can be off by a factor
 * of two or more. So the Newton step has a standard error of this share of its length. */
static const double STEP_ERROR = 0.75;

/* With fewer gradients, a coordinate's sum of squares says too little. */
static const double FEWEST_HITS = 5;

/* Gradients of one sign, as in a group with no events, say only on which side the best weight lies.
 * Their squares then measure neither noise nor curvature. A member needs each sign in so many
 * sessions. In the tail, the sign shows as a chi-squared above the second, and above the third for
 * each hit. */
static const size_t LEAST_DISSENT = 3;
static const double ONE_SIDED_CHI_SQUARED = 9;
static const double ONE_SIDED_SHARE = 0.1;

/* Where a few rows have most of the noise, the learner can take one of them for a change, and its
 * dispersion can then fall to a tenth of the truth. Only rows could show that. The signs are an
 * evenness under the first, where normal noise has 0.3, and a memory under the second share of the
 * rows, where a steady stream leaves 0.5 to 0.74. */
static const double LEAST_EVENNESS = 0.2;
static const double LEAST_REMEMBERED = 0.45;

static const struct coordinate *coordinate_at(const struct automatic *a, size_t slot)
{
    return (const struct coordinate *)a->coordinates.bytes + slot;
}

static double start_at(const struct automatic *a, size_t slot)
{
    return a->started ? ((const double *)a->start.bytes)[slot] : 0;
}

/* The members' values in a sampled gradient, in their standard deviations. Returns their mean
 * square over the usual one, which is about that of the slope. */
static double sampled_row(const struct automatic *a, size_t place, const double *unit,
                          const double *presence, struct triangle_values *row)
{
    const struct sparse gradient = sample_gradient(&a->sample, place);
    double squares = 0;
    row->size = 0;
    for (size_t i = 0; i < gradient.size && row->size < a->active.size; i++) {
        const size_t seat = coordinate_at(a, gradient.slot[i])->seat;
        if (!seat)
            continue;
        const double value = gradient.value[i] * unit[seat - 1];
        squares += value * value * presence[seat - 1];
        row->variable[row->size] = (uint16_t)(seat - 1);
        row->value[row->size++] = value;
    }
    return squares / (double)row->size;
}

static double sampled_curvature(const struct automatic *a, size_t place)
{
    return ((const struct sampled *)a->sample.gradients.bytes)[place].curvature;
}

static bool knows_curvatures(const struct automatic *a, size_t first)
{
    size_t known = 0;
    for (size_t place = first; place < a->sample.size; place++)
        known += sampled_curvature(a, place) > 0;
    return coordinate_at(a, 0)->seat && 2 * known > a->sample.size - first;
}

/* A row's gradient is its slope times the row, and the intercept's is the slope alone. This factor
 * takes its outer product to the row's Hessian. */
static double hessian_factor(const struct automatic *a, size_t place,
                             const struct triangle_values *row)
{
    for (size_t i = 0; i < row->size; i++)
        if (row->variable[i] == coordinate_at(a, 0)->seat - 1U)
            return sampled_curvature(a, place) / (row->value[i] * row->value[i]);
    return 0;
}

/* The covariance of one row's gradient. Unlike the learner's it is not damped, and leaves out the
 * oldest gradients, which are long in the direction that the point has come from. It stands for the
 * shape of the curvature, so where the rows have told that, it is used instead. Returns the
 * evenness: about the share of the gradients that are large enough to count. */
static double fill_covariance(const struct automatic *a, bool intercept,
                              struct information *members)
{
    const uint32_t *slot = a->active.slot.bytes;
    const size_t size = members->size, first = (size_t)(OLD_SHARE * (double)a->sample.size);
    double unit[ACTIVE_MOST], presence[ACTIVE_MOST], hits[ACTIVE_MOST] = {0};
    for (size_t i = 0; i < size; i++) {
        unit[i] = 1 / sqrt(member_variance(a, i));
        presence[i] = coordinate_at(a, slot[i])->rows / a->memory.rows;
    }
    const bool exact = intercept && knows_curvatures(a, first);
    struct triangle_values row;
    double gradients = 0, levels = 0, level_squares = 0;
    for (size_t place = first; place < a->sample.size; place++) {
        const double level = sampled_row(a, place, unit, presence, &row);
        const double factor =
            exact ? hessian_factor(a, place, &row) : pow(level + 0.5, -ROBUSTNESS);
        if (!isfinite(level + factor))
            continue;
        information_add(members, &row, factor);
        gradients++;
        levels += level;
        level_squares += level * level;
        for (size_t i = 0; i < row.size; i++)
            hits[row.variable[i]]++;
    }
    information_finish(members);

    /* One factor for all, and one more hit for each alone, as in covariance.c. */
    const double sampled = (double)(a->sample.size - first);
    double trace = 0, weight = 0, root[ACTIVE_MOST];
    for (size_t i = 0; i < size; i++) {
        trace += hits[i] * members->matrix[i * (size + 1)];
        weight += hits[i];
        root[i] = sqrt(member_variance(a, i));
    }
    for (size_t i = 0; i < size; i++) {
        double *own = members->matrix + i * size;
        const double factor = trace > 0 ? weight / trace * root[i] : 0;
        for (size_t j = 0; j < size; j++)
            own[j] *= factor * root[j];
        own[i] += member_variance(a, i) * pow(1 - hits[i] / fmax(sampled, 1), 2) / fmax(hits[i], 1);
    }
    return level_squares > 0 ? levels * levels / level_squares / gradients : 1;
}

static void fill_weights(const struct automatic *a, struct sparse weights, bool intercept,
                         struct information *members)
{
    const struct member *member = a->active.members.bytes;
    const uint32_t *slot = a->active.slot.bytes;
    for (size_t i = 0; i < members->size; i++)
        if (coordinate_at(a, slot[i])->flags & KEPT) {
            members->role[i] = ROLE_KEPT;
            members->weight[i] = member[i].accepted + start_at(a, slot[i]);
        }
    for (size_t i = 0; i < weights.size; i++) {
        const struct coordinate *own = coordinate_at(a, weights.slot[i] + intercept);
        if (own->seat && !(own->flags & KEPT)) {
            members->role[own->seat - 1] = ROLE_CHOSEN;
            members->weight[own->seat - 1] = weights.value[i];
        }
    }
}

/* Turns the covariance into the information of all the rows. */
static void scale_to_rows(struct information *members, const struct response *response)
{
    const double factor = response->rows / response->inflation / response->dispersion;
    for (size_t i = 0; i < members->size; i++) {
        members->score[i] = -factor * response->slope[i];
        for (size_t b = 0; b < INFORMATION_BATCHES; b++)
            members->batch[i][b] *= factor;
    }
    for (size_t i = 0; i < members->size * members->size; i++)
        members->matrix[i] *= factor / response->dispersion;
}

/* A gradient is a slope times the row, and the intercept's is the slope alone. */
static double spread_of(const struct automatic *a, const struct coordinate *own, bool intercept,
                        const struct information *members)
{
    const struct coordinate *constant = coordinate_at(a, 0);
    if (!intercept || !(constant->squares > 0))
        return own->squares > 0 ? sqrt(own->squares / a->memory.rows) : 0;
    if (!own->seat || !constant->seat)
        return sqrt(own->squares / constant->squares);
    const double *row = members->matrix + (own->seat - 1U) * members->size;
    const double slopes = members->matrix[(constant->seat - 1U) * (members->size + 1)];
    const double mean = row[constant->seat - 1] / slopes;
    return sqrt(fmax(row[own->seat - 1] / slopes - mean * mean, 0));
}

static void assess_tail(const struct automatic *a, size_t slot, const struct response *response,
                        struct assessment *assessment)
{
    const struct coordinate *own = coordinate_at(a, slot);
    const double limit = fmax(ONE_SIDED_CHI_SQUARED, ONE_SIDED_SHARE * own->hits);
    if (own->hits < FEWEST_HITS || !(own->gradient * own->gradient < limit * own->squares))
        return;
    assessment->unbiased =
        start_at(a, slot) + own->mean - response->dispersion * own->gradient / own->squares;
    assessment->error = response->dispersion * sqrt(response->inflation / own->squares);
}

static bool assess_with(const struct automatic *a, struct sparse weights, bool intercept,
                        struct information *members, struct assessment *assessment)
{
    const double evenness = fill_covariance(a, intercept, members);
    for (size_t i = 0; i < weights.size; i++)
        assessment[i].spread =
            spread_of(a, coordinate_at(a, weights.slot[i] + intercept), intercept, members);
    if (!(a->dispersion.value > 0) || health_warning(&a->health))
        return true;

    fill_weights(a, weights, intercept, members);
    struct response response;
    if (!response_fit(a, members, intercept ? coordinate_at(a, 0)->seat : 0, &response))
        return false;
    if (response.inferred && evenness < LEAST_EVENNESS &&
        a->memory.rows < LEAST_REMEMBERED * (double)a->step)
        return true;
    scale_to_rows(members, &response);
    information_solve(members);
    for (size_t i = 0; i < weights.size; i++) {
        const size_t slot = weights.slot[i] + intercept;
        const struct coordinate *own = coordinate_at(a, slot);
        if (!own->seat) {
            assess_tail(a, slot, &response, assessment + i);
        } else if (own->hits >= FEWEST_HITS && response.dissent[own->seat - 1] >= LEAST_DISSENT) {
            const size_t k = own->seat - 1U;
            assessment[i].unbiased = members->unbiased[k];
            assessment[i].error = fmax(sqrt(members->variance[k]), response.wander[k]);
        }
        const double step = assessment[i].unbiased - weights.value[i];
        assessment[i].error = hypot(assessment[i].error, STEP_ERROR * step);
    }
    return true;
}

bool auto_assess(const struct learner *learner, struct sparse weights, bool intercept,
                 struct assessment *assessment)
{
    const struct automatic *a = (const struct automatic *)learner;
    struct information *members = information_new(a->active.size);
    if (!members)
        return false;
    const bool done = assess_with(a, weights, intercept, members, assessment);
    information_free(members);
    return done;
}
