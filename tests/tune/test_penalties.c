/* The Lasso and ridge tuners: optimality, hypergradients, SRBA, and what they find. */
#include <stdlib.h>

#include "planted.h"
#include "tests/support/suite.h"
#include "tune/ridge/srba.h"

static const struct shape SHAPES[] = {
    {.rows = 300, .columns = 24, .noise = 1},
    {.rows = 300, .columns = 24, .noise = 1, .sparse = true, .weighted = true},
    {.rows = 400, .columns = 24, .logistic = true, .weighted = true},
    {.rows = 400, .columns = 24, .logistic = true, .sparse = true},
    {.rows = 60, .columns = 150, .noise = 1, .sparse = true},
};

enum {
    SHAPE_COUNT = sizeof SHAPES / sizeof *SHAPES,
    MOST_COLUMNS = 150,
};

static struct planted train, validation;
static struct tune_settings settings;
static struct run run;
static struct solver solver;

static void make_rows(struct shape shape)
{
    train = planted_new(shape, 1);
    shape.rows = 500;
    validation = planted_new(shape, 2);
    settings = (struct tune_settings){.loss = shape.logistic ? LOSS_LOGISTIC : LOSS_SQUARED};
    run = run_begin(&settings, NULL);
}

static void release(void)
{
    ck_assert_int_eq(run_end(&run), SAEW_OK);
    planted_free(&train);
    planted_free(&validation);
}

/* Penalties that differ by column. With `own_split` there are three folds. */
static double *make_solver(struct shape shape, bool ridge, bool own_split)
{
    make_rows(shape);
    settings.folds = own_split ? 3 : 0;
    ck_assert(!solver_new(&solver, &run, &train.examples, own_split ? NULL : &validation.examples,
                          false));
    solver.tolerance = 1e-18;
    double *penalty = ridge ? solver.ridge : solver.lasso;
    for (size_t j = 0; j < shape.columns; j++)
        penalty[j] = (shape.logistic ? 0.01 : 0.1) * (1 + (double)(j % 5) / 4);
    return penalty;
}

/* The mean loss's derivative in a feature's weight, or in the intercept past the last, computed
 * from the caller's own rows. */
static double loss_gradient(const saew_tuning *tuning, size_t j)
{
    const size_t columns = train.shape.columns;
    double sum = 0, total = 0;
    for (size_t i = 0; i < train.shape.rows; i++) {
        const double margin = planted_margin(&train, i, tuning, 0, tuning->size, tuning->intercept);
        sum += train.weight[i] * loss_slope(run.loss, margin, train.y[i]) *
               (j < columns ? train.x[i * columns + j] : 1);
        total += train.weight[i];
    }
    return sum / total;
}

START_TEST(results_meet_the_optimality_conditions)
{
    const int method = _i / SHAPE_COUNT;
    const bool ridge = method == 2;
    make_rows(SHAPES[_i % SHAPE_COUNT]);
    saew_tuning *tuning =
        tuned(ridge ? tune_ridge : tune_lasso, &train, _i % 2 ? &validation : NULL,
              (struct tune_settings){.weighted = method == 1});
    ck_assert_uint_gt(tuning->size, 0);
    ck_assert_double_eq_tol(loss_gradient(tuning, train.shape.columns), 0, 1e-3);
    for (size_t k = 0; k < tuning->features; k++) {
        const double gradient = loss_gradient(tuning, tuning->feature[k]);
        const double w = weight_of(tuning, tuning->feature[k]),
                     penalty = tuning->feature_penalty[k];
        if (ridge)
            ck_assert_double_eq_tol(gradient, -penalty * w, 1e-3 * sqrt(1 + penalty));
        else if (w != 0)
            ck_assert_double_eq_tol(gradient, -copysign(penalty, w), 1e-3);
        else
            ck_assert_double_le(fabs(gradient), penalty + 1e-3);
    }
    if (_i % 2)
        ck_assert_double_eq_tol(tuning->validation_loss, planted_loss(&validation, tuning), 1e-3);
    saew_tuning_free(tuning);
}
END_TEST

START_TEST(hypergradients_match_finite_differences)
{
    const double step = 1e-3;
    double *penalty = make_solver(SHAPES[_i / 4], _i % 2, _i / 2 % 2);
    double hypergradient[MOST_COLUMNS], error = 0, size = 0;
    solver_evaluate(&solver, hypergradient);
    for (size_t j = 0; j < train.shape.columns; j += 1 + j / 24) {
        const double middle = penalty[j];
        penalty[j] = middle * exp(step);
        const double above = solver_evaluate(&solver, NULL);
        penalty[j] = middle * exp(-step);
        const double difference = (above - solver_evaluate(&solver, NULL)) / (2 * step);
        penalty[j] = middle;
        error += pow(difference - hypergradient[j], 2);
        size += pow(difference, 2);
    }
    ck_assert_double_lt(sqrt(error), 1e-3 * sqrt(size));
}
END_TEST

START_TEST(the_gram_matrix_and_the_rows_give_one_solution)
{
    make_solver(SHAPES[_i], true, false);
    struct hessian *hessian = &solver.hessian;
    solver_differentiate(&solver, &solver.folds.fold[0]);
    for (uint32_t j = 0; j < 24; j += 2)
        hessian->column[hessian->size++] = j;
    double by_rows[12], by_gram[12];
    hessian_prepare(hessian, solver.ridge, 0);
    hessian->products_expected = 0;
    hessian_solve(hessian, solver.gradient, 0.5, by_rows);
    ck_assert(!hessian->has_gram);
    hessian_expect(hessian, 1e6);
    ck_assert(hessian->has_gram);
    hessian_solve(hessian, solver.gradient, 0.5, by_gram);
    for (size_t k = 0; k < hessian->size; k++)
        ck_assert_double_eq_tol(by_rows[k], by_gram[k], 1e-10);
}
END_TEST

/* With the penalties held still, z and v come to rest where the exact hypergradient is. */
START_TEST(srba_finds_the_exact_hypergradient)
{
    make_solver(SHAPES[_i / 2], true, _i % 2);
    struct srba srba;
    ck_assert(!srba_new(&srba, &solver, SRBA_RECURSIVE, 1e-9, 1e9));
    srba.rate = 0;
    for (int period = 0; period < 200; period++) {
        if (period % 50 == 0)
            srba_calibrate(&srba);
        ck_assert(srba_period(&srba));
    }
    double exact[MOST_COLUMNS];
    solver_evaluate(&solver, exact);
    for (size_t j = 0; j < train.shape.columns; j++)
        ck_assert_double_eq_tol(srba.hypergradient[j], exact[j], 1e-6);
}
END_TEST

START_TEST(srba_and_its_baselines_descend)
{
    make_solver(SHAPES[0], true, false);
    struct srba srba;
    ck_assert(!srba_new(&srba, &solver, (enum srba_method)_i, 1e-9, 1e9));
    const double before = solver_evaluate(&solver, NULL);
    srba_calibrate(&srba);
    for (int period = 0; period < 60; period++)
        ck_assert(srba_period(&srba));
    ck_assert_double_lt(solver_evaluate(&solver, NULL), 0.95 * before);
}
END_TEST

START_TEST(srba_notices_a_step_that_is_too_long)
{
    make_solver(SHAPES[0], true, false);
    struct srba srba;
    ck_assert(!srba_new(&srba, &solver, SRBA_RECURSIVE, 1e-9, 1e9));
    srba.step_share = 20;
    srba_calibrate(&srba);
    ck_assert(!srba_period(&srba));
}
END_TEST

START_TEST(the_search_is_as_good_as_a_grid)
{
    make_solver(SHAPES[_i], false, false);
    solver.tolerance = 1e-9;
    double best = INFINITY;
    for (int k = 0; k < 100; k++) {
        for (size_t j = 0; j < train.shape.columns; j++)
            solver.lasso[j] = 2 * exp(-0.06 * k);
        best = fmin(best, solver_evaluate(&solver, NULL));
    }
    saew_tuning *cold = tuned(tune_lasso, &train, &validation, settings);
    ck_assert_double_lt(cold->validation_loss, 1.002 * best);
    for (int shift = -3; shift <= 3; shift += 3) {
        settings.start_penalty = cold->penalty * exp(shift);
        saew_tuning *warm = tuned(tune_lasso, &train, &validation, settings);
        ck_assert_double_lt(warm->validation_loss, 1.01 * best);
        saew_tuning_free(warm);
    }
    saew_tuning_free(cold);
}
END_TEST

/* Half of the sparse columns are made indicators. */
START_TEST(a_rough_search_is_nearly_as_good)
{
    make_rows(SHAPES[_i]);
    for (size_t k = 0; k < train.shape.rows * train.shape.columns && train.shape.sparse; k += 2)
        train.x[k] = train.x[k] > 0;
    saew_tuning *exact = tuned(tune_lasso, &train, NULL, settings);
    settings.rough = true;
    saew_tuning *rough = tuned(tune_lasso, &train, NULL, settings);
    ck_assert_double_eq_tol(rough->validation_loss / exact->validation_loss, 1,
                            train.shape.sparse ? 0.005 : 1e-12);
    for (size_t j = 0; j < train.shape.columns; j++)
        ck_assert_double_eq_tol(weight_of(rough, j), weight_of(exact, j), 0.1);
    saew_tuning_free(exact);
    saew_tuning_free(rough);
}
END_TEST

/* The labels depend on the difference of two dense columns, beside many indicators. */
START_TEST(a_rough_search_allows_for_collinear_columns)
{
    make_rows((struct shape){.rows = 1500, .columns = 100, .noise = 1});
    for (size_t i = 0; i < train.shape.rows; i++) {
        double *row = train.x + i * train.shape.columns;
        row[1] = row[0] + 0.01 * row[1];
        for (size_t j = TRUE_FEATURES; j < train.shape.columns; j++)
            row[j] = i % (train.shape.columns - TRUE_FEATURES) == j - TRUE_FEATURES;
        train.y[i] += sin((double)(i % (train.shape.columns - TRUE_FEATURES)));
    }
    saew_tuning *exact = tuned(tune_lasso, &train, NULL, settings);
    settings.rough = true;
    saew_tuning *rough = tuned(tune_lasso, &train, NULL, settings);
    ck_assert_double_lt(weight_of(exact, 1), -70);
    ck_assert_double_lt(rough->validation_loss, 1.005 * exact->validation_loss);
    saew_tuning_free(exact);
    saew_tuning_free(rough);
}
END_TEST

START_TEST(a_penalty_for_each_feature_beats_one_for_all)
{
    make_rows(SHAPES[_i]);
    saew_tuning *plain = tuned(tune_lasso, &train, &validation, settings);
    saew_tuning *ridge = tuned(tune_ridge, &train, &validation, settings);
    settings.weighted = true;
    saew_tuning *weighted = tuned(tune_lasso, &train, &validation, settings);
    ck_assert_double_lt(ridge->validation_loss, 0.995 * plain->validation_loss);
    ck_assert_double_lt(weighted->validation_loss, 0.995 * plain->validation_loss);
    saew_tuning_free(plain);
    saew_tuning_free(ridge);
    saew_tuning_free(weighted);
}
END_TEST

/* The best common penalty is next to none here, where every hypergradient vanishes. */
START_TEST(ridge_bans_noise_beside_strong_features)
{
    make_rows((struct shape){.rows = 100, .columns = 24, .noise = 0.001});
    saew_tuning *tuning = tuned(tune_ridge, &train, &validation, settings);
    ck_assert_double_lt(tuning->penalty, 1e-3);
    ck_assert_double_lt(tuning->validation_loss, 1.15e-6);
    saew_tuning_free(tuning);
}
END_TEST

START_TEST(many_penalties_do_not_fit_noise)
{
    make_rows((struct shape){.rows = 100, .columns = 150, .noise = 100});
    saew_tuning *tuning =
        tuned(_i ? tune_ridge : tune_lasso, &train, NULL, (struct tune_settings){.weighted = true});
    ck_assert_double_gt(tuning->validation_loss, 0.85 * tuning->baseline_loss);
    ck_assert_double_lt(planted_loss(&validation, tuning), 1.25 * 100 * 100);
    saew_tuning_free(tuning);
}
END_TEST

START_TEST(units_and_offsets_do_not_matter)
{
    make_rows(SHAPES[0]);
    saew_tuning *plain = tuned(tune_lasso, &train, NULL, settings);
    for (size_t i = 0; i < train.shape.rows; i++) {
        double *row = train.x + i * train.shape.columns;
        row[0] += 1.7e9;
        row[1] *= 1e-20;
        row[2] *= 1e20;
        train.y[i] *= 1e6;
    }
    saew_tuning *moved = tuned(tune_lasso, &train, NULL, settings);
    const double factor[] = {1e-6, 1e-26, 1e14, 1e-6};
    for (size_t j = 0; j < TRUE_FEATURES; j++)
        ck_assert_double_eq_tol(weight_of(moved, j) * factor[j], weight_of(plain, j), 1e-3);
    saew_tuning_free(plain);
    saew_tuning_free(moved);
}
END_TEST

START_TEST(one_hot_and_repeated_columns_converge)
{
    make_rows(SHAPES[_i]);
    for (size_t i = 0; i < train.shape.rows; i++) {
        double *row = train.x + i * train.shape.columns;
        row[4] = row[0];
        row[5] = 3;
        for (size_t level = 0; level < 4; level++)
            row[6 + level] = i % 4 == level;
    }
    saew_tuning *tuning = tuned(tune_lasso, &train, NULL, settings);
    ck_assert_double_eq_tol(weight_of(tuning, 0) + weight_of(tuning, 4), 1, 0.35);
    ck_assert_double_eq(weight_of(tuning, 5), 0);
    ck_assert_uint_eq(tuning->features, train.shape.columns - 1);
    saew_tuning_free(tuning);
}
END_TEST

/* The labels depend on small differences between columns, which sweeps alone take ages to find. */
START_TEST(nearly_collinear_columns_fit_within_a_small_budget)
{
    make_rows(SHAPES[0]);
    for (size_t i = 0; i < train.shape.rows; i++) {
        double *row = train.x + i * train.shape.columns;
        for (size_t j = 1; j < train.shape.columns; j++)
            row[j] = row[0] + 0.005 * row[j];
    }
    saew_tuning *tuning = tuned(tune_lasso, &train, NULL, (struct tune_settings){.budget = 5e7});
    ck_assert_double_lt(tuning->validation_loss, 1.2);
    ck_assert_double_eq_tol(weight_of(tuning, 2), 1 / 0.005, 40);
    saew_tuning_free(tuning);
}
END_TEST

/* As in spectra, each column is nearly its neighbour, and the Hessian on the non-zeros is singular.
 */
START_TEST(a_wide_collinear_fit_is_optimal_within_a_small_budget)
{
    make_rows((struct shape){.rows = 40, .columns = MOST_COLUMNS, .noise = 1});
    for (size_t k = 0; k < train.shape.rows * MOST_COLUMNS; k++)
        train.x[k] = k % MOST_COLUMNS ? train.x[k - 1] + 0.02 * train.x[k] : train.x[k];
    ck_assert(!solver_new(&solver, &run, &train.examples, &validation.examples, false));
    const double penalty = 1e-5;
    for (size_t j = 0; j < MOST_COLUMNS; j++)
        solver.lasso[j] = penalty;
    solver.tolerance = 1e-14;
    struct fold *fold = &solver.folds.fold[0];
    solver_fit(&solver, fold);
    ck_assert_double_lt(run.work, 5e7);
    solver_differentiate(&solver, fold);
    for (size_t j = 0; j < MOST_COLUMNS; j++) {
        if (fold->w[j] != 0)
            ck_assert_double_eq_tol(solver.gradient[j], -copysign(penalty, fold->w[j]), 1e-7);
        else
            ck_assert_double_le(fabs(solver.gradient[j]), penalty + 1e-7);
    }
}
END_TEST

START_TEST(a_cap_keeps_the_strongest_features_unshrunk)
{
    make_rows(SHAPES[0]);
    const uint64_t keep[] = {20, 999};
    saew_tuning *tuning =
        tuned(tune_lasso, &train, NULL,
              (struct tune_settings){
                  .max_nonzero = TRUE_FEATURES, .keep = keep, .keep_count = 2, .weighted = _i});
    ck_assert_uint_eq(tuning->size, TRUE_FEATURES + 1);
    for (size_t j = 0; j < TRUE_FEATURES; j++)
        ck_assert_double_eq_tol(fabs(weight_of(tuning, j)), 1, 0.15);
    ck_assert_double_eq_tol(loss_gradient(tuning, 20), 0, 1e-3);
    saew_tuning_free(tuning);
}
END_TEST

START_TEST(held_out_margins_give_the_validation_loss)
{
    make_rows(SHAPES[0]);
    double margin[300], sum = 0, count = 0;
    saew_tuning *tuning = tuned(tune_lasso, &train, NULL,
                                (struct tune_settings){.folds = _i ? 5 : 1, .held_out = margin});
    for (size_t i = 0; i < 300; i++) {
        sum += isnan(margin[i]) ? 0 : pow(margin[i] - train.y[i], 2);
        count += !isnan(margin[i]);
    }
    ck_assert_double_eq(count, _i ? 300 : 60);
    ck_assert_double_eq_tol(sum / count, tuning->validation_loss, 1e-9);
    saew_tuning_free(tuning);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("penalties");
    TCase *cases = tcase_create("penalties");
    tcase_add_checked_fixture(cases, NULL, release);
    tcase_add_loop_test(cases, results_meet_the_optimality_conditions, 0, 3 * SHAPE_COUNT);
    tcase_add_loop_test(cases, hypergradients_match_finite_differences, 0, 4 * SHAPE_COUNT);
    tcase_add_loop_test(cases, the_gram_matrix_and_the_rows_give_one_solution, 0, 4);
    tcase_add_loop_test(cases, srba_finds_the_exact_hypergradient, 0, 8);
    tcase_add_loop_test(cases, srba_and_its_baselines_descend, 0, SRBA_FULL_BATCH + 1);
    tcase_add_test(cases, srba_notices_a_step_that_is_too_long);
    tcase_add_loop_test(cases, the_search_is_as_good_as_a_grid, 0, SHAPE_COUNT);
    tcase_add_loop_test(cases, a_rough_search_is_nearly_as_good, 0, SHAPE_COUNT);
    tcase_add_test(cases, a_rough_search_allows_for_collinear_columns);
    tcase_add_loop_test(cases, a_penalty_for_each_feature_beats_one_for_all, 0, 4);
    tcase_add_test(cases, ridge_bans_noise_beside_strong_features);
    tcase_add_loop_test(cases, many_penalties_do_not_fit_noise, 0, 2);
    tcase_add_test(cases, units_and_offsets_do_not_matter);
    tcase_add_loop_test(cases, one_hot_and_repeated_columns_converge, 0, 4);
    tcase_add_test(cases, nearly_collinear_columns_fit_within_a_small_budget);
    tcase_add_test(cases, a_wide_collinear_fit_is_optimal_within_a_small_budget);
    tcase_add_loop_test(cases, a_cap_keeps_the_strongest_features_unshrunk, 0, 2);
    tcase_add_loop_test(cases, held_out_margins_give_the_validation_loss, 0, 2);
    suite_add_tcase(suite, cases);
    return suite;
}
