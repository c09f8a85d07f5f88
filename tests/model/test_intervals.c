/* Intervals and importance, on planted truths. */
#include <stdlib.h>

#include "helpers.h"

enum {
    COLUMNS = 10,
    SUPPORT = 4,
    SEEDS = 25,
};

static const double TRUTH[COLUMNS] = {1, -0.7, 0.5, 0.35};

enum source {
    GRADIENTS,
    ALONE,
    REFIT,
    SOURCES,
};

/* All zeros but for the rows is independent standard features, with a squared loss. */
struct design {
    size_t rows;
    bool logistic;
    bool odd_units;   /* feature j is times 100^j, and 3 spreads from 0 */
    bool large_first; /* the first feature is times 3 */
    double copy;      /* the last feature is the first, plus noise of this size if above 0 */
    bool weighted;    /* by 1 or 9, at random */
    double count;     /* of each row */
    double neighbour; /* the correlation of one row's features and noise with the next's */
};

static double unit_of(struct design design, size_t column)
{
    return design.odd_units ? pow(100, (double)column) : design.large_first && column == 0 ? 3 : 1;
}

static void learn(saew_model *model, enum source source, struct design design, uint64_t seed)
{
    double normal[COLUMNS + 1] = {0}, x[COLUMNS];
    for (size_t row = 0; row < design.rows; row++) {
        for (size_t j = 0; j <= COLUMNS; j++)
            normal[j] = design.neighbour * normal[j] +
                        sqrt(1 - pow(design.neighbour, 2)) * random_normal(&seed);
        double margin = 0;
        for (size_t j = 0; j < COLUMNS; j++) {
            margin += TRUTH[j] * normal[j];
            x[j] = (normal[j] + 3 * design.odd_units) * unit_of(design, j);
        }
        if (design.copy != 0)
            x[COLUMNS - 1] = x[0] + fmax(design.copy, 0) * normal[COLUMNS - 1];
        const double y = design.logistic ? random_uniform(&seed) * (1 + exp(-margin)) < 1
                                         : margin + normal[COLUMNS];
        const double weight = design.weighted && random_below(&seed, 2) ? 9 : 1;
        saew_vector point, values = {.size = COLUMNS, .value = x};
        int code = SAEW_OK;
        if (source == GRADIENTS) {
            code = saew_model_point(model, &values, &point, NULL);
            double miss = -y;
            for (size_t j = 0; j < COLUMNS; j++)
                miss += point.value[j] * x[j];
            for (size_t j = 0; j < COLUMNS; j++)
                x[j] *= miss;
            code |= saew_model_gradient(model, &values, 1, saew_model_version(model), NULL);
        } else {
            const saew_extras extras = {.count = design.count > 0 ? &design.count : NULL};
            code = saew_model_examples_with(
                model, &(saew_examples){{1, COLUMNS, NULL, values}, &y, &weight}, &extras, NULL,
                NULL);
        }
        if (code)
            ck_abort();
    }
    if (source == REFIT)
        assert_ok(model_refit(model, NULL, NULL, NULL));
}

static saew_model *learned(enum source source, struct design design, uint64_t seed)
{
    saew_model *model = create(OPTIONS(TEXT("loss", design.logistic ? "logistic" : "squared"),
                                       NUMBER("layer", source == REFIT)));
    learn(model, source, design, seed);
    return model;
}

/* By index, and 0 outside the estimate. */
struct detail {
    double low[COLUMNS], high[COLUMNS], importance[COLUMNS];
};

static struct detail detail_of(saew_model *model)
{
    saew_vector weights;
    saew_detail given;
    struct detail own = {0};
    assert_ok(saew_model_estimate_with(model, &weights, NULL, &given, NULL));
    for (size_t i = 0; i < weights.size; i++) {
        ck_assert(given.low[i] <= weights.value[i] && weights.value[i] <= given.high[i]);
        own.low[weights.index[i]] = given.low[i];
        own.high[weights.index[i]] = given.high[i];
        own.importance[weights.index[i]] = given.importance[i];
    }
    return own;
}

static struct detail detail_from(enum source source, struct design design, uint64_t seed)
{
    saew_model *model = learned(source, design, seed);
    const struct detail own = detail_of(model);
    saew_model_free(model);
    return own;
}

/* `deviation` is the least standard error, times the root of the rows. The bounds allow for there
 * being only about 100 intervals. */
static void assert_calibrated(enum source source, struct design design, double deviation)
{
    double covered = 0, published = 0, found = 0, log_widths = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        const struct detail own = detail_from(source, design, seed);
        for (size_t j = 0; j < COLUMNS; j++) {
            const double unit = unit_of(design, j), truth = TRUTH[j] / unit;
            published += own.importance[j] > 0;
            covered += own.importance[j] > 0 && own.low[j] <= truth && truth <= own.high[j];
            if (j < SUPPORT && own.importance[j] > 0) {
                log_widths += log((own.high[j] - own.low[j]) * unit);
                found++;
            }
        }
    }
    const double width =
        exp(log_widths / found) / (2 * 1.96 * deviation / sqrt((double)design.rows));
    ck_assert_msg(covered / published >= 0.85 && width > 0.8 && width < 1.6,
                  "source %d: coverage %g, width %g", source, covered / published, width);
}

START_TEST(intervals_hold_the_truth_and_are_not_wide)
{
    for (enum source source = 0; source < SOURCES; source++)
        assert_calibrated(source, (struct design){.rows = 3000}, 1);
    assert_calibrated(REFIT, (struct design){.rows = 100}, 1);
}
END_TEST

START_TEST(they_allow_for_the_loss_units_weights_and_correlated_rows)
{
    for (enum source source = ALONE; source < SOURCES; source++) {
        assert_calibrated(source, (struct design){.rows = 3000, .logistic = true}, 2.5);
        assert_calibrated(source, (struct design){.rows = 3000, .odd_units = true}, 1);
        assert_calibrated(source, (struct design){.rows = 3000, .weighted = true}, sqrt(41) / 5);
        assert_calibrated(source, (struct design){.rows = 3000, .neighbour = 0.8}, sqrt(41) / 3);
    }
}
END_TEST

START_TEST(a_count_is_more_evidence_to_a_refit)
{
    const struct detail once = detail_from(REFIT, (struct design){.rows = 500}, 2);
    const struct detail often = detail_from(REFIT, (struct design){.rows = 500, .count = 4}, 2);
    ck_assert_double_eq_tol((often.high[0] - often.low[0]) / (once.high[0] - once.low[0]), 0.5,
                            0.1);
}
END_TEST

START_TEST(a_weight_that_a_copy_could_take_is_not_sure)
{
    for (enum source source = 0; source < SOURCES; source++)
        for (int exact = 0; exact < 2; exact++) {
            const struct detail own =
                detail_from(source, (struct design){.rows = 2000, .copy = exact ? -1 : 0.01}, 2);
            const size_t j = own.importance[0] > 0 ? 0 : COLUMNS - 1;
            ck_assert(own.low[j] < 0 && own.high[j] > 1 && isinf(own.high[j]) == exact);
            ck_assert(own.low[1] > -1 && own.high[1] < -0.4);
        }
}
END_TEST

/* Half of 4,000 rows are in a group, where 2,000 events are due and none comes. */
static struct detail with_no_events(const char *loss, enum source source, uint64_t seed)
{
    saew_model *model = create(OPTIONS(TEXT("loss", loss), NUMBER("layer", source == REFIT)));
    for (int row = 0; row < 4000; row++) {
        const double x[] = {(double)random_below(&seed, 2), (double)random_below(&seed, 2)};
        const double y = (1 - x[0]) * (double)random_below(&seed, *loss == 'p' ? 3 : 2);
        const saew_matrix row_x = {1, 2, NULL, {.size = 2, .value = x}};
        if (saew_model_examples(model, &(saew_examples){row_x, &y, NULL}, NULL, NULL))
            ck_abort();
    }
    if (source == REFIT)
        assert_ok(model_refit(model, NULL, NULL, NULL));
    const struct detail own = detail_of(model);
    saew_model_free(model);
    return own;
}

/* The exact upper end is ln(3.7 / 2000), or -6.3, whichever estimate is published and wherever it
 * has stopped. Gradients alone do not tell it. */
START_TEST(a_group_with_no_events_is_surely_below_the_rest)
{
    for (uint64_t seed = 0; seed < 16; seed++) {
        const char *loss = seed % 2 ? "poisson" : "logistic";
        const struct detail own = with_no_events(loss, REFIT, seed);
        ck_assert_double_eq_tol(own.high[0], -6.3, 0.6);
        ck_assert_double_lt(own.low[0], -12);
        ck_assert(isinf(with_no_events(loss, ALONE, seed).high[0]));
    }
}
END_TEST

/* The weights change their signs after 6,000 of 8,000 rows. The noise is normal, times a log-normal
 * factor of this spread. */
static double upper_end_after_a_change(double spread)
{
    saew_model *model = create(NULL, 0);
    uint64_t seed = 1;
    for (int row = 0; row < 8000; row++) {
        double x[COLUMNS], miss = random_normal(&seed);
        miss *= exp(spread * random_normal(&seed));
        saew_vector point, values = {.size = COLUMNS, .value = x};
        const int code = saew_model_point(model, &values, &point, NULL);
        for (size_t j = 0; j < COLUMNS; j++) {
            x[j] = random_normal(&seed);
            miss += (point.value[j] - (row < 6000 ? TRUTH[j] : -TRUTH[j])) * x[j];
        }
        for (size_t j = 0; j < COLUMNS; j++)
            x[j] *= miss;
        if (code || saew_model_gradient(model, &values, 1, saew_model_version(model), NULL))
            ck_abort();
    }
    const double high = detail_of(model).high[0];
    saew_model_free(model);
    return high;
}

START_TEST(uneven_gradients_give_no_interval_after_a_change)
{
    ck_assert(isinf(upper_end_after_a_change(0.8)));
    ck_assert_double_eq_tol(upper_end_after_a_change(0), -1, 0.3);
}
END_TEST

/* A word marks the positive rows without fail, and in most of them a second word comes with it. */
START_TEST(a_word_that_never_fails_is_sure_beside_its_usual_companion)
{
    saew_model *model = create(OPTIONS(TEXT("loss", "logistic")));
    uint64_t seed = 1;
    for (int row = 0; row < 4000; row++) {
        const double word = row % 40 == 0, other = random_normal(&seed) + 2 * word;
        const double x[] = {word, word * (row % 800 != 0), other};
        const double y = word || random_uniform(&seed) * (1 + exp(4 - other)) < 1;
        const saew_matrix row_x = {1, 3, NULL, {.size = 3, .value = x}};
        if (saew_model_examples(model, &(saew_examples){row_x, &y, NULL}, NULL, NULL))
            ck_abort();
    }
    assert_ok(model_refit(model, NULL, NULL, NULL));
    ck_assert_double_gt(detail_of(model).low[0], 0);
    saew_model_free(model);
}
END_TEST

/* Two features are much alike, and the noise grows with their difference, which is all that tells
 * their weights apart. Neither feature's own scores show that. */
static void learn_contrast(saew_model *model, int rows, uint64_t *seed)
{
    for (int row = 0; row < rows; row++) {
        const double common = random_normal(seed), contrast = random_normal(seed);
        const double x[] = {3 * common + contrast, 3 * common - contrast};
        const double y = x[0] + x[1] + contrast * contrast * random_normal(seed);
        const saew_matrix row_x = {1, 2, NULL, {.size = 2, .value = x}};
        if (saew_model_examples(model, &(saew_examples){row_x, &y, NULL}, NULL, NULL))
            ck_abort();
    }
}

START_TEST(saew_allows_for_noise_that_grows_with_a_contrast)
{
    int covered = 0;
    for (uint64_t trial = 0, seed = 1; trial < 200; trial++) {
        saew_model *model = create(OPTIONS(NUMBER("layer", 0)));
        learn_contrast(model, 2000, &seed);
        covered += detail_of(model).low[0] <= 1 && 1 <= detail_of(model).high[0];
        saew_model_free(model);
    }
    ck_assert_int_ge(covered, 180);
}
END_TEST

START_TEST(a_refit_allows_for_noise_that_grows_with_a_contrast)
{
    double covered = 0, refits = 0;
    for (uint64_t trial = 0, seed = 1; trial < 100; trial++) {
        saew_model *model = create(NULL, 0);
        learn_contrast(model, 500, &seed);
        assert_ok(model_refit(model, NULL, NULL, NULL));
        if (status_of(model).candidate[1].published) {
            refits++;
            covered += detail_of(model).low[0] <= 1 && 1 <= detail_of(model).high[0];
        }
        saew_model_free(model);
    }
    ck_assert_msg(refits >= 30 && covered >= 0.87 * refits, "%g of %g", covered, refits);
}
END_TEST

static void assert_importance(struct detail own)
{
    double sum = 0;
    for (size_t j = 0; j < COLUMNS; j++) {
        ck_assert_double_eq_tol(own.importance[j], fabs(TRUTH[j]) / 2.55, 0.03);
        sum += own.importance[j];
    }
    ck_assert_double_eq_tol(sum, 1, 1e-12);
}

START_TEST(importance_is_a_share_and_has_no_units)
{
    for (enum source source = 0; source < SOURCES; source++)
        assert_importance(detail_from(
            source, (struct design){.rows = 5000, .odd_units = source != GRADIENTS}, 3));
}
END_TEST

START_TEST(the_papers_schedules_give_importance_and_no_intervals)
{
    for (enum source source = 0; source < SOURCES; source++) {
        saew_model *model = create(OPTIONS(TEXT("schedule", "fixed"), NUMBER("radius", 4),
                                           NUMBER("max_nonzero", SUPPORT), NUMBER("alpha", 1),
                                           NUMBER("layer", source == REFIT)));
        learn(model, source == REFIT ? ALONE : source,
              (struct design){.rows = 5000, .large_first = true}, 4);
        const struct detail own = detail_of(model);
        const double spreads =
            own.importance[0] / own.importance[1] * fabs(weight_at(model, 1) / weight_at(model, 0));
        ck_assert_double_eq_tol(spreads, 3, 0.5);
        ck_assert(own.low[0] == -INFINITY && own.high[0] == INFINITY);
        saew_model_free(model);
    }
}
END_TEST

/* The learner keeps a start that is off by less than four standard errors. */
START_TEST(a_start_is_judged_by_the_rows)
{
    const saew_vector start = {.size = SUPPORT, .value = VALUES(1.04, -0.74, 0.46, 0.39)};
    double covered = 0;
    for (uint64_t seed = 0; seed < SEEDS; seed++) {
        saew_model *model = create(OPTIONS(VECTOR("start", &start), NUMBER("layer", 0)));
        ck_assert(isinf(detail_of(model).high[0]));
        learn(model, ALONE, (struct design){.rows = 3000}, seed);
        const struct detail own = detail_of(model);
        for (size_t j = 0; j < SUPPORT; j++)
            covered +=
                own.low[j] <= TRUTH[j] && TRUTH[j] <= own.high[j] && own.high[j] - own.low[j] < 0.2;
        saew_model_free(model);
    }
    ck_assert_double_ge(covered / SEEDS / SUPPORT, 0.85);
}
END_TEST

/* Class k has a weight of 1 on feature k. */
START_TEST(each_class_has_its_own)
{
    enum {
        CLASSES = 3
    };
    double covered = 0;
    for (uint64_t trial = 0, seed = 5; trial < SEEDS; trial++) {
        saew_model *model =
            create(OPTIONS(TEXT("loss", "multinomial"), NUMBER("layer", trial % 2)));
        for (size_t row = 0; row < 2000; row++) {
            double x[CLASSES], y = 0, best = -INFINITY;
            for (size_t k = 0; k < CLASSES; k++) {
                x[k] = random_normal(&seed);
                const double utility = x[k] - log(-log(random_uniform(&seed)));
                y = utility > best ? (double)k : y;
                best = fmax(best, utility);
            }
            const saew_matrix row_x = {1, CLASSES, NULL, {.size = CLASSES, .value = x}};
            if (saew_model_examples(model, &(saew_examples){row_x, &y, NULL}, NULL, NULL))
                ck_abort();
        }
        if (trial % 2)
            assert_ok(model_refit(model, NULL, NULL, NULL));
        saew_vector weights;
        saew_detail detail;
        saew_classes classes;
        assert_ok(saew_model_classes(model, &classes, NULL));
        assert_ok(saew_model_estimate_with(model, &weights, NULL, &detail, NULL));
        double low[CLASSES][CLASSES] = {{0}}, high[CLASSES][CLASSES] = {{0}};
        for (size_t k = 0, i = 0; k < CLASSES; k++)
            for (size_t end = i + classes.size[k]; i < end; i++) {
                low[classes.name[k].text[0] - '0'][weights.index[i]] = detail.low[i];
                high[classes.name[k].text[0] - '0'][weights.index[i]] = detail.high[i];
            }
        for (size_t k = 0; k < CLASSES; k++) { /* only differences have a truth */
            const size_t next = (k + 1) % CLASSES;
            covered += low[k][k] - high[next][k] <= 1 && 1 <= high[k][k] - low[next][k];
            ck_assert_double_lt(high[k][k] - low[k][k], 0.7);
        }
        saew_model_free(model);
    }
    ck_assert_double_ge(covered / SEEDS / CLASSES, 0.85);
}
END_TEST

START_TEST(reading_changes_nothing_and_saving_keeps_all)
{
    static struct saved saved;
    for (enum source source = 0; source < SOURCES; source++) {
        saew_model *model = learned(source, (struct design){.rows = 1000}, 6), *loaded = NULL;
        const uint64_t before = fingerprint(model);
        const struct detail own = detail_of(model);
        ck_assert_uint_eq(fingerprint(model), before);
        save(model, &saved);
        assert_ok(load(&loaded, &saved, NULL));
        const struct detail again = detail_of(loaded);
        ck_assert(isfinite(own.low[0]));
        ck_assert_mem_eq(&own, &again, sizeof own);
        saew_model_free(model);
        saew_model_free(loaded);
    }
}
END_TEST

SUITE("intervals", intervals_hold_the_truth_and_are_not_wide,
      they_allow_for_the_loss_units_weights_and_correlated_rows,
      a_count_is_more_evidence_to_a_refit, a_weight_that_a_copy_could_take_is_not_sure,
      a_group_with_no_events_is_surely_below_the_rest,
      uneven_gradients_give_no_interval_after_a_change,
      a_word_that_never_fails_is_sure_beside_its_usual_companion,
      saew_allows_for_noise_that_grows_with_a_contrast,
      a_refit_allows_for_noise_that_grows_with_a_contrast, importance_is_a_share_and_has_no_units,
      the_papers_schedules_give_importance_and_no_intervals, a_start_is_judged_by_the_rows,
      each_class_has_its_own, reading_changes_nothing_and_saving_keeps_all)
