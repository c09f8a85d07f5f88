/* The group Lasso, its smooth solver, and the finding of groups. */
#include "planted.h"
#include "tests/support/random.h"
#include "tests/support/suite.h"
#include "tune/groups/discover.h"
#include "tune/groups/smooth.h"

enum {
    COLUMNS = 12,
    GROUPS = 3,
    ENTRIES = COLUMNS * GROUPS,
};

/* Tasks with fewer rows than columns, with more, and with more than one tile of them. */
static const struct shape SHAPES[] = {
    {.rows = 48, .columns = COLUMNS, .tasks = 6, .groups = GROUPS, .noise = 0.5},
    {.rows = 240,
     .columns = COLUMNS,
     .tasks = 6,
     .groups = GROUPS,
     .noise = 1,
     .weighted = true,
     .sparse = true},
    {.rows = 1400, .columns = COLUMNS, .tasks = 2, .groups = GROUPS, .noise = 3},
};

static struct planted train, validation;
static struct tune_settings settings;
static struct run run;
static struct tasks tasks;
static struct group_lasso solver;

static void make_rows(struct shape shape)
{
    train = planted_new(shape, 1);
    validation = planted_new(shape, 2);
    settings = (struct tune_settings){.task = &train.task, .validation_task = &validation.task};
    run = run_begin(&settings, NULL);
}

static void release(void)
{
    ck_assert_int_eq(run_end(&run), SAEW_OK);
    planted_free(&train);
    planted_free(&validation);
}

static void load_tasks(bool dense)
{
    ck_assert(!tasks_load(&tasks, &run, &train.examples, &validation.examples,
                          dense ? TASKS_DENSE : TASKS_SPARSE));
    ck_assert(!group_lasso_new(&solver, &tasks));
    solver.tolerance = 1e-22;
    for (size_t j = 0; j < tasks.columns; j++)
        solver.group[j] = (uint32_t)(tasks.data.column[j].index % train.shape.groups);
    group_lasso_regroup(&solver);
}

/* The gradient of a task's mean squared error, from the caller's own rows; the intercept's is last.
 * Returns the task's weighted sum of squared errors. */
static double task_gradient(const struct planted *rows, const saew_tuning *tuning, size_t task,
                            size_t first, double gradient[COLUMNS + 1])
{
    double total = 0, error = 0;
    memset(gradient, 0, (COLUMNS + 1) * sizeof *gradient);
    for (size_t i = task; i < rows->shape.rows; i += rows->shape.tasks)
        total += rows->weight[i];
    for (size_t i = task; i < rows->shape.rows; i += rows->shape.tasks) {
        const double residual =
            planted_margin(rows, i, tuning, first, (size_t)tuning->task_size[task],
                           tuning->task_intercept[task]) -
            rows->y[i];
        error += rows->weight[i] * residual * residual;
        for (size_t j = 0; j <= COLUMNS; j++)
            gradient[j] += 2 * residual * rows->weight[i] / total *
                           (j < COLUMNS ? rows->x[i * COLUMNS + j] : 1);
    }
    return error;
}

static void expect_optimal(const double *w, const double *gradient, double penalty)
{
    for (size_t g = 0; g < GROUPS; g++) {
        double length = 0, gradient_norm = 0;
        for (size_t j = g; j < COLUMNS; j += GROUPS) {
            length = hypot(length, w[j]);
            gradient_norm = hypot(gradient_norm, gradient[j]);
        }
        ck_assert_double_le(gradient_norm, penalty + 5e-3);
        for (size_t j = g; length > 0 && j < COLUMNS; j += GROUPS)
            ck_assert_double_eq_tol(gradient[j], -penalty * w[j] / length, 5e-3);
    }
}

START_TEST(given_groups_meet_the_optimality_conditions)
{
    make_rows(SHAPES[_i]);
    double group[COLUMNS], error = 0, total = 0;
    for (size_t j = 0; j < COLUMNS; j++)
        group[j] = -7.5 * (double)(j % GROUPS);
    settings.given_groups = &(saew_vector){.size = COLUMNS, .value = group};
    settings.unscaled = true;
    load_tasks(true);
    saew_tuning *tuning = tuned(tune_groups, &train, &validation, settings);
    for (size_t t = 0, first = 0; t < tuning->tasks; first += (size_t)tuning->task_size[t++]) {
        double w[COLUMNS] = {0}, gradient[COLUMNS + 1];
        for (size_t k = first; k < first + (size_t)tuning->task_size[t]; k++)
            w[tuning->index[k]] = tuning->weight[k];
        task_gradient(&train, tuning, t, first, gradient);
        ck_assert_double_eq_tol(gradient[COLUMNS], 0, 1e-9);
        expect_optimal(w, gradient, tuning->feature_penalty[0] * tasks.whole[t].penalty);
        error += task_gradient(&validation, tuning, t, first, gradient);
    }
    for (size_t i = 0; i < validation.shape.rows; i++)
        total += validation.weight[i];
    ck_assert_double_eq_tol(error / total, tuning->validation_loss, 1e-9);
    saew_tuning_free(tuning);
}
END_TEST

START_TEST(the_penalty_hypergradient_matches_finite_differences)
{
    const double penalty = 0.2, step = 1e-4;
    make_rows(SHAPES[_i]);
    load_tasks(true);
    double slope;
    group_lasso_evaluate(&solver, penalty, &slope);
    const double above = group_lasso_evaluate(&solver, penalty * exp(step), NULL);
    const double below = group_lasso_evaluate(&solver, penalty * exp(-step), NULL);
    ck_assert_double_eq_tol(slope, (above - below) / (2 * step), 1e-4 * fabs(slope));
}
END_TEST

START_TEST(sparse_rows_give_the_same_as_a_list_and_as_a_matrix)
{
    make_rows(
        (struct shape){.rows = 300, .columns = 60, .tasks = 2, .groups = 10, .weighted = true});
    for (size_t k = 0; k < train.examples.x.entries.size; k++) {
        train.x[k] *= k % 23 == 0;
        validation.x[k] *= k % 29 == 0;
    }
    double loss[2], slope[2];
    for (int dense = 0; dense < 2; dense++) {
        load_tasks(dense);
        ck_assert_int_eq(tasks.problem[0].train.matrix != NULL, dense);
        loss[dense] = group_lasso_evaluate(&solver, 0.05, &slope[dense]);
    }
    ck_assert_double_eq_tol(loss[0], loss[1], 1e-7);
    ck_assert_double_eq_tol(slope[0], slope[1], 1e-5);
    ck_assert_double_ne(slope[0], 0);
}
END_TEST

static struct smooth make_smooth(struct shape shape, size_t steps, size_t reverse_steps)
{
    struct smooth smooth;
    uint64_t state = 3;
    make_rows(shape);
    load_tasks(true);
    ck_assert(!smooth_new(&smooth, &tasks, GROUPS, steps, reverse_steps));
    smooth.convexity = 0.1;
    smooth.lambda = 0.3;
    for (size_t k = 0; k < ENTRIES; k++)
        smooth.theta[k] = 0.1 + 0.5 * random_uniform(&state);
    smooth_update(&smooth);
    return smooth;
}

/* The loss with one entry of theta moved, at the same step size. */
static double loss_at(struct smooth *smooth, size_t entry, double move)
{
    const double overlap = smooth->overlap, before = smooth->theta[entry];
    smooth->theta[entry] += move;
    smooth_update(smooth);
    smooth->overlap = overlap;
    smooth->theta[entry] = before;
    return smooth_solve(smooth, &tasks.problem[1]);
}

START_TEST(the_unrolled_hypergradient_matches_finite_differences)
{
    const double step = 1e-5;
    struct smooth smooth = make_smooth(SHAPES[_i], 30, 30);
    double gradient[ENTRIES] = {0};
    smooth_solve(&smooth, &tasks.problem[1]);
    const double lambda_slope = smooth_reverse(&smooth, &tasks.problem[1], 1, gradient);
    for (size_t k = 0; k < ENTRIES; k++) {
        const double difference =
            (loss_at(&smooth, k, step) - loss_at(&smooth, k, -step)) / (2 * step);
        ck_assert_double_eq_tol(gradient[k], difference, 1e-7);
    }
    smooth.lambda *= exp(step);
    const double above = loss_at(&smooth, 0, 0);
    smooth.lambda *= exp(-2 * step);
    ck_assert_double_eq_tol(lambda_slope, (above - loss_at(&smooth, 0, 0)) / (2 * step), 1e-7);
}
END_TEST

START_TEST(a_truncated_hypergradient_nears_the_whole_one)
{
    struct smooth whole = make_smooth(SHAPES[0], 60, 60), part;
    double exact[ENTRIES] = {0}, before = INFINITY;
    const double loss = smooth_solve(&whole, &tasks.problem[1]);
    smooth_reverse(&whole, &tasks.problem[1], 1, exact);
    const size_t kept[] = {1, 20, 50, 1000};
    for (size_t round = 0; round < 4; round++) {
        ck_assert(!smooth_new(&part, &tasks, GROUPS, 60, kept[round]));
        part.convexity = whole.convexity;
        part.lambda = whole.lambda;
        part.theta = whole.theta;
        smooth_update(&part);
        double gradient[ENTRIES] = {0}, residual = 0;
        ck_assert_double_eq_tol(smooth_solve(&part, &tasks.problem[1]), loss, 1e-12);
        smooth_reverse(&part, &tasks.problem[1], 1, gradient);
        for (size_t k = 0; k < ENTRIES; k++)
            residual = hypot(residual, gradient[k] - exact[k]);
        ck_assert_double_lt(residual, before);
        before = residual;
    }
    ck_assert_double_lt(before, 1e-12);
}
END_TEST

START_TEST(the_smooth_solver_meets_its_optimality_conditions)
{
    struct smooth smooth = make_smooth(SHAPES[_i], 5000, 1);
    const struct problem *problem = &tasks.problem[1];
    double gradient[COLUMNS];
    smooth_solve(&smooth, problem);
    problem_error(&tasks, problem, &problem->train, smooth.w, 1, gradient);
    double length[GROUPS] = {0};
    for (size_t k = 0; k < ENTRIES; k++)
        length[k % GROUPS] = hypot(length[k % GROUPS], smooth.theta[k] * smooth.w[k / GROUPS]);
    for (size_t j = 0; j < COLUMNS; j++) {
        double curvature = smooth.epsilon;
        for (size_t l = 0; l < GROUPS; l++)
            curvature +=
                smooth.lambda * problem->penalty * smooth.square[j * GROUPS + l] / length[l];
        ck_assert_double_eq_tol(gradient[j] / 2, -curvature * smooth.w[j], 1e-3);
    }
}
END_TEST

static const struct {
    size_t rows_a_task, groups, most, reverse_steps;
    bool own_split;
} SEARCHES[] = {
    {.rows_a_task = 10, .groups = 3, .most = 3},
    {.rows_a_task = 10, .groups = 3, .most = 8},
    {.rows_a_task = 10, .groups = 4, .reverse_steps = 5},
    {.rows_a_task = 14, .groups = 2, .most = 5, .reverse_steps = 1, .own_split = true},
    {.rows_a_task = 40, .groups = 3, .most = 6},
};

START_TEST(the_true_groups_are_found)
{
    const size_t groups = SEARCHES[_i].groups, count = 120;
    make_rows((struct shape){.rows = count * SEARCHES[_i].rows_a_task,
                             .columns = 20,
                             .tasks = count,
                             .groups = groups,
                             .noise = 0.4});
    settings.groups = SEARCHES[_i].most;
    settings.reverse_steps = SEARCHES[_i].reverse_steps;
    saew_tuning *tuning =
        tuned(tune_groups, &train, SEARCHES[_i].own_split ? NULL : &validation, settings);
    for (size_t a = 0; a < 20; a++)
        for (size_t b = 0; b < a; b++)
            ck_assert_int_eq(tuning->feature_group[a] == tuning->feature_group[b],
                             a % groups == b % groups);
    saew_tuning_free(tuning);
}
END_TEST

START_TEST(there_are_never_more_groups_than_allowed)
{
    make_rows(
        (struct shape){.rows = 400, .columns = COLUMNS, .tasks = 40, .groups = 4, .noise = 0.2});
    settings.groups = _i + 1;
    settings.budget = _i == 2 ? 1e6 : 0;
    saew_tuning *tuning = tuned(tune_groups, &train, &validation, settings);
    for (size_t j = 0; j < COLUMNS; j++)
        ck_assert_double_lt(tuning->feature_group[j], (double)settings.groups);
    saew_tuning_free(tuning);
}
END_TEST

START_TEST(tasks_with_one_row_or_one_label_get_an_intercept)
{
    make_rows(SHAPES[1]);
    train.task_number[0] = 100;
    for (size_t i = 1; i < train.shape.rows; i += train.shape.tasks)
        train.y[i] = 0.1;
    saew_tuning *tuning =
        tuned(tune_groups, &train, NULL, (struct tune_settings){.groups = GROUPS});
    ck_assert_uint_eq(tuning->tasks, 7);
    ck_assert_double_eq(tuning->task[6], 100);
    ck_assert_double_eq(tuning->task_size[1] + tuning->task_size[6], 0);
    ck_assert_double_eq_tol(tuning->task_intercept[1], 0.1, 1e-12);
    ck_assert_double_eq_tol(tuning->task_intercept[6], train.y[0], 1e-12);
    ck_assert_double_lt(tuning->validation_loss, tuning->baseline_loss);
    saew_tuning_free(tuning);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("groups");
    TCase *cases = tcase_create("groups");
    tcase_add_checked_fixture(cases, NULL, release);
    tcase_add_loop_test(cases, given_groups_meet_the_optimality_conditions, 0, 3);
    tcase_add_loop_test(cases, the_penalty_hypergradient_matches_finite_differences, 0, 3);
    tcase_add_test(cases, sparse_rows_give_the_same_as_a_list_and_as_a_matrix);
    tcase_add_loop_test(cases, the_unrolled_hypergradient_matches_finite_differences, 0, 3);
    tcase_add_test(cases, a_truncated_hypergradient_nears_the_whole_one);
    tcase_add_loop_test(cases, the_smooth_solver_meets_its_optimality_conditions, 0, 3);
    tcase_add_loop_test(cases, the_true_groups_are_found, 0, sizeof SEARCHES / sizeof *SEARCHES);
    tcase_add_loop_test(cases, there_are_never_more_groups_than_allowed, 0, 3);
    tcase_add_test(cases, tasks_with_one_row_or_one_label_get_an_intercept);
    suite_add_tcase(suite, cases);
    return suite;
}
