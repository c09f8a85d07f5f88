/* Losses, weights, the intercept and `start`, with SAEW alone. */
#include "helpers.h"

#define ALONE NUMBER("layer", 0)

static void learn_row(saew_model *model, const double *x, size_t columns, double y, double weight)
{
    const saew_examples row = {{1, columns, NULL, {columns, x, NULL, NULL}}, &y, &weight};
    if (saew_model_examples(model, &row, NULL, NULL))
        ck_abort();
}

START_TEST(slopes_are_the_derivatives_of_the_losses)
{
    uint64_t seed = 1;
    for (int trial = 0; trial < 300; trial++) {
        const struct loss loss = {(enum loss_kind)(trial % LOSS_KINDS), 0.8};
        const double margin = 3 * random_normal(&seed);
        const double label = (double)random_below(&seed, 3) - 1;
        if (!loss_accepts(loss, label) || loss_entry(loss)->many_classes)
            continue;
        const double rise =
            loss_value(loss, margin + 1e-6, label) - loss_value(loss, margin - 1e-6, label);
        const double slope = loss_slope(loss, margin, label);
        const double bend =
            loss_slope(loss, margin + 1e-6, label) - loss_slope(loss, margin - 1e-6, label);
        ck_assert_double_eq_tol(slope, rise / 2e-6, 1e-6);
        ck_assert_double_eq_tol(loss_curvature(loss, slope, label), bend / 2e-6, 1e-6);
    }
    const struct loss logistic = {LOSS_LOGISTIC, 0};
    ck_assert_double_eq_tol(loss_value(logistic, 0, 1), log(2), 1e-15);
    ck_assert_double_eq(loss_value(logistic, 1e30, 0), 1e30);
    ck_assert_double_eq(loss_slope(logistic, -1e30, 1), -1);
    ck_assert_double_eq(loss_value((struct loss){LOSS_QUANTILE, 0.75}, 1, 3), 1.5);
}
END_TEST

START_TEST(the_multinomial_loss_is_minus_the_log_of_the_softmax)
{
    const struct loss loss = {LOSS_MULTINOMIAL, 0};
    double margin[] = {1000, 1000 + log(3), 1000 + log(4)};
    ck_assert_double_eq_tol(loss_value(loss, softmax_log_odds(margin, 3, 1), 1), -log(3.0 / 8),
                            1e-12);
    ck_assert_double_eq_tol(loss_value(loss, softmax_log_odds(margin, 1, 0), 0), 0, 1e-12);
    ck_assert_double_eq(loss_value(loss, softmax_log_odds((double[]){0, 1e30}, 2, 0), 0), 1e30);
    softmax(margin, 3);
    ck_assert_double_eq_tol(margin[2], 0.5, 1e-12);
}
END_TEST

START_TEST(each_loss_is_what_its_entry_says)
{
    for (enum loss_kind kind = 0; kind < LOSS_KINDS; kind++) {
        const struct loss loss = {kind, 0.8};
        const struct loss_entry *entry = loss_entry(loss);
        enum loss_kind found = LOSS_KINDS;
        ck_assert(loss_from_name(entry->name, &found) && found == kind);
        if (entry->many_classes)
            continue;
        ck_assert_double_eq_tol(loss_prediction(loss, loss_link(loss, 0.3)), 0.3, 1e-12);
        ck_assert(entry->of_residual == (loss_value(loss, 0.5, 1) == loss_value(loss, 2.5, 3)));
        ck_assert(entry->two_classes == (loss_value(loss, 0.5, 1) == loss_value(loss, 0.5, 3)));
        ck_assert(entry->quadratic == (loss_value(loss, 4, 1) == 9));
        ck_assert(entry->has_tau ==
                  (loss_value(loss, 0, 1) != loss_value((struct loss){kind, 0.3}, 0, 1)));
        ck_assert(!entry->accepts == !entry->labels && entry->slope_scale > 0 && entry->work > 0);
        const struct loss_entry *refit = entry->curvature ? entry : &LOSSES[entry->surrogate];
        ck_assert(refit->curvature && refit->two_classes == entry->two_classes);
    }
    enum loss_kind kind = LOSS_KINDS;
    ck_assert(!loss_from_name("square", &kind) && kind == LOSS_KINDS);
}
END_TEST

START_TEST(the_intercept_is_fitted_and_not_counted)
{
    saew_model *model = create(OPTIONS(ALONE, NUMBER("max_nonzero", 2)));
    struct stream stream = {
        .seed = 1, .columns = 10, .truth = {[2] = 2, [7] = -1}, .intercept = 0.5, .noise = 0.1};
    feed_examples(model, &stream, 6000);
    ck_assert_uint_eq(nonzeros(model), 2);
    ck_assert_double_lt(squared_error(model, &stream), 1e-3);
    ck_assert_double_eq_tol(intercept_of(model), 0.5, 0.03);
    ck_assert_double_lt(status_of(model).recent_loss, status_of(model).progressive_loss);
    saew_model_free(model);
}
END_TEST

START_TEST(gradients_can_carry_an_intercept)
{
    saew_model *model = create(OPTIONS(NUMBER("start_intercept", 1)));
    struct stream stream = {.seed = 1, .columns = 3, .truth = {2}, .intercept = 3, .noise = 0.1};
    ck_assert_double_eq(model_point_intercept(model), 1);
    for (uint64_t step = 0; step < 5000; step++) {
        double x[3];
        const saew_vector row = {3, x, step % 2 ? INDICES(0, 1, 2) : NULL, NULL};
        double slope = 2 * (model_point_intercept(model) - draw_row(&stream, x));
        saew_vector point;
        assert_ok(saew_model_point(model, step % 3 || !step ? &row : NULL, &point, NULL));
        for (size_t j = 0; j < 3; j++)
            slope += 2 * point.value[j] * x[j];
        for (size_t j = 0; j < 3; j++)
            x[j] *= slope;
        assert_ok(model_prepare_gradient(model, &row, &slope, 1, step, NAN, NULL));
        model_commit(model, NULL);
    }
    ck_assert_double_lt(squared_error(model, &stream), 1e-3);
    ck_assert_double_eq_tol(intercept_of(model), 3, 0.03);
    ck_assert_uint_eq(status_of(model).features, 3);
    saew_model_free(model);
}
END_TEST

START_TEST(logistic_and_quantile_models_find_their_truths)
{
    saew_model *logistic = create(OPTIONS(ALONE, TEXT("loss", "logistic")));
    saew_model *quantile = create(OPTIONS(ALONE, TEXT("loss", "quantile"), NUMBER("tau", 0.9)));
    struct stream stream = {.seed = 1, .columns = 4, .truth = {1.5}, .noise = 1};
    for (int row = 0; row < 20000; row++) {
        double x[4];
        learn_row(quantile, x, 4, draw_row(&stream, x), 1);
        learn_row(logistic, x, 4, random_uniform(&stream.seed) < 1 / (1 + exp(-1.5 * x[0])), 1);
    }
    ck_assert_double_eq_tol(weight_at(quantile, 0), 1.5, 0.1);
    ck_assert_double_eq_tol(intercept_of(quantile), 1.2816, 0.1);
    double probability = 0;
    const saew_matrix x = {1, 1, NULL, {1, VALUES(1), NULL, NULL}};
    assert_ok(saew_model_predict(logistic, &x, &probability, NULL));
    ck_assert_double_eq_tol(probability, 1 / (1 + exp(-1.5)), 0.03);
    saew_model_free(logistic);
    saew_model_free(quantile);
}
END_TEST

/* One row in a hundred has label 1 and weighs 99 times the others, so the weighted mean is a half.
 */
START_TEST(rows_count_in_proportion_to_their_weights)
{
    const double units[] = {1, 1e-12, 1e12};
    for (size_t i = 0; i < COUNT(units); i++) {
        saew_model *model = create(OPTIONS(ALONE));
        uint64_t seed = 1;
        for (int row = 0; row < 100000; row++) {
            const bool rare = random_below(&seed, 100) == 0;
            learn_row(model, NULL, 0, rare, units[i] * (rare ? 99 : 1));
            learn_row(model, NULL, 0, 1000, 0);
        }
        ck_assert_double_eq_tol(intercept_of(model), 0.5, 0.06);
        ck_assert_double_lt(status_of(model).progressive_loss, 1);
        saew_model_free(model);
    }
}
END_TEST

START_TEST(start_is_the_first_estimate_point_and_prediction)
{
    const saew_name name[] = {NAME("b"), NAME("a")};
    const saew_vector start = {2, VALUES(2, -3), NULL, name};
    saew_model *model =
        create(OPTIONS(ALONE, VECTOR("start", &start), NUMBER("start_intercept", 10)));
    saew_vector got;
    double intercept = 0;
    assert_ok(saew_model_estimate(model, &got, &intercept, NULL));
    ck_assert(got.size == 2 && got.name[0].text[0] == 'b' && got.value[1] == -3 && intercept == 10);
    assert_ok(saew_model_point(model, NULL, &got, NULL));
    ck_assert(got.size == 2 && got.name[1].text[0] == 'a' && got.value[0] == 2);
    const saew_examples row = {{1, 2, NULL, {2, VALUES(1, 1), NULL, name}}, VALUES(0), NULL};
    double prediction = 0;
    assert_ok(saew_model_examples(model, &row, &prediction, NULL));
    ck_assert_double_eq(prediction, 9);
    ck_assert_double_eq(status_of(model).progressive_loss, 81);
    saew_model_free(model);
}
END_TEST

START_TEST(estimates_come_in_the_order_of_their_indices)
{
    const saew_vector start = {4, VALUES(1, 2, 0, 3), INDICES(1ULL << 50, 9, 5, 0), NULL};
    saew_model *model = create(OPTIONS(VECTOR("start", &start)));
    saew_vector got;
    assert_ok(saew_model_estimate(model, &got, NULL, NULL));
    ck_assert_uint_eq(got.size, 3);
    ck_assert_mem_eq(got.index, INDICES(0, 9, 1ULL << 50), 3 * sizeof *got.index);
    ck_assert(got.value[0] == 3 && got.value[2] == 1);
    saew_model_free(model);
}
END_TEST

START_TEST(batches_learn_what_single_rows_do)
{
    enum {
        ROWS = 400,
        WIDTH = 6
    };
    static uint64_t index[ROWS * WIDTH];
    static uint64_t indptr[ROWS + 1];
    static double value[ROWS * WIDTH];
    static double y[ROWS];
    saew_model *single = create(OPTIONS(ALONE));
    saew_model *batched = create(OPTIONS(ALONE));
    uint64_t seed = 1;
    for (size_t row = 0; row < ROWS; row++) {
        const size_t first = indptr[row];
        const size_t size = random_below(&seed, WIDTH + 1);
        for (size_t at = first; at < first + size; at++) {
            index[at] = random_below(&seed, 15);
            y[row] += (value[at] = random_normal(&seed)) * (index[at] == 4);
        }
        indptr[row + 1] = first + size;
        const saew_matrix x = {1, size, NULL, {size, value + first, index + first, NULL}};
        assert_ok(saew_model_examples(single, &(saew_examples){x, y + row, NULL}, NULL, NULL));
    }
    const saew_matrix x = {ROWS, 0, indptr, {indptr[ROWS], value, index, NULL}};
    assert_ok(saew_model_examples(batched, &(saew_examples){x, y, NULL}, NULL, NULL));
    ck_assert_double_gt(weight_at(single, 4), 0.3);
    ck_assert_double_eq_tol(weight_at(single, 4), weight_at(batched, 4), 1e-4);
    saew_model_free(single);
    saew_model_free(batched);
}
END_TEST

SUITE("learning", slopes_are_the_derivatives_of_the_losses, the_intercept_is_fitted_and_not_counted,
      each_loss_is_what_its_entry_says, the_multinomial_loss_is_minus_the_log_of_the_softmax,
      gradients_can_carry_an_intercept, logistic_and_quantile_models_find_their_truths,
      rows_count_in_proportion_to_their_weights, start_is_the_first_estimate_point_and_prediction,
      estimates_come_in_the_order_of_their_indices, batches_learn_what_single_rows_do)
