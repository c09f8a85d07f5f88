/* The wavelet's lattice, starts and hypergradient. test_signals.py holds it against PyWavelets. */
#include "planted.h"
#include "tests/support/random.h"
#include "tests/support/suite.h"
#include "tune/wavelet/daubechies.h"
#include "tune/wavelet/sparsity.h"

enum {
    LENGTH = 24,
    SIGNALS = 5,
};

static struct lattice random_lattice(size_t angles)
{
    struct lattice lattice = {.angles = angles};
    uint64_t state = angles;
    for (size_t k = 0; k < angles; k++)
        lattice.angle[k] = random_normal(&state);
    return lattice;
}

/* Also that the filter comes back from its own lattice, well enough for a start. */
static void expect_orthogonal(const double *filter, size_t taps)
{
    const struct lattice lattice = lattice_of(filter, taps);
    double again[MOST_TAPS], sum = 0;
    lattice_filter(&lattice, again);
    for (size_t shift = 0; shift < taps; shift += 2) {
        double product = 0;
        for (size_t k = 0; k + shift < taps; k++)
            product += filter[k] * filter[k + shift];
        ck_assert_double_eq_tol(product, shift == 0, 1e-10);
    }
    for (size_t k = 0; k < taps; k++) {
        sum += filter[k];
        ck_assert_double_eq_tol(again[k], filter[k], 1e-4);
    }
    ck_assert_double_eq_tol(sum, M_SQRT2, 1e-10);
}

START_TEST(any_angles_give_an_orthogonal_filter)
{
    const struct lattice lattice = random_lattice((size_t)_i);
    double filter[MOST_TAPS] = {0};
    lattice_filter(&lattice, filter + 1);
    expect_orthogonal(filter + 1, lattice_taps(&lattice));
    expect_orthogonal(filter, lattice_taps(&lattice) + 2);
}
END_TEST

START_TEST(each_phase_has_the_vanishing_moments)
{
    const size_t taps = 2 * (size_t)_i;
    double filter[MOST_TAPS], last_first = 0;
    for (size_t phase = 0; phase < daubechies_phases(taps); phase++) {
        daubechies_filter(taps, phase, filter);
        expect_orthogonal(filter, taps);
        ck_assert_double_gt(fabs(filter[0] - last_first), 1e-9);
        last_first = filter[0];
        for (int power = 0; power < _i; power++) {
            double moment = 0;
            for (size_t k = 0; k < taps; k++)
                moment += (k % 2 ? -1 : 1) * filter[k] * pow((double)k / (double)taps, power);
            ck_assert_double_eq_tol(moment, 0, 1e-12);
        }
    }
}
END_TEST

/* The longer filters wrap round the last level more than once. */
START_TEST(the_hypergradient_matches_finite_differences)
{
    struct planted rows =
        planted_new((struct shape){.rows = SIGNALS, .columns = LENGTH, .weighted = true}, 1);
    const struct tune_settings settings = {0};
    struct run run = run_begin(&settings, NULL);
    struct signals signals;
    struct sparsity sparsity;
    ck_assert(!signals_load(&signals, &run, &rows.examples, 0));
    ck_assert(!sparsity_new(&sparsity, &run, SIGNALS, LENGTH, 3, 0.3));
    struct lattice lattice = random_lattice((size_t)_i);
    double gradient[MOST_ANGLES], unused[MOST_ANGLES];
    const double step = 1e-7;
    sparsity_needed(&sparsity, &lattice, signals);
    sparsity_loss(&sparsity, &lattice, signals, gradient);
    ck_assert_double_gt(fabs(gradient[0]), 1e-4);
    for (size_t k = 0; k < lattice.angles; k++) {
        lattice.angle[k] += step;
        const double above = sparsity_loss(&sparsity, &lattice, signals, unused);
        lattice.angle[k] -= 2 * step;
        const double below = sparsity_loss(&sparsity, &lattice, signals, unused);
        lattice.angle[k] += step;
        ck_assert_double_eq_tol((above - below) / (2 * step), gradient[k], 1e-6);
    }
    ck_assert_int_eq(run_end(&run), SAEW_OK);
    planted_free(&rows);
}
END_TEST

START_TEST(sparse_rows_are_signals_with_zeros_and_other_lengths_are_refused)
{
    const struct tune_settings settings = {0};
    saew_error error;
    struct run run = run_begin(&settings, &error);
    struct signals signals;
    saew_examples rows = {
        .x = {2, 0, (uint64_t[]){0, 2, 3}, {3, (double[]){7, 8, 9}, (uint64_t[]){3, 1, 0}, NULL}},
        .weight = (double[]){1, 0}};
    ck_assert(!signals_load(&signals, &run, &rows, 0));
    ck_assert(signals.count == 1 && signals.length == 4);
    for (size_t k = 0; k < 4; k++)
        ck_assert_double_eq(signals.value[k], ((double[]){0, 8, 0, 7})[k]);
    ck_assert_int_eq(signals_load(&signals, &run, &rows, 2), SAEW_INVALID);
    ck_assert_str_eq(error.message, "index[0] is past the end of a signal");
    run.code = SAEW_OK;
    rows.x = (saew_matrix){2, 1, NULL, {2, (double[]){7, 8}, NULL, NULL}};
    signals_load(&signals, &run, &rows, 4);
    ck_assert_str_eq(error.message, "the rows have 1 values, and a signal has 4");
    ck_assert_int_eq(run_end(&run), SAEW_INVALID);
}
END_TEST

Suite *test_suite(void)
{
    TCase *cases = tcase_create("wavelet");
    tcase_add_loop_test(cases, any_angles_give_an_orthogonal_filter, 0, MOST_ANGLES);
    tcase_add_loop_test(cases, each_phase_has_the_vanishing_moments, 2, MOST_TAPS / 2 + 1);
    tcase_add_loop_test(cases, the_hypergradient_matches_finite_differences, 1, MOST_ANGLES + 1);
    tcase_add_test(cases, sparse_rows_are_signals_with_zeros_and_other_lengths_are_refused);
    Suite *suite = suite_create("wavelet");
    suite_add_tcase(suite, cases);
    return suite;
}
