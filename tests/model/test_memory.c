/* Each allocation fails in turn: nothing leaks, and nothing is half applied. */
#include <stdio.h>

#include "helpers.h"
#include "kinds.h"
#include "tests/support/allocation.h"
#include "tests/support/random.h"

static struct saved saved;

enum {
    WIDE = 30000
};

static int feed_wide(saew_model *model, saew_error *error)
{
    static uint64_t index[WIDE];
    static double value[WIDE];
    const size_t size = saew_model_step(model) ? WIDE : WIDE / 3;
    for (size_t i = 0; i < size; i++) {
        index[i] = 5 * (size - i);
        value[i] = 1;
    }
    return saew_model_gradient(model, &(saew_vector){size, value, index, NULL}, 1,
                               saew_model_version(model), error);
}

static int read_all(saew_model *model, saew_error *error)
{
    saew_vector got;
    double prediction = 0;
    int code = model_has_classes(model)
                   ? model_class_point(model, NULL, &got, &(saew_classes){0}, error)
                   : saew_model_point(model, NULL, &got, error);
    if (!code)
        code = saew_model_estimate(model, &got, NULL, error);
    if (!code)
        code =
            saew_model_predict(model, &(saew_matrix){1, got.size, NULL, got}, &prediction, error);
    return code;
}

static int reload(saew_model **model, saew_error *error)
{
    saew_model *loaded = NULL;
    saved.size = 0;
    int code = saew_model_save(*model, saved_write, &saved, error);
    if (!code && !(code = load(&loaded, &saved, error))) {
        saew_model_free(*model);
        *model = loaded;
    }
    return code;
}

enum {
    WIDE_KIND = KINDS,
    STEPS = 24
};

static int take_step(int kind, unsigned step, saew_model **model, saew_error *error)
{
    if (step == 0)
        return kind_new(kind % KINDS, model, error);
    if (kind == WIDE_KIND)
        return feed_wide(*model, error);
    if (step % 10 == 3)
        return read_all(*model, error);
    if (step == 15)
        return reload(model, error);
    if (step == 20 && status_of(*model).window_rows)
        return model_refit(*model, NULL, NULL, error);
    return kind_feed(kind, *model, 2 * step, error);
}

/* Takes a step with one allocation failing, and then again if it did. Returns whether it did. */
static bool stumble(int kind, unsigned step, long turn, saew_model **model)
{
    static uint64_t before[STEPS]; /* from the life with no failures, which comes first */
    saew_error error = {0};
    if (turn < 0)
        before[step] = *model ? fingerprint(*model) : 0;
    allocation_fail_after(turn);
    const int code = take_step(kind, step, model, &error);
    const bool failed = allocation_failed();
    if (code == SAEW_OK)
        return failed;
    ck_assert_msg(failed && code == SAEW_NO_MEMORY && error.code == code,
                  "kind %d, step %u, turn %ld: %s", kind, step, turn, error.message);
    ck_assert_msg((*model ? fingerprint(*model) : 0) == before[step],
                  "kind %d, step %u, turn %ld is half applied", kind, step, turn);
    assert_ok(take_step(kind, step, model, NULL));
    return true;
}

/* In each life, the same turn of every step fails. It ends as a life with no failures does. */
START_TEST(a_failed_allocation_leaves_no_trace)
{
    for (int kind = 0; kind <= WIDE_KIND; kind++) {
        uint64_t wanted = 0;
        long turn = -1;
        for (bool failed = true; failed; turn++) {
            const long held = allocation_live();
            saew_model *model = NULL;
            failed = turn < 0;
            for (unsigned step = 0; step < (kind == WIDE_KIND ? 3 : STEPS); step++)
                failed |= stumble(kind, step, turn, &model);
            wanted = turn < 0 ? fingerprint(model) : wanted;
            ck_assert_msg(fingerprint(model) == wanted, "kind %d, turn %ld differs", kind, turn);
            saew_model_free(model);
            ck_assert_msg(allocation_live() == held, "kind %d, turn %ld leaks", kind, turn);
        }
        ck_assert_int_gt(turn, 10);
    }
}
END_TEST

/* Rows of names that each come twice, and soon fill a budget of 1 MiB. */
static int feed_ids(saew_model *model, unsigned step)
{
    enum {
        ROWS = 8,
        WIDTH = 200
    };
    static char text[ROWS * WIDTH][8];
    static saew_name name[ROWS * WIDTH];
    static double value[ROWS * WIDTH];
    uint64_t start[ROWS + 1] = {0};
    for (unsigned i = 0; i < ROWS * WIDTH; i++) {
        const unsigned id = step * ROWS * WIDTH + i % (ROWS * WIDTH / 2);
        name[i] =
            (saew_name){text[i], (size_t)snprintf(text[i], sizeof text[i], "%u", id % 1000000)};
        value[i] = 1;
        start[i / WIDTH + 1] = i + 1;
    }
    const saew_examples rows = {
        .x = {.rows = ROWS, .indptr = start, .entries = {(size_t)ROWS * WIDTH, value, NULL, name}},
        .y = value};
    return saew_model_examples(model, &rows, NULL, NULL);
}

START_TEST(a_failed_allocation_changes_no_eviction)
{
    saew_model *steady = create(OPTIONS({.name = "max_memory", .number = 1 << 20}));
    saew_model *model = create(OPTIONS({.name = "max_memory", .number = 1 << 20}));
    for (unsigned step = 0; step < 8; step++) {
        const uint64_t before = fingerprint(steady);
        int code = SAEW_NO_MEMORY;
        for (long turn = 0; code == SAEW_NO_MEMORY; turn++) {
            ck_assert_uint_eq(fingerprint(model), before);
            allocation_fail_after(turn);
            code = feed_ids(model, step);
            allocation_failed();
        }
        assert_ok(feed_ids(steady, step));
        ck_assert_uint_eq(fingerprint(model), fingerprint(steady));
        assert_ok(reload(&model, NULL));
    }
    ck_assert_uint_gt(status_of(model).evicted, 100);
    saew_model_free(steady);
    saew_model_free(model);
}
END_TEST

/* The label is the product of two features, and which two depends on the step. */
static int feed_product(saew_model *model, unsigned step)
{
    enum {
        ROWS = 200,
        WIDTH = 3
    };
    double x[ROWS * WIDTH], y[ROWS];
    uint64_t seed = step;
    for (size_t row = 0; row < ROWS; row++) {
        double *own = x + row * WIDTH;
        for (size_t j = 0; j < WIDTH; j++)
            own[j] = random_normal(&seed) > 0 ? 1 : -1;
        y[row] = own[step % WIDTH] * own[(step + 1) % WIDTH] + 0.1 * random_normal(&seed);
    }
    const saew_vector entries = {.size = sizeof x / sizeof *x, .value = x};
    return saew_model_examples(model, &(saew_examples){{ROWS, WIDTH, NULL, entries}, y, NULL}, NULL,
                               NULL);
}

static int learn_product(saew_model *model, unsigned step)
{
    return step % 2 ? model_refit(model, NULL, NULL, NULL) : feed_product(model, step);
}

static saew_model *create_crossing(void)
{
    return create(OPTIONS({.name = "cross", .text = "auto"}, {.name = "window", .number = 200}));
}

START_TEST(a_failed_allocation_changes_no_cross)
{
    saew_model *steady = create_crossing();
    for (unsigned step = 0; step < 4; step++)
        assert_ok(learn_product(steady, step));
    const uint64_t wanted = fingerprint(steady);
    const long held = allocation_live();
    saew_model *model = create_crossing();
    for (unsigned step = 0; step < 4; step++) {
        const uint64_t before = fingerprint(model);
        int code = SAEW_NO_MEMORY;
        for (long turn = 0; code == SAEW_NO_MEMORY; turn++) {
            ck_assert_uint_eq(fingerprint(model), before);
            allocation_fail_after(turn);
            code = learn_product(model, step);
            allocation_failed();
        }
        assert_ok(code);
        assert_ok(reload(&model, NULL));
    }
    ck_assert_uint_eq(fingerprint(model), wanted);
    saew_vector factors;
    assert_ok(saew_model_factors(model, &factors, NULL));
    ck_assert(factors.size == 3 && factors.index[1] == 0 && factors.index[2] == 2);
    saew_model_free(model);
    ck_assert_int_eq(allocation_live(), held);
    saew_model_free(steady);
}
END_TEST

START_TEST(an_estimates_detail_fails_cleanly)
{
    const long held = allocation_live();
    for (int kind = 0; kind < KINDS; kind++) {
        saew_model *model = NULL;
        assert_ok(kind_new(kind, &model, NULL));
        for (unsigned batch = 0; batch < 40; batch++)
            assert_ok(kind_feed(kind, model, batch, NULL));
        saew_vector weights;
        saew_detail detail;
        int code = SAEW_NO_MEMORY;
        for (long left = 0; code == SAEW_NO_MEMORY; left++) {
            allocation_fail_after(left);
            code = saew_model_estimate_with(model, &weights, NULL, &detail, NULL);
            ck_assert(allocation_failed() == (code == SAEW_NO_MEMORY));
        }
        assert_ok(code);
        for (size_t i = 0; i < weights.size; i++)
            ck_assert(detail.low[i] <= weights.value[i] && weights.value[i] <= detail.high[i]);
        saew_model_free(model);
    }
    ck_assert_int_eq(allocation_live(), held);
}
END_TEST

START_TEST(small_objects_fail_cleanly)
{
    const saew_vector keep = {1, NULL, NULL, &NAME("a")};
    saew_model *model = create(OPTIONS(VECTOR("keep", &keep)));
    const long held = allocation_live();
    for (long turn = 0, failed = 1; failed; turn++) {
        saew_boa *boa = NULL;
        allocation_fail_after(turn);
        int code = saew_boa_new(&boa, 3, NULL, NULL);
        if (!code)
            code = model_same_options(model, OPTIONS(VECTOR("keep", &keep)), NULL);
        failed = allocation_failed();
        ck_assert_int_eq(code, failed ? SAEW_NO_MEMORY : SAEW_OK);
        saew_boa_free(boa);
        ck_assert_int_eq(allocation_live(), held);
    }
    saew_model_free(model);
}
END_TEST

START_TEST(saving_allocates_nothing)
{
    for (int kind = 0; kind < KINDS; kind++) {
        saew_model *model = NULL;
        assert_ok(kind_new(kind, &model, NULL));
        for (unsigned batch = 0; batch < 100; batch++) {
            allocation_fail_after(0);
            save(model, &saved);
            ck_assert(!allocation_failed());
            assert_ok(kind_feed(kind, model, batch, NULL));
        }
        saew_model_free(model);
    }
}
END_TEST

START_TEST(a_steady_stream_allocates_nothing)
{
    for (int kind = 0; kind < KINDS; kind++) {
        saew_model *model = NULL;
        assert_ok(kind_new(kind, &model, NULL));
        for (unsigned batch = 0; batch < 3500 && !status_of(model).layer; batch++) {
            allocation_fail_after(batch < 3000 ? -1 : 0);
            assert_ok(kind_feed(kind, model, batch, NULL));
            ck_assert(!allocation_failed());
        }
        saew_model_free(model);
    }
}
END_TEST

SUITE("memory", a_failed_allocation_leaves_no_trace, a_failed_allocation_changes_no_eviction,
      a_failed_allocation_changes_no_cross, an_estimates_detail_fails_cleanly,
      small_objects_fail_cleanly, saving_allocates_nothing, a_steady_stream_allocates_nothing)
