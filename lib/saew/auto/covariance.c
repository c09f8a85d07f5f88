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

/* Writes the members' values, times the root of the gradient's weight, and counts their hits. */
static void expand(const struct covariance_job *job, struct sparse gradient, double *row,
                   double *hits)
{
    double squares = 0;
    memset(row, 0, job->size * sizeof *row);
    for (size_t i = 0; i < gradient.size; i++) {
        const size_t seat = job->coordinates[gradient.slot[i]].seat;
        if (seat) {
            row[seat - 1] = gradient.value[i] * job->unit[seat - 1];
            squares += row[seat - 1] * row[seat - 1];
            hits[seat - 1]++;
        }
    }
    const double root = pow(squares / (double)job->size + 0.5, -ROBUSTNESS / 2);
    const double most = sqrt(1 + LARGEST_SHARE * (double)job->sample->size);
    double largest = 0;
    for (size_t i = 0; i < job->size; i++)
        largest = fmax(largest, fabs(row[i]));
    const double factor = fmin(root, most / largest);
    for (size_t i = 0; i < job->size; i++)
        row[i] = isfinite(squares) ? row[i] * factor : 0;
}

static void add_products(const struct covariance_job *job, double *matrix, double *hits)
{
    double rows[TOGETHER][STEPWISE_MOST];
    for (size_t first = 0; first < job->sample->size; first += TOGETHER) {
        size_t count = 0;
        for (; count < TOGETHER && first + count < job->sample->size; count++)
            expand(job, sample_gradient(job->sample, first + count), rows[count], hits);
        for (size_t i = 0; i < job->size; i++)
            for (size_t r = 0; r < count; r++)
                if (rows[r][i] != 0)
                    job->kernel->add(matrix + stepwise_row(i), rows[r][i], rows[r], i + 1);
    }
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
