/* The recent loss, its baseline, the constant's loss, setbacks and the warning. */
#include "helpers.h"
#include "model/running_constant.h"

static void feed_row(saew_model *model, double x, double y)
{
    const saew_examples row = {{1, 1, NULL, {1, &x, NULL, NULL}}, &y, NULL};
    ck_assert(!saew_model_examples(model, &row, NULL, NULL));
}

static double over_baseline(const saew_model *model)
{
    return status_of(model).recent_loss / status_of(model).baseline_loss;
}

START_TEST(the_recent_loss_is_like_its_baseline_until_the_noise_doubles)
{
    saew_model *model = create(NULL, 0);
    struct stream stream = {.seed = 1, .columns = 5, .truth = {150}, .intercept = 400, .noise = 10};
    feed_examples(model, &stream, 1100);
    for (int batch = 0; batch < 40; batch++) {
        ck_assert_double_eq_tol(over_baseline(model), 0.9, 0.35);
        feed_examples(model, &stream, 100);
    }
    ck_assert_double_eq_tol(status_of(model).constant_loss, 150 * 150, 3000);
    ck_assert_uint_eq(status_of(model).setbacks, 0);
    const uint64_t mark = model_losses_since(model, UINT64_MAX).mark;
    stream.noise = 20;
    feed_examples(model, &stream, 300);
    ck_assert_double_eq_tol(model_losses_since(model, mark).loss, 370, 80);
    feed_examples(model, &stream, 800);
    ck_assert_double_eq_tol(over_baseline(model), 4, 0.7);
    ck_assert_uint_eq(status_of(model).setbacks, 1);
    saew_model_free(model);
}
END_TEST

START_TEST(rare_events_are_no_setbacks)
{
    saew_model *model = create(OPTIONS(TEXT("loss", "logistic")));
    uint64_t seed = 1;
    for (int row = 0; row < 100000; row++) {
        const double x = random_normal(&seed);
        feed_row(model, x, random_uniform(&seed) < 0.001 * exp(x));
    }
    ck_assert_uint_eq(status_of(model).setbacks, 0);
    ck_assert_double_eq_tol(over_baseline(model), 1, 0.3);
    saew_model_free(model);
}
END_TEST

START_TEST(noise_is_like_a_constant_and_a_reversed_truth_is_worse)
{
    saew_model *model = create(NULL, 0);
    struct stream stream = {.seed = 1, .columns = 20, .intercept = 5, .noise = 1};
    for (int batch = 0; batch < 60; batch++) {
        feed_examples(model, &stream, 100);
        ck_assert(!status_of(model).worse_than_constant);
    }
    ck_assert_double_eq_tol(status_of(model).recent_loss / status_of(model).constant_loss, 1, 0.03);
    stream.truth[0] = 2;
    feed_examples(model, &stream, 20000);
    stream.truth[0] = -2;
    int warned = 0;
    for (int batch = 0; batch < 200; batch++) {
        feed_examples(model, &stream, 100);
        warned += status_of(model).worse_than_constant;
    }
    ck_assert(warned > 0 && !status_of(model).worse_than_constant);
    saew_model_free(model);
}
END_TEST

/* A label whose best intercept is `*best`, given the offset. */
static double draw_label(struct loss loss, double offset, uint64_t *seed, double *best)
{
    const struct loss_entry *entry = loss_entry(loss);
    const double uniform = random_uniform(seed);
    *best = entry->has_tau ? 1000 + loss.tau : entry->of_residual ? 1000.5 : -1;
    if (entry->two_classes)
        return uniform < 1 / (1 + exp(1 - offset));
    return entry->log_link ? exp(offset - 1) * (0.5 + uniform) : 1000 + offset + uniform;
}

START_TEST(the_constant_loses_as_little_as_the_best_intercept)
{
    for (enum loss_kind kind = 0; kind < LOSS_KINDS; kind++) {
        const struct loss loss = {kind, 0.9};
        const bool classes = loss_entry(loss)->many_classes;
        struct running_constant constant = {0};
        ck_assert(running_constant_reserve(&constant, 4));
        uint64_t seed = 1;
        double own = 0, least = 0, best = 0;
        for (int row = 0; row < 20000; row++) {
            const double offset = kind == LOSS_HINGE ? 0 : random_normal(&seed);
            const double label = classes ? row % 4 : draw_label(loss, offset, &seed, &best);
            const double value =
                running_constant_learn(&constant, loss, label, offset, 1 + row % 3);
            own += row < 1000 ? 0 : value;
            least += row < 1000 ? 0 : classes ? log(4) : loss_value(loss, offset + best, label);
        }
        ck_assert_msg(fabs(own / least - 1) < 0.02, "%s: %g", loss_name(kind), own / least);
        running_constant_free(&constant);
    }
}
END_TEST

SUITE("monitor", the_recent_loss_is_like_its_baseline_until_the_noise_doubles,
      rare_events_are_no_setbacks, noise_is_like_a_constant_and_a_reversed_truth_is_worse,
      the_constant_loses_as_little_as_the_best_intercept)
