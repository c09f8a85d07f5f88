#include "saew/auto/covariance.h"

#include <math.h>
#include <string.h>

#include "kernel/products.h"
#include "saew/auto/stepwise.h"

enum {
    SIEVE = 1 << 14, /* few other slots share their low bits with a member's */
};

/* A gradient of mean square s has the weight (s + 1/2) to minus this power. At 0 a few large ones
 * would decide the matrix, and at 1 rare events would count too little. */
static const double ROBUSTNESS = 0.6;

/* No gradient is more than about this share of the matrix. */
static const double LARGEST_SHARE = 0.1;

/* With k variables and n gradients, the diagonal gains about this times k / n of what the other
 * variables leave unexplained. So chance correlations are damped, and strong ones are not. */
static const double SHRINKAGE = 2;

/* A variable has at least this much of its known variance. Less would make its step too long. */
static const double LEAST_DIAGONAL = 0.5;

/* Most values are not a member's. The sieve passes over them with no cache miss and no branch. */
static void select_members(const struct covariance_job *job, const bool *sieve,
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
            own->value[size++] = gradient.value[entry[i]] * job->unit[seat - 1];
        }
    }
    own->size = size;
}

/* Multiplies them by the root of the gradient's weight, and counts their hits. */
static void weigh(const struct covariance_job *job, struct triangle_values *own, double *hits)
{
    double squares = 0;
    double largest = 0;
#pragma omp simd reduction(+ : squares) reduction(max : largest)
    for (size_t i = 0; i < own->size; i++) {
        squares += own->value[i] * own->value[i];
        largest = fabs(own->value[i]) > largest ? fabs(own->value[i]) : largest;
    }
    const double root = pow(squares / (double)job->size + 0.5, -ROBUSTNESS / 2);
    const double most = sqrt(1 + LARGEST_SHARE * (double)job->sample->size);
    const double factor = fmin(root, most / largest);
    for (size_t i = 0; i < own->size; i++) {
        own->value[i] *= factor;
        hits[own->variable[i]]++;
    }
    own->size = isfinite(squares) ? own->size : 0;
}

static void add_products(const struct covariance_job *job, double *matrix, double *hits)
{
    bool sieve[SIEVE] = {0};
    for (size_t i = 0; i < job->size; i++)
        sieve[job->slot[i] % SIEVE] = true;
    struct products products = {.kernel = job->kernel, .matrix = matrix, .size = job->size};
    for (size_t place = 0; place < job->sample->size; place++) {
        struct triangle_values own;
        select_members(job, sieve, sample_gradient(job->sample, place), &own);
        if (own.size == 0)
            continue;
        weigh(job, &own, hits);
        products_add(&products, &own, 1);
    }
    products_flush(&products);
}

void covariance_estimate(const struct covariance_job *job, double *matrix)
{
    const size_t entries = triangle_entries(job->size);
    const double sampled = (double)job->sample->size;
    double hits[STEPWISE_MOST] = {0};
    memset(matrix, 0, entries * sizeof *matrix);
    add_products(job, matrix, hits);

    /* One factor for all: scaling each variable apart would spoil near-exact dependences. */
    double trace = 0;
    double weight = 0;
    for (size_t i = 0; i < job->size; i++) {
        trace += hits[i] * matrix[triangle_row(i) + i];
        weight += hits[i];
    }
    for (size_t i = 0; trace > 0 && i < entries; i++)
        matrix[i] *= weight / trace;

    const double crowding = SHRINKAGE * (double)job->size * job->inflation;
    const double shrinkage = crowding / (crowding + sampled);
    for (size_t i = 0; i < job->size; i++) {
        /* One more hit, alone: a dependence among rare variables may hold only in the sample. */
        const double unseen = 1 - hits[i] / fmax(sampled, 1);
        double *diagonal = matrix + triangle_row(i) + i;
        *diagonal = fmax(*diagonal, LEAST_DIAGONAL) + unseen * unseen / fmax(hits[i], 1);
        *diagonal *= 1 + shrinkage * job->residual[i];
    }
}
