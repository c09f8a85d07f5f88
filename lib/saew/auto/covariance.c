#include "saew/auto/covariance.h"

#include <math.h>
#include <string.h>

#include "kernel/products.h"
#include "saew/auto/shrinkage.h"
#include "saew/auto/stepwise.h"

enum {
    SIEVE = 1 << 14, /* few other slots share their low bits with a member's */
};

/* A gradient of mean square s has the weight (s + 1/2) to minus this power. At 0 a few large ones
 * would decide the matrix, and at 1 rare events would count too little. */
static const double ROBUSTNESS = 0.6;

/* No gradient is more than about this share of the matrix. */
static const double LARGEST_SHARE = 0.1;

/* A variable has at least this much of its rough variance. The weights above discount the rare
 * events that may be most of it, and less would make its step too long. */
static const double LEAST_DIAGONAL = 0.45;

/* Gradients of normal values differ in size too, and that costs this factor less than it seems to.
 */
static const double USUAL_UNEVENNESS = 1.5;

/* The weights hide most of the unevenness, and this power brings it back. Unweighted sizes would
 * leave it to one outlier. */
static const double EVENNESS_POWER = 4;

/* A logistic loss with common events leaves this share or more, and its hits count in full. */
static const double EVEN_ENOUGH = 0.45;

/* Most values are not a member's. The sieve passes over them with no cache miss and no branch. */
static void select_members(const struct covariance_job *job, const bool *sieve, const double *unit,
                           struct sparse gradient, struct triangle_values *own)
{
    uint16_t entry[SAMPLE_WIDEST + 1];
    size_t sifted = 0;
    for (size_t i = 0; i < gradient.size && i < SAMPLE_WIDEST; i++) {
        entry[sifted] = (uint16_t)i;
        sifted += sieve[gradient.slot[i] % SIEVE] ? 1 : 0;
    }
    size_t size = 0;
    for (size_t i = 0; i < sifted && size < STEPWISE_MOST; i++) {
        const size_t seat = job->coordinates[gradient.slot[entry[i]]].seat;
        if (seat) {
            own->variable[size] = (uint16_t)(seat - 1);
            own->value[size++] = gradient.value[entry[i]] * unit[seat - 1];
        }
    }
    own->size = size;
}

/* Takes `share` of another gradient out of this one, and keeps its variance. */
static void centre(struct triangle_values *own, const struct triangle_values *other, double share,
                   size_t size)
{
    double dense[STEPWISE_MOST];
    memset(dense, 0, size * sizeof *dense);
    for (size_t i = 0; i < own->size; i++)
        dense[own->variable[i]] = own->value[i];
    for (size_t i = 0; i < other->size; i++)
        dense[other->variable[i]] -= share * other->value[i];
    const double factor = 1 / sqrt(1 + share * share);
    own->size = 0;
    for (size_t j = 0; j < size; j++) {
        own->variable[own->size] = (uint16_t)j;
        own->value[own->size] = factor * dense[j];
        own->size += dense[j] != 0;
    }
}

struct tally {
    double gradients;
    double sizes,
        size_squares; /* sums of the gradients' weighted squared norms, and of their squares */
    double hits[STEPWISE_MOST];
};

/* Multiplies them by the root of the gradient's weight. */
static void weigh(const struct covariance_job *job, struct triangle_values *own,
                  struct tally *tally)
{
    double squares = 0;
    double largest = 0;
#pragma omp simd reduction(+ : squares) reduction(max : largest)
    for (size_t i = 0; i < own->size; i++) {
        squares += own->value[i] * own->value[i];
        largest = fabs(own->value[i]) > largest ? fabs(own->value[i]) : largest;
    }
    own->size = isfinite(squares) ? own->size : 0;
    tally->gradients++;
    if (own->size == 0)
        return;
    const double root = pow(squares / (double)job->size + 0.5, -ROBUSTNESS / 2);
    const double most = sqrt(1 + LARGEST_SHARE * (double)job->sample->size);
    const double factor = fmin(root, most / largest);
    for (size_t i = 0; i < own->size; i++)
        own->value[i] *= factor;
    tally->sizes += squares * factor * factor;
    tally->size_squares += pow(squares * factor * factor, 2);
}

static void add_products(const struct covariance_job *job, const double *unit, double *matrix,
                         struct tally *tally)
{
    const struct sampled *sampled = job->sample->gradients.bytes;
    bool sieve[SIEVE] = {0};
    for (size_t i = 0; i < job->size; i++)
        sieve[job->slot[i] % SIEVE] = true;
    struct products products = {.kernel = job->kernel, .matrix = matrix, .size = job->size};
    for (size_t place = 0; place < job->sample->size; place++) {
        struct triangle_values own, other;
        select_members(job, sieve, unit, sample_gradient(job->sample, place), &own);
        const bool centred = sampled[place].centring > 0;
        if (centred && (place == 0 || sampled[place - 1].point != sampled[place].point))
            continue;
        for (size_t i = 0; i < own.size; i++)
            tally->hits[own.variable[i]]++;
        if (centred) {
            select_members(job, sieve, unit, sample_gradient(job->sample, place - 1), &other);
            centre(&own, &other, sampled[place].centring, job->size);
        }
        weigh(job, &own, tally);
        products_add(&products, &own, 1);
    }
    products_flush(&products);
}

/* Brings the diagonal near 1, by one factor for all: scaling each variable apart would spoil
 * near-exact dependences. */
static void scale_and_floor(size_t size, const struct tally *tally, double *matrix)
{
    double trace = 0, hits = 0;
    for (size_t i = 0; i < size; i++) {
        trace += tally->hits[i] * matrix[triangle_row(i) + i];
        hits += tally->hits[i];
    }
    for (size_t i = 0; isnormal(hits / trace) && i < triangle_entries(size); i++)
        matrix[i] *= hits / trace;
    for (size_t i = 0; i < size; i++) {
        /* One more hit, alone: a dependence among rare variables may hold only in the sample. */
        const double unseen = 1 - tally->hits[i] / tally->gradients;
        double *diagonal = matrix + triangle_row(i) + i;
        *diagonal = fmax(*diagonal, LEAST_DIAGONAL) + unseen * unseen / fmax(tally->hits[i], 1);
    }
}

double covariance_estimate(const struct covariance_job *job, double *deviation, double *matrix)
{
    double unit[STEPWISE_MOST];
    for (size_t i = 0; i < job->size; i++)
        unit[i] = 1 / deviation[i];
    struct tally tally = {0};
    memset(matrix, 0, triangle_entries(job->size) * sizeof *matrix);
    add_products(job, unit, matrix, &tally);
    tally.gradients = fmax(tally.gradients, 1);
    scale_and_floor(job->size, &tally, matrix);

    const double even = tally.size_squares > 0
                            ? USUAL_UNEVENNESS * tally.sizes * tally.sizes / tally.size_squares
                            : 1;
    const struct shrinkage_job shrinkage = {job->size, job->residual, tally.hits, tally.gradients,
                                            fmin(tally.gradients, even) / job->inflation};
    shrinkage_apply(&shrinkage, deviation, matrix);
    return pow(fmin(even / tally.gradients / EVEN_ENOUGH, 1), EVENNESS_POWER);
}
