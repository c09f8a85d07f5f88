/* saew_tune() as a caller sees it: options, refusals, results, limits and failures. */
#include <math.h>
#include <string.h>

#include "planted.h"
#include "tests/support/allocation.h"
#include "tests/support/suite.h"

enum {
    ROWS = 60,
    COLUMNS = 6,
    CELLS = ROWS * COLUMNS,
};

static struct planted rows;
static saew_error error;
static const uint64_t FIRST = 0;
static const double PAIRS[COLUMNS] = {0, 0, 1, 1, 2, 2};
static const saew_vector KEEP = {.size = 1, .index = &FIRST};
static const saew_vector GIVEN = {.size = COLUMNS, .value = PAIRS};

struct call {
    const char *method;
    saew_option option[3];
    bool validated;
    const char *refusal;
};

static const struct call CALLS[] = {
    {.method = "lasso"},
    {.method = "lasso",
     .option = {{"weighted", .number = 1},
                {"max_nonzero", .number = 2},
                {"keep", .vector = &KEEP}}},
    {.method = "ridge", .option = {{"folds", .number = 2}}},
    {.method = "ridge", .validated = true},
    {.method = "groups", .option = {{"given_groups", .vector = &GIVEN}}},
    {.method = "groups",
     .option = {{"task", .vector = &rows.task},
                {"validation_task", .vector = &rows.task},
                {"steps", .number = 2}},
     .validated = true},
    {.method = "tasks", .option = {{"task", .vector = &rows.task}, {"folds", .number = 2}}},
    {.method = "wavelet", .option = {{"taps", .number = 4}}},
    {.method = "wavelet", .option = {{"taps", .number = 4}}, .validated = true},
};

static const struct call REFUSED[] = {
    {.method = "tasks", .refusal = "there is only one"},
    {.method = "tasks", .option = {{"loss", .text = "logistic"}}, .refusal = "squared loss only"},
    {.method = "wavelet", .option = {{"taps", .number = 5}}, .refusal = "even number of taps"},
    {.method = "wavelet", .option = {{"taps", .number = 34}}, .refusal = "from 2 to 32, not 34"},
    {.method = "wavelet", .option = {{"levels", .number = 2}}, .refusal = "allows at most 1"},
    {.method = "wavelet", .option = {{"error", .number = 1}}, .refusal = "must be below 1"},
    {.method = "elastic", .refusal = "must be lasso, ridge, groups, tasks or wavelet"},
    {.method = "lasso", .option = {{"fold", .number = 2}}, .refusal = "no option \"fold\""},
    {.method = "ridge", .option = {{"keep", .vector = &KEEP}}, .refusal = "no option \"keep\""},
    {.method = "lasso",
     .option = {{"folds", .number = 2.5}},
     .refusal = "folds must be a whole number"},
    {.method = "lasso",
     .option = {{"folds", .text = "2"}},
     .refusal = "folds must be a whole number"},
    {.method = "lasso",
     .option = {{"folds", .number = 61}},
     .refusal = "61 folds are too many for 60 rows"},
    {.method = "lasso",
     .option = {{"folds", .number = 2}},
     .validated = true,
     .refusal = "not both"},
    {.method = "lasso",
     .option = {{"budget", .number = NAN}},
     .refusal = "budget must be a number above 0"},
    {.method = "lasso", .option = {{"seed", .number = -1}}, .refusal = "seed must be"},
    {.method = "lasso",
     .option = {{"weighted", .number = 2}},
     .refusal = "weighted must be 0 or 1"},
    {.method = "lasso",
     .option = {{"keep", .vector = &GIVEN}},
     .refusal = "keep must be a vector of indices"},
    {.method = "lasso",
     .option = {{"loss", .text = "quantile"}},
     .refusal = "loss must be squared, logistic, poisson or gamma"},
    {.method = "lasso", .option = {{"loss", .text = "logistic"}}, .refusal = "logistic labels"},
    {.method = "groups", .option = {{"loss", .text = "logistic"}}, .refusal = "squared loss only"},
    {.method = "groups", .refusal = "there is only one"},
    {.method = "groups",
     .option = {{"task", .vector = &GIVEN}},
     .refusal = "one value for each of 60 rows, not 6"},
    {.method = "groups",
     .option = {{"task", .vector = &rows.task}},
     .validated = true,
     .refusal = "validation_task must have"},
    {.method = "groups",
     .option = {{"given_groups", .vector = &GIVEN}, {"groups", .number = 2}},
     .refusal = "not for given"},
};

static void make_rows(void)
{
    rows = planted_new((struct shape){.rows = ROWS,
                                      .columns = COLUMNS,
                                      .tasks = 3,
                                      .groups = 2,
                                      .noise = 0.3,
                                      .sparse = true},
                       1);
}

static void release(void)
{
    planted_free(&rows);
}

static int call(saew_tuning **tuning, const struct call *how, saew_progress *progress,
                void *context)
{
    size_t count = 0;
    while (count < 3 && how->option[count].name)
        count++;
    return saew_tune(tuning, how->method, &rows.examples, how->validated ? &rows.examples : NULL,
                     how->option, count, progress, context, &error);
}

static void expect_refusal(const struct call *how, int code, const char *words)
{
    saew_tuning *tuning = NULL;
    ck_assert_int_eq(call(&tuning, how, NULL, NULL), code);
    ck_assert_msg(strstr(error.message, words), "%s", error.message);
    ck_assert_ptr_null(tuning);
}

START_TEST(bad_options_are_refused)
{
    expect_refusal(&REFUSED[_i], SAEW_INVALID, REFUSED[_i].refusal);
}
END_TEST

START_TEST(bad_rows_are_refused)
{
    const struct call *how = &CALLS[2 * _i];
    rows.x[7] = INFINITY;
    expect_refusal(how, SAEW_INVALID, "value[7] is inf");
    for (size_t k = 0; k < CELLS; k++)
        rows.x[k] = 0.1 * (double)(k % COLUMNS);
    expect_refusal(how, SAEW_INVALID, "nothing to learn from: no feature varies");
    for (size_t i = 0; i < ROWS; i++)
        rows.y[i] = 2;
    expect_refusal(how, SAEW_INVALID, "nothing to learn from: every row has the same label");
    memset(rows.weight, 0, (ROWS - 3) * sizeof *rows.weight);
    expect_refusal(how, SAEW_INVALID, "at least 4 rows, and got 3");
    rows.weight[0] = -1;
    expect_refusal(how, SAEW_INVALID, "must not be negative");
    rows.examples.x.rows = rows.task.size = 0;
    expect_refusal(how, SAEW_INVALID, "there are no rows");
}
END_TEST

START_TEST(memory_is_bounded)
{
    expect_refusal(&(struct call){CALLS[2 * _i].method, .option = {{"memory", .number = 4000}}},
                   SAEW_LIMIT, "too large for memory");
}
END_TEST

START_TEST(each_allocation_may_fail)
{
    const long live = allocation_live();
    saew_tuning *tuning = NULL;
    for (long turn = 0; !tuning; turn++) {
        allocation_fail_after(turn);
        const int code = call(&tuning, &CALLS[_i], NULL, NULL);
        ck_assert_int_eq(code, allocation_failed() ? SAEW_NO_MEMORY : SAEW_OK);
        ck_assert_int_eq(allocation_live(), live + (code == SAEW_OK));
    }
    saew_tuning_free(tuning);
    ck_assert_int_eq(allocation_live(), live);
}
END_TEST

struct watcher {
    int calls, last_call;
    double fraction;
};

static int watch(void *context, double fraction_done, double validation_loss)
{
    struct watcher *watcher = context;
    ck_assert(fraction_done >= watcher->fraction && fraction_done <= 1 && validation_loss >= 0);
    watcher->fraction = fraction_done;
    return ++watcher->calls == watcher->last_call;
}

START_TEST(progress_rises_and_can_cancel)
{
    saew_tuning *tuning = NULL;
    struct watcher whole = {0};
    ck_assert_int_eq(call(&tuning, &CALLS[_i], watch, &whole), SAEW_OK);
    ck_assert_double_eq(whole.fraction, 1);
    saew_tuning_free(tuning);
    const long live = allocation_live();
    for (int last = 1; last <= whole.calls; last += 1 + whole.calls / 20) {
        struct watcher cut = {.last_call = last};
        tuning = NULL;
        ck_assert_int_eq(call(&tuning, &CALLS[_i], watch, &cut), SAEW_CANCELLED);
        ck_assert(!tuning && cut.calls == last && allocation_live() == live);
    }
}
END_TEST

START_TEST(any_budget_gives_a_model)
{
    tune_method *const methods[] = {tune_lasso, tune_ridge, tune_groups, tune_tasks};
    double first = 0, last = 0;
    if (methods[_i] == tune_lasso || methods[_i] == tune_ridge) {
        release();
        rows = planted_new((struct shape){.rows = ROWS, .columns = COLUMNS, .noise = 0.3}, 1);
    }
    for (int power = 0; power <= 8; power++) {
        saew_tuning *tuning =
            tuned(methods[_i], &rows, NULL, (struct tune_settings){.budget = pow(10, power)});
        last = tuning->validation_loss;
        first = power ? first : last;
        ck_assert(isfinite(tuning->intercept) && last <= 1.05 * tuning->baseline_loss);
        saew_tuning_free(tuning);
    }
    ck_assert_double_lt(last, 0.95 * first);
}
END_TEST

static saew_vector result(const saew_tuning *tuning, const char *name)
{
    saew_vector vector;
    ck_assert_int_eq(saew_tuning_result(tuning, name, &vector, &error), SAEW_OK);
    return vector;
}

/* Each value comes in two halves, in falling order of a huge index. */
START_TEST(sparse_rows_give_what_dense_ones_do)
{
    const uint64_t spacing = UINT64_C(1) << 60;
    uint64_t indptr[ROWS + 1] = {0}, index[2 * CELLS];
    double value[2 * CELLS];
    for (size_t k = 0; k < sizeof value / sizeof *value; k++) {
        const size_t row = k / COLUMNS / 2, column = COLUMNS - 1 - k % COLUMNS;
        index[k] = column * spacing;
        value[k] = rows.x[row * COLUMNS + column] / 2;
        indptr[row + 1] = k + 1;
    }
    const struct call how = {"lasso", .option = {{"unscaled", .number = 1}}};
    saew_tuning *dense = NULL, *sparse = NULL;
    ck_assert_int_eq(call(&dense, &how, NULL, NULL), SAEW_OK);
    rows.examples.x = (saew_matrix){ROWS, 0, indptr, {indptr[ROWS], value, index, NULL}};
    ck_assert_int_eq(call(&sparse, &how, NULL, NULL), SAEW_OK);
    const saew_vector a = result(dense, "weights"), b = result(sparse, "weights");
    ck_assert(a.size > 0 && a.size == b.size);
    for (size_t k = 0; k < a.size; k++) {
        ck_assert_uint_eq(a.index[k] * spacing, b.index[k]);
        ck_assert_double_eq_tol(a.value[k], b.value[k], 1e-3);
    }
    saew_tuning_free(dense);
    saew_tuning_free(sparse);
}
END_TEST

START_TEST(results_repeat_and_have_their_names)
{
    saew_tuning *first = NULL, *second = NULL;
    ck_assert(!call(&first, &CALLS[_i], NULL, NULL) && !call(&second, &CALLS[_i], NULL, NULL));
    const char *const of_wavelet[] = {"filter",          "levels",        "error", "penalty",
                                      "validation_loss", "baseline_loss", "folds", NULL};
    const char *const of_model[] = {
        "weights",       "intercept", "penalty", "penalties",  "validation_loss",
        "baseline_loss", "folds",     "tasks",   "task_sizes", NULL};
    const char *const *names = strcmp(CALLS[_i].method, "wavelet") ? of_model : of_wavelet;
    for (size_t k = 0; names[k]; k++) {
        const saew_vector a = result(first, names[k]), b = result(second, names[k]);
        ck_assert(a.size > 0 && a.size == b.size);
        ck_assert_mem_eq(a.value, b.value, a.size * sizeof *a.value);
    }
    saew_vector groups;
    ck_assert_int_eq(saew_tuning_result(first, "groups", &groups, &error),
                     strstr("groups tasks", CALLS[_i].method) ? SAEW_OK : SAEW_INVALID);
    saew_tuning_free(first);
    saew_tuning_free(second);
}
END_TEST

Suite *test_suite(void)
{
    const int calls = sizeof CALLS / sizeof *CALLS, regressions = 4;
    TCase *cases = tcase_create("interface");
    tcase_add_checked_fixture(cases, make_rows, release);
    tcase_add_loop_test(cases, bad_options_are_refused, 0, sizeof REFUSED / sizeof *REFUSED);
    tcase_add_loop_test(cases, bad_rows_are_refused, 0, regressions);
    tcase_add_loop_test(cases, memory_is_bounded, 0, regressions + 1);
    tcase_add_loop_test(cases, each_allocation_may_fail, 0, calls);
    tcase_add_loop_test(cases, progress_rises_and_can_cancel, 0, calls);
    tcase_add_loop_test(cases, any_budget_gives_a_model, 0, regressions);
    tcase_add_test(cases, sparse_rows_give_what_dense_ones_do);
    tcase_add_loop_test(cases, results_repeat_and_have_their_names, 0, calls);
    Suite *suite = suite_create("interface");
    suite_add_tcase(suite, cases);
    return suite;
}
