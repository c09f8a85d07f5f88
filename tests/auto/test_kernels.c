/* Every vector path against the portable one, and the sparse BOA against one that visits all
 * corners. */
#include <math.h>
#include <stdalign.h>
#include <stdbool.h>
#include <string.h>

#include "saew/auto/ball.h"
#include "tests/support/random.h"
#include "tests/support/suite.h"

enum {
    SLOTS = 149,
    ROOM = SLOTS + KERNEL_LANES,
    SEEDS = 200
};

/* The widest paths take roots and exponentials to 1e-8. */
#define assert_near(value, wanted, scale)                                                          \
    ck_assert_double_eq_tol(value, wanted, 1e-6 * (scale) + 1e-300)

struct scene {
    struct ball ball;
    struct coordinate coordinates[SLOTS];
    uint32_t slot[ROOM];
    double value[ROOM];
    size_t size;
    bool dense;
};

/* Distinct slots in a random order, and values of which some are zero. */
static void draw_gradient(struct scene *scene, uint64_t *seed)
{
    for (uint32_t i = 0; i < SLOTS; i++) {
        const size_t other = scene->dense ? i : random_below(seed, i + 1);
        scene->slot[i] = scene->slot[other];
        scene->slot[other] = i;
    }
    scene->size = random_below(seed, SLOTS + 1);
    for (size_t i = 0; i < scene->size; i++)
        scene->value[i] = random_below(seed, 8) ? random_normal(seed) : 0;
}

/* Coordinates of every kind: never seen, forgotten, from an old session, current and listed. */
static struct scene draw_scene(uint64_t seed)
{
    struct scene scene = {
        .ball = {.session = 9, .era = 4, .prior = 0.1, .mass = 20, .radius = 3, .seen = SLOTS},
        .dense = seed % 3 == 0,
    };
    const double stamps[] = {0, 2, 5, 9, LISTED};
    for (size_t j = 0; j < SLOTS; j++) {
        const double stamp = stamps[random_below(&seed, 5)];
        const double weight = 12 * random_uniform(&seed);
        if (stamp != 0)
            scene.coordinates[j] = (struct coordinate){
                .centre = stamp == LISTED ? random_normal(&seed) : 0,
                .up = random_uniform(&seed),
                .down = random_uniform(&seed),
                .stamp = stamp,
                .gradient = 3 * random_normal(&seed),
                .energy = weight * exp(random_normal(&seed)),
                .point = weight * random_normal(&seed),
                .weight = weight,
            };
    }
    draw_gradient(&scene, &seed);
    return scene;
}

struct outcome {
    struct scene scene;
    struct measures measures;
    double point[ROOM];
    double ratio[ROOM];
    uint32_t found[ROOM];
    size_t found_count;
};

static void play(const struct kernel *kernel, const struct lesson *lesson, bool viewed,
                 struct outcome *out)
{
    struct scene *scene = &out->scene;
    alignas(64) double view[ROOM * VIEW_VALUES];
    const struct round round = {.size = scene->size,
                                .slot = scene->dense ? NULL : scene->slot,
                                .value = scene->value,
                                .noise = scene->value,
                                .size_of = scene->value,
                                .weight = 1,
                                .voting = YOUNG_ROUNDS,
                                .variance = 2,
                                .ratio = out->ratio,
                                .view = viewed ? view : NULL,
                                .ahead = scene->slot};
    kernel->view(&scene->ball, scene->coordinates, round.slot, round.size, view, out->point);
    kernel->measure(&scene->ball, scene->coordinates, &round, &out->measures);
    out->found_count = kernel->learn(&scene->ball, scene->coordinates, &round, lesson, out->found);
}

static void assert_all_near(const void *values, const void *wanted, size_t bytes)
{
    for (size_t i = 0; i < bytes / sizeof(double); i++) {
        const double expected = ((const double *)wanted)[i];
        assert_near(((const double *)values)[i], expected, 1 + fabs(expected));
    }
}

static const struct lesson LESSON = {.rate = 0.7,
                                     .mixture = 0.2,
                                     .gradient = 1.1,
                                     .energy = 0.9,
                                     .weight = 1,
                                     .inertia = 0.3,
                                     .quiet = 0.1,
                                     .point_score = 0.4,
                                     .gradient_score = 0.6};

START_TEST(every_path_agrees_with_the_portable_one)
{
    const struct kernel *kernels[3];
    const size_t count = kernel_all(kernels);
    ck_assert_ptr_eq(kernel_best(), kernels[count - 1]);
    size_t candidates = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        struct outcome wanted = {.scene = draw_scene(seed)};
        play(&kernel_portable, &LESSON, false, &wanted);
        candidates += wanted.found_count;
        for (size_t k = 0; k < count; k++) {
            struct outcome got = {.scene = draw_scene(seed)};
            play(kernels[k], &LESSON, seed % 2, &got);
            assert_all_near(got.point, wanted.point, sizeof got.point);
            assert_all_near(&got.measures, &wanted.measures, sizeof got.measures);
            assert_all_near(&got.scene.ball, &wanted.scene.ball, sizeof got.scene.ball);
            assert_all_near(got.scene.coordinates, wanted.scene.coordinates,
                            sizeof got.scene.coordinates);
            ck_assert_uint_eq(got.found_count, wanted.found_count);
            ck_assert_mem_eq(got.found, wanted.found, sizeof got.found);
        }
    }
    ck_assert_uint_gt(candidates, SEEDS);
}
END_TEST

START_TEST(every_path_multiplies_and_adds_columns)
{
    const struct kernel *kernels[3];
    const size_t count = kernel_all(kernels);
    for (size_t k = 0; k < count; k++) {
        double a[3 * KERNEL_LANES];
        double b[3 * KERNEL_LANES];
        const size_t size = sizeof a / sizeof *a;
        for (size_t i = 0; i < size; i++) {
            a[i] = (double)i;
            b[i] = 2;
        }
        ck_assert_double_eq(kernels[k]->dot(a, b, size), 23 * 24);
        kernels[k]->add(a, -0.5, b, size);
        for (size_t i = 0; i < size; i++)
            ck_assert_double_eq(a[i], (double)i - 1);
    }
}
END_TEST

/* BOA as it is defined: a log-weight for each of the 2d corners, all updated at every step. */
struct plain {
    double log_weight[2][SLOTS];
    double reach[SLOTS];
};

static void plain_offsets(const struct plain *plain, double *offset)
{
    double mass = 0;
    for (size_t j = 0; j < SLOTS; j++)
        mass += exp(plain->log_weight[0][j]) + exp(plain->log_weight[1][j]);
    for (size_t j = 0; j < SLOTS; j++)
        offset[j] =
            plain->reach[j] * (exp(plain->log_weight[0][j]) - exp(plain->log_weight[1][j])) / mass;
}

static void plain_update(struct plain *plain, const double *gradient, double rate)
{
    double offset[SLOTS];
    plain_offsets(plain, offset);
    double mixture = 0;
    for (size_t j = 0; j < SLOTS; j++)
        mixture += gradient[j] * offset[j];
    for (size_t side = 0; side < 2; side++)
        for (size_t j = 0; j < SLOTS; j++) {
            const double regret = mixture - (side ? -1 : 1) * plain->reach[j] * gradient[j];
            plain->log_weight[side][j] += rate * regret - (rate * regret) * (rate * regret);
        }
}

START_TEST(sparse_boa_is_the_plain_one)
{
    const struct kernel *kernels[3];
    const size_t count = kernel_all(kernels);
    const double rate = 0.1;
    uint64_t seed = (uint64_t)_i;
    struct plain plain;
    struct outcome sparse = {.scene.ball = {.session = 2, .era = 1, .prior = 1, .radius = 3}};
    struct scene *scene = &sparse.scene;
    for (size_t j = 0; j < SLOTS; j++) {
        /* The support has a prior of its own; the others get theirs when they are first touched. */
        const double prior = j % 5 ? scene->ball.prior : 8;
        plain.reach[j] = 0.2 + 0.8 * random_uniform(&seed);
        plain.log_weight[0][j] = plain.log_weight[1][j] = log(prior / 2);
        scene->coordinates[j] = (struct coordinate){.centre = j % 5 ? 0 : 1,
                                                    .up = j % 5 ? 77 : prior / 2,
                                                    .down = prior / 2,
                                                    .stamp = j % 5 ? 1 : LISTED,
                                                    .energy = pow(plain.reach[j], -2),
                                                    .weight = 10};
        scene->ball.mass += prior;
    }

    for (size_t step = 0; step < 300; step++) {
        draw_gradient(scene, &seed);
        scene->size /= 4;
        double offset[SLOTS];
        double gradient[SLOTS] = {0};
        double mixture = 0;
        plain_offsets(&plain, offset);
        for (size_t i = 0; i < scene->size; i++) {
            const size_t j = scene->slot[i];
            gradient[j] = scene->value[i] = fmin(scene->value[i] + (j % 7 == 0), 4);
            mixture += gradient[j] * offset[j];
        }
        const struct lesson lesson = {.rate = rate, .mixture = rate * mixture};
        play(kernels[(size_t)_i % count], &lesson, step % 2, &sparse);
        for (size_t i = 0; i < scene->size; i++) {
            const size_t j = scene->slot[i];
            assert_near(sparse.point[i], (j % 5 == 0) + scene->ball.radius * offset[j], 1);
        }
        assert_near(sparse.measures.offset, scene->ball.radius * mixture, 1);
        plain_update(&plain, gradient, rate);
    }
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("kernels");
    TCase *cases = tcase_create("kernels");
    tcase_add_test(cases, every_path_agrees_with_the_portable_one);
    tcase_add_test(cases, every_path_multiplies_and_adds_columns);
    tcase_add_loop_test(cases, sparse_boa_is_the_plain_one, 0, 12);
    suite_add_tcase(suite, cases);
    return suite;
}
