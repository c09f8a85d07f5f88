/* What bounds the work of a very wide model, and what its compact coordinates must not lose. */
#include "saew/auto/session.h"
#include "tests/support/random.h"
#include "tests/support/suite.h"

enum {
    WIDTH = 500
};

static struct automatic *reserved(size_t max_nonzero, size_t slots)
{
    struct learner *learner = auto_new(max_nonzero);
    ck_assert(learner && learner->ops->reserve(learner, slots, WIDTH));
    return (struct automatic *)learner;
}

static void update(struct automatic *a, const uint32_t *slot, const double *value, size_t size)
{
    a->learner.ops->update(&a->learner, &(struct learner_gradient){size, slot, value, 1, 0, 0});
}

START_TEST(features_with_one_hit_do_not_all_stay_candidates)
{
    const size_t slots = (size_t)8 * TAIL_USUAL_MOST;
    struct automatic *a = reserved(0, slots);
    uint64_t seed = 1;
    for (uint32_t first = 0; first + WIDTH <= slots; first += WIDTH) {
        uint32_t slot[WIDTH];
        double value[WIDTH];
        for (uint32_t i = 0; i < WIDTH; i++) {
            slot[i] = i < 10 ? i : first + i;
            value[i] = random_below(&seed, 2) ? 1 : -1;
        }
        update(a, slot, value, WIDTH);
    }
    ck_assert_uint_lt(a->tail.size, slots / 2);
    a->learner.ops->free(&a->learner);
}
END_TEST

/* Each row has all of 450 features, and 50 of many more. With `_i`, the first share a factor. */
START_TEST(a_very_wide_model_fills_its_seats_only_for_correlated_features)
{
    enum {
        DENSE = 450,
        EACH = 160,
        SLOTS = DENSE + (WIDTH - DENSE) * EACH
    };
    struct automatic *a = reserved(0, SLOTS);
    uint64_t seed = 1;
    for (int row = 0; row < 12000; row++) {
        uint32_t slot[WIDTH];
        double x[WIDTH], point[WIDTH];
        const double factor = _i * 3 * random_normal(&seed);
        for (uint32_t i = 0; i < WIDTH; i++) {
            slot[i] = i < DENSE ? i : DENSE + (i - DENSE) * EACH + random_below(&seed, EACH);
            x[i] = 3.5 * (random_uniform(&seed) - 0.5) + (i < DENSE ? factor : 0);
        }
        a->learner.ops->point(&a->learner, slot, WIDTH, point);
        double miss = random_normal(&seed);
        for (size_t i = 0; i < WIDTH; i++)
            miss += (point[i] - (i < DENSE ? 0.1 : 1) * (slot[i] % 2 ? 1 : -1)) * x[i];
        for (size_t i = 0; i < WIDTH; i++)
            x[i] *= 2 * miss;
        update(a, slot, x, WIDTH);
    }
    ck_assert_uint_gt(a->learner.ops->estimate(&a->learner).size, (size_t)8 * ACTIVE_MOST);
    ck_assert_uint_eq(a->active.size, _i ? DENSE : ACTIVE_MOST / 2);
    a->learner.ops->free(&a->learner);
}
END_TEST

START_TEST(hits_stop_at_their_limit_and_leave_the_seat_alone)
{
    struct automatic *a = reserved(0, 1);
    struct coordinate *own = a->coordinates.bytes;
    own->hits = MOST_HITS - 1;
    for (int step = 0; step < 3; step++)
        update(a, NULL, (double[]){1}, 1);
    ck_assert(own->hits == MOST_HITS && own->seat == 0);
    ck_assert_double_eq_tol(own->gradient, 3, 1e-12);
    a->learner.ops->free(&a->learner);
}
END_TEST

START_TEST(a_slot_freed_after_its_point_was_read_starts_afresh)
{
    struct automatic *a = reserved(0, 1);
    update(a, NULL, (double[]){5}, 1);
    a->learner.ops->point(&a->learner, NULL, 1, &(double){0});
    a->learner.ops->free_slot(&a->learner, 0);
    update(a, NULL, (double[]){1}, 1);
    ck_assert_double_eq(((struct coordinate *)a->coordinates.bytes)->gradient, 1);
    a->learner.ops->free(&a->learner);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("wide");
    TCase *cases = tcase_create("wide");
    tcase_add_test(cases, features_with_one_hit_do_not_all_stay_candidates);
    tcase_add_loop_test(cases, a_very_wide_model_fills_its_seats_only_for_correlated_features, 0,
                        2);
    tcase_add_test(cases, hits_stop_at_their_limit_and_leave_the_seat_alone);
    tcase_add_test(cases, a_slot_freed_after_its_point_was_read_starts_afresh);
    suite_add_tcase(suite, cases);
    return suite;
}
