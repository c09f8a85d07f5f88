#include "saew/auto/covariance.h"

#include <math.h>
#include <string.h>

#include "saew/auto/stepwise.h"

/* Gradients are added this many at a time, while a row of the matrix is in the first cache. */
enum {
    TOGETHER = 8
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

/* The members' values in one gradient. */
struct values {
    size_t size;
    uint16_t variable[STEPWISE_MOST];
    double value[STEPWISE_MOST];
};

/* Takes them times the root of the gradient's weight, and counts their hits. */
static void extract(const struct covariance_job *job, struct sparse gradient, struct values *own,
                    double *hits)
{
    double squares = 0;
    double largest = 0;
    own->size = 0;
    for (size_t i = 0; i < gradient.size && own->size < STEPWISE_MOST; i++) {
        const size_t seat = job->coordinates[gradient.slot[i]].seat;
        if (seat) {
            const double value = gradient.value[i] * job->unit[seat - 1];
            own->variable[own->size] = (uint16_t)(seat - 1);
            own->value[own->size++] = value;
            squares += value * value;
            largest = fabs(value) > largest ? fabs(value) : largest;
            hits[seat - 1]++;
        }
    }
    const double root = pow(squares / (double)job->size + 0.5, -ROBUSTNESS / 2);
    const double most = sqrt(1 + LARGEST_SHARE * (double)job->sample->size);
    const double factor = fmin(root, most / largest);
    own->size = isfinite(squares) ? own->size : 0;
    for (size_t i = 0; i < own->size; i++)
        own->value[i] *= factor;
}

static void add_rows(const struct covariance_job *job, double (*rows)[STEPWISE_MOST], size_t count,
                     double *matrix)
{
    for (size_t i = 0; count > 0 && i < job->size; i++)
        for (size_t r = 0; r < count; r++)
            if (rows[r][i] != 0)
                job->kernel->add(matrix + stepwise_row(i), rows[r][i], rows[r], i + 1);
}

static void add_pairs(const struct covariance_job *job, const struct values *own, double *matrix)
{
    for (size_t a = 0; a < own->size; a++)
        for (size_t b = 0; b <= a; b++) {
            const size_t i = own->variable[own->variable[a] > own->variable[b] ? a : b];
            const size_t j = own->variable[a] + own->variable[b] - i;
            job->kernel->add(matrix + stepwise_row(i) + j, own->value[a], own->value + b, 1);
        }
}

/* A gradient with few members adds their pairs, and others add whole rows. */
static void add_products(const struct covariance_job *job, double *matrix, double *hits)
{
    double rows[TOGETHER][STEPWISE_MOST];
    struct values own;
    size_t count = 0;
    for (size_t place = 0; place < job->sample->size; place++) {
        extract(job, sample_gradient(job->sample, place), &own, hits);
        const bool few = own.size * TOGETHER < job->size;
        if (few || count == TOGETHER) {
            add_rows(job, rows, count, matrix);
            count = 0;
        }
        if (few) {
            add_pairs(job, &own, matrix);
            continue;
        }
        memset(rows[count], 0, job->size * sizeof(double));
        for (size_t i = 0; i < own.size; i++)
            rows[count][own.variable[i]] = own.value[i];
        count++;
    }
    add_rows(job, rows, count, matrix);
}

void covariance_estimate(const struct covariance_job *job, double *matrix)
{
    const size_t entries = stepwise_row(job->size);
    const double sampled = (double)job->sample->size;
    double hits[STEPWISE_MOST] = {0};
    memset(matrix, 0, entries * sizeof *matrix);
    add_products(job, matrix, hits);

    /* One factor for all: scaling each variable apart would spoil near-exact dependences. */
    double trace = 0;
    double weight = 0;
    for (size_t i = 0; i < job->size; i++) {
        trace += hits[i] * matrix[stepwise_row(i) + i];
        weight += hits[i];
    }
    for (size_t i = 0; trace > 0 && i < entries; i++)
        matrix[i] *= weight / trace;

    const double crowding = SHRINKAGE * (double)job->size * job->inflation;
    const double shrinkage = crowding / (crowding + sampled);
    for (size_t i = 0; i < job->size; i++) {
        /* One more hit, alone: a dependence among rare variables may hold only in the sample. */
        const double unseen = 1 - hits[i] / fmax(sampled, 1);
        double *diagonal = matrix + stepwise_row(i) + i;
        *diagonal = fmax(*diagonal, LEAST_DIAGONAL) + unseen * unseen / fmax(hits[i], 1);
        *diagonal *= 1 + shrinkage * job->residual[i];
    }
}
