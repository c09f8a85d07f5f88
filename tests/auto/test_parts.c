/* The parts of the `auto` schedule that hold a few numbers, each on its own. */
#include <string.h>

#include "saew/auto/ball.h"
#include "saew/auto/clipping.h"
#include "saew/auto/health.h"
#include "saew/auto/memory.h"
#include "saew/auto/sample.h"
#include "saew/auto/scale.h"
#include "saew/auto/work.h"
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

static struct ball first_ball(void)
{
    struct ball ball;
    ball_init(&ball);
    ball_begin(&ball, 1);
    return ball;
}

START_TEST(the_ball_grows_while_it_binds_and_shrinks_when_the_centre_rests)
{
    struct ball ball = first_ball();
    for (int session = 0; session < 5; session++) {
        const double former = ball.radius;
        ball_aim(&ball, 1e6);
        ck_assert_double_eq_tol(ball.reach * 1e6, ball.radius, 1e-9);
        ck_assert(!ball_close(&ball, ball.radius, -5) && ball.radius >= 3 * former);
    }
    for (int session = 0; session < 10; session++) {
        const double former = ball.radius;
        ball_aim(&ball, 1e-6);
        ck_assert_double_eq(ball.reach, 1);
        ck_assert(!ball_close(&ball, 1e-6, 0) && ball.radius == former / 2);
    }
    ck_assert_double_eq(ball_tail_dispersion(&ball, 1e-9, 100), 1e-9);
    ck_assert_double_lt(ball_tail_dispersion(&ball, 1e9, 100), 100 * ball.radius);
}
END_TEST

START_TEST(the_ball_halves_after_an_overshoot_and_grows_back_slowly)
{
    struct ball ball = first_ball();
    ck_assert(ball_close(&ball, 0.4, 5));
    ck_assert_double_eq(ball.radius, 0.2);
    ck_assert(!ball_close(&ball, 0.2, -5));
    ck_assert_double_eq(ball.radius, 0.2);
    ck_assert(!ball_close(&ball, 0.2, -5));
    ck_assert_double_gt(ball.radius, 0.3);
}
END_TEST

START_TEST(the_ball_is_cut_only_while_that_helps)
{
    struct ball ball = first_ball();
    ck_assert(ball_cut(&ball, ball.radius, 1e6));
    ck_assert(ball_cut(&ball, ball.radius, 1e3));
    ck_assert_double_lt(ball.radius, 0.01);
    ck_assert(!ball_cut(&ball, ball.radius, 1e3));
    ck_assert(!ball_close(&ball, ball.radius, 0));
    ck_assert_double_gt(ball.radius, 0.1);
}
END_TEST

/* Each session tries a step of one standard error, under a true dispersion of 1. */
START_TEST(the_dispersion_is_found_from_a_thousand_times_off)
{
    const struct ball ball = first_ball();
    for (int decades = -3; decades <= 3; decades += 3) {
        uint64_t seed = 1;
        struct dispersion dispersion = {.value = pow(10, decades)};
        for (int session = 0; session < 60; session++) {
            const double gain = 1 - dispersion.value + random_normal(&seed);
            dispersion_update(&dispersion, (struct secant){gain, 1}, &ball);
        }
        ck_assert_double_lt(fabs(log(dispersion.value)), log(1.6));
    }
}
END_TEST

START_TEST(sessions_cannot_spend_more_than_the_gradients_earn)
{
    struct work work;
    work_init(&work);
    int sessions[2] = {0};
    for (int gradient = 0; gradient < 200000; gradient++) {
        work_earn(&work, 20);
        if (work_is_affordable(&work)) {
            work_spend_on_session(&work, ACTIVE_MOST, SAMPLE_VALUES, 0);
            sessions[gradient / 100000]++;
        }
    }
    ck_assert(sessions[0] > 30 && sessions[1] > 0 && sessions[1] < 4);
}
END_TEST

/* The cut of a gradient whose squares are this many times the usual ones, in a young model. */
static double cut_of(struct clipping *clipping, double squares, double count)
{
    struct lesson lesson = {.count = count, .unit = 1};
    clipping_judge(clipping, (struct size_sums){log2(squares), 1, true}, false, &lesson);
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
}
END_TEST

START_TEST(clipping_lets_in_outliers_that_come_back)
{
    struct clipping clipping = {0};
    for (int step = 0; step < 12; step++)
        cut_of(&clipping, 1e6, 1);
    ck_assert_double_eq(cut_of(&clipping, 1e6, 1), 1);
    clipping_forget(&clipping, 0);
    ck_assert_double_lt(cut_of(&clipping, 1e6, 1), 0.01);
}
END_TEST

START_TEST(clipping_expects_as_many_outliers_as_chance_gives)
{
    struct clipping clipping = {0};
    ck_assert(!clipping_expects(&clipping, 1));
    for (int epoch = 1; epoch <= 100; epoch++)
        clipping_count(&clipping, 0.05, 1.0 / epoch);
    ck_assert(clipping_expects(&clipping, 3) && !clipping_expects(&clipping, 4));
}
END_TEST

static const struct evidence CALM = {.rows = 60,
                                     .gradients = 60,
                                     .character = {.level = 1, .contrast = 1},
                                     .whole = 20,
                                     .freedom = 20,
                                     .usual = 1,
                                     .largest = 5};

static struct memory memory_of(double rows)
{
    struct memory memory;
    memory_init(&memory);
    memory_add(&memory, rows, true);
    return memory;
}

/* Ends a session, and returns its discount. */
static double pass(struct memory *memory, struct evidence evidence)
{
    memory_add(memory, evidence.rows, true);
    const struct forgetting forgetting = memory_judge(memory, &evidence, evidence.rows, 2000, 0);
    memory_forget(memory, &evidence, &forgetting);
    return forgetting.discount;
}

START_TEST(memory_fades_slowly_until_a_change)
{
    struct memory memory = memory_of(1000);
    const double calm = pass(&memory, CALM);
    ck_assert(calm > 0.95 && calm < 1);
    ck_assert_double_eq_tol(memory.rows, 1060 * calm, 1e-9);
    ck_assert_uint_eq(memory.restarts, 0);

    struct evidence changed = CALM;
    changed.largest = changed.whole = 1000;
    changed.character.level = 2;
    ck_assert(memory_is_contradicted(&memory, &changed) && !memory_is_contradicted(&memory, &CALM));
    pass(&memory, changed);
    ck_assert_double_lt(memory.rows, changed.rows);
    ck_assert_uint_eq(memory.restarts, 1);
}
END_TEST

/* A run of views with no click must not pass for data that has lost its noise. */
START_TEST(memory_follows_shrinking_gradients_but_not_a_lull)
{
    struct memory both[] = {memory_of(1000), memory_of(1000)};
    for (size_t lull = 0; lull < 2; lull++) {
        both[lull].mixed_age = 1000;
        for (int session = 0; session < 12; session++) {
            struct evidence small = CALM;
            small.character.level = 1e-6 * pow(both[lull].unit, 2);
            small.character.mixed = !lull;
            pass(both + lull, small);
        }
    }
    ck_assert(both[0].rows < 500 && both[0].unit > 2);
    ck_assert(both[1].rows > 1000 && both[1].unit < 2);
}
END_TEST

START_TEST(memory_learns_how_correlated_the_rows_are)
{
    struct memory memory = memory_of(1000);
    memory.turned = true;
    struct evidence correlated = CALM;
    correlated.usual = correlated.character.contrast = 5;
    for (int i = 0; i < 50; i++)
        pass(&memory, correlated);
    ck_assert_double_eq_tol(memory.inflation, 5, 0.01);
    correlated.largest = 100;
    ck_assert(!memory_is_contradicted(&memory, &correlated));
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
      the_ball_grows_while_it_binds_and_shrinks_when_the_centre_rests,
      the_ball_halves_after_an_overshoot_and_grows_back_slowly,
      the_ball_is_cut_only_while_that_helps, the_dispersion_is_found_from_a_thousand_times_off,
      sessions_cannot_spend_more_than_the_gradients_earn, clipping_cuts_any_outlier_to_one_size,
      clipping_lets_in_outliers_that_come_back, clipping_expects_as_many_outliers_as_chance_gives,
      memory_fades_slowly_until_a_change, memory_follows_shrinking_gradients_but_not_a_lull,
      memory_learns_how_correlated_the_rows_are, health_warns_of_a_fault_only_while_it_lasts)
