/* Gradients with no fresh noise: of an exact function, or of the same rows over and over. */
#include <string.h>

#include "loss/loss.h"
#include "saew.h"
#include "tests/support/random.h"
#include "tests/support/suite.h"

enum {
    COLUMNS = 12,
    ROWS = 120,
    SEEDS = 4,
};

static const double TRUTH[COLUMNS] = {0, 1, 0, 0, -0.5, 0, 0, 0, 2};

struct problem {
    uint64_t seed;
    struct loss loss;
    bool coupled;
    size_t batches;
    double x[ROWS][COLUMNS], y[ROWS];
};

/* Writes the gradient of a round at a point, and returns its count. */
typedef uint64_t gradient_at(struct problem *problem, size_t round, const double *point,
                             double *gradient);

static double dot(const double *a, const double *b)
{
    double sum = 0;
    for (size_t j = 0; j < COLUMNS; j++)
        sum += a[j] * b[j];
    return sum;
}

static void draw_row(struct problem *problem, size_t row)
{
    for (size_t j = 0; j < COLUMNS; j++)
        problem->x[row][j] = random_normal(&problem->seed);
    const double margin = dot(problem->x[row], TRUTH);
    problem->y[row] = problem->loss.kind == LOSS_LOGISTIC
                          ? random_uniform(&problem->seed) < 1 / (1 + exp(-margin))
                          : margin + 0.1 * random_normal(&problem->seed);
}

static uint64_t sum_rows(const struct problem *problem, size_t first, size_t count,
                         const double *point, double *gradient)
{
    memset(gradient, 0, COLUMNS * sizeof *gradient);
    for (size_t row = first; row < first + count; row++) {
        const double *x = problem->x[row];
        const double slope = loss_slope(problem->loss, dot(x, point), problem->y[row]);
        for (size_t j = 0; j < COLUMNS; j++)
            gradient[j] += slope * x[j];
    }
    return count;
}

static void learn(struct problem *problem, gradient_at *function, size_t rounds, double *weights)
{
    saew_model *model = NULL;
    double values[COLUMNS];
    const saew_vector gradient = {.size = COLUMNS, .value = values};
    saew_vector vector;
    int code = saew_model_new(&model, NULL, 0, NULL);
    for (size_t round = 0; !code && round < rounds; round++)
        if (!(code = saew_model_point(model, &gradient, &vector, NULL)))
            code = saew_model_gradient(model, &gradient,
                                       function(problem, round, vector.value, values),
                                       saew_model_version(model), NULL);
    ck_assert_int_eq(code, SAEW_OK);
    double intercept = 0;
    ck_assert_int_eq(saew_model_estimate(model, &vector, &intercept, NULL), SAEW_OK);
    memset(weights, 0, COLUMNS * sizeof *weights);
    for (size_t i = 0; i < vector.size; i++)
        weights[vector.index[i]] = vector.value[i];
    saew_model_free(model);
}

static uint64_t quadratic(struct problem *problem, size_t round, const double *point,
                          double *gradient)
{
    (void)round;
    for (size_t j = 0; j < COLUMNS; j++)
        gradient[j] = 2.2 * (point[j] - TRUTH[j]);
    for (size_t j = 1; problem->coupled && j < COLUMNS; j++) {
        gradient[j] -= point[j - 1] - TRUTH[j - 1];
        gradient[j - 1] -= point[j] - TRUTH[j];
    }
    return 1;
}

START_TEST(an_exact_function_is_minimised_and_stays_so)
{
    for (size_t rounds = 1500; rounds < 20000; rounds *= 10) {
        double weights[COLUMNS];
        learn(&(struct problem){.coupled = _i}, quadratic, rounds, weights);
        for (size_t j = 0; j < COLUMNS; j++)
            ck_assert_double_eq_tol(weights[j], TRUTH[j], 0.01);
    }
}
END_TEST

static uint64_t next_batch(struct problem *problem, size_t round, const double *point,
                           double *gradient)
{
    const size_t count = ROWS / problem->batches;
    return sum_rows(problem, round % problem->batches * count, count, point, gradient);
}

START_TEST(the_same_few_batches_lead_to_their_optimum)
{
    struct problem problem = {.seed = (uint64_t)_i,
                              .loss.kind = _i % 2 ? LOSS_LOGISTIC : LOSS_SQUARED,
                              .batches = _i < 2 * 4 ? 1 + (size_t)_i / 2 : 1};
    for (size_t row = 0; row < ROWS; row++)
        draw_row(&problem, row);
    double weights[COLUMNS];
    double slopes[COLUMNS];
    learn(&problem, next_batch, 3000, weights);
    sum_rows(&problem, 0, ROWS, weights, slopes);
    for (size_t j = 0; j < COLUMNS; j++)
        ck_assert_double_eq_tol(slopes[j] / ROWS, 0, 0.02);
}
END_TEST

/* As when a producer is first tried out with a constant. */
static uint64_t constant_then_rows(struct problem *problem, size_t round, const double *point,
                                   double *gradient)
{
    draw_row(problem, 0);
    sum_rows(problem, 0, 1, point, gradient);
    for (size_t j = 0; round < 20 && j < COLUMNS; j++)
        gradient[j] = (double)(j % 3);
    return 1;
}

START_TEST(fresh_rows_after_repeats_are_learned_as_well_as_ever)
{
    double weights[COLUMNS];
    learn(&(struct problem){.seed = (uint64_t)_i}, constant_then_rows, 4000, weights);
    for (size_t j = 0; j < COLUMNS; j++)
        ck_assert_double_eq_tol(weights[j], TRUTH[j], 4 * 0.1 / sqrt(4000));
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("repeats");
    TCase *cases = tcase_create("repeats");
    tcase_add_loop_test(cases, an_exact_function_is_minimised_and_stays_so, 0, 2);
    tcase_add_loop_test(cases, the_same_few_batches_lead_to_their_optimum, 0, 16);
    tcase_add_loop_test(cases, fresh_rows_after_repeats_are_learned_as_well_as_ever, 0, 3 * SEEDS);
    suite_add_tcase(suite, cases);
    return suite;
}
