/* The parts of the `auto` schedule that hold a few numbers, each on its own. */
#include <string.h>

#include "saew/auto/ball.h"
#include "saew/auto/clipping.h"
#include "saew/auto/health.h"
#include "saew/auto/memory.h"
#include "saew/auto/scale.h"
#include "tests/model/helpers.h"

static const struct experts_prior THREE = {.count = 3, .favourite = 2, .fall = 0.5};

START_TEST(experts_start_at_their_prior_and_return_to_it)
{
    struct experts experts;
    experts_init(&experts, &THREE);
    for (int pass = 0; pass < 2; pass++) {
        for (size_t k = 0; k < 3; k++)
            ck_assert_double_eq_tol(experts.weight[k],
                                    exp(0.5 * (double)k) / (1 + exp(0.5) + exp(1)), 1e-12);
        experts_update(&experts, VALUES(0, 3, 1), 1);
        experts_forget(&experts, 0);
    }
}
END_TEST

START_TEST(experts_follow_the_best_and_drop_a_bold_one_wholly)
{
    struct experts experts;
    experts_init(&experts, &THREE);
    for (int step = 0; step < 1000; step++)
        experts_update(&experts, VALUES(1, 0, 1), 1);
    ck_assert_double_gt(experts.weight[1], 0.99);
    ck_assert_double_eq(experts.weight[2], 0);
    ck_assert_double_eq_tol(experts_mix(&experts, VALUES(1, 1, INFINITY)), 1, 1e-12);

    for (int step = 0; step < 100; step++)
        experts_update(&experts, VALUES(1, 1, 0), 1);
    ck_assert_double_gt(experts.weight[2], 0.99);
}
END_TEST

START_TEST(one_wild_slope_moves_the_experts_little)
{
    struct experts experts;
    experts_init(&experts, &THREE);
    experts_update(&experts, VALUES(1e100, 0, 0), 1);
    ck_assert_double_gt(experts.weight[0], 0.03);
}
END_TEST

/* The gain is that of the variance of normal values, which is 1. */
START_TEST(a_scale_finds_a_variance_from_a_million_times_off)
{
    const double guess[] = {1e-6, 1, 1e6};
    for (size_t i = 0; i < COUNT(guess); i++) {
        uint64_t seed = 1;
        struct scale scale = {.value = guess[i]};
        for (int step = 1; step <= 3000; step++) {
            scale_update(&scale, (pow(random_normal(&seed), 2) / scale.value - 1) / 2, 0.5);
            if (step == 200)
                ck_assert_double_lt(fabs(log(scale.value)), log(2));
        }
        ck_assert_double_eq_tol(scale.value, 1, 0.25);
    }
}
END_TEST

START_TEST(a_scale_stays_finite_and_positive)
{
    struct scale scale = {.value = 2};
    scale_update(&scale, NAN, 1);
    scale_update(&scale, INFINITY, 1);
    ck_assert_double_eq(scale.value, 2);
    for (int sign = -1; sign <= 1; sign += 2) {
        for (int step = 0; step < 2000; step++)
            scale_update(&scale, sign, 1);
        ck_assert(isnormal(scale.value * scale.value) && sign * log(scale.value) > 100);
    }
}
END_TEST

START_TEST(the_ball_bounds_the_step_and_shrinks_when_the_centre_rests)
{
    struct ball ball;
    ball_init(&ball);
    ball_open(&ball, 100, 1000, 3);
    ck_assert_double_ge(ball.radius, 100);
    ck_assert_double_eq_tol(ball_share(&ball) * 1000, ball.radius, 1e-9);
    for (int session = 0; session < 10; session++) {
        const double former = ball.radius;
        ball_open(&ball, 0, 1, 3);
        ck_assert(ball.radius < former && ball.radius >= former / 2);
        ck_assert_double_eq(ball_share(&ball), 1);
    }
    ck_assert_double_lt(ball.radius, 10);
}
END_TEST

START_TEST(the_ball_takes_back_a_step_that_goes_uphill)
{
    struct ball ball;
    ball_init(&ball);
    ball_open(&ball, 0, 1, 3);
    ball_update(&ball, -1, 1, true);
    ck_assert_double_eq(ball_share(&ball), 1);
    for (int epoch = 0; epoch < 20; epoch++)
        ball_update(&ball, 1, 1, false);
    ck_assert(ball.reach == 1 && ball_share(&ball) == 0);

    ball_open(&ball, 0, 1, 3);
    ball_update(&ball, 1, 0, true);
    ck_assert_double_eq(ball_share(&ball), 0.25);
}
END_TEST

/* The cut of a gradient whose squares are this many times the usual ones, in a young model. */
static double cut_of(struct clipping *clipping, double squares, double count)
{
    struct lesson lesson = {.count = count};
    clipping_judge(clipping, (struct size_sums){log2(squares), 1, true}, &lesson);
    return lesson.cut;
}

START_TEST(clipping_cuts_any_outlier_to_one_size)
{
    struct clipping mild = {0};
    struct clipping wild = {0};
    ck_assert_double_eq(cut_of(&mild, 1, 1), 1);
    ck_assert_double_eq(cut_of(&mild, 1000, 1000), 1);
    ck_assert_uint_eq(mild.clipped, 0);
    const double size = 1e3 * cut_of(&mild, 1e6, 1);
    ck_assert(size > 1 && size < 10);
    ck_assert_double_eq_tol(1e9 * cut_of(&wild, 1e18, 1), size, 1e-9);
    ck_assert_uint_eq(mild.clipped, 1);
    ck_assert(!clipping_is_sustained(&mild));
}
END_TEST

START_TEST(clipping_lets_in_outliers_that_come_back)
{
    struct clipping clipping = {0};
    for (int step = 0; step < 12; step++)
        cut_of(&clipping, 1e6, 1);
    ck_assert_double_eq(cut_of(&clipping, 1e6, 1), 1);
    ck_assert(clipping_is_sustained(&clipping));
    clipping_forget(&clipping, 0, 1);
    ck_assert_double_lt(cut_of(&clipping, 1e6, 1), 0.01);
}
END_TEST

static const struct session_summary CALM = {.rows = 60,
                                            .fresh_rows = 60,
                                            .fresh_gradients = 60,
                                            .largest_chi_squared = 5,
                                            .mean_chi_squared = 1,
                                            .sustained = true,
                                            .level = 1,
                                            .growth = 1,
                                            .dispersion = 1};

static struct memory memory_of(double rows)
{
    struct memory memory;
    memory_init(&memory);
    memory_add(&memory, rows, 1, true);
    return memory;
}

START_TEST(memory_tells_the_changes_apart)
{
    const struct memory memory = memory_of(1000);
    const struct memory young = memory_of(100);
    struct session_summary session = CALM;
    ck_assert_int_eq(memory_detect(&memory, &session), NO_CHANGE);
    session.largest_chi_squared = 100;
    ck_assert_int_eq(memory_detect(&memory, &session), DRIFT);
    ck_assert_int_eq(memory_detect(&young, &session), NO_CHANGE);
    session = CALM;
    session.growth = 100;
    ck_assert_int_eq(memory_detect(&memory, &session), SURGE);
    session.sustained = false;
    ck_assert_int_eq(memory_detect(&memory, &session), NO_CHANGE);
    session = CALM;
    session.dispersion = 0.01;
    ck_assert_int_eq(memory_detect(&memory, &session), SLUMP);
}
END_TEST

START_TEST(memory_fades_slowly_until_a_change)
{
    struct memory memory = memory_of(1000);
    const double calm = memory_discount(&memory, &CALM);
    ck_assert(calm > 0.95 && calm < 1);
    ck_assert_double_eq_tol(memory.rows, 1000 * calm, 1e-9);

    struct session_summary session = CALM;
    session.level = 0.1;
    ck_assert_double_lt(memory_discount(&memory, &session), 0.8);
    session.one_sided = true;
    ck_assert_double_eq(memory_discount(&memory, &session), calm);
    ck_assert_uint_eq(memory.restarts, 0);

    session.largest_chi_squared = 100;
    memory_discount(&memory, &session);
    ck_assert(memory.rows < session.rows && memory.age < session.rows);
    ck_assert_uint_eq(memory.restarts, 1);
}
END_TEST

START_TEST(memory_learns_how_correlated_the_rows_are)
{
    struct memory memory = memory_of(1000);
    struct session_summary session = CALM;
    session.mean_chi_squared = 5;
    for (int i = 0; i < 50; i++)
        memory_discount(&memory, &session);
    ck_assert_double_eq_tol(memory.inflation, 5, 0.01);
    session.largest_chi_squared = 100;
    ck_assert_int_eq(memory_detect(&memory, &session), NO_CHANGE);
}
END_TEST

static void live(struct health *health, int sessions, bool too_old, bool restarted, bool stalled)
{
    for (int session = 0; session < sessions; session++) {
        for (int gradient = 0; gradient < 10; gradient++)
            health_gradient(health, too_old);
        health_session(health, restarted, stalled);
    }
}

START_TEST(health_warns_of_a_fault_only_while_it_lasts)
{
    const char *words[] = {"too old", "restarting", "no progress"};
    for (size_t fault = 0; fault < COUNT(words); fault++) {
        struct health health = {0};
        live(&health, 2, fault == 0, fault == 1, fault == 2);
        ck_assert_ptr_null(health_warning(&health));
        live(&health, 100, fault == 0, fault == 1, fault == 2);
        ck_assert(health_warning(&health) && strstr(health_warning(&health), words[fault]));
        live(&health, 2000, false, false, false);
        ck_assert_ptr_null(health_warning(&health));
    }
}
END_TEST

SUITE("parts", experts_start_at_their_prior_and_return_to_it,
      experts_follow_the_best_and_drop_a_bold_one_wholly, one_wild_slope_moves_the_experts_little,
      a_scale_finds_a_variance_from_a_million_times_off, a_scale_stays_finite_and_positive,
      the_ball_bounds_the_step_and_shrinks_when_the_centre_rests,
      the_ball_takes_back_a_step_that_goes_uphill, clipping_cuts_any_outlier_to_one_size,
      clipping_lets_in_outliers_that_come_back, memory_tells_the_changes_apart,
      memory_fades_slowly_until_a_change, memory_learns_how_correlated_the_rows_are,
      health_warns_of_a_fault_only_while_it_lasts)
