/* Every vector path agrees with the portable one to rounding, whether or not it learns from the
 * reading of its point. */
#include <stdlib.h>

#include "saew/auto/reader.h"
#include "tests/model/helpers.h"

enum {
    LONGEST = READING_MOST + 19, /* into a second run */
    SLOTS = 89,                  /* a prime, so that a stride visits each once */
    SEATS = SLOTS / 3 + 2,
    STEPS = 6,
    MOST_RESULTS = 8192,
};

static const struct point_rule RULE = {.dispersion = 0.5,
                                       .inverse_dispersion = 2,
                                       .prior = 3,
                                       .prior_decay = 0.01,
                                       .floor = 0.1,
                                       .most_rows = 150,
                                       .threshold = {1e300, 25, 12, 6, 3, 1, 0.25, 0},
                                       .weight = {0.1, 0.1, 0.2, 0.1, 0.1, 0.2, 0.1, 0.1}};

/* A path's state, and all the numbers that it has produced. */
struct run {
    struct reader reader;
    struct point_parts parts;
    uint64_t seed;
    struct coordinate coordinates[SLOTS];
    struct seat seats[SEATS];
    double past[SEATS];
    size_t size;
    double result[MOST_RESULTS];
};

static void record(struct run *run, const double *values, size_t count)
{
    if (run->size + count > MOST_RESULTS)
        ck_abort_msg("too many results");
    for (size_t i = 0; i < count; i++)
        run->result[run->size++] = values[i];
}

#define RECORD(run, ...) record(run, VALUES(__VA_ARGS__), COUNT(VALUES(__VA_ARGS__)))

/* New, rare and frequent coordinates, with every mix of flags, and a third of them seated. */
static void begin(struct run *run)
{
    for (size_t slot = 0; slot < SLOTS; slot++) {
        struct coordinate *own = run->coordinates + slot;
        own->rows = VALUES(0, 1, 5, 120, 200)[random_below(&run->seed, 5)];
        own->hits = (uint32_t)own->rows;
        own->squares = own->rows * exp(random_normal(&run->seed));
        own->gradient = 2 * sqrt(own->squares) * random_normal(&run->seed);
        own->mean = own->rows > 0 ? 0.1 * random_normal(&run->seed) : 0;
        own->flags = (uint16_t)random_below(&run->seed, 4);
        own->seat = (uint16_t)(slot % 3 ? 0 : slot / 3 + 1);
    }
    for (size_t seat = 1; seat < SEATS; seat++) {
        run->seats[seat].point = random_normal(&run->seed);
        run->past[seat] = random_normal(&run->seed);
    }
}

static void read_point(struct run *run, struct sparse gradient)
{
    double point[LONGEST + 1] = {0};
    reader_point(&run->reader, &run->parts, gradient, point);
    run->parts.kernel->add(point, 0.3, gradient.value, gradient.size);
    ck_assert_double_eq(point[gradient.size], 0);
    record(run, point, gradient.size);
    record(run, run->reader.reading.chi_squared, run->reader.reading.size);
}

static void learn(struct run *run, struct sparse gradient, unsigned step)
{
    double noise[LONGEST + 1] = {0};
    uint32_t found[LONGEST];
    struct tail_sums sums = {0};
    const struct size_sums size = reader_measure(&run->reader, &run->parts, gradient);
    RECORD(run, size.weight > 0 ? size.logs / size.weight : 0, size.weight, size.any);
    const struct lesson lesson = {.count = 1 + step % 3,
                                  .cut = step == 4 ? 0.5 : 1,
                                  .most_square = 160,
                                  .usual_square = step > 0,
                                  .usual_value = step > 0,
                                  .smallness = step,
                                  .memory = 180,
                                  .unit = 1 + 0.2 * step,
                                  .weight = step == 2 ? 0.7 : 1,
                                  .sign = step % 4 < 2 ? 1 : -1,
                                  .recency = 0.35,
                                  .stale = step % 2 ? NULL : run->past,
                                  .stride = 1,
                                  .listed_chi_squared = 2,
                                  .frequent_rows = 122};
    const size_t count = reader_learn(&run->reader, &run->parts, &lesson, gradient,
                                      (struct learned){&sums, step == 3 ? NULL : noise, found});
    ck_assert_double_eq(noise[gradient.size], 0);
    RECORD(run, count, sums.first_hits, sums.newton, sums.shrinkage, sums.rare_squares,
           sums.rare_count);
    record(run, sums.expert, EXPERTS);
    record(run, noise, gradient.size);
    for (size_t i = 0; i < count; i++)
        RECORD(run, found[i]);
    for (size_t slot = 0; slot < SLOTS; slot++) {
        const struct coordinate *own = run->coordinates + slot;
        RECORD(run, own->gradient, own->squares, own->mean, own->rows, own->hits, own->flags);
    }
    for (const struct seat *seat = run->seats; seat < run->seats + SEATS; seat++)
        RECORD(run, seat->alternating, seat->sum, seat->squares);
}

/* The gradient ends where its arrays do, so that the sanitizers see a read past it. With `again`,
 * other coordinates are read between its point and its learning. */
static struct run *run_path(const struct kernel *kernel, size_t length, bool dense, bool again)
{
    struct run *run = aligned_alloc(_Alignof(struct run), sizeof *run);
    ck_assert_ptr_nonnull(run);
    *run =
        (struct run){.parts = {kernel, run->coordinates, run->seats, &RULE, NULL}, .seed = length};
    begin(run);
    for (unsigned step = 0; step < STEPS; step++) {
        uint32_t slot[LONGEST];
        double value[LONGEST];
        for (size_t i = 0; i < LONGEST; i++) {
            const double size = VALUES(0, 1e-6, 1e3, 1, 1, 1, 1, 1)[random_below(&run->seed, 8)];
            slot[i] = (uint32_t)((step + 7 * i) % SLOTS);
            value[i] = size * random_normal(&run->seed);
        }
        const size_t first = LONGEST - length;
        const struct sparse gradient = {length, dense ? NULL : slot + first, value + first};
        read_point(run, gradient);
        if (again)
            reader_point(&run->reader, &run->parts,
                         (struct sparse){length, dense ? slot : NULL, NULL}, (double[LONGEST]){0});
        learn(run, gradient, step);
    }
    return run;
}

static void compare_paths(bool dense)
{
    const struct kernel *kernels[KERNEL_PATHS];
    const size_t paths = kernel_all(kernels);
    ck_assert(kernels[0] == &kernel_portable && kernels[paths - 1] == kernel_best());
    for (size_t length = 0; length <= LONGEST; length++) {
        struct run *wanted = run_path(&kernel_portable, length, dense, true);
        for (size_t path = 0; path < paths; path++) {
            struct run *got = run_path(kernels[path], length, dense, false);
            ck_assert_uint_eq(got->size, wanted->size);
            for (size_t i = 0; i < wanted->size; i++) {
                const double a = got->result[i];
                const double b = wanted->result[i];
                if (!(a == b || fabs(a - b) <= 1e-9 * fmin(fabs(a), fabs(b)) + 1e-13))
                    ck_abort_msg("%s, length %zu, result %zu: %.17g for %.17g", kernels[path]->name,
                                 length, i, a, b);
            }
            free(got);
        }
        free(wanted);
    }
}

START_TEST(the_paths_agree_on_sparse_gradients)
{
    compare_paths(false);
}
END_TEST

START_TEST(the_paths_agree_on_dense_gradients)
{
    compare_paths(true);
}
END_TEST

static double entry_at(size_t i, size_t j)
{
    return sin((double)(i * j + i + j));
}

/* What lies outside the triangle is NaN, so reading it would show. */
static void check_multiply(const struct kernel *kernel, size_t size)
{
    double *matrix = malloc(triangle_entries(size) * sizeof *matrix);
    double vector[TRIANGLE_MOST], product[TRIANGLE_MOST];
    ck_assert_ptr_nonnull(matrix);
    for (size_t i = 0; i < triangle_entries(size); i++)
        matrix[i] = NAN;
    for (size_t i = 0; i < size; i++) {
        vector[i] = cos((double)i);
        for (size_t j = 0; j <= i; j++)
            matrix[triangle_row(i) + j] = entry_at(i, j);
    }
    double form = kernel->multiply(matrix, size, vector, product);
    for (size_t i = 0; i < size; i++) {
        double wanted = 0;
        for (size_t j = 0; j < size; j++)
            wanted += entry_at(i, j) * vector[j];
        ck_assert_double_eq_tol(product[i], wanted, 1e-12);
        form -= wanted * vector[i];
    }
    ck_assert_double_eq_tol(form, 0, 1e-11);
    free(matrix);
}

START_TEST(every_path_multiplies_by_a_triangle_of_any_size)
{
    const struct kernel *kernels[KERNEL_PATHS];
    for (size_t k = kernel_all(kernels); k-- > 0;)
        for (size_t size = 1; size < 3 * (size_t)TRIANGLE_BAND; size++)
            check_multiply(kernels[k], size);
}
END_TEST

SUITE("kernels", the_paths_agree_on_sparse_gradients, the_paths_agree_on_dense_gradients,
      every_path_multiplies_by_a_triangle_of_any_size)
