/* Tasks under their groups' trace norms: the fit, its hypergradients, and the finding of groups. */
#include <lapack.h>

#include "planted.h"
#include "tests/support/random.h"
#include "tests/support/suite.h"
#include "tune/tasks/trace_norm.h"

enum {
    COLUMNS = 6,
    TASKS = 8,
    GROUPS = 3,
    ENTRIES = TASKS * GROUPS,
};

/* Tasks with fewer rows than columns, and with more. */
static const struct shape SHAPES[] = {
    {.rows = 43, .columns = COLUMNS, .tasks = TASKS, .groups = GROUPS, .noise = 0.5},
    {.rows = 300,
     .columns = COLUMNS,
     .tasks = TASKS,
     .groups = GROUPS,
     .noise = 2,
     .weighted = true,
     .sparse = true},
};

static double validation_loss(struct trace_norm *solver)
{
    solver->tolerance = 0;
    trace_norm_fit(solver, 200);
    return trace_norm_validate(solver);
}

/* Odd turns take a fold of the training rows, and even ones validation rows. */
START_TEST(hypergradients_match_finite_differences)
{
    struct planted train = planted_new(SHAPES[_i / 2], 1), other = planted_new(SHAPES[_i / 2], 2);
    const struct tune_settings settings = {.task = &train.task,
                                           .validation_task = _i % 2 ? NULL : &other.task};
    struct run run = run_begin(&settings, NULL);
    struct tasks tasks;
    struct trace_norm solver;
    ck_assert(
        !tasks_load(&tasks, &run, &train.examples, _i % 2 ? NULL : &other.examples, TASKS_JOINT));
    ck_assert(!trace_norm_new(&solver, &tasks, GROUPS));
    double theta[ENTRIES], gradient[ENTRIES] = {0};
    uint64_t state = 3;
    for (size_t k = 0; k < ENTRIES; k++)
        theta[k] = k % 5 ? 0.1 + random_uniform(&state) / 2 : 0;
    solver.theta = theta;
    solver.groups = GROUPS;
    solver.lambda = 0.1;
    solver.delta = 0.2;
    trace_norm_select(&solver, tasks.folds - 1);
    validation_loss(&solver);
    const double slope = trace_norm_differentiate(&solver, 1e-20, gradient), step = 1e-3;
    ck_assert_double_gt(fabs(slope), 1e-3);
    for (size_t k = 0; k <= ENTRIES; k++) {
        double *value = k < ENTRIES ? &theta[k] : &solver.lambda;
        const double start = *value;
        *value = start * exp(step);
        const double above = validation_loss(&solver);
        *value = start * exp(-step);
        const double below = validation_loss(&solver);
        *value = start;
        ck_assert_double_eq_tol((above - below) / (2 * step),
                                k < ENTRIES ? gradient[k] * start : slope, 2e-5);
    }
    ck_assert_int_eq(run_end(&run), SAEW_OK);
    planted_free(&train);
    planted_free(&other);
}
END_TEST

/* The singular values of a group's columns, largest first. */
static void find_singular(const double *matrix, const saew_tuning *tuning, double group,
                          double *singular)
{
    double own[TASKS * COLUMNS], work[200];
    for (size_t t = 0; t < TASKS; t++)
        for (size_t j = 0; j < COLUMNS; j++)
            own[t * COLUMNS + j] = tuning->task_group[t] == group ? matrix[t * COLUMNS + j] : 0;
    const lapack_int rows = COLUMNS, columns = TASKS, room = 200;
    lapack_int info;
    LAPACK_dgesvd("N", "N", &rows, &columns, own, &rows, singular, NULL, &rows, NULL, &rows, work,
                  &room, &info);
}

/* With G the error's gradient, from the caller's own rows: in each group G's spectral norm is the
 * penalty, and -G . W is the penalty times W's trace norm. */
START_TEST(the_fit_meets_the_optimality_conditions)
{
    struct planted rows = planted_new(SHAPES[_i], 1);
    saew_tuning *tuning =
        tuned(tune_tasks, &rows, NULL, (struct tune_settings){.unscaled = true, .groups = 2});
    double w[TASKS * COLUMNS] = {0}, gradient[TASKS * COLUMNS] = {0}, total = 0, along = 0,
                     norms = 0;
    for (size_t i = 0; i < rows.shape.rows; i++)
        total += rows.weight[i];
    for (size_t t = 0, first = 0; t < TASKS; first += (size_t)tuning->task_size[t++]) {
        const size_t size = (size_t)tuning->task_size[t];
        double intercept_slope = 0;
        for (size_t k = first; k < first + size; k++)
            w[t * COLUMNS + tuning->index[k]] = tuning->weight[k];
        for (size_t i = t; i < rows.shape.rows; i += TASKS) {
            const double margin =
                planted_margin(&rows, i, tuning, first, size, tuning->task_intercept[t]);
            const double slope = 2 * (margin - rows.y[i]) * rows.weight[i] / total;
            intercept_slope += slope;
            along -= slope * margin;
            for (size_t j = 0; j < COLUMNS; j++)
                gradient[t * COLUMNS + j] += slope * rows.x[i * COLUMNS + j];
        }
        ck_assert_double_eq_tol(intercept_slope, 0, 1e-9);
    }
    for (int group = 0; group < 2; group++) {
        double singular[COLUMNS];
        find_singular(gradient, tuning, group, singular);
        ck_assert_double_le(singular[0], 1.01 * tuning->penalty);
        find_singular(w, tuning, group, singular);
        for (size_t j = 0; j < COLUMNS; j++)
            norms += singular[j];
    }
    ck_assert_double_eq_tol(along / (tuning->penalty * norms), 1, 0.01);
    saew_tuning_free(tuning);
    planted_free(&rows);
}
END_TEST

START_TEST(planted_groups_are_found_and_beat_one_trace_norm)
{
    const struct shape shape = {
        .rows = 450, .columns = 9, .tasks = 45, .groups = GROUPS, .noise = 0.1};
    struct planted train = planted_new(shape, 1), other = planted_new(shape, 2);
    const struct planted *validation = _i ? &other : NULL;
    saew_tuning *found = tuned(tune_tasks, &train, validation, (struct tune_settings){.groups = 5});
    saew_tuning *one = tuned(tune_tasks, &train, validation, (struct tune_settings){.groups = 1});
    size_t astray = 0;
    for (size_t t = 0; t < shape.tasks; t++) {
        astray += found->task_group[t] != (double)(t % GROUPS);
        ck_assert_double_eq(one->task_group[t], 0);
    }
    ck_assert_uint_le(astray, 1);
    ck_assert_double_lt(found->validation_loss, 0.7 * one->validation_loss);
    saew_tuning_free(found);
    saew_tuning_free(one);
    planted_free(&train);
    planted_free(&other);
}
END_TEST

Suite *test_suite(void)
{
    TCase *cases = tcase_create("tasks");
    tcase_add_loop_test(cases, hypergradients_match_finite_differences, 0, 4);
    tcase_add_loop_test(cases, the_fit_meets_the_optimality_conditions, 0, 2);
    tcase_add_loop_test(cases, planted_groups_are_found_and_beat_one_trace_norm, 0, 2);
    Suite *suite = suite_create("tasks");
    suite_add_tcase(suite, cases);
    return suite;
}
