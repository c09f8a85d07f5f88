#include "helpers.h"
#include "saew/projection.h"
#include "saew/schedule.h"

#define FIXED TEXT("schedule", "fixed")

static struct stream small_stream(uint64_t seed)
{
    return (struct stream){
        .seed = seed, .columns = 20, .truth = {[3] = 0.6, [11] = -0.4}, .noise = 0.1};
}

static void assert_sessions(double exponent, double factor, const size_t *length, size_t sessions)
{
    saew_model *model = create(OPTIONS(FIXED, NUMBER("dimension", 20), NUMBER("max_nonzero", 2),
                                       NUMBER("radius", 2), NUMBER("exponent", exponent),
                                       NUMBER("length_factor", factor)));
    struct stream stream = small_stream(1);
    for (size_t session = 0; session < sessions; session++) {
        feed_gradients(model, &stream, length[session] - 1);
        ck_assert_uint_eq(status_of(model).session, session);
        ck_assert_double_eq(status_of(model).radius, 2.0 / (1 << session));
        feed_gradients(model, &stream, 1);
        ck_assert_uint_eq(status_of(model).session, session + 1);
        ck_assert_uint_eq(nonzeros(model), 2);
    }
    saew_model_free(model);
}

START_TEST(fixed_sessions_have_the_stated_lengths)
{
    assert_sessions(2, 10, (size_t[]){30, 120, 480, 1918}, 4);
    assert_sessions(3, 10, (size_t[]){15, 240, 3835}, 3);
    assert_sessions(2.5, 1, (size_t[]){3, 17, 136}, 3);
}
END_TEST

/* The same steps as a general BOA that is given all 2d corners, most of them never touched. */
START_TEST(a_session_is_boa_on_the_corners)
{
    enum {
        D = 12,
        TOUCHED = 7
    };
    saew_model *model = create(
        OPTIONS(FIXED, NUMBER("dimension", D), NUMBER("radius", 3), NUMBER("length_factor", 1e9)));
    saew_boa *boa = NULL;
    assert_ok(saew_boa_new(&boa, 2 * D, NULL, NULL));
    uint64_t seed = 5;
    for (uint64_t step = 0; step < 200; step++) {
        const double *weight = saew_boa_weights(boa);
        saew_vector point;
        assert_ok(saew_model_point(model, &(saew_vector){.size = D}, &point, NULL));
        for (size_t j = 0; j < D; j++)
            ck_assert_double_eq_tol(point.value[j], 3 * (weight[2 * j] - weight[2 * j + 1]), 1e-9);

        const uint64_t index = random_below(&seed, 1 + step * TOUCHED / 200);
        const double value = random_normal(&seed) + 0.5;
        double regret[2 * D];
        for (size_t k = 0; k < 2 * D; k++)
            regret[k] = value * (point.value[index] - (k / 2 != index ? 0 : k % 2 ? -3 : 3));
        assert_ok(saew_boa_update(boa, regret, NULL));
        assert_ok(
            saew_model_gradient(model, &(saew_vector){1, &value, &index, NULL}, 1, step, NULL));
    }
    saew_boa_free(boa);
    saew_model_free(model);
}
END_TEST

/* Sixteen times the rows: 1/n would give a sixteenth of the error, and 1/sqrt(n) a quarter. */
START_TEST(the_error_of_fixed_falls_as_one_over_n)
{
    double early = 0;
    double late = 0;
    for (uint64_t seed = 0; seed < 12; seed++) {
        saew_model *model = create(OPTIONS(FIXED, NUMBER("dimension", 20), NUMBER("max_nonzero", 2),
                                           NUMBER("radius", 2), NUMBER("length_factor", 10)));
        struct stream stream = small_stream(seed);
        feed_gradients(model, &stream, 640);
        early += squared_error(model, &stream);
        feed_gradients(model, &stream, 15 * 640);
        late += squared_error(model, &stream);
        saew_model_free(model);
    }
    ck_assert_double_lt(late, early / 8);
    ck_assert_double_lt(late / 12, 1e-4);
}
END_TEST

START_TEST(confidence_bounds_its_error_given_true_constants)
{
    saew_model *model = create(OPTIONS(TEXT("schedule", "confidence"), NUMBER("dimension", 20),
                                       NUMBER("max_nonzero", 2), NUMBER("gradient_bound", 40)));
    struct stream stream = small_stream(2);
    double last = INFINITY;
    ck_assert(isnan(status_of(model).error_bound));
    for (int part = 0; part < 10; part++) {
        feed_gradients(model, &stream, 4000);
        const double bound = status_of(model).error_bound;
        ck_assert_double_le(bound, last);
        ck_assert_double_lt(sqrt(4 * squared_error(model, &stream)), bound);
        last = bound;
    }
    ck_assert_uint_ge(status_of(model).session, 1);
    ck_assert_double_eq_tol(status_of(model).radius, exp2(-0.5 * (double)status_of(model).session),
                            1e-15);
    saew_model_free(model);
}
END_TEST

START_TEST(confidence_reaches_the_papers_level_when_tuned)
{
    int reached = 0;
    for (uint64_t seed = 0; seed < 5; seed++) {
        saew_model *model = create(OPTIONS(TEXT("schedule", "confidence"), NUMBER("dimension", 500),
                                           NUMBER("max_nonzero", 5), NUMBER("alpha", 30),
                                           NUMBER("gradient_bound", 1e-5)));
        struct stream stream = {
            .seed = seed, .columns = 500, .truth = {0.3, -0.25, 0.2, -0.15, 0.1}, .noise = 0.1};
        feed_gradients(model, &stream, 2000);
        reached += log(squared_error(model, &stream)) < -6.5;
        saew_model_free(model);
    }
    ck_assert_int_ge(reached, 3);
}
END_TEST

START_TEST(zero_gradients_do_not_shrink_the_ball)
{
    saew_model *model = create(OPTIONS(TEXT("schedule", "confidence")));
    for (uint64_t step = 0; step < 100; step++)
        assert_ok(
            saew_model_gradient(model, &(saew_vector){2, VALUES(0, 0), NULL, NULL}, 1, step, NULL));
    ck_assert_double_eq(status_of(model).radius, 1);
    ck_assert_uint_eq(nonzeros(model), 0);
    saew_model_free(model);
}
END_TEST

START_TEST(a_gradient_from_an_earlier_ball_is_ignored)
{
    saew_model *model = create(OPTIONS(FIXED, NUMBER("max_nonzero", 2)));
    struct stream stream = small_stream(3);
    feed_gradients(model, &stream, 100);
    const double before = weight_at(model, 3);
    assert_ok(
        saew_model_gradient(model, &(saew_vector){1, VALUES(9), INDICES(3), NULL}, 1, 0, NULL));
    ck_assert_uint_eq(status_of(model).ignored, 1);
    ck_assert_double_eq(weight_at(model, 3), before);
    saew_model_free(model);
}
END_TEST

START_TEST(kept_coordinates_survive_the_projection)
{
    const char *schedules[] = {"auto", "fixed", "confidence"};
    for (size_t i = 0; i < COUNT(schedules); i++) {
        const saew_vector keep = {.size = 2, .index = INDICES(7, 7)};
        saew_model *model = create(OPTIONS(TEXT("schedule", schedules[i]), NUMBER("max_nonzero", 1),
                                           VECTOR("keep", &keep)));
        struct stream stream = small_stream(4);
        feed_gradients(model, &stream, 3000);
        ck_assert_uint_eq(nonzeros(model), 2);
        ck_assert_double_ne(weight_at(model, 7), 0);
        ck_assert_double_gt(weight_at(model, 3), 0.3);
        saew_model_free(model);
    }
}
END_TEST

START_TEST(projection_keeps_the_largest)
{
    enum {
        SIZE = 40
    };
    uint64_t seed = 1;
    for (size_t most = 1; most <= SIZE + 1; most++) {
        uint32_t slot[SIZE];
        double value[SIZE];
        double given[SIZE];
        for (uint32_t i = 0; i < SIZE; i++)
            given[slot[i] = i] = value[i] = round(4 * random_normal(&seed));
        const size_t size = keep_largest(slot, value, SIZE, most);
        ck_assert_uint_eq(size, most < SIZE ? most : SIZE);
        for (size_t i = 0; i < size; i++) {
            size_t ahead = 0;
            for (size_t j = 0; j < SIZE; j++)
                ahead += fabs(given[j]) > fabs(value[i]) ||
                         (fabs(given[j]) == fabs(value[i]) && j < slot[i]);
            ck_assert(ahead < most && value[i] == given[slot[i]]);
        }
    }
}
END_TEST

enum {
    FEW = 4
};

/* Learns y = truth . x from the first `size` coordinates. */
static void learn_directly(struct learner *learner, const double *truth, size_t size, uint64_t seed)
{
    for (int row = 0; row < 3000; row++) {
        double point[FEW], x[FEW], slope = 0.1 * random_normal(&seed);
        learner->ops->point(learner, NULL, size, point);
        for (size_t j = 0; j < size; j++) {
            x[j] = random_normal(&seed);
            slope += 2 * (point[j] - truth[j]) * x[j];
        }
        for (size_t j = 0; j < size; j++)
            x[j] *= slope;
        learner->ops->update(learner,
                             &(struct learner_gradient){.size = size, .value = x, .count = 1});
    }
}

static double estimate_at(struct learner *learner, uint32_t slot)
{
    const struct sparse estimate = learner->ops->estimate(learner);
    for (size_t i = 0; i < estimate.size; i++)
        if (sparse_slot(estimate, i) == slot)
            return estimate.value[i];
    return 0;
}

START_TEST(a_freed_slot_is_forgotten_and_can_learn_another_weight)
{
    const enum schedule schedules[] = {SCHEDULE_AUTO, SCHEDULE_FIXED, SCHEDULE_CONFIDENCE};
    const struct constants constants = {
        .radius = 4, .alpha = 0.01, .exponent = 2, .length_factor = 1, .delta = 0.05};
    const uint32_t last = FEW - 1;
    for (size_t k = 0; k < COUNT(schedules); k++) {
        struct learner *learner = SCHEDULES[schedules[k]].create(0, &constants);
        ck_assert(learner->ops->reserve(learner, FEW + 1, FEW));
        learn_directly(learner, VALUES(0.3, 0, 0, 0.5), FEW, 1);
        const double first = estimate_at(learner, 0);
        ck_assert_double_eq_tol(estimate_at(learner, last), 0.5, 0.05);

        learner->ops->free_slot(learner, FEW); /* no gradient has touched this one */
        learner->ops->free_slot(learner, last);
        ck_assert_double_eq_tol(estimate_at(learner, 0), first, 0.01);
        for (int pass = 0; pass < 2; pass++) {
            double point = NAN;
            learner->ops->point(learner, &last, 1, &point);
            ck_assert_double_eq(point, 0);
            ck_assert_double_eq(estimate_at(learner, last), 0);
            learn_directly(learner, VALUES(0.3, 0, 0), last, 2 + pass);
        }
        /* The estimate is an average over the session, which is by now mostly without it. */
        learn_directly(learner, VALUES(0.3, 0, 0, -0.5), FEW, 4);
        double point = NAN;
        learner->ops->point(learner, &last, 1, &point);
        ck_assert_double_eq_tol(point, -0.5, 0.05);
        learner->ops->free(learner);
    }
}
END_TEST

SUITE("schedules", a_freed_slot_is_forgotten_and_can_learn_another_weight,
      fixed_sessions_have_the_stated_lengths, a_session_is_boa_on_the_corners,
      the_error_of_fixed_falls_as_one_over_n, confidence_bounds_its_error_given_true_constants,
      confidence_reaches_the_papers_level_when_tuned, zero_gradients_do_not_shrink_the_ball,
      a_gradient_from_an_earlier_ball_is_ignored, kept_coordinates_survive_the_projection,
      projection_keeps_the_largest)
