/* Rare events among ids, as clicks are, from gradients of one row or a few. */
#include "saew/learner.h"
#include "tests/support/random.h"
#include "tests/support/suite.h"

enum {
    FIELDS = 8,
    IDS = 300, /* of a field */
    SLOTS = 1 + FIELDS * IDS,
    ROWS = 20000,
    TEST_ROWS = 2000,
    SEEDS = 12,
};

/* The intercept, and an id of each field, the first ones most often. */
static void draw_row(uint64_t *seed, uint32_t *slot)
{
    slot[0] = 0;
    for (uint32_t field = 0; field < FIELDS; field++)
        slot[1 + field] = field * IDS + (uint32_t)pow(IDS, random_uniform(seed));
}

static double chance_of(const double *weights, const uint32_t *slot)
{
    double margin = 0;
    for (size_t i = 0; i <= FIELDS; i++)
        margin += weights[slot[i]];
    return 1 / (1 + exp(-margin));
}

static double expected_loss(double chance, double predicted)
{
    return -chance * log(predicted) - (1 - chance) * log1p(-predicted);
}

/* The share of the truth's gain over a constant that the estimate has. */
static double share_of_gain(struct learner *learner, const double *truth)
{
    double weights[SLOTS] = {0}, rate = 0, loss = 0, least = 0;
    const struct sparse estimate = learner->ops->estimate(learner);
    for (size_t i = 0; i < estimate.size; i++)
        weights[estimate.slot[i]] = estimate.value[i];
    uint64_t seed = 0;
    for (int row = 0; row < TEST_ROWS; row++) {
        uint32_t slot[1 + FIELDS];
        draw_row(&seed, slot);
        const double chance = chance_of(truth, slot);
        rate += chance / TEST_ROWS;
        loss += expected_loss(chance, chance_of(weights, slot)) / TEST_ROWS;
        least += expected_loss(chance, chance) / TEST_ROWS;
    }
    return (expected_loss(rate, rate) - loss) / (expected_loss(rate, rate) - least);
}

static void learn_batch(struct learner *learner, const double *truth, size_t batch, uint64_t *seed)
{
    double point[SLOTS], sum[SLOTS] = {0}, value[SLOTS];
    uint32_t listed[SLOTS];
    size_t size = 0;
    for (size_t row = 0; row < batch; row++) {
        uint32_t slot[1 + FIELDS];
        draw_row(seed, slot);
        learner->ops->point(learner, slot, 1 + FIELDS, value);
        for (size_t i = 0; i <= FIELDS; i++)
            point[slot[i]] = value[i];
        const bool event = random_uniform(seed) < chance_of(truth, slot);
        for (size_t i = 0; i <= FIELDS; i++) {
            if (sum[slot[i]] == 0)
                listed[size++] = slot[i];
            sum[slot[i]] += chance_of(point, slot) - event;
        }
    }
    for (size_t i = 0; i < size; i++)
        value[i] = sum[listed[i]];
    learner->ops->update(learner, &(struct learner_gradient){size, listed, value, batch, 0, 0});
}

/* Draws the ids' true weights. */
static struct learner *learner_of(double *truth, uint64_t *seed)
{
    for (size_t slot = 1; slot < SLOTS; slot++)
        truth[slot] = 0.8 * random_normal(seed);
    struct learner *learner = auto_new(0);
    ck_assert(learner && learner->ops->reserve(learner, SLOTS, SLOTS));
    learner->ops->keep(learner, 0);
    return learner;
}

/* Two events in a row are no change of the stream, and a run without any is no end of its noise. */
START_TEST(rare_events_among_ids_are_learned_steadily)
{
    const size_t batch = _i < SEEDS ? 1 : 4;
    uint64_t seed = 1 + (uint64_t)_i;
    double truth[SLOTS] = {-5.5};
    struct learner *learner = learner_of(truth, &seed);
    double worst = 1;
    for (size_t row = batch; row <= ROWS; row += batch) {
        learn_batch(learner, truth, batch, &seed);
        if (row >= ROWS / 2 && row % 200 == 0)
            worst = fmin(worst, share_of_gain(learner, truth));
    }
    ck_assert_uint_eq(learner->ops->status(learner).restarts, 0);
    ck_assert_double_gt(worst, 0);
    ck_assert_double_gt(share_of_gain(learner, truth), 0.2);
    learner->ops->free(learner);
}
END_TEST

/* Most ids have met no event, and batches make many of them seem frequent. */
START_TEST(no_weight_runs_off_before_its_first_event)
{
    enum {
        BATCH = 16
    };
    uint64_t seed = 1 + (uint64_t)_i;
    double truth[SLOTS] = {-8};
    struct learner *learner = learner_of(truth, &seed);
    for (int row = 0; row < 5 * ROWS; row += BATCH)
        learn_batch(learner, truth, BATCH, &seed);
    const struct sparse estimate = learner->ops->estimate(learner);
    for (size_t i = 0; i < estimate.size; i++)
        ck_assert(estimate.slot[i] == 0 || estimate.value[i] > -8);
    ck_assert_double_gt(share_of_gain(learner, truth), 0.3);
    learner->ops->free(learner);
}
END_TEST

Suite *test_suite(void)
{
    Suite *suite = suite_create("events");
    TCase *cases = tcase_create("events");
    tcase_add_loop_test(cases, rare_events_among_ids_are_learned_steadily, 0, 2 * SEEDS);
    tcase_add_loop_test(cases, no_weight_runs_off_before_its_first_event, 0, 6);
    suite_add_tcase(suite, cases);
    return suite;
}
