/* The ensemble's answers on few rows, on rows in groups, and after a start. */
#include <stdlib.h>

#include "ensemble/refit_data.h"
#include "ensemble/selector.h"
#include "feed.h"
#include "tests/support/suite.h"

/* Mean squared errors on new rows. */
struct losses {
    double predicted, published;
};

static struct losses losses_on(saew_model *model, const struct problem *fresh)
{
    const saew_examples examples = problem_rows(fresh, 0, fresh->rows);
    double *prediction = calloc(fresh->rows + 1, sizeof *prediction);
    ck_assert_int_eq(saew_model_predict(model, &examples.x, prediction, NULL), SAEW_OK);
    const struct fitted fitted = fitted_by(model);
    struct losses losses = {0};
    for (size_t i = 0; i < fresh->rows; i++) {
        double margin = fitted.intercept;
        for (size_t j = 0; j < fresh->columns; j++)
            margin += fitted.weight[j] * fresh->x[i * fresh->columns + j];
        losses.predicted += pow(prediction[i] - fresh->y[i], 2) / (double)fresh->rows;
        losses.published += pow(margin - fresh->y[i], 2) / (double)fresh->rows;
    }
    free(prediction);
    return losses;
}

/* The noise alone has a loss of 1. */
static void assert_near_the_noise(saew_model *model, const struct problem *fresh)
{
    const struct losses losses = losses_on(model, fresh);
    ck_assert_double_lt(losses.published, 2);
    ck_assert_double_lt(losses.predicted, 2);
}

/* Little noise, on features far from 0: online learners need many rows for it, and a refit few. */
static struct problem sharp_problem(size_t rows, uint64_t seed)
{
    struct problem problem = problem_new(LOSS_SQUARED, rows, 5, 0, seed);
    for (size_t i = 0; i < rows; i++) {
        double *x = problem.x + i * problem.columns;
        x[0] += 4;
        x[1] += x[0];
        problem.y[i] += 20 * x[0] - 10 * x[1];
    }
    return problem;
}

START_TEST(predictions_are_as_good_as_the_refit_at_once)
{
    static const size_t ROWS[] = {30, 50, 130, 400};
    struct problem problem = sharp_problem(ROWS[_i % 4], _i), fresh = sharp_problem(1000, 99);
    saew_model *model = model_for(problem.loss, NULL);
    fit(model, &problem);
    const struct losses losses = losses_on(model, &fresh);
    ck_assert_double_lt(losses.published, 2);
    ck_assert_double_lt(losses.predicted, 1.2 * losses.published);
    saew_model_free(model);
    problem_free(&problem);
    problem_free(&fresh);
}
END_TEST

static const struct {
    enum loss_kind loss;
    size_t rows;
    double y[5], least, most;
} TINY[] = {
    {LOSS_SQUARED, 1, {300}, 299.9, 300.1},
    {LOSS_SQUARED, 3, {300, 500, 1000}, 599.9, 600.1},
    {LOSS_SQUARED, 5, {7, 7, 7, 7, 7}, 6.99, 7.01},
    {LOSS_QUANTILE, 3, {300, 500, 1000}, 499.9, 500.1},
    {LOSS_POISSON, 3, {300, 500, 1000}, 599.9, 600.1},
    {LOSS_POISSON, 5, {0}, 0.01, 0.2},
    {LOSS_GAMMA, 2, {1e6, 3e6}, 1.99e6, 2.01e6},
    {LOSS_LOGISTIC, 3, {0, 1, 1}, 0.6, 0.67},
    {LOSS_LOGISTIC, 5, {1, 1, 1, 1, 1}, 0.8, 0.99},
};

START_TEST(rows_too_few_or_alike_to_tune_on_get_the_best_constant)
{
    struct problem problem = problem_new(TINY[_i].loss, TINY[_i].rows, 1, 0, 1);
    memcpy(problem.y, TINY[_i].y, problem.rows * sizeof(double));
    saew_model *model = model_for(problem.loss, NULL);
    fit(model, &problem);
    const double answer =
        loss_prediction((struct loss){.kind = problem.loss}, fitted_by(model).intercept);
    ck_assert_double_gt(answer, TINY[_i].least);
    ck_assert_double_lt(answer, TINY[_i].most);
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

START_TEST(the_first_rows_give_an_intercept_with_no_refit)
{
    struct problem problem = problem_new(LOSS_SQUARED, 3, 1, 0, 1);
    for (size_t i = 0; i < problem.rows; i++)
        problem.y[i] += 500;
    saew_model *model = model_for(problem.loss, NULL);
    feed_rows(model, &problem, 0, problem.rows);
    ck_assert_double_eq_tol(fitted_by(model).intercept, 500, 3);
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

enum {
    WINDOW = 2000
};

/* The rows come shop by shop, and the last column is a feature of them all. */
static struct problem shop_problem(size_t shops, size_t rows, uint64_t seed)
{
    struct problem problem = problem_new(LOSS_SQUARED, rows, shops + 1, 0, seed);
    for (size_t i = 0; i < rows; i++) {
        double *x = problem.x + i * problem.columns;
        const size_t shop = i * shops / rows;
        for (size_t j = 0; j < shops; j++)
            x[j] = j == shop;
        problem.y[i] += 50 + 7 * sin((double)shop * (double)shop) + 2 * x[shops];
    }
    return problem;
}

/* In the last cases, the common feature's effect has the other sign in the first third. */
START_TEST(shops_that_left_the_window_count_where_later_rows_allow)
{
    static const size_t SHOPS[] = {3, 12, 20};
    const size_t shops = SHOPS[_i % 3];
    struct problem problem = shop_problem(shops, (size_t)5 * WINDOW, _i);
    struct problem fresh = shop_problem(shops, 1200, 99);
    const bool drifts = _i >= 3;
    for (size_t i = 0; drifts && i < problem.rows / 3; i++)
        problem.y[i] -= 4 * problem.x[i * problem.columns + shops];
    saew_model *model =
        model_for(problem.loss, (saew_option[]){{.name = "window", .number = WINDOW}, {0}});
    feed_rows(model, &problem, 0, problem.rows);
    if (model_refit_pays(model, true))
        ck_assert_int_eq(model_refit(model, NULL, NULL, NULL), SAEW_OK);
    const struct losses losses = losses_on(model, &fresh);
    ck_assert_double_lt(losses.published, drifts ? 2 : 1.3);
    ck_assert_double_lt(losses.predicted, 1.2 * losses.published);
    ck_assert_double_eq_tol(fitted_by(model).weight[shops], 2, 0.15);
    saew_model_free(model);
    problem_free(&problem);
    problem_free(&fresh);
}
END_TEST

static saew_model *started_model(const struct problem *problem, const double *weights)
{
    const saew_vector start = {.size = problem->columns, .value = weights};
    saew_model *model =
        model_for(problem->loss, (saew_option[]){{.name = "start", .vector = &start}, {0}});
    fit(model, problem);
    return model;
}

/* The start is right but for one weight. Alone, the rows are too few for 60 weights. */
START_TEST(few_rows_mend_a_start)
{
    struct problem problem = problem_new(LOSS_SQUARED, 60, 60, 60, _i);
    struct problem fresh = problem_new(LOSS_SQUARED, 1000, 60, 60, 99);
    double start[MOST_COLUMNS];
    memcpy(start, problem.truth, sizeof start);
    start[7] += 3;
    saew_model *model = started_model(&problem, start);
    assert_near_the_noise(model, &fresh);
    saew_model_free(model);
    problem_free(&problem);
    problem_free(&fresh);
}
END_TEST

START_TEST(rows_overrule_a_wrong_start)
{
    struct problem problem = problem_new(LOSS_SQUARED, 100, 60, 2, _i);
    double start[MOST_COLUMNS];
    for (size_t j = 0; j < MOST_COLUMNS; j++)
        start[j] = 2;
    saew_model *model = started_model(&problem, start);
    ck_assert_double_lt(error_of(model, &problem), 0.5);
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

/* The start knows four shops, and the rows are all of one, or of two. */
START_TEST(a_start_keeps_the_shops_that_the_rows_lack)
{
    const double effect[] = {0, 5, -5, 20, 2};
    struct problem problem = problem_new(LOSS_SQUARED, 2000, 5, 0, _i);
    for (size_t i = 0; i < problem.rows; i++) {
        double *x = problem.x + i * problem.columns;
        const size_t shop = 1 + i % (1 + (size_t)_i % 2);
        for (size_t j = 0; j < 4; j++)
            x[j] = j == shop;
        problem.y[i] += effect[shop] + effect[4] * x[4];
    }
    saew_model *model = started_model(&problem, effect);
    const struct fitted fitted = fitted_by(model);
    for (size_t j = 0; j < 4; j++)
        ck_assert_double_eq_tol(fitted.intercept + fitted.weight[j], effect[j], 0.3);
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

/* The last column is the product of the two before it: a square, a product of two numbers, and a
 * number times a flag that is common or rare. */
START_TEST(a_product_of_factors_far_from_zero_is_fitted)
{
    struct problem problem = problem_new(LOSS_SQUARED, 2000, 3, 0, 1);
    for (size_t i = 0; i < problem.rows; i++) {
        double *x = problem.x + i * problem.columns;
        const double second[] = {x[0], x[1], x[1] > -0.5, x[1] > 1};
        problem.y[i] += 3 * x[0] * second[_i];
        x[0] += 2000;
        x[1] = second[_i] + (_i < 2 ? 2000 : 0);
        x[2] = x[0] * x[1];
    }
    saew_model *model = model_for(problem.loss, NULL);
    fit(model, &problem);
    ck_assert_double_lt(losses_on(model, &problem).published, 1.1);
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

static void land(saew_model *model, struct refit_job *job)
{
    const void *result = NULL;
    size_t size = 0;
    EXPECT(refit_job_run(job, NULL, NULL, &result, &size, NULL) == SAEW_OK);
    EXPECT(model_prepare_refit(model, result, size, NULL) == SAEW_OK);
    model_commit(model, NULL);
    refit_job_free(job);
}

START_TEST(a_refit_does_not_undo_a_change_that_came_while_it_ran)
{
    struct problem problem = problem_new(LOSS_SQUARED, 3000, 20, 3, _i);
    struct problem fresh = problem_new(LOSS_SQUARED, 500, 20, 3, 99);
    for (size_t i = 0; i < 1000; i++)
        problem.y[i] = -problem.y[i];
    saew_model *model = model_for(problem.loss, NULL);
    feed_rows(model, &problem, 0, 1000);
    struct refit_job *job = NULL;
    EXPECT(model_refit_take(model, SIZE_MAX, &job, NULL) == SAEW_OK);
    const saew_examples rest = problem_rows(&problem, 1000, 2000);
    EXPECT(saew_model_examples(model, &rest, NULL, NULL) == SAEW_OK);
    land(model, job);
    assert_near_the_noise(model, &fresh);
    saew_model_free(model);
    problem_free(&problem);
    problem_free(&fresh);
}
END_TEST

START_TEST(a_refit_on_a_quarter_of_the_rows_seldom_stays_published)
{
    int published = 0;
    for (uint64_t seed = 0; seed < 20; seed++) {
        struct problem problem = problem_new(LOSS_SQUARED, 4000, 50, 8, seed);
        saew_model *model = model_for(problem.loss, NULL);
        const saew_examples first = problem_rows(&problem, 0, 1000);
        const saew_examples rest = problem_rows(&problem, 1000, 3000);
        EXPECT(saew_model_examples(model, &first, NULL, NULL) == SAEW_OK);
        EXPECT(model_refit(model, NULL, NULL, NULL) == SAEW_OK);
        EXPECT(saew_model_examples(model, &rest, NULL, NULL) == SAEW_OK);
        published += publishes(model, "refit");
        saew_model_free(model);
        problem_free(&problem);
    }
    ck_assert_int_le(published, 3);
}
END_TEST

/* The next refit would be due only after these rows, and the last one has seen about half. */
START_TEST(a_stream_that_ends_between_refits_is_fitted_as_on_all_its_rows)
{
    double published = 0, refitted = 0;
    for (uint64_t seed = 0; seed < 60; seed++) {
        struct problem problem = problem_new(LOSS_SQUARED, 3900, 5, 5, seed);
        saew_model *model = model_for(problem.loss, NULL);
        const saew_examples first = problem_rows(&problem, 0, 2000);
        EXPECT(saew_model_examples(model, &first, NULL, NULL) == SAEW_OK);
        EXPECT(model_refit(model, NULL, NULL, NULL) == SAEW_OK);
        feed_rows(model, &problem, 2000, problem.rows);
        published += error_of(model, &problem);
        EXPECT(model_refit(model, NULL, NULL, NULL) == SAEW_OK);
        refitted += error_of(model, &problem);
        saew_model_free(model);
        problem_free(&problem);
    }
    ck_assert_double_lt(published, 1.25 * refitted);
}
END_TEST

START_TEST(a_refit_that_the_stream_outgrew_while_it_ran_changes_no_answer)
{
    struct problem problem = sharp_problem(4000, _i), fresh = sharp_problem(100, 99);
    saew_model *model = model_for(problem.loss, NULL);
    const saew_examples first = problem_rows(&problem, 0, 100);
    const saew_examples rest = problem_rows(&problem, 100, 3900);
    struct refit_job *job = NULL;
    EXPECT(saew_model_examples(model, &first, NULL, NULL) == SAEW_OK);
    EXPECT(model_refit_take(model, SIZE_MAX, &job, NULL) == SAEW_OK);
    EXPECT(saew_model_examples(model, &rest, NULL, NULL) == SAEW_OK);
    const struct losses before = losses_on(model, &fresh);

    land(model, job);
    const struct losses after = losses_on(model, &fresh);
    ck_assert_double_eq(after.published, before.published);
    ck_assert_double_eq(after.predicted, before.predicted);
    EXPECT(model_refit_due(model));
    saew_model_free(model);
    problem_free(&problem);
    problem_free(&fresh);
}
END_TEST

/* Row k has the features 0 and k. The first rows are the history's, and the last is counted. */
START_TEST(a_refit_omits_only_the_features_that_one_plain_row_has)
{
    enum {
        ROWS = 70,
        KEPT = 64
    };
    struct window window = {.most_rows = KEPT}, shared;
    for (uint32_t k = 1; k <= ROWS; k++) {
        const struct row_batch one = {.count = 1,
                                      .start = (const uint64_t[]){0, 2},
                                      .slot = (const uint32_t[]){0, k},
                                      .value = (const double[]){1, 1},
                                      .copies = &(double){k == ROWS ? 3 : 1}};
        const struct row row = row_at(&one, 0);
        ck_assert(window_reserve(&window, &one));
        window_add(&window, &row, k, 0, 0);
    }
    struct refit_data data = {.omits_singles = true};
    ck_assert(window_share(&window, &shared));
    ck_assert(refit_data_make(&data, &shared, ROWS + 1, (struct loss){0}, 0, SIZE_MAX));
    const saew_matrix x = row_builder_examples(&data.builder).x;
    ck_assert_uint_eq(x.rows, ROWS);
    for (size_t i = 0; i < ROWS; i++)
        ck_assert_uint_eq(x.indptr[i + 1] - x.indptr[i], i < ROWS - KEPT || i == ROWS - 1 ? 2 : 1);
    refit_data_free(&data);
    window_free(&shared);
    window_free(&window);
}
END_TEST

/* The refit is one standard error behind an estimate of 100 features. */
START_TEST(a_tie_goes_to_the_refit_only_if_it_is_sparser)
{
    const bool sparser = _i;
    const struct settings settings = {0};
    const struct row_stats stats = {.rows = 1000};
    const struct window window = {.rows = 1000};
    const struct refit_result result = {
        .rows_seen = 1000, .fitted = true, .size = sparser ? 80 : 100, .gain = -1, .squares = 1};
    struct selector selector;
    selector_init(&selector, &settings, &stats, &window);
    ck_assert(selector_receive(&selector, &result, 100));
    ck_assert_int_eq(selector_publishes_refit(&selector), sparser);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("answers");
    tcase_add_loop_test(tests, predictions_are_as_good_as_the_refit_at_once, 0, 12);
    tcase_add_loop_test(tests, rows_too_few_or_alike_to_tune_on_get_the_best_constant, 0,
                        sizeof TINY / sizeof *TINY);
    tcase_add_test(tests, the_first_rows_give_an_intercept_with_no_refit);
    tcase_add_loop_test(tests, shops_that_left_the_window_count_where_later_rows_allow, 0, 6);
    tcase_add_loop_test(tests, few_rows_mend_a_start, 0, 4);
    tcase_add_loop_test(tests, rows_overrule_a_wrong_start, 0, 4);
    tcase_add_loop_test(tests, a_start_keeps_the_shops_that_the_rows_lack, 0, 8);
    tcase_add_loop_test(tests, a_product_of_factors_far_from_zero_is_fitted, 0, 4);
    tcase_add_loop_test(tests, a_refit_that_the_stream_outgrew_while_it_ran_changes_no_answer, 0,
                        3);
    tcase_add_test(tests, a_refit_omits_only_the_features_that_one_plain_row_has);
    tcase_add_loop_test(tests, a_refit_does_not_undo_a_change_that_came_while_it_ran, 0, 3);
    tcase_add_test(tests, a_refit_on_a_quarter_of_the_rows_seldom_stays_published);
    tcase_add_test(tests, a_stream_that_ends_between_refits_is_fitted_as_on_all_its_rows);
    tcase_add_loop_test(tests, a_tie_goes_to_the_refit_only_if_it_is_sparser, 0, 2);
    Suite *suite = suite_create("ensemble answers");
    suite_add_tcase(suite, tests);
    return suite;
}
