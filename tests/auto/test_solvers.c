/* The parts of the `auto` schedule that turn sums of gradients into points, each on its own. */
#include <string.h>

#include "base/sections.h"
#include "saew/auto/covariance.h"
#include "saew/auto/seating.h"
#include "saew/auto/solve.h"
#include "tests/model/helpers.h"

enum {
    SIZE = 6,
    ROWS = 2000,
};

static const uint32_t SLOTS[SIZE] = {0, 1, 2, 3, 4, 5};
static const double ONES[SIZE] = {1, 1, 1, 1, 1, 1};

/* Each gradient is its own number. Returns the share of the sample that is from the second half. */
static double late_share(double discount)
{
    struct sample sample = {0};
    ck_assert(sample_reserve(&sample, 2));
    for (int row = 1; row <= 40000; row++) {
        const double key = sample_draw(&sample);
        if (key > 0)
            sample_add(&sample, (struct sampled){.key = key},
                       (struct sparse){2, NULL, VALUES(0, row)}, 0.5, 1000);
        if (row == 20000)
            sample_discount(&sample, discount);
    }
    ck_assert(sample.size > 700 && sample.size <= 1000);
    double late = 0;
    for (size_t place = 0; place < sample.size; place++) {
        const struct sparse gradient = sample_gradient(&sample, place);
        ck_assert(gradient.size == 1 && gradient.slot[0] == 1);
        late += gradient.value[0] > 10000;
    }
    late /= (double)sample.size;
    sample_free(&sample);
    return late;
}

START_TEST(the_sample_holds_gradients_by_their_weight)
{
    ck_assert_double_eq_tol(late_share(1), 0.5, 0.05);
    ck_assert_double_eq_tol(late_share(0.25), 0.8, 0.05);
}
END_TEST

START_TEST(wide_gradients_do_not_overfill_the_sample)
{
    static double wide[2 * SAMPLE_WIDEST];
    for (size_t i = 0; i < COUNT(wide); i++)
        wide[i] = 1;
    struct sample sample = {0};
    ck_assert(sample_reserve(&sample, COUNT(wide)));
    for (int row = 0; row < 600; row++) {
        const double key = sample_draw(&sample);
        if (key > 0)
            sample_add(&sample, (struct sampled){.key = key},
                       (struct sparse){COUNT(wide), NULL, wide}, 1, SIZE_MAX);
        ck_assert_uint_le(sample.values.size, SAMPLE_VALUES);
    }
    ck_assert_uint_eq(sample.values.size, sample.size * SAMPLE_WIDEST);
    sample_free(&sample);
}
END_TEST

/* Standard normal values, each with this correlation to the one before. */
static void draw(uint64_t *seed, double correlation, double x[SIZE])
{
    x[0] = random_normal(seed);
    for (size_t i = 1; i < SIZE; i++)
        x[i] = correlation * x[i - 1] + sqrt(1 - correlation * correlation) * random_normal(seed);
}

struct quadratic {
    double a[SIZE][SIZE], b[SIZE];
};

/* The least x'Ax - 2 b'x on a subset, by coordinate descent, plus the threshold for each member. */
static double objective(const struct quadratic *q, unsigned subset, double threshold, double *x)
{
    memset(x, 0, SIZE * sizeof *x);
    for (size_t turn = 0; turn < (size_t)100 * SIZE; turn++) {
        const size_t i = turn % SIZE;
        double rest = q->b[i];
        for (size_t j = 0; j < SIZE; j++)
            rest -= q->a[i][j] * x[j];
        x[i] += subset >> i & 1 ? rest / q->a[i][i] : 0;
    }
    double sum = threshold * __builtin_popcount(subset);
    for (size_t i = 0; i < SIZE; i++)
        sum -= q->b[i] * x[i];
    return sum;
}

static struct stepwise pose(const struct quadratic *q, double *matrix)
{
    struct stepwise stepwise = {.kernel = kernel_best(), .size = SIZE, .matrix = matrix};
    memset(matrix, 0, triangle_entries(SIZE) * sizeof *matrix);
    for (size_t i = 0; i < SIZE; i++) {
        memcpy(matrix + triangle_row(i), q->a[i], i * sizeof *matrix);
        stepwise.diagonal[i] = q->a[i][i];
        stepwise.side[i] = q->b[i];
    }
    return stepwise;
}

/* It is greedy, so it promises only that no single change is better. */
START_TEST(stepwise_mostly_finds_the_best_of_all_subsets)
{
    const double threshold = 4;
    int best_found = 0;
    for (uint64_t problem = 0; problem < 50; problem++) {
        uint64_t seed = problem;
        struct quadratic q;
        draw(&seed, 0.5, q.b);
        for (size_t i = 0; i < SIZE; i++) {
            q.b[i] *= 3;
            for (size_t j = 0; j < SIZE; j++)
                q.a[i][j] = pow(0.5, fabs((double)i - (double)j));
        }
        double matrix[TRIANGLE_BAND * TRIANGLE_BAND];
        struct stepwise stepwise = pose(&q, matrix);
        stepwise_select(&stepwise, threshold, SIZE);

        unsigned chosen = 0;
        double x[SIZE];
        for (size_t i = 0; i < SIZE; i++)
            chosen |= (unsigned)stepwise.in[i] << i;
        const double found = objective(&q, chosen, threshold, x);
        for (size_t i = 0; i < SIZE; i++)
            ck_assert_double_eq_tol(stepwise_solution(&stepwise, i), x[i], 1e-9);
        bool best = true;
        for (unsigned subset = 0; subset < 1 << SIZE; subset++) {
            const bool better = objective(&q, subset, threshold, x) < found;
            ck_assert(!better || __builtin_popcount(subset ^ chosen) > 1);
            best &= !better;
        }
        best_found += best;
    }
    ck_assert_int_ge(best_found, 40);
}
END_TEST

START_TEST(stepwise_keeps_the_forced_and_the_limit_and_skips_a_copy)
{
    struct quadratic q = {.b = {0.1, 0.1, 3, 5, 4, 2}};
    for (size_t i = 0; i < SIZE; i++)
        q.a[i][i] = 1;
    q.a[1][0] = q.a[0][1] = 1;
    double matrix[TRIANGLE_BAND * TRIANGLE_BAND];
    struct stepwise stepwise = pose(&q, matrix);
    stepwise_force(&stepwise, 0);
    stepwise_force(&stepwise, 1);
    stepwise_select(&stepwise, 1, 2);
    const double wanted[SIZE] = {0.1, 0, 0, 5, 4, 0};
    for (size_t i = 0; i < SIZE; i++) {
        ck_assert_double_eq_tol(stepwise_solution(&stepwise, i), wanted[i], 1e-12);
        ck_assert_double_eq_tol(stepwise_residual(&stepwise, i), i != 1, 1e-12);
    }
}
END_TEST

/* Many panels and bands, with variables taken out again. The solution must satisfy its equations.
 */
START_TEST(stepwise_solves_a_wide_problem_on_every_path)
{
    enum {
        WIDE = 75
    };
    const struct kernel *kernels[KERNEL_PATHS];
    for (size_t path = kernel_all(kernels); path-- > 0;) {
        static double matrix[2 * WIDE * WIDE];
        struct stepwise stepwise = {.kernel = kernels[path], .size = WIDE, .matrix = matrix};
        uint64_t seed = 1;
        double b[WIDE];
        for (size_t i = 0; i < WIDE; i++) {
            stepwise.diagonal[i] = 1;
            stepwise.side[i] = b[i] = random_normal(&seed);
            for (size_t j = 0; j < i; j++)
                matrix[triangle_row(i) + j] = pow(0.8, (double)(i - j));
        }
        for (size_t most = WIDE; most > 10; most /= 2) {
            stepwise_select(&stepwise, 0, most);
            size_t count = 0;
            for (size_t i = 0; i < WIDE; i++) {
                double sum = 0;
                for (size_t j = 0; j < WIDE; j++)
                    sum += pow(0.8, fabs((double)i - (double)j)) * stepwise_solution(&stepwise, j);
                ck_assert(!stepwise.in[i] || fabs(sum - b[i]) < 1e-9);
                count += stepwise.in[i];
            }
            ck_assert_uint_eq(count, most);
        }
    }
}
END_TEST

static struct sample sample_of(double correlation)
{
    uint64_t seed = 1;
    struct sample sample = {0};
    ck_assert(sample_reserve(&sample, SIZE));
    for (int row = 0; row < ROWS; row++) {
        double x[SIZE];
        draw(&seed, correlation, x);
        sample_add(&sample, (struct sampled){.key = sample_draw(&sample)},
                   (struct sparse){SIZE, NULL, x}, 1, SIZE_MAX);
    }
    return sample;
}

static void estimate_covariance(const struct sample *sample, double *matrix)
{
    struct coordinate coordinates[SIZE] = {0};
    for (size_t i = 0; i < SIZE; i++)
        coordinates[i].seat = (uint16_t)(i + 1);
    covariance_estimate(
        &(struct covariance_job){kernel_best(), sample, coordinates, SIZE, SLOTS, ONES, 1},
        (double[SIZE]){1, 1, 1, 1, 1, 1}, matrix);
}

START_TEST(the_covariance_is_found_and_one_outlier_does_not_decide_it)
{
    struct sample sample = sample_of(0.8);
    double matrix[TRIANGLE_BAND * TRIANGLE_BAND];
    estimate_covariance(&sample, matrix);
    for (size_t i = 0; i < SIZE; i++)
        for (size_t j = 0; j <= i; j++)
            ck_assert_double_eq_tol(matrix[triangle_row(i) + j], pow(0.8, (double)(i - j)), 0.12);

    sample_add(&sample, (struct sampled){.key = 0.5}, (struct sparse){2, NULL, VALUES(1e9, -1e9)},
               1, SIZE_MAX);
    estimate_covariance(&sample, matrix);
    ck_assert_double_gt(matrix[triangle_row(1)], 0.5);
    sample_free(&sample);
}
END_TEST

/* The sums are those of a risk with this minimum and correlated features, all taken at 0. */
START_TEST(the_active_set_solves_for_the_support_and_accepts_only_a_good_step)
{
    const double truth[SIZE] = {0, 1, 0, 0, -1, 0};
    struct automatic *a = (struct automatic *)auto_new(0);
    ck_assert(a && a->learner.ops->reserve(&a->learner, SIZE, SIZE));
    sample_free(&a->sample);
    a->sample = sample_of(0.5);
    a->memory.rows = a->memory.hit_rows = ROWS;
    a->dispersion.value = 1;
    struct coordinate *coordinates = a->coordinates.bytes;
    for (uint32_t i = 0; i < SIZE; i++) {
        coordinates[i].squares = coordinates[i].rows = coordinates[i].hits = ROWS;
        for (size_t j = 0; j < SIZE; j++)
            coordinates[i].gradient -= ROWS * pow(0.5, fabs((double)i - (double)j)) * truth[j];
        sparse_append(&a->ranking, i, 0);
    }
    seating_take(a, &(struct character){0});
    solve_experts(a, 1, false);
    a->ball.radius = 0.25;
    session_begin_epoch(a);

    struct active *active = &a->active;
    const struct member *members = members_of(active);
    struct seat *seats = seats_of(active);
    for (size_t i = 0; i < SIZE; i++) {
        ck_assert_uint_eq(coordinates[i].seat, i + 1);
        ck_assert_double_eq_tol(members[i].expert[2], truth[i], truth[i] != 0 ? 0.15 : 1e-300);
    }
    ck_assert_double_eq_tol(active_move(active, &(double){0}), a->ball.radius, 1e-9);

    seats[1].sum = 1000;
    active_judge(active, 2, 2, 1, 0);
    ck_assert_double_eq(members[1].accepted, 0);
    seats[1].sum = -1000;
    active_judge(active, 2, 2, 1, 0);
    ck_assert(members[1].accepted > 0 && members[1].accepted == seats[1].point);
    a->learner.ops->free(&a->learner);
}
END_TEST

/* Coordinate i has the Newton step i and the chi-squared i^2. The first is kept. */
START_TEST(the_tail_raises_its_floor_to_the_limit_and_drops_weak_candidates)
{
    struct coordinate coordinates[SIZE] = {[0].flags = KEPT};
    struct tail tail;
    tail_init(&tail);
    ck_assert(block_reserve(&tail.candidates, SIZE, sizeof(uint32_t)));
    for (uint32_t slot = 0; slot < SIZE; slot++) {
        coordinates[slot].gradient = -(double)slot;
        coordinates[slot].squares = coordinates[slot].rows = 1;
        tail_list(&tail, coordinates, slot);
        tail_list(&tail, coordinates, slot);
    }
    ck_assert_uint_eq(tail.size, SIZE);
    tail.frequent_rows = coordinates[1].rows = 50;
    tail.rule.most_rows = INFINITY;
    for (int epoch = 0; epoch < 100; epoch++) {
        for (size_t k = 0; k < EXPERTS; k++)
            tail.sums.expert[k] = -(double)k;
        tail_judge(&tail, 1);
    }
    tail_play(&tail, 1, 0);

    struct seat none = {0};
    const struct tail_review review = {
        {kernel_best(), coordinates, &none, &tail.rule, NULL}, NULL, 100, 0, 0, 3};
    struct sparse_buffer frequent = {0};
    ck_assert(sparse_reserve(&frequent, SIZE));
    ck_assert_uint_eq(tail_review(&tail, &review, &frequent), SIZE - 1);
    const struct sparse claims = sparse_view(&frequent);
    ck_assert(claims.size == 2 && claims.slot[1] == 1 && claims.value[0] > claims.value[1]);
    ck_assert(tail.rule.floor > 9 && tail.rule.floor <= 16);
    ck_assert_uint_eq(tail_review(&tail, &review, &frequent), 2);
    double point[SIZE];
    reader_point(&(struct reader){0}, &review.parts, (struct sparse){SIZE, NULL, NULL}, point);
    for (size_t i = 0; i < SIZE; i++) {
        ck_assert_double_eq_tol(point[i], i >= 4 ? (double)i : 0, 0.05);
        ck_assert_int_eq(!(coordinates[i].flags & LISTED), i == 2);
    }
    sparse_free(&frequent);
    block_free(&tail.candidates);
}
END_TEST

static bool loads(struct sample *sample, struct tail *tail)
{
    static struct saved saved;
    saved.size = saved.at = 0;
    struct archive archives[] = {{.write = saved_write, .context = &saved},
                                 {.read = saved_read, .context = &saved}};
    for (size_t i = 0; i < COUNT(archives); i++) {
        archive_begin(archives + i);
        sample_transfer(sample, SIZE, archives + i);
        tail_transfer(tail, SIZE, archives + i);
        archive_end_section(archives + i);
    }
    return archive_ok(archives + 1);
}

/* Thinning never drops a negative key, and the count of coordinates sets the sample's limit. */
START_TEST(a_state_in_which_the_sample_could_not_be_thinned_is_refused)
{
    struct sample sample = sample_of(0);
    struct tail tail;
    tail_init(&tail);
    ck_assert(loads(&sample, &tail));
    tail.seen = UINT64_MAX - 31;
    ck_assert(!loads(&sample, &tail));
    tail.seen = 0;
    sample_free(&sample);
    sample = sample_of(0);
    ((struct sampled *)sample.gradients.bytes)->key = -1;
    ck_assert(!loads(&sample, &tail));
    sample_free(&sample);
}
END_TEST

SUITE("solvers", a_state_in_which_the_sample_could_not_be_thinned_is_refused,
      the_sample_holds_gradients_by_their_weight, wide_gradients_do_not_overfill_the_sample,
      stepwise_mostly_finds_the_best_of_all_subsets,
      stepwise_keeps_the_forced_and_the_limit_and_skips_a_copy,
      stepwise_solves_a_wide_problem_on_every_path,
      the_covariance_is_found_and_one_outlier_does_not_decide_it,
      the_active_set_solves_for_the_support_and_accepts_only_a_good_step,
      the_tail_raises_its_floor_to_the_limit_and_drops_weak_candidates)
