/* Problems drawn at random. docs/benchmarks.md has the figures for many more draws. */
#include "sweep.h"
#include "tests/support/suite.h"

enum {
    DRAWS = 60
};

START_TEST(no_draw_goes_wrong_and_nearly_all_end_close_to_the_truth)
{
    int close = 0;
    for (uint64_t seed = 0; seed < DRAWS; seed++) {
        const struct outcome outcome = sweep_learn(seed);
        ck_assert_msg(!outcome_is_wrong(&outcome), "%g of the gain on %s", outcome.share,
                      outcome.draw);
        close += outcome_is_close(&outcome);
    }
    ck_assert_double_ge(close, 0.9 * DRAWS);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("sweep");
    TCase *cases = tcase_create("sweep");
    tcase_add_test(cases, no_draw_goes_wrong_and_nearly_all_end_close_to_the_truth);
    suite_add_tcase(suite, cases);
    return suite;
}
