/* The ensemble's state: what may change it, its copies, its refit jobs and its failures. */
#include <pthread.h>
#include <stdlib.h>

#include "base/sections.h"
#include "ensemble/examples.h"
#include "ensemble/mixer.h"
#include "ensemble/window.h"
#include "feed.h"
#include "tests/support/allocation.h"
#include "tests/support/random.h"
#include "tests/support/suite.h"

enum {
    ROWS = 900,
    KINDS = 3,
};

static const saew_vector START = {.size = 2, .value = (const double[]){1, -0.5}};

static const saew_option OPTIONS[KINDS][3] = {
    {{.name = "window", .number = 200}},
    {{.name = "window", .number = 200}, {.name = "schedule", .text = "grid"}},
    {{.name = "window", .number = 25}, {.name = "start", .vector = &START}},
};

static struct problem problem;

static void make_problem(void)
{
    problem = problem_new(LOSS_SQUARED, ROWS, 5, 3, 1);
}

static void free_problem(void)
{
    problem_free(&problem);
}

static saew_model *model_after(size_t rows, int kind)
{
    saew_model *model = model_for(problem.loss, OPTIONS[kind]);
    feed_rows(model, &problem, 0, rows);
    return model;
}

static void learn(saew_model *model, size_t first, size_t count, double *prediction)
{
    const saew_examples examples = problem_rows(&problem, first, count);
    EXPECT(saew_model_examples(model, &examples, prediction, NULL) == SAEW_OK);
}

static void expect_same_and_free(saew_model *first, saew_model *second)
{
    assert_same_state(first, second);
    saew_model_free(first);
    saew_model_free(second);
}

static struct refit_job *take(saew_model *model, size_t memory)
{
    struct refit_job *job = NULL;
    EXPECT(model_refit_take(model, memory, &job, NULL) == SAEW_OK);
    return job;
}

START_TEST(batches_and_reads_change_nothing)
{
    saew_model *whole = model_after(100, _i);
    saew_model *by_row = model_after(100, _i);
    double expected[ROWS];
    learn(whole, 100, ROWS - 100, expected + 100);
    for (size_t i = 100; i < ROWS; i++) {
        const saew_examples row = problem_rows(&problem, i, 1);
        double asked = 0;
        double told = 0;
        EXPECT(saew_model_predict(by_row, &row.x, &asked, NULL) == SAEW_OK);
        fitted_by(by_row);
        refit_job_free(take(by_row, SIZE_MAX));
        EXPECT(model_prepare_examples(by_row, &row, NULL, NULL) == SAEW_OK);
        model_abandon(by_row);
        learn(by_row, i, 1, &told);
        EXPECT(asked == expected[i] && told == expected[i]);
    }
    expect_same_and_free(whole, by_row);
}
END_TEST

START_TEST(rows_of_weight_zero_teach_nothing)
{
    saew_model *with = model_after(300, _i);
    saew_model *without = model_after(300, _i);
    memset(problem.weight + 300, 0, 300 * sizeof(double));
    learn(with, 300, 300, NULL);
    double first[300];
    double second[300];
    learn(with, 600, 300, first);
    learn(without, 600, 300, second);
    ck_assert_mem_eq(first, second, sizeof first);
    saew_model_free(with);
    saew_model_free(without);
}
END_TEST

START_TEST(a_loaded_model_goes_on_exactly)
{
    for (size_t rows = 1; rows < ROWS; rows = 3 * rows + 2) {
        saew_model *model = model_after(rows, _i);
        struct bytes bytes = saved(model);
        saew_model *loaded = NULL;
        EXPECT(saew_model_load(&loaded, bytes_read, &bytes, NULL) == SAEW_OK);
        free(bytes.data);
        feed_rows(model, &problem, rows, ROWS);
        feed_rows(loaded, &problem, rows, ROWS);
        expect_same_and_free(model, loaded);
    }
}
END_TEST

static double extreme_number(uint64_t *seed)
{
    static const double SIZE[] = {0, 5e-324, 1e-299, 1e-160, 1e-30, 1, 1e15, 1e30};
    return SIZE[random_below(seed, sizeof SIZE / sizeof *SIZE)];
}

/* The loader refuses numbers that are not finite, so no legal input may ever produce one. */
START_TEST(extreme_input_leaves_a_state_that_loads)
{
    uint64_t seed = _i;
    problem.loss = (enum loss_kind)(_i % 3);
    const uint64_t one_in = 1 + random_below(&seed, 3) * 20;
    const double usual = extreme_number(&seed);
    for (size_t i = 0; i < ROWS * (problem.columns + 2); i++) /* values, labels and weights */
        problem.x[i] = copysign(random_below(&seed, one_in) ? usual * random_uniform(&seed)
                                                            : extreme_number(&seed),
                                problem.x[i]);
    for (size_t i = 0; problem.loss == LOSS_LOGISTIC && i < ROWS; i++)
        problem.y[i] = (double)random_below(&seed, 2);
    saew_model *model = model_after(ROWS - 100, _i % 10 < KINDS - 1 ? _i % 10 + 1 : 0);
    double prediction[100];
    learn(model, ROWS - 100, 100, prediction);
    for (size_t i = 0; i < 100; i++)
        EXPECT(isfinite(prediction[i]));

    struct bytes bytes = saved(model);
    saew_model *loaded = NULL;
    saew_error error = {0};
    expect(!saew_model_load(&loaded, bytes_read, &bytes, &error), error.message, __FILE__,
           __LINE__);
    free(bytes.data);
    expect_same_and_free(model, loaded);
}
END_TEST

/* Once the candidates agree, their old regrets fade towards underflow, here for 900 memories. */
START_TEST(regrets_that_fade_away_leave_the_weights_finite)
{
    struct mixer_candidate candidate[2] = {0};
    struct mixer mixer;
    mixer_init(&mixer, candidate, 2, 1);
    mixer_admit(&mixer, 0, 1);
    mixer_admit(&mixer, 1, 1);
    mixer_learn(&mixer, (struct loss){0}, (double[]){0, 1}, 0.5, 1, 1);
    for (size_t row = 0; row < (size_t)900 * 8192; row++)
        mixer_learn(&mixer, (struct loss){0}, (double[]){1, 1}, 1, 1, 1);
    ck_assert_double_eq(candidate[0].weight, 0.5);
    ck_assert_double_eq(candidate[1].weight, 0.5);
}
END_TEST

struct run {
    struct refit_job *job;
    const void *result;
    size_t size;
};

static int run_job(void *context)
{
    struct run *run = context;
    return refit_job_run(run->job, NULL, NULL, &run->result, &run->size, NULL);
}

static void *run_on_thread(void *context)
{
    run_job(context);
    return NULL;
}

static void apply(saew_model *model, const struct run *run)
{
    EXPECT(model_prepare_refit(model, run->result, run->size, NULL) == SAEW_OK);
    model_commit(model, NULL);
}

/* A replay has the rows and the result's bytes, but never takes the job. */
START_TEST(a_job_runs_beside_learning_and_its_bytes_replay)
{
    saew_model *live = model_after(300, 0);
    saew_model *replay = model_after(300, 0);
    struct run beside = {.job = take(live, SIZE_MAX)};
    struct run orphan = {.job = take(live, SIZE_MAX)};
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, run_on_thread, &beside), 0);
    learn(live, 300, 600, NULL);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
    apply(live, &beside);

    learn(replay, 300, 600, NULL);
    apply(replay, &beside);
    expect_same_and_free(live, replay);

    EXPECT(run_job(&orphan) == SAEW_OK);
    ck_assert_uint_eq(orphan.size, beside.size);
    ck_assert_mem_eq(orphan.result, beside.result, beside.size);
    refit_job_free(beside.job);
    refit_job_free(orphan.job);
}
END_TEST

static int cancel(void *context, double fraction_done, double validation_loss)
{
    (void)context;
    (void)fraction_done;
    (void)validation_loss;
    return 1;
}

START_TEST(a_job_can_be_cancelled)
{
    saew_model *model = model_after(300, 0);
    EXPECT(model_refit(model, cancel, NULL, NULL) == SAEW_CANCELLED);
    expect_same_and_free(model, model_after(300, 0));
}
END_TEST

START_TEST(a_job_takes_fewer_rows_to_fit_its_memory)
{
    struct problem large = problem_new(LOSS_SQUARED, 20000, 20, 3, 1);
    saew_model *model = model_for(large.loss, NULL);
    const saew_examples examples = problem_rows(&large, 0, large.rows);
    EXPECT(saew_model_examples(model, &examples, NULL, NULL) == SAEW_OK);
    struct run tight = {.job = take(model, 2 << 20)};
    struct run hopeless = {.job = take(model, 100)};
    EXPECT(run_job(&tight) == SAEW_OK);
    EXPECT(run_job(&hopeless) == SAEW_LIMIT);
    refit_job_free(tight.job);
    refit_job_free(hopeless.job);
    saew_model_free(model);
    problem_free(&large);
}
END_TEST

START_TEST(a_window_with_nothing_to_learn_puts_off_the_next_refit)
{
    memset(problem.y, 0, ROWS * sizeof(double));
    saew_model *model = model_after(ROWS, 0);
    EXPECT(!model_refit_due(model));
    ck_assert_uint_le(status_of(model).refits, 4);
    EXPECT(publishes(model, "saew-estimate"));
    saew_model_free(model);
}
END_TEST

START_TEST(a_damaged_result_is_refused_or_harmless)
{
    saew_model *model = model_after(300, 0);
    struct run run = {.job = take(model, SIZE_MAX)};
    EXPECT(run_job(&run) == SAEW_OK);
    for (size_t size = 0; size < run.size; size++)
        EXPECT(model_prepare_refit(model, run.result, size, NULL) == SAEW_INVALID);
    saew_model *younger = model_after(100, 0);
    EXPECT(model_prepare_refit(younger, run.result, run.size, NULL) == SAEW_INVALID);
    saew_model_free(younger);

    unsigned char *bytes = malloc(run.size + 1);
    for (size_t bit = 0; bit < 8 * run.size; bit++) {
        memcpy(bytes, run.result, run.size);
        bytes[bit / 8] ^= 1U << bit % 8;
        if (model_prepare_refit(model, bytes, run.size, NULL) != SAEW_OK)
            continue;
        model_commit(model, NULL);
        double prediction = 0;
        learn(model, bit % ROWS, 1, &prediction);
        EXPECT(isfinite(prediction));
    }
    free(bytes);
    refit_job_free(run.job);
    saew_model_free(model);
}
END_TEST

START_TEST(the_window_keeps_within_its_rows_and_its_bytes)
{
    saew_model *model = model_after(ROWS, 0);
    ck_assert_uint_le(status_of(model).window_rows, 200);
    ck_assert_uint_ge(status_of(model).window_rows, 196);
    saew_model_free(model);

    enum {
        WIDTH = 50000
    };
    static const uint32_t slot[WIDTH];
    static const double value[WIDTH];
    const struct row_batch one = {
        .count = 1, .start = (uint64_t[]){0, WIDTH}, .slot = slot, .value = value};
    const struct row row = row_at(&one, 0);
    struct window window = {.most_rows = 1000};
    for (int i = 0; i < 150; i++) {
        EXPECT(window_reserve(&window, &one));
        window_add(&window, &row, (uint64_t)i + 1, 0, 0);
    }
    ck_assert_uint_eq(window.rows, WINDOW_MOST_BYTES / (WIDTH * 12 + 32));
    window_free(&window);
}
END_TEST

static int learn_batch(saew_model *model)
{
    const saew_examples examples = problem_rows(&problem, saew_model_step(model), 20);
    return saew_model_examples(model, &examples, NULL, NULL);
}

static int refit(saew_model *model)
{
    return model_refit(model, NULL, NULL, NULL);
}

/* The first batch makes the ensemble, a later one grows its window, and the refit runs a job. */
START_TEST(a_failed_allocation_changes_and_leaks_nothing)
{
    static int (*const CALL[])(saew_model *) = {learn_batch, learn_batch, refit};
    const int kind = _i / 3;
    const size_t rows = _i % 3 ? 30 : 0;
    saew_model *untouched = model_after(rows, kind);
    saew_model *expected = model_after(rows, kind);
    EXPECT(CALL[_i % 3](expected) == SAEW_OK);
    long turn = 0;
    for (bool failed = true; failed; turn++) {
        const long live = allocation_live();
        saew_model *model = model_after(rows, kind);
        allocation_fail_after(turn);
        const int code = CALL[_i % 3](model);
        failed = allocation_failed();
        if (code) {
            EXPECT(code == SAEW_NO_MEMORY);
            assert_same_state(model, untouched);
            EXPECT(CALL[_i % 3](model) == SAEW_OK);
        }
        assert_same_state(model, expected);
        saew_model_free(model);
        EXPECT(allocation_live() == live);
    }
    ck_assert_int_gt(turn, 2);
    saew_model_free(untouched);
    saew_model_free(expected);
}
END_TEST

/* With a published refit, the first prediction looks for past groups. */
START_TEST(a_failed_allocation_in_predicting_leaks_nothing)
{
    const saew_examples row = problem_rows(&problem, 0, 1);
    long turn = 0;
    for (bool failed = true; failed; turn++) {
        const long live = allocation_live();
        saew_model *model = model_after(100, 0);
        EXPECT(refit(model) == SAEW_OK && publishes(model, "refit"));
        double prediction = 0;
        allocation_fail_after(turn);
        const int code = saew_model_predict(model, &row.x, &prediction, NULL);
        failed = allocation_failed();
        EXPECT(code == (failed ? SAEW_NO_MEMORY : SAEW_OK));
        EXPECT(saew_model_predict(model, &row.x, &prediction, NULL) == SAEW_OK);
        saew_model_free(model);
        EXPECT(allocation_live() == live);
    }
    ck_assert_int_gt(turn, 4);
}
END_TEST

START_TEST(a_failed_allocation_in_loading_leaks_nothing)
{
    saew_model *model = model_after(100, 0);
    struct bytes bytes = saved(model);
    saew_model *loaded = NULL;
    for (long turn = 0; !loaded; turn++) {
        const long live = allocation_live();
        bytes.read = 0;
        allocation_fail_after(turn);
        const int code = saew_model_load(&loaded, bytes_read, &bytes, NULL);
        EXPECT(code == (allocation_failed() ? SAEW_NO_MEMORY : SAEW_OK));
        EXPECT(loaded || allocation_live() == live);
    }
    free(bytes.data);
    expect_same_and_free(model, loaded);
}
END_TEST

enum {
    SLOTS = 3
};

static void learn_directly(struct row_learner *ensemble, size_t count, uint64_t *seed)
{
    const double value[SLOTS] = {1, random_normal(seed), 3};
    for (size_t i = 0; i < count; i++) {
        const struct row_batch row = {.count = 1,
                                      .widest = SLOTS,
                                      .start = (uint64_t[]){0, SLOTS},
                                      .slot = (uint32_t[]){2, 0, 1},
                                      .value = value,
                                      .label = (double[]){random_normal(seed)}};
        double margin = 0;
        EXPECT(ensemble->ops->reserve(ensemble, SLOTS, &row));
        ensemble->ops->learn(ensemble, &row, &margin);
    }
}

/* The bytes that an ensemble saves, without the framing that would catch any change to them. */
static struct bytes payload_of(struct row_learner *ensemble)
{
    struct bytes framed = {0};
    struct bytes payload = {0};
    struct archive out = {.write = bytes_write, .context = &framed};
    ensemble->ops->transfer(ensemble, SLOTS, &out);
    archive_end_section(&out);
    struct archive in = {.read = bytes_read, .context = &framed};
    unsigned char byte = 0;
    for (archive_bytes(&in, &byte, 1); archive_ok(&in); archive_bytes(&in, &byte, 1))
        bytes_write(&payload, &byte, 1);
    free(framed.data);
    return payload;
}

static bool load_and_use(const struct settings *settings, struct bytes payload, uint64_t *seed)
{
    struct bytes framed = {0};
    struct archive out = {.write = bytes_write, .context = &framed};
    archive_bytes(&out, payload.data, payload.size);
    archive_end_section(&out);
    struct row_learner *ensemble = ensemble_new(settings);
    EXPECT(ensemble->ops->reserve(ensemble, SLOTS, NULL));
    struct archive in = {.read = bytes_read, .context = &framed};
    ensemble->ops->transfer(ensemble, SLOTS, &in);
    if (archive_ok(&in)) {
        learn_directly(ensemble, 5, seed);
        struct run run = {0};
        if (ensemble->ops->take_refit(ensemble, SIZE_MAX, &run.job, NULL) == SAEW_OK)
            run_job(&run);
        refit_job_free(run.job);
    }
    ensemble->ops->free(ensemble);
    free(framed.data);
    return archive_ok(&in);
}

/* Damage under a valid checksum must be refused, or at least never reach outside the arrays. */
START_TEST(damaged_state_is_refused_or_harmless)
{
    const struct settings settings = {.schedule = SCHEDULE_FIXED,
                                      .constants = {.radius = 1, .alpha = 1, .exponent = 2},
                                      .layer = true,
                                      .window = 8};
    uint64_t seed = 1;
    struct row_learner *ensemble = ensemble_new(&settings);
    learn_directly(ensemble, 20, &seed);
    const struct bytes payload = payload_of(ensemble);
    ensemble->ops->free(ensemble);
    EXPECT(load_and_use(&settings, payload, &seed));
    size_t refused = 0;
    for (size_t at = 0; at < payload.size; at++) {
        const unsigned char flip = 1 + random_below(&seed, UINT8_MAX);
        payload.data[at] ^= flip;
        refused += !load_and_use(&settings, payload, &seed);
        payload.data[at] ^= flip;
    }
    ck_assert_uint_gt(refused, 100);
    free(payload.data);
}
END_TEST

Suite *test_suite(void)
{
    TCase *tests = tcase_create("state");
    tcase_add_checked_fixture(tests, make_problem, free_problem);
    tcase_add_loop_test(tests, batches_and_reads_change_nothing, 0, KINDS);
    tcase_add_loop_test(tests, rows_of_weight_zero_teach_nothing, 0, KINDS);
    tcase_add_loop_test(tests, a_loaded_model_goes_on_exactly, 0, KINDS);
    tcase_add_loop_test(tests, extreme_input_leaves_a_state_that_loads, 0, 90);
    tcase_add_test(tests, regrets_that_fade_away_leave_the_weights_finite);
    tcase_add_test(tests, a_job_runs_beside_learning_and_its_bytes_replay);
    tcase_add_test(tests, a_job_can_be_cancelled);
    tcase_add_test(tests, a_job_takes_fewer_rows_to_fit_its_memory);
    tcase_add_test(tests, a_window_with_nothing_to_learn_puts_off_the_next_refit);
    tcase_add_test(tests, a_damaged_result_is_refused_or_harmless);
    tcase_add_test(tests, the_window_keeps_within_its_rows_and_its_bytes);
    tcase_add_loop_test(tests, a_failed_allocation_changes_and_leaks_nothing, 0, 4);
    tcase_add_loop_test(tests, a_failed_allocation_changes_and_leaks_nothing, 6, 9);
    tcase_add_test(tests, a_failed_allocation_in_predicting_leaks_nothing);
    tcase_add_test(tests, a_failed_allocation_in_loading_leaks_nothing);
    tcase_add_test(tests, damaged_state_is_refused_or_harmless);
    Suite *suite = suite_create("ensemble state");
    suite_add_tcase(suite, tests);
    return suite;
}
