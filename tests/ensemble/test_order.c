/* Sorting must not mislead a stream, and real change must still be followed. */
#include <stdlib.h>

#include "feed.h"
#include "tests/support/random.h"
#include "tests/support/suite.h"

enum {
    WINDOW = 2000,
    COLUMNS = 3,
};

static const saew_option SMALL_WINDOW[] = {{.name = "window", .number = WINDOW}, {0}};

struct keyed_row {
    double key, y, x[COLUMNS];
};

static int by_key(const void *a, const void *b)
{
    const double first = ((const struct keyed_row *)a)->key;
    const double second = ((const struct keyed_row *)b)->key;
    return (first > second) - (first < second);
}

/* Sorts the rows by `key`, and frees that. */
static void reorder(struct problem *problem, double *key)
{
    struct keyed_row *row = calloc(problem->rows, sizeof *row);
    for (size_t i = 0; i < problem->rows; i++) {
        row[i] = (struct keyed_row){.key = key[i], .y = problem->y[i]};
        memcpy(row[i].x, problem->x + i * COLUMNS, sizeof row[i].x);
    }
    qsort(row, problem->rows, sizeof *row, by_key);
    for (size_t i = 0; i < problem->rows; i++) {
        problem->y[i] = row[i].y;
        memcpy(problem->x + i * COLUMNS, row[i].x, sizeof row[i].x);
    }
    free(row);
    free(key);
}

static const struct {
    double direction;
    uint64_t runs;
    double strays;
    bool by_label;
    bool turns_back; /* in the second run */
} ORDERS[] = {{1, 1, 0, true, false},      {-1, 3, 0, true, false},  {1, 1, 0.03, true, false},
              {1, 1, 0, false, false},     {-1, 1, 0, false, false}, {1, 3, 0, false, false},
              {-1, 1, 0.03, false, false}, {1, 2, 0, true, true},    {1, 2, 0, false, true}};

enum {
    ORDER_COUNT = sizeof ORDERS / sizeof *ORDERS
};

/* The label is convex in the first feature, so each stretch of sorted rows has a line of its own.
 * The best line through all of them has a slope of 2 e^(1/8). */
START_TEST(sorted_rows_get_the_line_through_all_of_them)
{
    const size_t order = (size_t)_i % ORDER_COUNT,
                 rows = _i < ORDER_COUNT ? WINDOW - 200 : 5 * WINDOW;
    struct problem problem = problem_new(LOSS_SQUARED, rows, COLUMNS, 0, 1);
    double *key = calloc(rows, sizeof *key);
    uint64_t seed = 2;
    for (size_t i = 0; i < rows; i++)
        problem.y[i] = 4 * exp(problem.x[i * COLUMNS] / 2) + problem.y[i] / 2;
    for (size_t i = 0; i < rows; i++) {
        const size_t like =
            random_uniform(&seed) < ORDERS[order].strays ? random_below(&seed, rows) : i;
        const double value = ORDERS[order].by_label ? problem.y[like] : problem.x[like * COLUMNS];
        const uint64_t run = random_below(&seed, ORDERS[order].runs);
        const double sign = ORDERS[order].turns_back && run == 1 ? -1 : 1;
        key[i] = sign * ORDERS[order].direction * value + 1e3 * (double)run;
    }
    reorder(&problem, key);
    saew_model *model = model_for(problem.loss, SMALL_WINDOW);
    fit(model, &problem);
    ck_assert_double_eq_tol(fitted_by(model).weight[0], 2 * exp(0.125), 0.3);
    ck_assert_double_eq_tol(fitted_by(model).intercept, 4 * exp(0.125), 0.3);
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

/* The label falls and then rises along the sorted feature, so the best line is flat. */
START_TEST(a_bend_in_a_sorted_feature_is_no_change)
{
    struct problem problem = problem_new(LOSS_SQUARED, (size_t)3 * WINDOW, COLUMNS, 0, 1);
    double *key = calloc(problem.rows, sizeof *key);
    for (size_t i = 0; i < problem.rows; i++) {
        double *x = problem.x + i * COLUMNS;
        key[i] = x[0] = erf(x[0] / M_SQRT2);
        problem.y[i] += 9 * x[0] * x[0];
    }
    reorder(&problem, key);
    saew_model *model = model_for(problem.loss, SMALL_WINDOW);
    fit(model, &problem);
    ck_assert_double_eq_tol(fitted_by(model).weight[0], 0, 0.7);
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

/* The label's mean goes up and down along the sorted feature, which explains little of it. */
START_TEST(a_sorted_measurement_is_noticed_whatever_the_label_does)
{
    struct problem problem = problem_new(LOSS_SQUARED, (size_t)3 * WINDOW, COLUMNS, 0, 1);
    double *key = calloc(problem.rows, sizeof *key);
    for (size_t i = 0; i < problem.rows; i++) {
        const double x = problem.x[i * COLUMNS];
        key[i] = _i ? x : -x;
        problem.y[i] += 0.3 * cos(2 * x);
    }
    reorder(&problem, key);
    saew_model *model = model_for(problem.loss, SMALL_WINDOW);
    fit(model, &problem);
    ck_assert_double_eq_tol(fitted_by(model).weight[0], 0, 0.1);
    ck_assert_uint_eq(status_of(model).warning_count, 1);
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

/* Counts that are mostly 0 come first, so half of the window holds nothing else. */
START_TEST(sorted_rare_counts_keep_their_mean)
{
    struct problem problem = problem_new(LOSS_POISSON, (size_t)4 * WINDOW, COLUMNS, 0, 1);
    for (size_t i = 0; i < problem.rows; i++)
        problem.y[i] =
            (i + 720 >= problem.rows) + (i + 80 >= problem.rows) + (i + 8 >= problem.rows);
    saew_model *model = model_for(problem.loss, SMALL_WINDOW);
    fit(model, &problem);
    ck_assert_double_eq_tol(exp(fitted_by(model).intercept), 0.101, 0.01);
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

/* The label has a trend in a counter or a time, and the second feature's effect changes sign. */
START_TEST(a_clock_is_not_taken_for_sorting)
{
    struct problem problem = problem_new(LOSS_SQUARED, (size_t)3 * WINDOW, COLUMNS, 0, 1);
    for (size_t i = 0; i < problem.rows; i++) {
        double *x = problem.x + i * COLUMNS;
        x[0] = _i ? 20000 + floor((double)i / 50) : (double)i;
        problem.y[i] += (double)i / 500 + (i < WINDOW ? 2 : -2) * x[1];
    }
    saew_model *model = model_for(problem.loss, SMALL_WINDOW);
    fit(model, &problem);
    ck_assert_double_eq_tol(fitted_by(model).weight[1], -2, 0.2);
    ck_assert_uint_eq(status_of(model).warning_count, 0);
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

static double prediction_at_zero(saew_model *model)
{
    const double x[COLUMNS] = {0};
    const saew_matrix row = {.rows = 1, .columns = COLUMNS, .entries = {COLUMNS, x, NULL, NULL}};
    double prediction = 0;
    EXPECT(saew_model_predict(model, &row, &prediction, NULL) == SAEW_OK);
    return prediction;
}

/* As in a file that is sorted by a category, and within that by a number. */
START_TEST(predict_is_not_tuned_to_the_end_of_the_last_of_many_runs)
{
    struct problem problem = problem_new(LOSS_SQUARED, (size_t)5 * WINDOW, COLUMNS, 0, 1);
    double *key = calloc(problem.rows, sizeof *key);
    for (size_t i = 0; i < problem.rows; i++) {
        const double x = problem.x[i * COLUMNS];
        problem.y[i] = 4 * exp(x / 2) + problem.y[i] / 2;
        key[i] = (_i ? x : -x) + 1e3 * (double)(i % 7);
    }
    reorder(&problem, key);
    saew_model *model = model_for(problem.loss, SMALL_WINDOW);
    fit(model, &problem);
    ck_assert_double_eq_tol(prediction_at_zero(model), 4 * exp(0.125), 0.3);
    ck_assert_uint_eq(status_of(model).warning_count, 1);
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

enum {
    SHOPS = 12,
    SHOP_ROWS = 250,
};

/* Rows come shop by shop, and each shop has a level and a slope of its own. The shop is a column
 * each, or a number in one column. The last shop is far from the others. */
static struct problem shop_by_shop(bool as_number, double strays)
{
    struct problem problem = problem_new(LOSS_SQUARED, (size_t)SHOPS * SHOP_ROWS, SHOPS + 1, 0, 1);
    uint64_t seed = 2;
    for (size_t i = 0; i < problem.rows; i++) {
        const size_t shop =
            random_uniform(&seed) < strays ? random_below(&seed, SHOPS) : i / SHOP_ROWS;
        const double number = (double)(1 + (shop * 5 + 4) % SHOPS);
        double *x = problem.x + i * problem.columns;
        memset(x + 1, 0, SHOPS * sizeof *x);
        x[as_number ? 1 : 1 + shop] = as_number ? number : 1;
        problem.y[i] += number + (shop % 2 ? 4 : -2) + (shop == SHOPS - 1 ? 5 : 1) * x[0];
    }
    return problem;
}

static double prediction_for(saew_model *model, const struct problem *problem, size_t row)
{
    const saew_examples one = problem_rows(problem, row, 1);
    double prediction = 0;
    EXPECT(saew_model_predict(model, &one.x, &prediction, NULL) == SAEW_OK);
    return prediction;
}

/* The loss of `predict` over that of the estimate. */
static double loss_ratio(saew_model *model, const struct problem *problem, size_t first, size_t end)
{
    const struct fitted fitted = fitted_by(model);
    double own = 0, of_estimate = 0;
    for (size_t i = first; i < end; i++) {
        double margin = fitted.intercept;
        for (size_t k = 0; k < problem->columns; k++)
            margin += fitted.weight[k] * problem->x[i * problem->columns + k];
        own += pow(prediction_for(model, problem, i) - problem->y[i], 2);
        of_estimate += pow(margin - problem->y[i], 2);
    }
    return own / of_estimate;
}

START_TEST(predict_follows_the_present_group_without_misjudging_past_ones)
{
    struct problem problem = shop_by_shop(_i % 2, _i < 2 ? 0 : 0.02);
    const size_t last_shop = problem.rows - SHOP_ROWS;
    saew_model *model = model_for(problem.loss, NULL);
    fit(model, &problem);
    ck_assert_double_lt(loss_ratio(model, &problem, 0, last_shop), 1.05);
    ck_assert_double_lt(loss_ratio(model, &problem, last_shop, problem.rows), 0.7);
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

/* The first shop comes back, and its level has changed. */
START_TEST(a_group_that_returns_is_followed_and_a_loaded_model_agrees)
{
    struct problem problem = shop_by_shop(false, 0);
    const size_t returned = 20;
    saew_model *model = model_for(problem.loss, NULL), *loaded = NULL;
    fit(model, &problem);
    const double before = prediction_for(model, &problem, 0);
    for (size_t i = 0; i < returned; i++)
        problem.y[i] += 3;
    feed_rows(model, &problem, 0, returned);
    ck_assert(publishes(model, "refit"));
    ck_assert_double_gt(prediction_for(model, &problem, 0), before + 0.3);

    struct bytes bytes = saved(model);
    ck_assert_int_eq(saew_model_load(&loaded, bytes_read, &bytes, NULL), SAEW_OK);
    for (size_t i = 0; i < problem.rows; i++)
        EXPECT(prediction_for(model, &problem, i) == prediction_for(loaded, &problem, i));
    free(bytes.data);
    saew_model_free(model);
    saew_model_free(loaded);
    problem_free(&problem);
}
END_TEST

/* In each period the positives come first. Half way, their share goes from 10% to 60%. */
START_TEST(labels_in_periods_are_predicted_and_followed)
{
    const size_t period = _i ? 250 : 100, half = (size_t)2 * WINDOW;
    struct problem problem = problem_new(LOSS_LOGISTIC, 2 * half, COLUMNS, 0, 1);
    double *key = calloc(problem.rows, sizeof *key);
    uint64_t seed = 2;
    for (size_t i = 0; i < problem.rows; i++) {
        problem.y[i] = random_uniform(&seed) < (i < half ? 0.1 : 0.6);
        key[i] = 2 * floor((double)i / (double)period) - problem.y[i];
    }
    reorder(&problem, key);
    saew_model *model = model_for(problem.loss, SMALL_WINDOW), *loaded = NULL;
    feed_rows(model, &problem, 0, half);
    ck_assert_double_eq_tol(prediction_at_zero(model), 0.1, 0.04);

    struct bytes bytes = saved(model);
    ck_assert_int_eq(saew_model_load(&loaded, bytes_read, &bytes, NULL), SAEW_OK);
    feed_rows(model, &problem, half, problem.rows);
    feed_rows(loaded, &problem, half, problem.rows);
    ck_assert_double_eq_tol(prediction_at_zero(model), 0.6, 0.08);
    assert_same_state(model, loaded);
    free(bytes.data);
    saew_model_free(model);
    saew_model_free(loaded);
    problem_free(&problem);
}
END_TEST

/* A new campaign has a tenth of the rows, of which 60% convert where 9% of the others do. */
START_TEST(a_campaign_among_long_periods_is_followed_with_no_warning)
{
    const size_t period = 4000, first = 20 * period;
    struct problem problem = problem_new(LOSS_LOGISTIC, first + 10 * period, COLUMNS, 0, 1);
    double *key = calloc(problem.rows, sizeof *key);
    uint64_t seed = 2;
    for (size_t i = 0; i < problem.rows; i++) {
        const bool new = i >= first &&i % 10 == 0;
        problem.x[i * COLUMNS] = new;
        problem.y[i] = random_uniform(&seed) < (new ? 0.6 : 0.09);
        key[i] = 2 * floor((double)i / (double)period) - problem.y[i] + random_uniform(&seed);
    }
    reorder(&problem, key);
    saew_model *model = model_for(problem.loss, NULL);
    feed_rows(model, &problem, 0, first + 2 * period);
    double stale = 0;
    for (size_t at = first + 2 * period; at < problem.rows; at += period) {
        feed_rows(model, &problem, at, at + period);
        ck_assert_uint_eq(status_of(model).warning_count, 0);
        stale += publishes(model, "refit") ? 0 : status_of(model).candidate[1].weight / 8;
    }
    ck_assert_double_lt(stale, 0.04);
    ck_assert_double_eq_tol(fitted_by(model).weight[0], log(0.6 / 0.4 * 0.91 / 0.09), 0.3);
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("order");
    tcase_add_loop_test(tests, sorted_rows_get_the_line_through_all_of_them, 0, 2 * ORDER_COUNT);
    tcase_add_loop_test(tests, predict_is_not_tuned_to_the_end_of_the_last_of_many_runs, 0, 2);
    tcase_add_loop_test(tests, predict_follows_the_present_group_without_misjudging_past_ones, 0,
                        4);
    tcase_add_test(tests, a_group_that_returns_is_followed_and_a_loaded_model_agrees);
    tcase_add_test(tests, a_bend_in_a_sorted_feature_is_no_change);
    tcase_add_test(tests, sorted_rare_counts_keep_their_mean);
    tcase_add_loop_test(tests, a_clock_is_not_taken_for_sorting, 0, 2);
    tcase_add_loop_test(tests, labels_in_periods_are_predicted_and_followed, 0, 2);
    tcase_add_test(tests, a_campaign_among_long_periods_is_followed_with_no_warning);
    tcase_add_loop_test(tests, a_sorted_measurement_is_noticed_whatever_the_label_does, 0, 2);
    Suite *suite = suite_create("ensemble order");
    suite_add_tcase(suite, tests);
    return suite;
}
