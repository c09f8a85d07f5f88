/* Inputs that must not spoil a model for good. */
#include <string.h>

#include "model/host.h"
#include "planted.h"
#include "saew/auto/session.h"
#include "tests/support/random.h"
#include "tests/support/suite.h"

enum {
    SEEDS = 5,
    ROWS = 4000,
    COLUMNS = 40,
    HALF = ROWS / 2
};

static void scale_all(double *values, double factor)
{
    for (size_t j = 0; j < COLUMNS; j++)
        values[j] *= factor;
}

static void huge_first_value(const struct planted *planted, size_t row, double *gradient)
{
    if (row == 0)
        gradient[planted->strongest] = 1.8e19;
}

/* The row differs by seed: among the first few, in the search, or later. */
static void one_huge_gradient(const struct planted *planted, size_t row, double *gradient)
{
    const size_t rows[] = {0, 1, 2, 3, 25, HALF};
    if (row == rows[planted->strongest % 6])
        scale_all(gradient, 1e6);
}

static void tiny_at_first(const struct planted *planted, size_t row, double *x)
{
    if (row < HALF)
        x[planted->strongest] *= 1e-30;
}

static void zero_at_first(const struct planted *planted, size_t row, double *x)
{
    if (row < HALF)
        x[planted->strongest] = 0;
}

static void tiny_columns(const struct planted *planted, size_t row, double *x)
{
    (void)row;
    for (size_t j = 0; j < COLUMNS; j += 2)
        x[j] = planted->truth[j] == 0 ? 1e-30 : x[j];
}

static void runs_of_zeros(const struct planted *planted, size_t row, double *gradient)
{
    (void)planted;
    if (row < 300 || row % 1000 > 900)
        scale_all(gradient, 0);
}

static void larger_for_good(const struct planted *planted, size_t row, double *gradient)
{
    (void)planted;
    scale_all(gradient, row < ROWS / 8 ? 1 : 1e6);
}

static void smaller_for_good(const struct planted *planted, size_t row, double *gradient)
{
    (void)planted;
    scale_all(gradient, row < ROWS / 8 ? 1 : 1e-6);
}

#define TRIAL(name, ...)                                                                           \
    {                                                                                              \
        name, ROWS, COLUMNS, 5, 3, 1, __VA_ARGS__                                                  \
    }

/* A feature that comes halfway has half the rows, and so twice the variance. */
static const struct shape TRIALS[] = {
    TRIAL("a first value of 1.8e19", .gradient = huge_first_value, .limit = 3),
    TRIAL("one gradient a million times the rest", .gradient = one_huge_gradient, .limit = 3),
    TRIAL("a feature of 1e-30 that grows", .features = tiny_at_first, .limit = 5),
    TRIAL("a feature of 0 that appears", .features = zero_at_first, .limit = 5),
    TRIAL("features that stay at 1e-30", .features = tiny_columns, .limit = 3),
    TRIAL("all features of 1e-30", .unit = 1e-30, .limit = 3),
    TRIAL("all-zero gradients", .gradient = runs_of_zeros, .limit = 3),
    TRIAL("gradients that grow for good", .gradient = larger_for_good, .limit = 3),
    TRIAL("gradients that shrink for good", .gradient = smaller_for_good, .limit = 3),
};

START_TEST(it_comes_through)
{
    struct shape shape = TRIALS[_i];
    const size_t seeds = shape.gradient == one_huge_gradient ? 4 * SEEDS : SEEDS;
    double errors = 0;
    for (uint64_t seed = 0; seed < seeds; seed++) {
        struct planted planted;
        planted_start(&planted, shape, seed);
        planted_learn(&planted, ROWS);

        /* A weight on a column of 1e-30 costs its predictions nothing. */
        for (size_t j = 0; shape.features == tiny_columns && j < COLUMNS; j += 2)
            planted.unit[j] = planted.truth[j] == 0 ? 1e-30 : 1;
        errors += planted_error(&planted);
        saew_model_free(planted.model);
    }
    ck_assert_msg(errors <= shape.limit * (double)seeds, "%s: mean error %g", shape.name,
                  errors / (double)seeds);
}
END_TEST

static double weight_of(saew_model *model, size_t column)
{
    saew_vector estimate;
    double intercept = 0;
    ck_assert_int_eq(saew_model_estimate(model, &estimate, &intercept, NULL), SAEW_OK);
    for (size_t i = 0; i < estimate.size; i++)
        if (estimate.index[i] == column)
            return estimate.value[i];
    return 0;
}

static double unix_time(size_t row)
{
    return 1.7e9 + 60 * (double)row;
}

static void time_beside_flags(const struct planted *planted, size_t row, double *x)
{
    size_t column = 1;
    while (planted->truth[column] != 0)
        column++;
    for (size_t j = 1; j < COLUMNS; j++)
        x[j] = j == column ? unix_time(row) : x[j] > 0;
}

START_TEST(a_unix_time_beside_flags_does_no_harm)
{
    const struct shape shape = {"time", ROWS, COLUMNS,      5,
                                5,      0.5,  .mean = 1e-9, .features = time_beside_flags};
    struct planted planted;
    planted_start(&planted, shape, (uint64_t)_i);
    planted_learn(&planted, ROWS);
    double x[COLUMNS] = {1};
    time_beside_flags(&planted, ROWS, x);
    double miss = 0;
    for (size_t j = 0; j < COLUMNS; j++) {
        const double weight = weight_of(planted.model, j);
        miss += (weight - planted.truth[j]) * (x[j] > 0 ? x[j] : 0.5);
        if (x[j] == 0)
            ck_assert_double_eq_tol(weight, planted.truth[j], 0.1);
    }
    ck_assert_double_eq_tol(miss, 0, 0.1);
    saew_model_free(planted.model);
}
END_TEST

START_TEST(separable_classes_give_the_right_direction)
{
    const struct shape shape = {"separable", ROWS, COLUMNS, 5, 1e6, 1, .loss = {LOSS_LOGISTIC, 0}};
    struct planted planted;
    planted_start(&planted, shape, (uint64_t)_i);
    planted_learn(&planted, 3 * ROWS);
    double product = 0;
    double own = 0;
    double true_one = 0;
    for (size_t j = 0; j < COLUMNS; j++) {
        const double weight = weight_of(planted.model, j);
        product += weight * planted.truth[j];
        own += weight * weight;
        true_one += planted.truth[j] * planted.truth[j];
    }
    ck_assert_double_gt(product / sqrt(own * true_one), 0.998);
    saew_model_free(planted.model);
}
END_TEST

static double largest_miss(const struct planted *planted)
{
    double largest = 0;
    for (size_t j = 0; j < COLUMNS; j++)
        largest = fmax(largest, fabs(weight_of(planted->model, j) - planted->truth[j]));
    return largest;
}

START_TEST(noiseless_data_is_fitted_exactly_and_drift_still_noticed)
{
    const struct shape shape = {"noiseless", ROWS, COLUMNS, 5, 3, .noise = 0};
    int slow = 0;
    for (uint64_t seed = 0; seed < 2 * SEEDS; seed++) {
        struct planted planted;
        planted_start(&planted, shape, seed);
        for (int truth = 0; truth < 2; truth++) {
            planted_learn(&planted, 2 * ROWS);
            ck_assert_double_lt(largest_miss(&planted), 0.01);
            slow += largest_miss(&planted) > 1e-9;
            planted_new_truth(&planted);
        }
        saew_model_free(planted.model);
    }
    ck_assert_int_le(slow, 1);
}
END_TEST

/* A click in a thousand views, and a sale in a hundred visits: the mean is all in the rare rows. */
START_TEST(rare_events_are_not_taken_for_outliers)
{
    const bool clicks = _i % 2;
    const struct loss loss = {clicks ? LOSS_LOGISTIC : LOSS_SQUARED, 0};
    const double rate = clicks ? 0.001 : 0.01;
    uint64_t seed = (uint64_t)_i;
    saew_model *model = NULL;
    int code = saew_model_new(&model, NULL, 0, NULL);
    for (int row = 0; !code && row < 200 / rate; row++) {
        double slope = 0;
        const saew_vector gradient = {.size = 1, .value = &slope};
        saew_vector point;
        code = saew_model_point(model, &gradient, &point, NULL);
        slope = code ? 0 : loss_slope(loss, point.value[0], random_uniform(&seed) < rate);
        code = code ? code : saew_model_gradient(model, &gradient, 1, (uint64_t)row, NULL);
    }
    ck_assert_int_eq(code, SAEW_OK);
    const double margin = weight_of(model, 0);
    ck_assert_double_eq_tol(clicks ? 1 / (1 + exp(-margin)) : margin, rate, 0.35 * rate);
    saew_model_free(model);
}
END_TEST

/* The gradient of `count` rows of a squared loss with independent features and noise of 1. */
static void send_sum(struct learner *learner, const double *truth, uint64_t count, uint64_t *seed)
{
    double value[COLUMNS];
    learner->ops->point(learner, NULL, COLUMNS, value);
    for (size_t j = 0; j < COLUMNS; j++)
        value[j] = 2 * (double)count * (value[j] - truth[j]) +
                   2 * sqrt((double)count) * random_normal(seed);
    learner->ops->update(learner, &(struct learner_gradient){COLUMNS, NULL, value, count, 0, 0});
}

static void assert_within(struct learner *learner, const double *truth, double tolerance)
{
    double miss[COLUMNS];
    memcpy(miss, truth, sizeof miss);
    const struct sparse estimate = learner->ops->estimate(learner);
    for (size_t i = 0; i < estimate.size; i++)
        miss[estimate.slot[i]] -= estimate.value[i];
    for (size_t j = 0; j < COLUMNS; j++)
        ck_assert_double_eq_tol(miss[j], 0, tolerance);
}

/* Large batches take the sums past five billion examples. A single row must then still count in
 * full, and a change must still be noticed. */
START_TEST(billions_of_steps_lose_no_precision)
{
    double truth[COLUMNS] = {1, -2, 0.5};
    uint64_t seed = (uint64_t)_i;
    struct learner *learner = auto_new(0);
    ck_assert(learner && learner->ops->reserve(learner, COLUMNS, COLUMNS));
    const struct automatic *a = (const struct automatic *)learner;
    double rows = 0;
    while (rows < 5e9) {
        const uint64_t count = 1 + (uint64_t)(rows / 500);
        send_sum(learner, truth, count, &seed);
        rows += (double)count;
    }
    assert_within(learner, truth, 5 / sqrt(rows));
    ck_assert_double_gt(a->memory.rows, 1e9);

    const struct coordinate *first = a->coordinates.bytes;
    const double before = first->rows;
    const uint64_t session = a->session.number;
    send_sum(learner, truth, 1, &seed);
    ck_assert_uint_eq(a->session.number, session);
    ck_assert_double_eq_tol(first->rows - before, 1, 1e-5);

    truth[1] = 0;
    truth[7] = 1;
    for (int row = 0; row < 150000; row++)
        send_sum(learner, truth, 1, &seed);
    assert_within(learner, truth, 0.05);
    learner->ops->free(learner);
}
END_TEST

/* Each change raises the weight of what is to come, until the sums have to be scaled back. */
START_TEST(endless_changes_overflow_nothing)
{
    double truth[COLUMNS] = {0};
    uint64_t seed = 1;
    struct learner *learner = auto_new(0);
    ck_assert(learner && learner->ops->reserve(learner, COLUMNS, COLUMNS));
    for (int change = 0; change < 60; change++) {
        truth[change % 3] = change % 2 ? 3 : -3;
        for (int row = 0; row < 1500; row++)
            send_sum(learner, truth, 1, &seed);
        assert_within(learner, truth, 0.3);
    }
    ck_assert_double_gt(((const struct automatic *)learner)->memory.restarts, 30);
    learner->ops->free(learner);
}
END_TEST

/* Recovery depends on it: a replay reads no points, and so has none of them at hand. */
START_TEST(reading_changes_no_bit)
{
    struct learner *pair[] = {auto_new(0), auto_new(0)};
    uint64_t seed = 1;
    for (size_t k = 0; k < 2; k++)
        ck_assert(pair[k] && pair[k]->ops->reserve(pair[k], COLUMNS, COLUMNS));
    for (int row = 0; row < ROWS; row++) {
        uint32_t slot[COLUMNS];
        double value[COLUMNS];
        size_t size = 0;
        for (uint32_t j = 0; j < COLUMNS; j++)
            if (j == 0 || random_below(&seed, 3) == 0)
                slot[size++] = j;
        pair[0]->ops->prefetch(pair[0], slot, size);
        pair[0]->ops->point(pair[0], slot, size, value);
        if (row % 50 == 0)
            pair[0]->ops->estimate(pair[0]);
        for (size_t i = 0; i < size; i++)
            value[i] += random_normal(&seed) - (slot[i] < 3);
        for (size_t k = 0; k < 2; k++)
            pair[k]->ops->update(pair[k], &(struct learner_gradient){size, slot, value, 1, 0, 0});
    }
    const struct automatic *read = (const struct automatic *)pair[0];
    const struct automatic *unread = (const struct automatic *)pair[1];
    ck_assert_double_gt(read->session.number, 2);
    ck_assert_mem_eq(read->coordinates.bytes, unread->coordinates.bytes,
                     COLUMNS * sizeof(struct coordinate));
    for (size_t k = 0; k < 2; k++)
        pair[k]->ops->free(pair[k]);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("robustness");
    TCase *cases = tcase_create("robustness");
    tcase_add_loop_test(cases, it_comes_through, 0, sizeof TRIALS / sizeof *TRIALS);
    tcase_add_loop_test(cases, a_unix_time_beside_flags_does_no_harm, 0, SEEDS);
    tcase_add_loop_test(cases, separable_classes_give_the_right_direction, 0, SEEDS);
    tcase_add_test(cases, noiseless_data_is_fitted_exactly_and_drift_still_noticed);
    tcase_add_loop_test(cases, rare_events_are_not_taken_for_outliers, 0, 8);
    tcase_add_loop_test(cases, billions_of_steps_lose_no_precision, 0, 3);
    tcase_add_test(cases, endless_changes_overflow_nothing);
    tcase_add_test(cases, reading_changes_no_bit);
    suite_add_tcase(suite, cases);
    return suite;
}
