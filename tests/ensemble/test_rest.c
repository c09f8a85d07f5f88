/* The AdaGrad learners rest on a long stream with a sparse truth, and wake when it changes. */
#include <stdlib.h>

#include "feed.h"
#include "tests/support/random.h"
#include "tests/support/suite.h"

enum {
    FEATURES = 20000,
    WIDTH = 60,
    LONG_ROWS = 20000,
};

/* Feeds rows whose label is `effect` times their first value, plus noise of 0.75. The other values
 * are of rare features. Returns the mean squared error of the predictions. */
static double feed(saew_model *model, uint64_t seed, size_t rows, double effect)
{
    double squares = 0;
    for (size_t i = 0; i < rows; i++) {
        uint64_t index[WIDTH];
        double value[WIDTH];
        for (size_t k = 0; k < WIDTH; k++) {
            index[k] = k ? 1 + random_below(&seed, FEATURES) : 0;
            value[k] = random_normal(&seed);
        }
        const double y = effect * value[0] + 0.75 * random_normal(&seed);
        const saew_examples row = {
            {1, 0, (const uint64_t[]){0, WIDTH}, {WIDTH, value, index, NULL}}, &y, NULL};
        double prediction = 0;
        EXPECT(saew_model_examples(model, &row, &prediction, NULL) == SAEW_OK);
        squares += (prediction - y) * (prediction - y);
    }
    return squares / (double)rows;
}

static bool rests(const saew_model *model)
{
    const struct model_status status = status_of(model);
    double share = 0;
    for (size_t k = 0; k < status.candidate_count; k++)
        share += strstr(status.candidate[k].name, "adagrad") ? status.candidate[k].weight : 0;
    return share == 0;
}

static saew_model *resting_model(uint64_t seed)
{
    saew_model *model = model_for(LOSS_SQUARED, NULL);
    feed(model, seed, LONG_ROWS, 1);
    for (size_t more = 0; more < 1000 && !rests(model); more++)
        feed(model, 1000 * seed + more, 10, 1);
    ck_assert(rests(model));
    return model;
}

START_TEST(a_steady_stream_rests_most_of_the_time_and_not_for_good)
{
    saew_model *model = resting_model(1);
    size_t resting = 0;
    double loss = 0;
    for (uint64_t stretch = 0; stretch < 100; stretch++) {
        loss += feed(model, 100 + stretch, 200, 1) / 100;
        resting += rests(model);
    }
    ck_assert(resting > 60 && resting < 95);
    ck_assert_double_lt(loss, 0.59);
    saew_model_free(model);
}
END_TEST

/* The old truth has a loss of 4.6 after the change. */
START_TEST(a_change_ends_a_rest_at_once)
{
    saew_model *model = resting_model(2 + (uint64_t)_i);
    feed(model, 7, 40, -1);
    ck_assert(!rests(model));
    feed(model, 8, 1000, -1);
    ck_assert_double_lt(feed(model, 9, 1000, -1), 2.5);
    saew_model_free(model);
}
END_TEST

START_TEST(a_model_saved_in_a_rest_goes_on_alike)
{
    saew_model *model = resting_model(5), *loaded = NULL;
    feed(model, 6, 333, 1);
    struct bytes bytes = saved(model);
    ck_assert_int_eq(saew_model_load(&loaded, bytes_read, &bytes, NULL), SAEW_OK);
    ck_assert(rests(loaded));
    ck_assert_double_eq(feed(loaded, 7, 9000, 1), feed(model, 7, 9000, 1));
    assert_same_state(model, loaded);
    free(bytes.data);
    saew_model_free(model);
    saew_model_free(loaded);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("rest");
    tcase_add_test(tests, a_steady_stream_rests_most_of_the_time_and_not_for_good);
    tcase_add_loop_test(tests, a_change_ends_a_rest_at_once, 0, 2);
    tcase_add_test(tests, a_model_saved_in_a_rest_goes_on_alike);
    Suite *suite = suite_create("ensemble rest");
    suite_add_tcase(suite, tests);
    return suite;
}
