/* Waiting rows in the library: failures, saving, and the forms that rows are kept in. */
#include <stdio.h>

#include "helpers.h"
#include "tests/support/allocation.h"

enum {
    ROWS = 40,
    WIDTH = 60, /* so that the rows of a few steps fill a page */
    STEPS = 27,
};

static struct saved saved;

struct batch {
    char text[ROWS][8];
    saew_name id[ROWS];
    double time[ROWS], y[ROWS], value[ROWS * WIDTH];
};

/* Ids repeat within a batch and across batches, and some are of rows to come or long gone. */
static const struct batch *draw(unsigned step)
{
    static struct batch batch;
    uint64_t seed = step;
    for (size_t row = 0; row < ROWS; row++) {
        const int length = snprintf(batch.text[row], sizeof batch.text[row], "%u",
                                    8 * step + (unsigned)(100 * random_uniform(&seed)));
        batch.id[row] = (saew_name){batch.text[row], (size_t)length};
        batch.time[row] = step;
        batch.y[row] = random_uniform(&seed) < 0.8;
    }
    for (size_t at = 0; at < COUNT(batch.value); at++)
        batch.value[at] = random_uniform(&seed);
    return &batch;
}

static int prepare(saew_model *model, unsigned step, saew_error *error)
{
    const struct batch *batch = draw(step);
    const saew_observed rows = {
        {ROWS, WIDTH, NULL, {COUNT(batch->value), batch->value, NULL, NULL}},
        .row_id = batch->id,
        .time = batch->time};
    if (step % 3 == 0)
        return model_prepare_observe(model, &rows, (double[ROWS]){0}, error);
    if (step % 3 == 1)
        return model_prepare_label(model, &(saew_labels){ROWS, batch->id, batch->y, batch->time},
                                   &(uint64_t){0}, error);
    return model_prepare_due(model, &(size_t){0}, &(size_t){0}, error);
}

static saew_model *waiting_model(bool has_default)
{
    const saew_option options[] = {TEXT("loss", "logistic"), NUMBER("label_wait", 9),
                                   NUMBER("layer", 0), NUMBER("default_label", 0)};
    return create(options, COUNT(options) - !has_default);
}

static uint64_t plain_life(bool has_default)
{
    saew_model *model = waiting_model(has_default);
    for (unsigned step = 0; step < STEPS; step++) {
        assert_ok(prepare(model, step, NULL));
        model_commit(model, NULL);
    }
    for (int k = 0; k < LATE_COUNTS; k++)
        ck_assert_msg(status_of(model).late.of[k] > 0, "no case of count %d", k);
    const uint64_t print = fingerprint(model);
    saew_model_free(model);
    return print;
}

/* Every step fails at each of its allocations, is abandoned once, and goes on in a loaded copy. */
START_TEST(what_is_not_committed_leaves_no_trace)
{
    for (int has_default = 0; has_default < 2; has_default++) {
        const long held = allocation_live();
        saew_model *model = waiting_model(has_default);
        for (unsigned step = 0; step < STEPS; step++) {
            const uint64_t before = fingerprint(model);
            for (long turn = 0, failed = true; failed; turn++) {
                allocation_fail_after(turn);
                const int code = prepare(model, step, NULL);
                failed = allocation_failed();
                ck_assert(code == SAEW_OK || (failed && code == SAEW_NO_MEMORY));
                if (!code)
                    model_abandon(model);
                ck_assert_msg(fingerprint(model) == before, "step %u, turn %ld", step, turn);
            }
            assert_ok(prepare(model, step, NULL));
            model_commit(model, NULL);
            save(model, &saved);
            saew_model_free(model);
            assert_ok(load(&model, &saved, NULL));
        }
        ck_assert_uint_eq(fingerprint(model), plain_life(has_default));
        saew_model_free(model);
        ck_assert_int_eq(allocation_live(), held);
    }
}
END_TEST

static void observe_and_learn(const saew_matrix *x, const double *extra)
{
    const saew_name id[] = {NAME("a"), NAME("b"), NAME("c")};
    const double *y = VALUES(1, 2, 4);
    saew_model *late = create(OPTIONS(NUMBER("label_wait", 1))), *direct = create(NULL, 0);
    assert_ok(model_prepare_observe(late, &(saew_observed){*x, id, NULL, extra, extra, extra},
                                    (double[3]){0}, NULL));
    model_commit(late, NULL);
    assert_ok(model_prepare_label(late, &(saew_labels){3, id, y, NULL}, &(uint64_t){0}, NULL));
    model_commit(late, NULL);
    while (model_has_due(late)) {
        assert_ok(model_prepare_due(late, &(size_t){0}, &(size_t){0}, NULL));
        model_commit(late, NULL);
    }
    assert_ok(saew_model_examples_with(direct, &(saew_examples){*x, y, extra},
                                       &(saew_extras){.offset = extra, .count = extra}, NULL,
                                       NULL));
    double got[3], wanted[3];
    assert_ok(saew_model_predict(late, x, got, NULL));
    assert_ok(saew_model_predict(direct, x, wanted, NULL));
    ck_assert_mem_eq(got, wanted, sizeof got);
    ck_assert(got[0] != 0);
    saew_model_free(late);
    saew_model_free(direct);
}

START_TEST(a_row_is_learned_as_it_was_observed)
{
    static char long_name[300];
    memset(long_name, 'n', sizeof long_name);
    const saew_name name[] = {NAME("x"), {long_name, sizeof long_name}, NAME(""), NAME("x")};
    const uint64_t *index = INDICES(0, 127, 128, INT64_MAX), *indptr = INDICES(0, 3, 3, 4);
    const double *forms[] = {VALUES(1, 1, 1, 1), VALUES(1, 0.5, -3, 0), VALUES(2, 0.1, 1, 1e-60)};
    for (size_t k = 0; k < COUNT(forms); k++) {
        observe_and_learn(&(saew_matrix){3, 0, indptr, {4, forms[k], index, NULL}}, NULL);
        observe_and_learn(&(saew_matrix){3, 0, indptr, {4, forms[k], NULL, name}}, VALUES(1, 2, 3));
        observe_and_learn(&(saew_matrix){3, 1, NULL, {3, forms[k], NULL, NULL}}, NULL);
    }
    static double wide[3 * 20000]; /* each row is larger than a page */
    for (size_t at = 0; at < COUNT(wide); at++)
        wide[at] = 0.1 * (double)(at % 7);
    observe_and_learn(&(saew_matrix){3, COUNT(wide) / 3, NULL, {COUNT(wide), wide, NULL, NULL}},
                      NULL);
}
END_TEST

START_TEST(a_stop_of_the_host_does_not_use_up_a_wait)
{
    saew_model *model = create(OPTIONS(NUMBER("label_wait", 640), NUMBER("default_label", 0)));
    const saew_observed row = {{1, 1, NULL, {1, VALUES(1), NULL, NULL}}, .row_id = &NAME("a")};
    model_set_clock(model, 1000);
    assert_ok(model_prepare_observe(model, &row, &(double){0}, NULL));
    model_commit(model, NULL);
    unsigned seconds = 0;
    for (; !model_has_due(model); seconds++)
        if (model_wants_clock(model, 1e6 + seconds))
            model_set_clock(model, 1e6 + seconds);
    ck_assert_msg(seconds >= 640 - 12 && seconds <= 640, "it waited %u s after the stop", seconds);
    saew_model_free(model);
}
END_TEST

SUITE("late", a_stop_of_the_host_does_not_use_up_a_wait, what_is_not_committed_leaves_no_trace,
      a_row_is_learned_as_it_was_observed)
