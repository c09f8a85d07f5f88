/* Quick seeded simulations that guard the accuracy. An error of 1 is as good as knowing the
 * support. */
#include <stdlib.h>

#include "planted.h"
#include "tests/support/random.h"
#include "tests/support/suite.h"

#define LOGISTIC .loss = {LOSS_LOGISTIC, 0}
#define QUANTILE .loss = {LOSS_QUANTILE, 0.8}

enum {
    SEEDS = 7
};

/* The worst seed may be this many times the limit on the median. */
static const double WORST = 8;

static const struct shape SHAPES[] = {
    {"precise", 2000, 200, 5, 1, 0.1, .limit = 3},
    {"correlated", 5000, 100, 10, 5, 1, .correlation = 0.5, .limit = 2.5},
    {"collinear", 5000, 100, 5, 3, 1, .correlation = 0.9, .limit = 4},
    {"unscaled", 5000, 100, 5, 3, 1, .decades = 4, .limit = 2.5},
    {"uncentred", 5000, 30, 5, 3, 1, .mean = 10, .limit = 4},
    {"far from centred", 5000, 30, 5, 3, 1, .mean = 1000, .limit = 4},
    {"logistic", 5000, 100, 5, 3, 1, LOGISTIC, .limit = 2.5},
    {"quantile", 5000, 100, 5, 1, 0.1, QUANTILE, .limit = 2.5},
    {"one column", 1000, 1, 1, 2, 1, .limit = 2.5},
    {"large labels", 2000, 100, 5, 1, 0.1, .label_unit = 1e6, .limit = 3},
    {"small labels", 2000, 100, 5, 1, 0.1, .label_unit = 1e-6, .limit = 3},
    {"large features", 2000, 100, 5, 1, 0.1, .unit = 1e6, .limit = 3},
    {"small features", 2000, 100, 5, 1, 0.1, .unit = 1e-6, .limit = 3},
    {"quantile, small labels", 5000, 50, 5, 1, 0.1, QUANTILE, .label_unit = 1e-6, .seeds = 31,
     .limit = 2.5},
    {"logistic, small features", 5000, 50, 5, 3, 1, LOGISTIC, .unit = 1e-6, .limit = 2.5},
    {"8 batches in flight", 40000, 30, 5, 3, 1, .batch = 32, .in_flight = 8, .limit = 3},
    {"64 in flight", 40000, 30, 5, 3, 1, LOGISTIC, .batch = 4, .in_flight = 64, .limit = 3},
    {"256 rows in flight", 20000, 30, 5, 3, 1, .in_flight = 256, .limit = 4},
    {"300 large batches", 76800, 20, 5, 3, 1, .batch = 256, .limit = 4},
    {"2,000 rows in flight", 200000, 20, 5, 3, 1, .batch = 20, .in_flight = 100, .limit = 12},
    {"8 batches in flight, little noise", 40000, 30, 5, 3, 0.001, .batch = 32, .in_flight = 8,
     .limit = 10},
    {"60 correlated weights", 10000, 150, 60, 30, 1, .correlation = 0.8, .limit = 3},
};

START_TEST(it_is_nearly_as_good_as_knowing_the_support)
{
    const struct shape shape = SHAPES[_i];
    const struct errors errors = planted_errors(shape, shape.seeds ? shape.seeds : SEEDS);
    ck_assert_msg(errors.median <= shape.limit && errors.worst <= WORST * shape.limit,
                  "%s: median %g, worst %g", shape.name, errors.median, errors.worst);
    ck_assert_double_le(errors.median_nonzero, 1.5 * (double)shape.nonzero + (shape.mean != 0));
}
END_TEST

START_TEST(pure_noise_gives_a_nearly_empty_estimate)
{
    const struct shape shape = {"noise", 3000, 200, 0, 0, .noise = 1};
    ck_assert_double_le(planted_errors(shape, SEEDS).median_nonzero, 1);
}
END_TEST

START_TEST(it_recovers_after_the_truth_changes)
{
    const struct shape shape = {"drift", 5000, _i ? 30 : 50, 5, 3, 1, .mean = _i ? 1000 : 0};
    double errors = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct planted planted;
        planted_start(&planted, shape, seed);
        planted_learn(&planted, 3 * shape.rows);
        planted_new_truth(&planted);
        planted_learn(&planted, shape.rows);
        errors += planted_error(&planted);
        saew_model_free(planted.model);
    }
    ck_assert_double_le(errors / SEEDS, 5);
}
END_TEST

enum {
    GROUPS = 6,
    LEVELS = 12,
    ONE_HOT = 1 + GROUPS * LEVELS
};

/* An intercept, and one level of each group. The first groups have two levels, so that they add up
 * to the intercept exactly; the others have rare levels. Returns the true margin. */
static double draw_one_hot(uint64_t *seed, size_t *column)
{
    double margin = -2;
    column[0] = 0;
    for (size_t group = 0; group < GROUPS; group++) {
        size_t level = 0;
        while (level + 1 < (group < 2 ? 2 : LEVELS) && random_below(seed, 2))
            level++;
        column[group + 1] = 1 + group * LEVELS + level;
        margin += group % 2 ? 0 : (double)(level % 3) - 0.5;
    }
    return margin;
}

static double one_hot_margin(const double *weights, const size_t *column)
{
    double margin = 0;
    for (size_t i = 0; i <= GROUPS; i++)
        margin += weights[column[i]];
    return margin;
}

static double one_hot_excess(saew_model *model, uint64_t *seed)
{
    const struct loss loss = {LOSS_LOGISTIC, 0};
    const int rows = 5000;
    saew_vector estimate;
    double weights[ONE_HOT] = {0};
    double excess = 0;
    ck_assert_int_eq(saew_model_estimate(model, &estimate, &excess, NULL), SAEW_OK);
    for (size_t i = 0; i < estimate.size; i++)
        weights[estimate.index[i]] = estimate.value[i];
    for (int row = 0; row < rows; row++) {
        size_t column[GROUPS + 1];
        const double truth = draw_one_hot(seed, column);
        const double margin = one_hot_margin(weights, column);
        const double p = 1 / (1 + exp(-truth));
        excess += p * (loss_value(loss, margin, 1) - loss_value(loss, truth, 1)) +
                  (1 - p) * (loss_value(loss, margin, 0) - loss_value(loss, truth, 0));
    }
    return excess / rows;
}

/* Exact dependence, rare features and sums of a few rows are each a trap for the whitening. */
START_TEST(one_hot_groups_are_learned_from_sums_of_any_size)
{
    const size_t batches[] = {1, 4, 32};
    const size_t batch = batches[_i % 3];
    uint64_t seed = (uint64_t)_i;
    saew_model *model = NULL;
    int code = saew_model_new(&model, NULL, 0, NULL);
    for (size_t row = 0; !code && row < 32000; row += batch) {
        double gradient[ONE_HOT] = {0};
        const saew_vector sum = {.size = ONE_HOT, .value = gradient};
        saew_vector point;
        code = saew_model_point(model, &sum, &point, NULL);
        for (size_t i = 0; !code && i < batch; i++) {
            size_t column[GROUPS + 1];
            const double label =
                random_uniform(&seed) < 1 / (1 + exp(-draw_one_hot(&seed, column)));
            const double margin = one_hot_margin(point.value, column);
            for (size_t k = 0; k <= GROUPS; k++)
                gradient[column[k]] += loss_slope((struct loss){LOSS_LOGISTIC, 0}, margin, label);
        }
        code =
            code ? code : saew_model_gradient(model, &sum, batch, saew_model_version(model), NULL);
    }
    ck_assert_int_eq(code, SAEW_OK);
    ck_assert_double_le(one_hot_excess(model, &seed), 0.004);
    saew_model_free(model);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("accuracy");
    TCase *cases = tcase_create("accuracy");
    tcase_add_loop_test(cases, it_is_nearly_as_good_as_knowing_the_support, 0,
                        sizeof SHAPES / sizeof *SHAPES);
    tcase_add_test(cases, pure_noise_gives_a_nearly_empty_estimate);
    tcase_add_loop_test(cases, it_recovers_after_the_truth_changes, 0, 2);
    tcase_add_loop_test(cases, one_hot_groups_are_learned_from_sums_of_any_size, 0, 9);
    suite_add_tcase(suite, cases);
    return suite;
}
