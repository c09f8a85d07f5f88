/* Options, refusals and limits: what a model takes, and that what it refuses leaves no trace. */
#include <stdio.h>

#include "helpers.h"

static int gradient(saew_model *model, saew_vector vector, saew_error *error)
{
    return saew_model_gradient(model, &vector, 1, saew_model_version(model), error);
}

static int examples(saew_model *model, saew_matrix x, const double *y, const double *weight,
                    saew_error *error)
{
    return saew_model_examples(model, &(saew_examples){x, y, weight}, NULL, error);
}

static saew_model *trained(void (*feed)(saew_model *, struct stream *, size_t))
{
    saew_model *model = create(NULL, 0);
    feed(model, &(struct stream){.seed = 1, .columns = 5, .truth = {1, 0, -1}, .noise = 0.1}, 300);
    return model;
}

START_TEST(bad_options_are_named)
{
    const saew_vector nan = {1, VALUES(NAN), NULL, NULL};
    const saew_vector named = {1, VALUES(1), NULL, &NAME("a")};
    const saew_vector indexed = {1, NULL, INDICES(1), NULL};
    const saew_option fixed = TEXT("schedule", "fixed");
    const struct {
        saew_option first, second;
        const char *words;
    } cases[] = {
        {.first = fixed, .second = NUMBER("radios", 1), .words = "unknown option \"radios\""},
        {.first = fixed, .second = NUMBER("\033[2J", 1), .words = "unknown option \"...\""},
        {.first = fixed, .second = fixed, .words = "schedule is given twice"},
        {.first = fixed, .second = TEXT("loss", "huber"), .words = "loss is \"huber\""},
        {.first = fixed, .second = NUMBER("loss", 1), .words = "loss must be text"},
        {.first = fixed, .second = TEXT("radius", "1"), .words = "radius must be a number"},
        {.first = fixed, .second = NUMBER("radius", 0), .words = "radius is 0"},
        {.first = fixed, .second = NUMBER("alpha", NAN), .words = "alpha is nan"},
        {.first = fixed, .second = NUMBER("exponent", 1.9), .words = "exponent is 1.9"},
        {.first = fixed, .second = NUMBER("max_nonzero", 2.5), .words = "max_nonzero is 2.5"},
        {.first = fixed, .second = NUMBER("delta", 1), .words = "delta is 1"},
        {.first = fixed, .second = NUMBER("window", -1), .words = "window is -1"},
        {.first = fixed, .second = NUMBER("tau", 0.9), .words = "tau is for the quantile loss"},
        {.first = fixed, .second = VECTOR("start", &nan), .words = "start: value[0] is nan"},
        {.first = fixed, .second = VECTOR("start", &indexed), .words = "start: value is missing"},
        {.first = TEXT("loss", "quantile"), .second = NUMBER("tau", 0), .words = "tau is 0"},
        {.first = TEXT("loss", "squared"),
         .second = TEXT("schedule", "fast"),
         .words = "schedule is \"fast\""},
        {.first = TEXT("loss", "squared"),
         .second = NUMBER("alpha", 1),
         .words = "alpha is for the fixed"},
        {.first = TEXT("schedule", "grid"),
         .second = NUMBER("layer", 0),
         .words = "layer is false"},
        {.first = VECTOR("start", &named),
         .second = VECTOR("keep", &indexed),
         .words = "keep and start"},
    };
    for (size_t i = 0; i < COUNT(cases); i++) {
        saew_model *model = NULL;
        assert_refused(saew_model_new(&model, OPTIONS(cases[i].first, cases[i].second), &error),
                       SAEW_INVALID, cases[i].words);
        ck_assert_ptr_null(model);
    }
}
END_TEST

START_TEST(options_compare_by_meaning)
{
    const saew_vector start = {2, VALUES(1, 2), INDICES(8, 3), NULL};
    const saew_vector reordered = {3, VALUES(2, 0.5, 0.5), INDICES(3, 8, 8), NULL};
    const saew_vector other = {2, VALUES(1, 3), INDICES(8, 3), NULL};
    const saew_vector keep = {1, NULL, INDICES(1), NULL};
    const saew_vector seen_later = {1, NULL, INDICES(2), NULL};
    const saew_option kept = VECTOR("keep", &keep);
    const saew_option started = VECTOR("start", &start);
    saew_model *model = create(OPTIONS(started, kept));
    feed_gradients(model, &(struct stream){.seed = 1, .columns = 5, .truth = {1}, .noise = 0.1},
                   10);
    assert_ok(model_same_options(
        model, OPTIONS(kept, VECTOR("start", &reordered), TEXT("loss", "squared")), NULL));
    assert_refused(model_same_options(model, OPTIONS(kept, VECTOR("start", &other)), &error),
                   SAEW_CONFLICT, "another start");
    assert_refused(model_same_options(model, OPTIONS(started, VECTOR("keep", &seen_later)), &error),
                   SAEW_CONFLICT, "another keep");
    assert_refused(model_same_options(model, OPTIONS(started, kept, NUMBER("window", 5)), &error),
                   SAEW_CONFLICT, "window 40000, not 5");
    assert_refused(model_same_options(model, OPTIONS(TEXT("loss", "logistic")), &error),
                   SAEW_CONFLICT, "loss squared, not logistic");
    saew_model_free(model);
}
END_TEST

START_TEST(refused_gradients_change_nothing)
{
    saew_model *model = trained(feed_gradients);
    const uint64_t before = fingerprint(model);
    const saew_vector good = {2, VALUES(1, 1), INDICES(1, 77), NULL};
    const struct {
        saew_vector vector;
        int code;
        const char *words;
    } cases[] = {
        {.vector = {.size = 2, .value = VALUES(1, NAN), .index = INDICES(77, 1)},
         .code = SAEW_INVALID,
         .words = "value[1] is nan"},
        {.vector = {.size = 1, .value = VALUES(-INFINITY)},
         .code = SAEW_INVALID,
         .words = "value[0] is -inf"},
        {.vector = {.size = 9, .value = VALUES(0, 0, 0, 1.1e30, 0, 0, 0, 0, 0)},
         .code = SAEW_INVALID,
         .words = "value[3]"},
        {.vector = {.size = 2, .value = VALUES(1, 1), .index = INDICES(77, 1ULL << 63)},
         .code = SAEW_INVALID,
         .words = "index[1]"},
        {.vector = {.size = 1, .value = VALUES(1), .name = &NAME("a")},
         .code = SAEW_CONFLICT,
         .words = "name is given"},
        {.vector = {.size = 1, .value = VALUES(1), .index = INDICES(1), .name = &NAME("a")},
         .code = SAEW_INVALID,
         .words = "both"},
    };
    for (size_t i = 0; i < COUNT(cases); i++)
        assert_refused(gradient(model, cases[i].vector, &error), cases[i].code, cases[i].words);
    assert_refused(saew_model_gradient(model, &good, 0, 0, &error), SAEW_INVALID, "count is 0");
    assert_refused(saew_model_gradient(model, &good, 1, 301, &error), SAEW_INVALID, "version");
    assert_refused(model_prepare_gradient(model, &good, NULL, 1, 0, INFINITY, &error), SAEW_INVALID,
                   "loss_sum");
    assert_refused(model_prepare_gradient(model, &good, VALUES(1), 1, 0, NAN, &error),
                   SAEW_CONFLICT, "intercept");
    assert_refused(examples(model, (saew_matrix){.rows = 1}, VALUES(1), NULL, &error),
                   SAEW_CONFLICT, "learns from gradients");
    assert_ok(model_prepare_gradient(model, &good, NULL, 1, 300, NAN, NULL));
    model_abandon(model);
    ck_assert_uint_eq(fingerprint(model), before);
    assert_ok(
        gradient(model, (saew_vector){2, VALUES(1e30, -1e30), INDICES(0, INT64_MAX), NULL}, NULL));
    saew_model_free(model);
}
END_TEST

START_TEST(refused_examples_change_nothing)
{
    saew_model *model = create(OPTIONS(TEXT("loss", "logistic")));
    const saew_vector entries = {2, VALUES(1, 1), NULL, (saew_name[]){NAME("a"), NAME("b")}};
    const saew_vector broken = {2, VALUES(1, 1), NULL, (saew_name[]){NAME("c"), NAME("\xff")}};
    const saew_vector dense = {2, VALUES(1, 1), NULL, NULL};
    const saew_matrix good = {2, 0, INDICES(0, 1, 2), entries};
    const struct {
        saew_matrix x;
        const double *y, *weight;
        const char *words;
    } cases[] = {
        {.x = good, .y = VALUES(1, 2), .words = "y[1] is 2"},
        {.x = good, .words = "y is missing"},
        {.x = good, .y = VALUES(1, 0), .weight = VALUES(1, -1), .words = "weight[1] is -1"},
        {.x = good, .y = VALUES(1, 0), .weight = VALUES(NAN, 1), .words = "weight[0] is nan"},
        {.x = {.rows = 2, .indptr = INDICES(1, 1, 2), .entries = entries},
         .y = VALUES(1, 0),
         .words = "x: indptr[0]"},
        {.x = {.rows = 2, .indptr = INDICES(0, 9, 2), .entries = entries},
         .y = VALUES(1, 0),
         .words = "x: indptr[2]"},
        {.x = {.rows = 2, .indptr = INDICES(0, 1, 3), .entries = entries},
         .y = VALUES(1, 0),
         .words = "x: indptr ends at 3"},
        {.x = {.rows = 2, .indptr = INDICES(0, 1, 2), .entries = dense},
         .y = VALUES(1, 0),
         .words = "x: indptr needs index"},
        {.x = {.rows = 2, .columns = 3, .entries = dense},
         .y = VALUES(1, 0),
         .words = "x: value has 2 items"},
        {.x = {.rows = 2, .indptr = INDICES(0, 1, 2), .entries = broken},
         .y = VALUES(1, 0),
         .words = "x: name[1] is not valid UTF-8"},
    };
    for (int round = 0; round < 2; round++) {
        const uint64_t before = fingerprint(model);
        for (size_t i = 0; i < COUNT(cases); i++)
            assert_refused(examples(model, cases[i].x, cases[i].y, cases[i].weight, &error),
                           SAEW_INVALID, cases[i].words);
        assert_ok(examples(model, (saew_matrix){0}, NULL, NULL, NULL));
        ck_assert_uint_eq(fingerprint(model), before);
        assert_ok(examples(model, good, VALUES(1, -1), NULL, NULL));
    }
    assert_refused(gradient(model, entries, &error), SAEW_CONFLICT, "learns from examples");
    assert_refused(examples(model, (saew_matrix){1, 2, NULL, dense}, VALUES(1), NULL, &error),
                   SAEW_CONFLICT, "name is missing");
    saew_model_free(model);
}
END_TEST

START_TEST(an_abandoned_first_input_fixes_no_kind)
{
    saew_model *model = create(NULL, 0);
    const saew_examples row = {{1, 1, NULL, {1, VALUES(1), NULL, &NAME("a")}}, VALUES(1), NULL};
    assert_ok(model_prepare_examples(model, &row, NULL, NULL));
    model_abandon(model);
    assert_ok(gradient(model, (saew_vector){1, VALUES(1), INDICES(5), NULL}, NULL));
    ck_assert_str_eq(status_of(model).input, "gradients");
    ck_assert_str_eq(status_of(model).coordinates, "index");
    saew_model_free(model);
}
END_TEST

START_TEST(limits_bind_only_what_is_new)
{
    saew_model *model = NULL;
    assert_refused(
        saew_model_new(&model, OPTIONS(VECTOR("keep", &(saew_vector){.size = 1100000})), &error),
        SAEW_LIMIT, "keep has 1100000 coordinates");
    model = create(NULL, 0);
    const saew_name name[] = {NAME("a"), NAME("b"), NAME("c"), NAME("long")};
    const double *ones = VALUES(1, 1, 1);
    model_set_limits(model, (struct model_limits){3, 2, SIZE_MAX, UINT64_MAX});
    assert_refused(gradient(model, (saew_vector){3, ones, NULL, name}, &error), SAEW_LIMIT,
                   "limit of 2 coordinates");
    assert_refused(gradient(model, (saew_vector){2, ones, NULL, name + 2}, &error), SAEW_LIMIT,
                   "name[1] has 4 bytes");
    ck_assert_uint_eq(status_of(model).features, 0);
    assert_ok(gradient(model, (saew_vector){2, ones, NULL, name}, NULL));
    model_set_limits(model, (struct model_limits){3, 9, 1, UINT64_MAX});
    assert_refused(gradient(model, (saew_vector){3, ones, NULL, name}, &error), SAEW_LIMIT,
                   "memory budget");
    model_set_limits(model, (struct model_limits){0});
    assert_ok(gradient(model, (saew_vector){2, ones, NULL, name}, NULL));
    saew_model_free(model);
}
END_TEST

START_TEST(reading_changes_nothing)
{
    for (int kind = 0; kind < 2; kind++) {
        void (*feed)(saew_model *, struct stream *, size_t) = kind ? feed_examples : feed_gradients;
        saew_model *read = trained(feed);
        saew_model *unread = trained(feed);
        const saew_vector at = {4, VALUES(5, 1, 5, 2), INDICES(99, 0, 1ULL << 40, 0), NULL};
        saew_vector point;
        assert_ok(saew_model_point(read, &at, &point, NULL));
        ck_assert(point.value[0] == 0 && point.value[2] == 0 && point.value[1] == point.value[3]);
        ck_assert_double_gt(point.value[1], 0.5);
        double prediction = 0;
        assert_ok(saew_model_predict(read, &(saew_matrix){1, 4, NULL, at}, &prediction, NULL));
        ck_assert_double_eq_tol(prediction, 3, 1);
        ck_assert_uint_ge(nonzeros(read), 2);
        feed(read, &(struct stream){.seed = 2, .columns = 8, .truth = {1}, .noise = 0.1}, 50);
        feed(unread, &(struct stream){.seed = 2, .columns = 8, .truth = {1}, .noise = 0.1}, 50);
        ck_assert_uint_eq(fingerprint(read), fingerprint(unread));
        saew_model_free(read);
        saew_model_free(unread);
    }
}
END_TEST

START_TEST(repeats_add_up)
{
    enum {
        SIZE = 5000,
        DISTINCT = 3000
    };
    static uint64_t index[SIZE];
    static double split[SIZE];
    static double whole[DISTINCT];
    saew_model *repeated = create(NULL, 0);
    saew_model *merged = create(NULL, 0);
    uint64_t seed = 1;
    for (int step = 0; step < 40; step++) {
        memset(whole, 0, sizeof whole);
        for (size_t i = 0; i < SIZE; i++) {
            const size_t which = i < DISTINCT ? i : random_below(&seed, DISTINCT);
            index[i] = 7 * (DISTINCT - which);
            whole[which] += split[i] = (double)random_below(&seed, 9) - 3;
        }
        assert_ok(gradient(repeated, (saew_vector){SIZE, split, index, NULL}, NULL));
        assert_ok(gradient(merged, (saew_vector){DISTINCT, whole, index, NULL}, NULL));
    }
    ck_assert_uint_eq(fingerprint(repeated), fingerprint(merged));
    saew_model_free(repeated);
    saew_model_free(merged);
}
END_TEST

/* Each batch is looked up before the one before it is learned, so some of its features are new in
 * between, and its last entry is never looked up. */
START_TEST(features_found_ahead_teach_the_same)
{
    enum {
        FEATURES = 900,
        SIZE = 400,
    };
    static char text[FEATURES][8];
    static saew_name name[2][SIZE];
    static uint64_t index[2][SIZE];
    static uint32_t found[2][SIZE];
    static double value[SIZE];
    for (int named = 0; named < 2; named++) {
        saew_model *plain = create(NULL, 0), *ahead = create(NULL, 0);
        ck_assert(model_keeps_slots(ahead));
        uint64_t seed = 1;
        saew_examples rows[2];
        for (size_t batch = 0; batch < 6; batch++) {
            const size_t next = batch % 2, now = 1 - next;
            for (size_t i = 0; i < SIZE; i++) {
                const uint64_t j = index[next][i] = random_below(&seed, FEATURES);
                name[next][i] = (saew_name){text[j], (size_t)sprintf(text[j], "%d", (int)j)};
                value[i] = (double)(1 + i % 3);
            }
            static const uint64_t indptr[] = {0, 1, SIZE};
            static const double y[] = {1, 2};
            const saew_vector keys = {SIZE, value, named ? NULL : index[next],
                                      named ? name[next] : NULL};
            rows[next] = (saew_examples){{2, 0, indptr, keys}, y, NULL};
            model_find(ahead, &keys, found[next]);
            found[next][SIZE - 1] = UINT32_MAX;
            if (batch == 0)
                continue;
            assert_ok(saew_model_examples(plain, &rows[now], NULL, NULL));
            assert_ok(model_prepare_found(ahead, &rows[now], NULL, found[now], NULL));
            model_commit(ahead, NULL);
        }
        ck_assert_uint_eq(fingerprint(ahead), fingerprint(plain));
        saew_model_free(plain);
        saew_model_free(ahead);
    }
    saew_model *budgeted = create(OPTIONS(NUMBER("max_memory", 64 << 20)));
    ck_assert(!model_keeps_slots(budgeted));
    saew_model_free(budgeted);
}
END_TEST

START_TEST(versions_lags_and_losses_are_counted)
{
    saew_model *model = NULL;
    const saew_vector one = {1, VALUES(1), NULL, NULL};
    assert_ok(model_new(&model, NULL, 0, 1000, MODEL_DEFAULT_LIMITS, NULL));
    ck_assert(isnan(status_of(model).progressive_loss));
    const uint64_t versions[] = {1000, 1004, 1002, 999};
    for (size_t i = 0; i < COUNT(versions); i++) {
        assert_ok(model_prepare_gradient(model, &one, NULL, 4, versions[i], i ? 2 : NAN, NULL));
        model_commit(model, NULL);
    }
    const struct model_status status = status_of(model);
    ck_assert(status.step == 16 && status.version == 1016 && status.stale == 2);
    ck_assert(status.largest_lag == 6 && status.mean_lag == 2 && status.ignored >= 1);
    ck_assert_double_eq(status.progressive_loss, 0.5);
    saew_model_free(model);

    assert_ok(model_new(&model, NULL, 0, INT64_MAX - 1, MODEL_DEFAULT_LIMITS, NULL));
    assert_ok(gradient(model, one, NULL));
    assert_refused(gradient(model, one, &error), SAEW_LIMIT, "version");
    saew_model_free(model);
}
END_TEST

SUITE("input", bad_options_are_named, options_compare_by_meaning, refused_gradients_change_nothing,
      refused_examples_change_nothing, an_abandoned_first_input_fixes_no_kind,
      limits_bind_only_what_is_new, reading_changes_nothing, repeats_add_up,
      features_found_ahead_teach_the_same, versions_lags_and_losses_are_counted)
