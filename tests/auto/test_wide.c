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

/* The candidates after two reviews, when chi-squareds rise evenly to 1 and one expert is played. */
static size_t candidates_left(size_t slots, double least, size_t expert)
{
    struct automatic *a = reserved(0, slots);
    struct coordinate *coordinates = a->coordinates.bytes;
    for (uint32_t slot = 0; slot < slots; slot++) {
        const double chi_squared = least + (1 - least) * slot / (double)slots;
        coordinates[slot] = (struct coordinate){sqrt(chi_squared), 1, 0, 1, .hits = 1};
        tail_list(&a->tail, coordinates, slot);
    }
    a->tail.seen = slots;
    a->tail.frequent_rows = 2;
    for (size_t k = 0; k < EXPERTS; k++)
        a->tail.rule.weight[k] = k == expert;
    const struct tail_review review = {
        .parts = parts_of(a), .memory = 1, .max_nonzero = a->most_in_tail};
    for (int session = 0; session < 2; session++)
        tail_review(&a->tail, &review, &a->ranking);
    const size_t left = a->tail.size;
    a->learner.ops->free(&a->learner);
    return left;
}

START_TEST(a_crowd_below_the_floor_does_not_stay_listed)
{
    ck_assert_uint_le(candidates_left((size_t)4 * TAIL_USUAL_MOST, 0.6, EXPERTS - 1),
                      (size_t)3 * TAIL_USUAL_MOST);
}
END_TEST

START_TEST(fewer_stay_listed_while_only_a_sparse_expert_is_played)
{
    const size_t slots = (size_t)2 * TAIL_USUAL_MOST;
    ck_assert_uint_lt(candidates_left(slots, 0, 1), 0.9 * candidates_left(slots, 0, EXPERTS - 1));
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

/* Only the larger model unlists its candidates lazily. */
START_TEST(the_slots_reserved_change_nothing_that_is_learned)
{
    enum {
        ROW = 10,
        EACH = 400
    };
    struct automatic *both[] = {reserved(0, (size_t)ROW * EACH), reserved(0, 1 << 20)};
    for (size_t k = 0; k < 2; k++) {
        uint64_t seed = 1;
        for (int row = 0; row < 10000; row++) {
            uint32_t slot[ROW];
            double value[ROW];
            double miss = random_normal(&seed);
            for (uint32_t i = 0; i < ROW; i++)
                slot[i] = i * EACH + random_below(&seed, EACH);
            both[k]->learner.ops->point(&both[k]->learner, slot, ROW, value);
            for (size_t i = 0; i < ROW; i++)
                miss += value[i] - (slot[i] % 20 == 0);
            for (size_t i = 0; i < ROW; i++)
                value[i] = 2 * miss;
            update(both[k], slot, value, ROW);
        }
    }
    const struct sparse small = both[0]->learner.ops->estimate(&both[0]->learner);
    const struct sparse large = both[1]->learner.ops->estimate(&both[1]->learner);
    ck_assert(small.size > 0 && small.size == large.size &&
              both[0]->tail.size < (size_t)ROW * EACH);
    ck_assert_mem_eq(small.value, large.value, small.size * sizeof *small.value);
    for (size_t k = 0; k < 2; k++)
        both[k]->learner.ops->free(&both[k]->learner);
}
END_TEST

START_TEST(hits_stop_at_their_limit_and_leave_the_seat_alone)
{
    struct automatic *a = reserved(0, 1);
    struct coordinate *own = a->coordinates.bytes;
    own->hits = MOST_HITS - 1;
    for (int step = 0; step < 3; step++)
        update(a, NULL, (double[]){1}, 1);
    ck_assert(own->hits == MOST_HITS && own->seat == 1);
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
    tcase_add_test(cases, a_crowd_below_the_floor_does_not_stay_listed);
    tcase_add_test(cases, fewer_stay_listed_while_only_a_sparse_expert_is_played);
    tcase_add_loop_test(cases, a_very_wide_model_fills_its_seats_only_for_correlated_features, 0,
                        2);
    tcase_add_test(cases, the_slots_reserved_change_nothing_that_is_learned);
    tcase_add_test(cases, hits_stop_at_their_limit_and_leave_the_seat_alone);
    tcase_add_test(cases, a_slot_freed_after_its_point_was_read_starts_afresh);
    suite_add_tcase(suite, cases);
    return suite;
}
