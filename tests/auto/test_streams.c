/* Kinds of stream that users have, learned from gradients. Every estimate on the way is judged. */
#include "lib/saew/affine.h"
#include "tests/support/random.h"
#include "tests/support/suite.h"

enum {
    FIELDS = 6,
    LEVELS = 800,
    SLOTS = 1 + FIELDS * LEVELS,
    SEEDS = 3,
};

/* An intercept in slot 0, and one feature of each field. */
struct row {
    uint32_t slot[1 + FIELDS];
    double value[1 + FIELDS];
    double margin;
};

struct stream {
    const char *name;
    enum loss_kind loss;
    size_t gradients, batch;
    size_t levels;            /* of an id, by Zipf's law; 0 for one number in each field */
    double mean, unit;        /* of the numbers */
    double persistence;       /* of the numbers, from row to row */
    double intercept, spread; /* of the margin */
    double least_gain;        /* the last estimate's share of the truth's gain over a constant */
};

static const struct stream STREAMS[] = {
    {.name = "ids",
     .loss = LOSS_LOGISTIC,
     .gradients = 1500,
     .batch = 16,
     .levels = LEVELS,
     .intercept = -2,
     .spread = 0.8,
     .least_gain = 0.6},
    {.name = "large counts",
     .loss = LOSS_POISSON,
     .gradients = 800,
     .batch = 16,
     .levels = 8,
     .intercept = 5,
     .spread = 0.4,
     .least_gain = 0.95},
    {.name = "200 gradients in large units",
     .loss = LOSS_SQUARED,
     .gradients = 200,
     .batch = 8,
     .mean = 5,
     .unit = 1e3,
     .intercept = 5e4,
     .spread = 2e3,
     .least_gain = 0.85},
    {.name = "slow sensors",
     .loss = LOSS_LOGISTIC,
     .gradients = 20000,
     .batch = 1,
     .unit = 1,
     .persistence = 0.98,
     .spread = 0.8,
     .least_gain = 0.85},
};

struct run {
    struct stream stream;
    uint64_t seed;
    double truth[SLOTS], number[FIELDS];
    struct learner *learner;
};

static void begin(struct run *run, struct stream stream, uint64_t seed)
{
    *run = (struct run){.stream = stream, .seed = seed, .learner = auto_new(0)};
    for (size_t slot = 0; slot < SLOTS; slot++)
        run->truth[slot] = stream.spread * random_normal(&run->seed);
    ck_assert(run->learner && run->learner->ops->reserve(run->learner, SLOTS, SLOTS));
    run->learner->ops->keep(run->learner, 0);
}

static struct row draw(struct run *run)
{
    const struct stream *stream = &run->stream;
    struct row row = {.value = {1}, .margin = stream->intercept};
    for (size_t field = 0; field < FIELDS; field++) {
        const double level = pow((double)stream->levels + 1, random_uniform(&run->seed)) - 1;
        const double kept = stream->persistence;
        double *number = run->number + field;
        *number = kept * *number + sqrt(1 - kept * kept) * random_normal(&run->seed);
        row.slot[field + 1] = (uint32_t)(1 + field * LEVELS + (size_t)level);
        row.value[field + 1] = stream->levels ? 1 : (stream->mean + *number) * stream->unit;
        row.margin += run->truth[row.slot[field + 1]] * (stream->levels ? 1 : *number);
    }
    return row;
}

static double mean_label(const struct stream *stream, double margin)
{
    return stream->loss == LOSS_SQUARED   ? margin
           : stream->loss == LOSS_POISSON ? exp(margin)
                                          : 1 / (1 + exp(-margin));
}

static double margin_at(const double *weights, const struct row *row)
{
    double margin = 0;
    for (size_t i = 0; i <= FIELDS; i++)
        margin += weights[row->slot[i]] * row->value[i];
    return margin;
}

static void learn(struct run *run, size_t gradients)
{
    const struct stream *stream = &run->stream;
    static double point[SLOTS];
    static double sum[SLOTS];
    for (size_t step = 0; step < gradients; step++) {
        uint32_t slot[16 * (1 + FIELDS)];
        double value[16 * (1 + FIELDS)];
        size_t size = 0;
        for (size_t r = 0; r < stream->batch; r++) {
            const struct row row = draw(run);
            const double mean = mean_label(stream, row.margin);
            const double spread = stream->loss == LOSS_POISSON ? sqrt(mean) : stream->spread;
            const double label = stream->loss == LOSS_LOGISTIC
                                     ? random_uniform(&run->seed) < mean
                                     : fmax(mean + spread * random_normal(&run->seed), 0);
            for (size_t i = 0; i <= FIELDS; i++)
                run->learner->ops->point(run->learner, row.slot + i, 1, point + row.slot[i]);
            const double slope =
                loss_slope((struct loss){stream->loss, 0}, margin_at(point, &row), label);
            for (size_t i = 0; i <= FIELDS; i++) {
                sum[row.slot[i]] += slope * row.value[i];
                slot[size++] = row.slot[i];
            }
        }
        size_t distinct = 0;
        for (size_t i = 0; i < size; i++) {
            value[distinct] = sum[slot[i]];
            sum[slot[distinct] = slot[i]] = 0;
            distinct += value[distinct] != 0;
        }
        run->learner->ops->update(
            run->learner, &(struct learner_gradient){distinct, slot, value, stream->batch, 0, 0});
    }
}

/* The estimate's share of the truth's gain over the best constant, on fresh independent rows. */
static double gain(const struct run *run)
{
    enum {
        ROWS = 2000
    };
    static struct run fresh;
    static struct row rows[ROWS];
    const struct loss loss = {run->stream.loss, 0};
    const struct sparse estimate = run->learner->ops->estimate(run->learner);
    double weights[SLOTS] = {0};
    for (size_t i = 0; i < estimate.size; i++)
        weights[estimate.slot[i]] = estimate.value[i];
    fresh = *run;
    fresh.seed = 99;
    fresh.stream.persistence = 0;
    double mean = 0;
    for (size_t r = 0; r < ROWS; r++) {
        rows[r] = draw(&fresh);
        mean += mean_label(&run->stream, rows[r].margin) / ROWS;
    }
    const double constant = loss.kind == LOSS_SQUARED   ? mean
                            : loss.kind == LOSS_POISSON ? log(mean)
                                                        : log(mean / (1 - mean));
    double sums[3] = {0};
    for (size_t r = 0; r < ROWS; r++) {
        const double label = mean_label(&run->stream, rows[r].margin);
        const double at[] = {constant, margin_at(weights, rows + r), rows[r].margin};
        for (size_t k = 0; k < 3; k++)
            sums[k] += loss.kind == LOSS_LOGISTIC ? label * loss_value(loss, at[k], 1) +
                                                        (1 - label) * loss_value(loss, at[k], 0)
                                                  : loss_value(loss, at[k], label);
    }
    return (sums[0] - sums[1]) / (sums[0] - sums[2]);
}

START_TEST(every_estimate_after_the_first_fifth_is_sound)
{
    static struct run run;
    const struct stream stream = STREAMS[_i / SEEDS];
    begin(&run, stream, (uint64_t)_i);
    learn(&run, stream.gradients / 5);
    for (int read = 0; read < 20; read++) {
        ck_assert_msg(gain(&run) > -0.15, "%s: %g at read %d", stream.name, gain(&run), read);
        learn(&run, stream.gradients / 25);
    }
    ck_assert_msg(gain(&run) > stream.least_gain, "%s: %g", stream.name, gain(&run));
    ck_assert_uint_lt(run.learner->ops->estimate(run.learner).size, SLOTS / 4);
    ck_assert_ptr_null(run.learner->ops->status(run.learner).warning);
    run.learner->ops->free(run.learner);
}
END_TEST

START_TEST(later_rows_improve_on_a_start)
{
    static struct run first;
    static struct run second;
    begin(&first, STREAMS[0], (uint64_t)_i);
    begin(&second, STREAMS[0], (uint64_t)_i);
    learn(&first, 1000);
    const struct sparse start = first.learner->ops->estimate(first.learner);
    for (size_t i = 0; i < start.size; i++)
        second.learner->ops->start(second.learner, start.slot[i], start.value[i]);
    second.seed = first.seed;
    const double before = gain(&first);
    for (int read = 0; read < 20; read++) {
        ck_assert_double_gt(gain(&second), before - 0.05);
        learn(&second, 100);
    }
    ck_assert_double_gt(gain(&second), before + 0.02);
    first.learner->ops->free(first.learner);
    second.learner->ops->free(second.learner);
}
END_TEST

/* Cox's partial likelihood of four rows, of which the likeliest fails first. */
START_TEST(an_intercept_that_the_loss_ignores_stays_at_zero)
{
    struct affine affine;
    uint64_t seed = (uint64_t)_i;
    ck_assert(affine_init(&affine, &(struct settings){0}, true) && affine_reserve(&affine, 1, 1));
    double weight = 0;
    for (int step = 0; step < 3000; step++) {
        double x[4];
        double sum = 0;
        size_t first = 0;
        double soonest = INFINITY;
        affine_point(&affine, NULL, 1, &weight);
        for (size_t i = 0; i < 4; i++) {
            x[i] = random_normal(&seed);
            const double time = -log(1 - random_uniform(&seed)) / exp(x[i]);
            first = time < soonest ? i : first;
            soonest = fmin(time, soonest);
            sum += exp(weight * x[i]);
        }
        double slopes[2] = {0};
        for (size_t i = 0; i < 4; i++) {
            const double slope = exp(weight * x[i]) / sum - (i == first);
            slopes[0] += slope;
            slopes[1] += slope * x[i];
        }
        affine_update(&affine, (struct learner_gradient){1, NULL, slopes + 1, 1, 0, 0}, slopes[0]);
    }
    ck_assert_double_eq_tol(weight, 1, 0.15);
    ck_assert_double_eq_tol(affine_point_intercept(&affine), 0, 1e-3);
    affine_free(&affine);
}
END_TEST

/* Its gradient is a tiny share of the feature's, as rounding would be. */
START_TEST(a_small_intercept_beside_a_large_feature_is_learned)
{
    struct affine affine;
    uint64_t seed = (uint64_t)_i;
    ck_assert(affine_init(&affine, &(struct settings){0}, true) && affine_reserve(&affine, 1, 1));
    for (int step = 0; step < 3000; step++) {
        const double z = random_normal(&seed), x = 1e7 * z;
        const double y = 1e-6 * (3 + z + 0.1 * random_normal(&seed));
        double weight = 0;
        affine_point(&affine, NULL, 1, &weight);
        const double slope = 2 * (affine_point_intercept(&affine) + weight * x - y);
        affine_update(&affine, (struct learner_gradient){1, NULL, &(double){slope * x}, 1, 0, 0},
                      slope);
    }
    ck_assert_double_eq_tol(affine_point_intercept(&affine), 3e-6, 0.03e-6);
    affine_free(&affine);
}
END_TEST

/* With no noise, the gradients' covariance is that of the estimate's own misses. If the groups take
 * turns, batches have next to the same sums besides. */
START_TEST(groups_with_no_noise_are_fitted)
{
    enum {
        GROUPS = 7
    };
    const bool in_turn = _i % 2;
    const size_t batch = 1 + (size_t)_i * (in_turn ? 1 : 2);
    uint64_t seed = (uint64_t)_i;
    struct learner *learner = auto_new(0);
    double point[1 + GROUPS];
    ck_assert(learner && learner->ops->reserve(learner, 1 + GROUPS, 1 + GROUPS));
    learner->ops->keep(learner, 0);
    for (size_t first = 1; first < 20000; first += batch) {
        double sum[1 + GROUPS] = {0};
        learner->ops->point(learner, NULL, 1 + GROUPS, point);
        for (size_t row = first; row < first + batch; row++) {
            const size_t group = in_turn ? row % GROUPS : random_below(&seed, GROUPS);
            const double slope = point[0] + point[1 + group] - (double)group;
            sum[0] += slope;
            sum[1 + group] += slope;
        }
        learner->ops->update(learner,
                             &(struct learner_gradient){1 + GROUPS, NULL, sum, batch, 0, 0});
    }
    const struct sparse estimate = learner->ops->estimate(learner);
    double weights[1 + GROUPS] = {0};
    for (size_t i = 0; i < estimate.size; i++)
        weights[estimate.slot[i]] = estimate.value[i];
    for (size_t group = 0; group < GROUPS; group++)
        ck_assert_double_eq_tol(weights[0] + weights[1 + group], (double)group, 0.01);
    learner->ops->free(learner);
}
END_TEST

/* Each of 200 features is in one row of 200, and only five have labels. So between their rows the
 * gradients are those of the penalty, exactly the same each time, or all zeros. */
START_TEST(gradients_that_repeat_between_rare_rows_are_not_taken_for_exact)
{
    enum {
        FEATURES = 200,
        BATCH = 16
    };
    const double penalty = 0.015 * (_i % 2);
    uint64_t seed = (uint64_t)_i;
    struct learner *learner = auto_new(0);
    ck_assert(learner && learner->ops->reserve(learner, FEATURES, FEATURES));
    for (int step = 0; step < 4000; step++) {
        double point[FEATURES], sum[FEATURES];
        learner->ops->point(learner, NULL, FEATURES, point);
        for (size_t j = 0; j < FEATURES; j++)
            sum[j] = BATCH * penalty * point[j];
        for (int row = 0; row < BATCH; row++) {
            const size_t j = random_below(&seed, FEATURES);
            sum[j] += point[j] - (j < 5 ? 5 + random_normal(&seed) / 2 : 0);
        }
        learner->ops->update(learner, &(struct learner_gradient){FEATURES, NULL, sum, BATCH, 0, 0});
    }
    const struct sparse estimate = learner->ops->estimate(learner);
    ck_assert_uint_eq(estimate.size, 5);
    for (size_t i = 0; i < estimate.size; i++)
        ck_assert_double_eq_tol(estimate.value[i] * (1 + FEATURES * penalty), 5, 1);
    learner->ops->free(learner);
}
END_TEST

/* One of the first batches has as many rows of each class, so three constant columns cancel to
 * rounding. They must get no weights that only cancel the intercept's. */
START_TEST(a_first_gradient_of_rounding_sets_no_unit)
{
    uint64_t seed = (uint64_t)_i;
    struct learner *learner = auto_new(0);
    double point[5];
    ck_assert(learner && learner->ops->reserve(learner, 5, 5));
    learner->ops->keep(learner, 0);
    for (int step = 0; step < 300; step++) {
        double sum[5] = {0};
        learner->ops->point(learner, NULL, 5, point);
        for (int row = 0; row < 32; row++) {
            const double x[] = {1, random_normal(&seed), 0.1, 0.3, 0.7};
            const double label =
                step == _i % 3 ? row < 16 : random_uniform(&seed) * (1 + exp(-x[1])) < 1;
            double margin = 0;
            for (size_t j = 0; j < 5; j++)
                margin += point[j] * x[j];
            for (size_t j = 0; j < 5; j++)
                sum[j] += x[j] * loss_slope((struct loss){LOSS_LOGISTIC, 0}, margin, label);
        }
        learner->ops->update(learner, &(struct learner_gradient){5, NULL, sum, 32, 0, 0});
        ck_assert_double_eq_tol(point[0], 0, 2);
    }
    ck_assert_double_eq_tol(point[1], 1, 0.15);
    learner->ops->free(learner);
}
END_TEST

/* The feature is far from zero, so most of the start's error looks like the intercept's. */
START_TEST(a_start_that_is_ten_times_too_large_is_left)
{
    const double truth[] = {150, -145, 0.5};
    uint64_t seed = (uint64_t)_i;
    struct learner *learner = auto_new(0);
    double point[3], squares = 0;
    ck_assert(learner && learner->ops->reserve(learner, 3, 3));
    learner->ops->keep(learner, 0);
    for (uint32_t j = 0; j < 3; j++)
        learner->ops->start(learner, j, 10 * truth[j]);
    for (int step = 0; step < 1000; step++) {
        double sum[3] = {0};
        learner->ops->point(learner, NULL, 3, point);
        for (int row = 0; row < 8; row++) {
            const double x[] = {1, 1 + 0.003 * random_normal(&seed), 3 + random_normal(&seed)};
            double miss = 0;
            for (size_t j = 0; j < 3; j++)
                miss += (point[j] - truth[j]) * x[j];
            squares += step >= 900 ? miss * miss / 800 : 0;
            miss += 0.7 * random_normal(&seed);
            for (size_t j = 0; j < 3; j++)
                sum[j] += miss * x[j];
        }
        learner->ops->update(learner, &(struct learner_gradient){3, NULL, sum, 8, 0, 0});
    }
    ck_assert_double_lt(squares, 0.05);
    learner->ops->free(learner);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("streams");
    TCase *cases = tcase_create("streams");
    tcase_add_loop_test(cases, every_estimate_after_the_first_fifth_is_sound, 0,
                        SEEDS * sizeof STREAMS / sizeof *STREAMS);
    tcase_add_loop_test(cases, later_rows_improve_on_a_start, 0, SEEDS);
    tcase_add_loop_test(cases, an_intercept_that_the_loss_ignores_stays_at_zero, 0, SEEDS);
    tcase_add_loop_test(cases, a_small_intercept_beside_a_large_feature_is_learned, 0, SEEDS);
    tcase_add_loop_test(cases, groups_with_no_noise_are_fitted, 0, 64);
    tcase_add_loop_test(cases, gradients_that_repeat_between_rare_rows_are_not_taken_for_exact, 0,
                        2 * SEEDS);
    tcase_add_loop_test(cases, a_first_gradient_of_rounding_sets_no_unit, 0, 3 * SEEDS);
    tcase_add_loop_test(cases, a_start_that_is_ten_times_too_large_is_left, 0, 3 * SEEDS);
    suite_add_tcase(suite, cases);
    return suite;
}
