/* Time series: features and noise that change slowly from row to row. */
#include "tests/model/helpers.h"

enum {
    COLUMNS = 20,
    ROWS = 20000,
    SEEDS = 4,
};

static const double TRUTH[COLUMNS] = {1, 0, -0.7, 0, 0, 0.5};

struct series {
    uint64_t seed;
    double persistence;
    double x[COLUMNS], noise;
};

static double next_value(struct series *series, double last)
{
    const double kept = series->persistence;
    return kept * last + sqrt(1 - kept * kept) * random_normal(&series->seed);
}

static void feed(saew_model *model, struct series *series, size_t rows)
{
    int code = SAEW_OK;
    for (size_t row = 0; !code && row < rows; row++) {
        double y = series->noise = next_value(series, series->noise);
        for (size_t j = 0; j < COLUMNS; j++)
            y += TRUTH[j] * (series->x[j] = next_value(series, series->x[j]));
        const saew_examples one = {{1, COLUMNS, NULL, {COLUMNS, series->x, NULL, NULL}}, &y, NULL};
        code = saew_model_examples(model, &one, NULL, NULL);
    }
    assert_ok(code);
}

/* Told the support, least squares has this error: neighbouring rows say much the same. */
static double floor_of(double persistence)
{
    const double square = persistence * persistence;
    return 3 * (1 + square) / (1 - square) / ROWS;
}

START_TEST(like_rows_are_not_taken_for_drift)
{
    const double persistence = _i ? 0.95 : 0.8;
    double errors = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        saew_model *model = create(OPTIONS(NUMBER("layer", 0)));
        struct series series = {.seed = seed, .persistence = persistence};
        feed(model, &series, ROWS / 4);
        const uint64_t early_restarts = status_of(model).restarts;
        feed(model, &series, ROWS - ROWS / 4);
        for (size_t j = 0; j < COLUMNS; j++)
            errors += pow(weight_at(model, j) - TRUTH[j], 2);
        ck_assert_uint_le(status_of(model).restarts, early_restarts + 1);
        saew_model_free(model);
    }
    ck_assert_double_le(errors / SEEDS, 5 * floor_of(persistence));
}
END_TEST

START_TEST(a_model_saved_within_an_epoch_goes_on_the_same)
{
    static struct saved saved;
    struct series series = {.seed = 1, .persistence = 0.95};
    saew_model *model = create(OPTIONS(NUMBER("layer", 0)));
    feed(model, &series, 3000 + (size_t)_i);
    saew_model *copy = NULL;
    save(model, &saved);
    assert_ok(load(&copy, &saved, NULL));
    struct series same = series;
    feed(model, &series, 500);
    feed(copy, &same, 500);
    ck_assert_uint_eq(fingerprint(copy), fingerprint(model));
    saew_model_free(copy);
    saew_model_free(model);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("serial");
    TCase *cases = tcase_create("serial");
    tcase_add_loop_test(cases, like_rows_are_not_taken_for_drift, 0, 2);
    tcase_add_loop_test(cases, a_model_saved_within_an_epoch_goes_on_the_same, 0, 3);
    suite_add_tcase(suite, cases);
    return suite;
}
