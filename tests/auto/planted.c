#include "planted.h"

#include <check.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/random.h"

enum {
    MOST_SEEDS = 32,
    MOST_IN_FLIGHT = 256
};

/* The 0.8 quantile of a normal variable, and its density there. The shapes use no other. */
static const double QUANTILE = 0.8416212;
static const double DENSITY = 0.2799619;

static double or_one(double value)
{
    return value > 0 ? value : 1;
}

void planted_new_truth(struct planted *planted)
{
    const struct shape *shape = &planted->shape;
    const size_t first = shape->mean != 0;
    double *truth = planted->truth;
    double norm = 0;
    memset(truth, 0, sizeof planted->truth);
    for (size_t drawn = 0; drawn < shape->nonzero;) {
        const size_t j = first + random_below(&planted->seed, shape->columns - first);
        if (truth[j] == 0) {
            truth[j] = random_normal(&planted->seed);
            norm += fabs(truth[j]);
            drawn++;
        }
    }
    for (size_t j = 0; j < shape->columns; j++) {
        truth[j] *= shape->size / or_one(norm);
        if (fabs(truth[j]) > fabs(truth[planted->strongest]))
            planted->strongest = j;
    }
    truth[0] += (double)first;
}

void planted_start(struct planted *planted, struct shape shape, uint64_t seed)
{
    *planted = (struct planted){.shape = shape, .seed = seed};
    ck_assert_int_eq(saew_model_new(&planted->model, NULL, 0, NULL), SAEW_OK);
    planted_new_truth(planted);
    for (size_t j = 0; j < shape.columns; j++)
        planted->unit[j] =
            or_one(shape.unit) * pow(10, shape.decades * (2 * random_uniform(&planted->seed) - 1));
}

static double draw_label(struct planted *planted, double margin)
{
    const struct shape *shape = &planted->shape;
    if (shape->loss.kind == LOSS_LOGISTIC)
        return random_uniform(&planted->seed) < 1 / (1 + exp(-margin));
    const double shift = shape->loss.kind == LOSS_QUANTILE ? QUANTILE : 0;
    const double noise = shape->noise * (random_normal(&planted->seed) - shift);
    return or_one(shape->label_unit) * (margin + noise);
}

static void add_row(struct planted *planted, size_t row, const double *point, double *gradient)
{
    const struct shape *shape = &planted->shape;
    const double own = sqrt(1 - shape->correlation * shape->correlation);
    double x[MOST_COLUMNS] = {0};
    double chain = random_pooled_normal(&planted->seed);
    for (size_t j = 0; j < shape->columns; j++) {
        chain = shape->correlation * chain + own * random_pooled_normal(&planted->seed);
        x[j] = j == 0 && shape->mean != 0 ? 1 : chain + shape->mean;
    }
    if (shape->features)
        shape->features(planted, row, x);
    double margin = 0;
    double prediction = 0;
    for (size_t j = 0; j < shape->columns; j++) {
        margin += x[j] * planted->truth[j];
        prediction += x[j] * planted->unit[j] * point[j];
    }
    const double slope = loss_slope(shape->loss, prediction, draw_label(planted, margin));
    for (size_t j = 0; j < shape->columns; j++)
        gradient[j] += slope * x[j] * planted->unit[j];
}

void planted_learn(struct planted *planted, size_t rows)
{
    const struct shape *shape = &planted->shape;
    const size_t batch = shape->batch ? shape->batch : 1;
    const size_t in_flight = shape->in_flight ? shape->in_flight : 1;
    static double gradient[MOST_IN_FLIGHT][MOST_COLUMNS];
    uint64_t version[MOST_IN_FLIGHT];
    saew_error error = {0};
    int code = SAEW_OK;
    for (size_t made = 0; !code && made * batch < rows; made++) {
        double *values = memset(gradient[made % in_flight], 0, sizeof *gradient);
        saew_vector point;
        code = saew_model_point(planted->model, &(saew_vector){.size = shape->columns}, &point,
                                &error);
        version[made % in_flight] = saew_model_version(planted->model);
        for (size_t row = made * batch; !code && row < (made + 1) * batch; row++)
            add_row(planted, row, point.value, values);
        if (shape->gradient)
            shape->gradient(planted, made, values);
        const size_t oldest = (made + 1) % in_flight;
        const saew_vector sent = {.size = shape->columns, .value = gradient[oldest]};
        if (!code && made + 1 >= in_flight)
            code = saew_model_gradient(planted->model, &sent, batch, version[oldest], &error);
    }
    ck_assert_msg(code == SAEW_OK, "%s: %s", shape->name, error.message);
}

/* The sum of the inverse information, across the truth and along it, for independent features. */
static double logistic_variances(const struct planted *planted)
{
    double square = 0;
    for (size_t j = 0; j < planted->shape.columns; j++)
        square += planted->truth[j] * planted->truth[j];
    double across = 0;
    double along = 0;
    for (int step = -600; step <= 600; step++) {
        const double z = step / 100.0;
        const double p = 1 / (1 + exp(-sqrt(square) * z));
        const double information = p * (1 - p) * exp(-z * z / 2) / sqrt(2 * M_PI) / 100;
        across += information;
        along += information * z * z;
    }
    return ((double)planted->shape.nonzero - 1) / across + 1 / along;
}

static double floor_of(const struct planted *planted)
{
    const struct shape *shape = &planted->shape;
    double variances =
        shape->noise * shape->noise * or_one((double)shape->nonzero + (shape->mean != 0));
    if (shape->loss.kind == LOSS_QUANTILE)
        variances *= shape->loss.tau * (1 - shape->loss.tau) / (DENSITY * DENSITY);
    if (shape->loss.kind == LOSS_LOGISTIC)
        variances = logistic_variances(planted);
    return variances / (double)shape->rows;
}

double planted_error(struct planted *planted)
{
    const struct shape *shape = &planted->shape;
    saew_vector estimate;
    double intercept = 0;
    ck_assert_int_eq(saew_model_estimate(planted->model, &estimate, &intercept, NULL), SAEW_OK);
    planted->nonzero = estimate.size;
    double miss[MOST_COLUMNS];
    memcpy(miss, planted->truth, sizeof miss);
    for (size_t i = 0; i < estimate.size; i++) {
        const size_t j = estimate.index[i];
        miss[j] -= estimate.value[i] * planted->unit[j] / or_one(shape->label_unit);
    }
    const size_t first = shape->mean != 0;
    double mean = first ? miss[0] : 0;
    double variance = 0;
    double earlier = 0;
    for (size_t j = first; j < shape->columns; j++) {
        variance += miss[j] * (miss[j] + 2 * earlier);
        earlier = shape->correlation * (earlier + miss[j]);
        mean += shape->mean * miss[j];
    }
    return (variance + mean * mean) / floor_of(planted);
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

struct errors planted_errors(struct shape shape, size_t seeds)
{
    double error[MOST_SEEDS];
    double nonzero[MOST_SEEDS];
    for (size_t seed = 0; seed < seeds; seed++) {
        struct planted planted;
        planted_start(&planted, shape, 1000 * seed);
        planted_learn(&planted, shape.rows);
        error[seed] = planted_error(&planted);
        nonzero[seed] = (double)planted.nonzero;
        ck_assert_double_finite(error[seed]);
        saew_model_free(planted.model);
    }
    qsort(error, seeds, sizeof *error, ascending);
    qsort(nonzero, seeds, sizeof *nonzero, ascending);
    return (struct errors){error[seeds / 2], error[seeds - 1], nonzero[seeds / 2]};
}
