/* What the ensemble learns, on generated rows with a known truth. */
#include <stdlib.h>

#include "feed.h"
#include "tests/support/suite.h"

enum {
    WINDOW = 1000
};

static const saew_option SMALL_WINDOW[] = {{.name = "window", .number = WINDOW}, {0}};
static const saew_option NO_WINDOW[] = {{.name = "window", .number = 0}, {0}};
static const saew_option NO_LAYER[] = {{.name = "layer", .number = 0}, {0}};

static saew_model *fitted_model(const struct problem *problem, const saew_option *options)
{
    saew_model *model = model_for(problem->loss, options);
    fit(model, problem);
    return model;
}

static double fitted_error(const struct problem *problem, const saew_option *options)
{
    saew_model *model = fitted_model(problem, options);
    const double error = error_of(model, problem);
    saew_model_free(model);
    return error;
}

/* The error of least squares told the support, for squared loss. */
static double oracle_error(size_t nonzero, size_t rows)
{
    return (double)(nonzero + 1) / (double)rows;
}

START_TEST(a_long_stream_is_no_worse_than_saew_alone)
{
    struct problem problem =
        problem_new(_i % 2 ? LOSS_LOGISTIC : LOSS_SQUARED, (size_t)10 * WINDOW, 40, 4, _i);
    ck_assert_double_le(fitted_error(&problem, SMALL_WINDOW), fitted_error(&problem, NO_LAYER));
    problem_free(&problem);
}
END_TEST

/* The truth changes sign after ten windows, and three more follow. The old truth is 16 away. */
START_TEST(a_long_stream_still_follows_drift)
{
    const size_t change = (size_t)10 * WINDOW;
    struct problem problem = problem_new(LOSS_SQUARED, change + (size_t)3 * WINDOW, 40, 4, _i);
    for (size_t i = 0; i < change; i++)
        problem.y[i] = -problem.y[i];
    saew_model *model = model_for(problem.loss, SMALL_WINDOW);
    feed_rows(model, &problem, 0, problem.rows);
    ck_assert_double_lt(error_of(model, &problem), 0.05);
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

START_TEST(a_refit_gives_way_when_the_truth_moves)
{
    struct problem problem = problem_new(LOSS_SQUARED, 3000, 60, 60, 1);
    saew_model *model = model_for(problem.loss, NULL);
    feed_rows(model, &problem, 0, 300);
    ck_assert(publishes(model, "refit"));
    for (size_t i = 300; i < problem.rows; i++)
        problem.y[i] = -problem.y[i];
    const saew_examples after = problem_rows(&problem, 300, problem.rows - 300);
    ck_assert_int_eq(saew_model_examples(model, &after, NULL, NULL), SAEW_OK);
    ck_assert(publishes(model, "saew-estimate"));
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

START_TEST(a_short_dense_problem_gets_batch_quality)
{
    struct problem problem = problem_new(LOSS_SQUARED, 400, 60, 60, _i);
    ck_assert_double_lt(fitted_error(&problem, NULL), 2 * oracle_error(60, problem.rows));
    problem_free(&problem);
}
END_TEST

START_TEST(predictions_follow_a_truth_that_keeps_changing)
{
    struct problem problem = problem_new(LOSS_LOGISTIC, 10000, 2, 2, 1);
    for (size_t i = 0; i < problem.rows; i++)
        problem.y[i] = (problem.x[2 * i] > 0) == (i / 200 % 2 == 0);
    saew_model *model = fitted_model(&problem, NO_WINDOW);
    ck_assert_double_lt(status_of(model).progressive_loss, log(2) / 2);
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

static const struct {
    double label, feature;
} UNITS[] = {{.label = 1e6, .feature = 1},      {.label = 1e-6, .feature = 1},
             {.label = 1, .feature = 1e6},      {.label = 1, .feature = 1e-6},
             {.label = 1e25, .feature = 1e-25}, {.label = 1e-25, .feature = 1e25}};

START_TEST(units_do_not_matter)
{
    struct problem problem = problem_new(LOSS_SQUARED, 2000, 20, 4, 1);
    saew_model *plain = fitted_model(&problem, NULL);
    for (size_t i = 0; i < problem.rows; i++)
        problem.y[i] *= UNITS[_i].label;
    for (size_t i = 0; i < problem.rows * problem.columns; i++)
        problem.x[i] *= UNITS[_i].feature;
    saew_model *scaled = fitted_model(&problem, NULL);

    const double loss = status_of(scaled).progressive_loss / pow(UNITS[_i].label, 2);
    ck_assert_double_eq_tol(loss, status_of(plain).progressive_loss, 0.05);
    for (size_t j = 0; j < problem.columns; j++) {
        const double weight = fitted_by(scaled).weight[j] * UNITS[_i].feature / UNITS[_i].label;
        ck_assert_double_eq_tol(weight, problem.truth[j], 0.1);
    }
    saew_model_free(plain);
    saew_model_free(scaled);
    problem_free(&problem);
}
END_TEST

static double prediction_loss(saew_model *model, const struct problem *problem)
{
    const saew_examples examples = problem_rows(problem, 0, problem->rows);
    double *prediction = calloc(problem->rows, sizeof *prediction);
    ck_assert_int_eq(saew_model_predict(model, &examples.x, prediction, NULL), SAEW_OK);
    double sum = 0;
    for (size_t i = 0; i < problem->rows; i++)
        sum += pow(prediction[i] - problem->y[i], 2);
    free(prediction);
    return sum / (double)problem->rows;
}

enum {
    OUTLIER_PLACES = 3,
    OUTLIER_FIELDS = 2,
    OUTLIER_SIZES = 2,
};

START_TEST(one_outlier_spoils_neither_estimate_nor_predictions)
{
    static const size_t ROW[OUTLIER_PLACES] = {0, 10, 2500};
    const size_t row = ROW[_i % OUTLIER_PLACES];
    const bool in_label = _i / OUTLIER_PLACES % OUTLIER_FIELDS;
    struct problem problem = problem_new(LOSS_SQUARED, 4000, 20, 4, 1);
    struct problem fresh = problem_new(LOSS_SQUARED, 2000, 20, 4, 2);
    *(in_label ? &problem.y[row] : &problem.x[row * problem.columns]) =
        _i / OUTLIER_PLACES / OUTLIER_FIELDS ? 1.8e19 : 1e6;
    saew_model *model = fitted_model(&problem, NULL);
    ck_assert_double_lt(error_of(model, &problem), 10 * oracle_error(4, problem.rows));
    ck_assert_double_lt(prediction_loss(model, &fresh), 1.15);
    saew_model_free(model);
    problem_free(&problem);
    problem_free(&fresh);
}
END_TEST

/* Every other row follows the opposite truth, and weighs a ninth: the best weights are 0.8. */
START_TEST(example_weights_count)
{
    struct problem problem = problem_new(LOSS_SQUARED, 6000, 6, 2, 1);
    for (size_t i = 0; i < problem.rows; i++) {
        problem.y[i] *= i % 2 ? -1 : 1;
        problem.weight[i] = i % 2 ? 1e-9 : 9e-9;
    }
    saew_model *model = fitted_model(&problem, _i ? NO_WINDOW : NULL);
    ck_assert_double_eq_tol(fitted_by(model).weight[0], 0.8, 0.1);
    const double first_feature = 1;
    const saew_matrix x = {.rows = 1, .columns = 1, .entries = {1, &first_feature, NULL, NULL}};
    double prediction = 0;
    ck_assert_int_eq(saew_model_predict(model, &x, &prediction, NULL), SAEW_OK);
    ck_assert_double_eq_tol(prediction, 0.8, 0.15);
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

START_TEST(max_nonzero_and_keep_hold_for_every_candidate)
{
    const uint64_t useless = 59;
    const saew_vector keep = {.size = 1, .index = &useless};
    const saew_option options[] = {
        {.name = "max_nonzero", .number = 10}, {.name = "keep", .vector = &keep}, {0}};
    struct problem problem = problem_new(LOSS_SQUARED, 1000, 60, 30, _i);
    saew_model *model = model_for(problem.loss, options);
    int refits_published = 0;
    for (size_t first = 0; first < problem.rows; first += 100) {
        feed_rows(model, &problem, first, first + 100);
        const struct fitted fitted = fitted_by(model);
        ck_assert_uint_le(fitted.nonzero, 11);
        ck_assert(fitted.weight[useless] != 0);
        refits_published += publishes(model, "refit");
    }
    ck_assert_int_gt(refits_published, 0);
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

/* The least pinball loss at 0.9 for standard normal noise: its density at that quantile. */
static const double LEAST_PINBALL = 0.1755;
static const saew_option HIGH_QUANTILE[] = {{.name = "tau", .number = 0.9}, {0}};

START_TEST(a_quantile_model_predicts_well)
{
    struct problem problem = problem_new(LOSS_QUANTILE, 6000, 10, 2, 1);
    saew_model *model = fitted_model(&problem, HIGH_QUANTILE);
    ck_assert_double_lt(status_of(model).progressive_loss, 1.1 * LEAST_PINBALL);
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

START_TEST(a_quantile_is_fitted_on_few_rows_far_from_zero)
{
    struct problem problem = problem_new(LOSS_QUANTILE, 600, 10, 4, _i);
    for (size_t i = 0; i < problem.rows * problem.columns; i++)
        problem.x[i] += 100;
    for (size_t i = 0; i < problem.rows; i++)
        problem.y[i] += 1000;
    saew_model *model = fitted_model(&problem, HIGH_QUANTILE);
    const struct fitted fitted = fitted_by(model);
    double loss = 0;
    double covered = 0;
    for (size_t i = 0; i < problem.rows; i++) {
        double margin = fitted.intercept;
        for (size_t j = 0; j < problem.columns; j++)
            margin += fitted.weight[j] * problem.x[i * problem.columns + j];
        loss += loss_value((struct loss){LOSS_QUANTILE, 0.9}, margin, problem.y[i]);
        covered += problem.y[i] <= margin;
    }
    ck_assert_double_lt(loss / (double)problem.rows, 1.15 * LEAST_PINBALL);
    ck_assert_double_eq_tol(covered / (double)problem.rows, 0.9, 0.03);
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

/* The first feature moves only the spread, which the refit cannot see. */
START_TEST(a_quantile_follows_the_spread)
{
    struct problem problem = problem_new(LOSS_QUANTILE, 20000, 10, 0, _i);
    for (size_t i = 0; i < problem.rows; i++) {
        double *flag = &problem.x[i * problem.columns];
        *flag = *flag > 0;
        problem.y[i] *= 1 + *flag;
    }
    saew_model *model = fitted_model(&problem, HIGH_QUANTILE);
    ck_assert_double_eq_tol(fitted_by(model).weight[0], 1.2816, 0.15);
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

/* About 9 rows in 2,000 are positive. */
START_TEST(a_rare_class_is_not_answered_with_an_empty_estimate)
{
    struct problem problem = problem_new(LOSS_LOGISTIC, 2000, 30, 2, _i);
    for (size_t i = 0; i < problem.rows; i++) {
        const double *x = problem.x + i * problem.columns;
        problem.y[i] = x[0] - x[1] + x[2] > 4.5;
    }
    saew_model *model = fitted_model(&problem, NULL);
    ck_assert_uint_gt(fitted_by(model).nonzero, 0);
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

static int compare_labels(const void *a, const void *b)
{
    const double first = **(double *const *)a;
    const double second = **(double *const *)b;
    if (first != second)
        return first < second ? -1 : 1;
    return *(double *const *)a < *(double *const *)b ? -1 : 1;
}

static struct problem sorted_problem(enum loss_kind loss, size_t rows)
{
    struct problem shuffled = problem_new(loss, rows, 8, 2, 1);
    struct problem sorted = problem_new(loss, rows, 8, 2, 1);
    double **label = calloc(rows, sizeof *label);
    for (size_t i = 0; i < rows; i++)
        label[i] = &shuffled.y[i];
    qsort(label, rows, sizeof *label, compare_labels);
    for (size_t i = 0; i < rows; i++) {
        sorted.y[i] = *label[i];
        memcpy(sorted.x + i * sorted.columns, shuffled.x + (label[i] - shuffled.y) * sorted.columns,
               sorted.columns * sizeof(double));
    }
    free(label);
    problem_free(&shuffled);
    return sorted;
}

START_TEST(sorted_rows_get_a_good_fit_and_a_warning)
{
    struct problem problem = sorted_problem(_i ? LOSS_LOGISTIC : LOSS_SQUARED, (size_t)6 * WINDOW);
    saew_model *model = fitted_model(&problem, SMALL_WINDOW);
    ck_assert_double_lt(error_of(model, &problem), 0.1);
    ck_assert_uint_eq(status_of(model).warning_count, 1);
    ck_assert_ptr_nonnull(strstr(status_of(model).warning[0], "sorted by label"));
    if (problem.loss == LOSS_SQUARED)
        ck_assert_double_lt(prediction_loss(model, &problem), 1.15);
    saew_model_free(model);

    model = fitted_model(&problem, NO_WINDOW);
    ck_assert_ptr_nonnull(strstr(status_of(model).warning[0], "only the last label"));
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

START_TEST(a_few_positives_at_the_end_are_called_sorted)
{
    struct problem problem = problem_new(LOSS_LOGISTIC, 2000, 2, 0, 1);
    for (size_t i = 0; i < problem.rows; i++)
        problem.y[i] = i >= problem.rows - 20;
    saew_model *model = fitted_model(&problem, NULL);
    ck_assert_uint_eq(status_of(model).warning_count, 1);
    ck_assert_double_eq_tol(fitted_by(model).intercept, log(1.0 / 99), 0.3);
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

/* Only the first rows are refitted on the way. At the end of a long stream that SAEW has learned
 * well, a refit on the last window has nothing to add. */
START_TEST(a_caller_that_waits_gets_only_the_refits_that_pay)
{
    const saew_option options[] = {{.name = "window", .number = 4 * WINDOW}, {0}};
    struct problem problem = problem_new(LOSS_SQUARED, (size_t)17 * WINDOW, 60, 4, 1);
    saew_model *model = model_for(problem.loss, options);
    for (size_t first = 0; first < problem.rows; first += 100) {
        const saew_examples rows = problem_rows(&problem, first, 100);
        EXPECT(saew_model_examples(model, &rows, NULL, NULL) == SAEW_OK);
        EXPECT(first > 0 || model_refit_pays(model, false));
        EXPECT(first < WINDOW || !model_refit_pays(model, false));
        EXPECT(first > (size_t)15 * WINDOW || model_refit_pays(model, true));
    }
    ck_assert(model_refit_due(model));
    ck_assert(!model_refit_pays(model, true));
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

/* A tuned Lasso alone keeps several false features for each true one. */
START_TEST(a_short_sparse_problem_gets_a_sparse_answer)
{
    const size_t seeds = 8;
    size_t nonzero = 0;
    double error = 0;
    for (size_t seed = 0; seed < seeds; seed++) {
        struct problem problem = problem_new(LOSS_SQUARED, 1000, 60, 4, seed);
        saew_model *model = fitted_model(&problem, NULL);
        nonzero += fitted_by(model).nonzero;
        error += error_of(model, &problem) / oracle_error(4, problem.rows);
        saew_model_free(model);
        problem_free(&problem);
    }
    ck_assert_uint_le(nonzero, 9 * seeds);
    ck_assert_double_lt(error, 3 * (double)seeds);
}
END_TEST

START_TEST(rare_labels_and_long_runs_are_not_called_sorted)
{
    struct problem problem = problem_new(LOSS_LOGISTIC, 3000, 2, 0, 1);
    for (size_t i = 0; i < problem.rows; i++)
        problem.y[i] = _i ? i % 1000 == 999 : i / 24 % 2 == 1;
    saew_model *model = fitted_model(&problem, NULL);
    ck_assert_uint_eq(status_of(model).warning_count, 0);
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

START_TEST(a_start_is_predicted_from_and_survives_early_refits)
{
    struct problem problem = problem_new(LOSS_SQUARED, 150, 60, 60, 1);
    const saew_vector start = {.size = problem.columns, .value = problem.truth};
    saew_model *model =
        model_for(problem.loss, (saew_option[]){{.name = "start", .vector = &start}, {0}});
    fit(model, &problem);
    ck_assert_double_lt(status_of(model).progressive_loss, 6);
    ck_assert_double_lt(error_of(model, &problem), 2);
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

/* A start changes each row's offset, which once made it outgrow the room reserved for it. */
START_TEST(a_start_suits_rows_of_any_width)
{
    struct problem problem = problem_new(LOSS_SQUARED, 1500, 14 + 5 * (size_t)_i, 2, 1);
    const saew_vector start = {.size = 1, .value = problem.truth};
    saew_model *model =
        model_for(problem.loss, (saew_option[]){{.name = "start", .vector = &start}, {0}});
    const saew_examples rows = problem_rows(&problem, 0, problem.rows);
    ck_assert_int_eq(saew_model_examples(model, &rows, NULL, NULL), SAEW_OK);
    ck_assert_int_eq(model_refit(model, NULL, NULL, NULL), SAEW_OK);
    ck_assert_double_lt(error_of(model, &problem), 0.05);
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

/* With its default constants, one `fixed` learner cannot reach a truth of l1 norm 4. */
START_TEST(the_grid_finds_constants_that_work)
{
    const saew_option fixed[] = {
        {.name = "schedule", .text = "fixed"}, {.name = "layer", .number = 0}, {0}};
    const saew_option grid[] = {
        {.name = "schedule", .text = "grid"}, {.name = "window", .number = 0}, {0}};
    struct problem problem = problem_new(LOSS_SQUARED, 3000, 16, 4, _i);
    saew_model *model = fitted_model(&problem, grid);
    ck_assert_double_lt(error_of(model, &problem), 0.05);
    ck_assert_double_gt(fitted_error(&problem, fixed), 0.5);

    const struct model_status status = status_of(model);
    ck_assert_str_eq(status.candidate[0].name, "U=1 d0=128 alpha=1 r=2");
    double weight = 0;
    int published = 0;
    for (size_t k = 0; k < status.candidate_count; k++) {
        weight += status.candidate[k].weight;
        published += status.candidate[k].published;
    }
    ck_assert_double_eq_tol(weight, 1, 1e-9);
    ck_assert_int_eq(published, 1);
    saew_model_free(model);
    problem_free(&problem);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("learning");
    tcase_add_loop_test(tests, a_long_stream_is_no_worse_than_saew_alone, 0, 10);
    tcase_add_loop_test(tests, a_long_stream_still_follows_drift, 0, 5);
    tcase_add_test(tests, a_refit_gives_way_when_the_truth_moves);
    tcase_add_loop_test(tests, a_short_dense_problem_gets_batch_quality, 0, 3);
    tcase_add_test(tests, predictions_follow_a_truth_that_keeps_changing);
    tcase_add_loop_test(tests, units_do_not_matter, 0, sizeof UNITS / sizeof *UNITS);
    tcase_add_loop_test(tests, one_outlier_spoils_neither_estimate_nor_predictions, 0,
                        OUTLIER_PLACES * OUTLIER_FIELDS * OUTLIER_SIZES);
    tcase_add_loop_test(tests, example_weights_count, 0, 2);
    tcase_add_loop_test(tests, max_nonzero_and_keep_hold_for_every_candidate, 0, 2);
    tcase_add_test(tests, a_quantile_model_predicts_well);
    tcase_add_loop_test(tests, a_quantile_is_fitted_on_few_rows_far_from_zero, 0, 3);
    tcase_add_loop_test(tests, a_quantile_follows_the_spread, 0, 2);
    tcase_add_loop_test(tests, a_rare_class_is_not_answered_with_an_empty_estimate, 18, 27);
    tcase_add_loop_test(tests, sorted_rows_get_a_good_fit_and_a_warning, 0, 2);
    tcase_add_test(tests, a_few_positives_at_the_end_are_called_sorted);
    tcase_add_test(tests, a_caller_that_waits_gets_only_the_refits_that_pay);
    tcase_add_test(tests, a_short_sparse_problem_gets_a_sparse_answer);
    tcase_add_loop_test(tests, rare_labels_and_long_runs_are_not_called_sorted, 0, 2);
    tcase_add_test(tests, a_start_is_predicted_from_and_survives_early_refits);
    tcase_add_loop_test(tests, a_start_suits_rows_of_any_width, 0, 11);
    tcase_add_loop_test(tests, the_grid_finds_constants_that_work, 0, 2);
    Suite *suite = suite_create("ensemble learning");
    suite_add_tcase(suite, tests);
    return suite;
}
