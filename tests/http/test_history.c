/* A model's history over more time than a test of the daemon could wait for. */
#include <jansson.h>
#include <stdlib.h>

#include "daemon/base/units.h"
#include "daemon/http/history.h"
#include "tests/support/suite.h"

static struct entry *entry;

static void set_up(void)
{
    saew_model *model = NULL;
    ck_assert_int_eq(saew_model_new(&model, NULL, 0, NULL), SAEW_OK);
    entry = entry_new(model);
    ck_assert_ptr_nonnull(entry);
}

static void tear_down(void)
{
    entry_free(entry);
}

static void learn_at(uint64_t time)
{
    const saew_vector gradient = {.size = 1, .value = &(double){1}};
    ck_assert_int_eq(
        saew_model_gradient(entry->model, &gradient, 1, saew_model_version(entry->model), NULL),
        SAEW_OK);
    history_update(entry, time);
}

static json_t *samples_at(uint64_t time)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    history_write(entry->history, time, out);
    ck_assert_int_eq(fclose(out), 0);
    json_t *samples = json_loads(text, 0, NULL);
    ck_assert_msg(json_is_array(samples), "%s", text);
    free(text);
    return samples;
}

static void expect_sample(const json_t *samples, size_t place, double age, json_int_t step)
{
    const json_t *sample = json_array_get(samples, place);
    ck_assert_double_eq(json_number_value(json_array_get(sample, 0)), age);
    ck_assert_int_eq(json_integer_value(json_array_get(sample, 1)), step);
}

START_TEST(the_last_300_seconds_of_learning_are_kept)
{
    for (uint64_t half = 0; half < 2000; half++)
        learn_at(half * SECOND / 2);
    json_t *samples = samples_at(1000 * SECOND);
    ck_assert_uint_eq(json_array_size(samples), 300);
    for (size_t place = 0; place < 300; place++)
        expect_sample(samples, place, 299.5 - (double)place, 1402 + 2 * (json_int_t)place);
    json_decref(samples);
}
END_TEST

START_TEST(a_model_at_rest_adds_nothing)
{
    history_update(entry, SECOND);
    ck_assert_ptr_null(entry->history);
    learn_at(2 * SECOND);
    history_update(entry, 50 * SECOND);
    json_t *samples = samples_at(60 * SECOND);
    ck_assert_uint_eq(json_array_size(samples), 1);
    expect_sample(samples, 0, 58, 1);
    json_decref(samples);
}
END_TEST

Suite *test_suite(void)
{
    TCase *cases = tcase_create("history");
    tcase_add_checked_fixture(cases, set_up, tear_down);
    tcase_add_test(cases, the_last_300_seconds_of_learning_are_kept);
    tcase_add_test(cases, a_model_at_rest_adds_nothing);
    Suite *suite = suite_create("history");
    suite_add_tcase(suite, cases);
    return suite;
}
