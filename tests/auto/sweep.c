#include "sweep.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "saew/learner.h"
#include "tests/support/random.h"

enum {
    ROWS = 40000,
    TEST_ROWS = 5000,
    PILOT_ROWS = 1000,
    MOST_SLOTS = 152, /* the intercept has the first */
    MOST_PRODUCERS = 32,
    FACTORS = 3,
    NUMBERS = 5, /* beside two full sets of one-hot levels */
    SHIFTED = 3, /* the columns that may be far from zero */
};

/* clang-format off */
enum family { SQUARED, HUBER, QUANTILE, LOGISTIC, POISSON, GAMMA, TWEEDIE, FAMILIES };
enum kind { PLAIN, CHAIN, FACTORED, SKEWED, ONE_HOT, KINDS };
/* clang-format on */

static const char *const FAMILY_NAMES[] = {"squared", "Huber", "quantile", "logistic",
                                           "Poisson", "gamma", "Tweedie"};
static const char *const KIND_NAMES[] = {"plain", "chained", "factored", "skewed", "one-hot"};

/* The quantile's level, and a normal variable's quantile there. */
static const double TAU = 0.9;
static const double NORMAL_QUANTILE = 1.2815516;

struct problem {
    uint64_t seed;
    enum family family;
    enum kind kind;
    size_t slots, batch, producers;
    double mean, decades;        /* of the columns */
    double level, spread, noise; /* the margin's mean and deviation, and the labels' own */
    double loading[FACTORS][MOST_SLOTS], unit[MOST_SLOTS];
    double truth[MOST_SLOTS]; /* for the columns before their means and units */
};

#define ONE_OF(seed, ...)                                                                          \
    ((const double[]){                                                                             \
        __VA_ARGS__})[random_below(seed, sizeof(const double[]){__VA_ARGS__} / sizeof(double))]

static double dot(const double *a, const double *b, size_t size)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t j = 0; j < size; j++)
        sum += a[j] * b[j];
    return sum;
}

static void draw_columns(struct problem *p, double *x)
{
    const size_t levels = (p->slots - 1 - NUMBERS) / 2;
    const size_t normals = p->kind == ONE_HOT ? 1 + NUMBERS : p->slots;
    memset(x, 0, p->slots * sizeof *x);
    for (size_t j = 1; j < normals; j++) {
        const double z = random_pooled_normal(&p->seed);
        x[j] = p->kind == CHAIN && j > 1 ? 0.9 * x[j - 1] + sqrt(1 - 0.9 * 0.9) * z
               : p->kind == SKEWED       ? exp(0.7 * fmax(fmin(z, 3), -3))
               : p->kind == FACTORED     ? z / 2
                                         : z;
    }
    for (size_t k = 0; p->kind == FACTORED && k < FACTORS; k++) {
        const double factor = random_pooled_normal(&p->seed);
        for (size_t j = 1; j < p->slots; j++)
            x[j] += factor * p->loading[k][j];
    }
    for (size_t set = 0; p->kind == ONE_HOT && set < 2; set++)
        x[normals + set * levels + random_below(&p->seed, levels)] = 1;
    x[0] = 1;
}

static double draw_count(uint64_t *seed, double mean)
{
    if (mean > 40)
        return round(mean + sqrt(mean) * random_pooled_normal(seed));
    int count = 0;
    double time = -log(random_uniform(seed));
    for (; time < mean; count++)
        time -= log(random_uniform(seed));
    return count;
}

/* A gamma variable of mean 1 and this shape. */
static double draw_gamma(uint64_t *seed, int shape)
{
    double product = 1;
    for (int i = 0; i < shape; i++)
        product *= random_uniform(seed);
    return -log(product) / shape;
}

static double draw_label(struct problem *p, double margin)
{
    uint64_t *seed = &p->seed;
    if (p->family == LOGISTIC)
        return random_uniform(seed) < 1 / (1 + exp(-margin));
    if (p->family > LOGISTIC) {
        const double amount = exp(margin) * draw_gamma(seed, 4);
        return p->family == GAMMA ? amount : draw_count(seed, amount);
    }
    double miss = random_normal(seed) - (p->family == QUANTILE ? NORMAL_QUANTILE : 0);
    if (p->family == HUBER) /* Student's t, with a freedom of 3 */
        miss /= sqrt((2 * draw_gamma(seed, 1) + pow(random_normal(seed), 2)) / 3);
    return margin + p->noise * miss;
}

/* Writes a row as the user has it, and returns its true margin. */
static double draw_row(struct problem *p, double *x)
{
    draw_columns(p, x);
    const double margin = dot(x, p->truth, p->slots);
    for (size_t j = 1; j < p->slots; j++)
        x[j] = (x[j] + (j <= SHIFTED ? p->mean : 0)) * p->unit[j];
    return margin;
}

/* Five weights, or weights that fall by a power law. Pilot rows then give the margin its level and
 * its spread. */
static void draw_truth(struct problem *p)
{
    static double x[PILOT_ROWS][MOST_SLOTS];
    const bool sparse = random_below(&p->seed, 3) > 0;
    for (size_t row = 0; row < PILOT_ROWS; row++)
        draw_columns(p, x[row]);
    for (size_t rank = 1; rank < (sparse ? 6 : p->slots);) {
        const size_t j = 1 + random_below(&p->seed, p->slots - 1);
        if (p->truth[j] != 0)
            continue;
        double mean = 0, square = 0;
        for (size_t row = 0; row < PILOT_ROWS; row++) {
            mean += x[row][j] / PILOT_ROWS;
            square += x[row][j] * x[row][j] / PILOT_ROWS;
        }
        const double size = sparse ? 0.4 + 0.6 * random_uniform(&p->seed) : 1 / (double)rank;
        p->truth[j] = ONE_OF(&p->seed, -1, 1) * size / sqrt(square - mean * mean);
        rank++;
    }
    double mean = 0, square = 0;
    for (size_t row = 0; row < PILOT_ROWS; row++) {
        const double margin = dot(x[row], p->truth, p->slots);
        mean += margin / PILOT_ROWS;
        square += margin * margin / PILOT_ROWS;
    }
    const double factor = p->spread / sqrt(square - mean * mean);
    for (size_t j = 1; j < p->slots; j++)
        p->truth[j] *= factor;
    p->truth[0] = p->level - factor * mean;
}

static void draw_problem(struct problem *p, uint64_t first_seed)
{
    static const size_t SENDING[][2] = {{8, 1}, {8, 1},  {32, 1}, {128, 1},
                                        {8, 8}, {32, 8}, {8, 32}};
    *p = (struct problem){.seed = random_bits(&first_seed), .noise = 1};
    uint64_t *seed = &p->seed;
    const size_t *sending = SENDING[random_below(seed, sizeof SENDING / sizeof *SENDING)];
    p->batch = sending[0];
    p->producers = sending[1];
    p->family = (enum family)random_below(seed, FAMILIES);
    p->kind = (enum kind)random_below(seed, KINDS);
    p->slots = 1 + (size_t)ONE_OF(seed, 15, 15, 51, 151);
    p->mean = ONE_OF(seed, 0, 0, 3, 1000);
    p->decades = ONE_OF(seed, 0, 3);
    if (p->family < LOGISTIC) {
        p->spread = ONE_OF(seed, 1e-6, 1, 1, 1e6);
        p->level = p->spread * ONE_OF(seed, 0, 5, 1000);
        p->noise = p->spread * ONE_OF(seed, 1.5, 0.3, 0.01);
    } else if (p->family == LOGISTIC) {
        p->spread = 1.5;
        p->level = ONE_OF(seed, 0, -2, -4);
    } else {
        p->spread = 0.6;
        p->level = log(ONE_OF(seed, 0.2, 3, 100, 3000, 1e5));
    }
    for (size_t j = 1; j < p->slots; j++) {
        p->unit[j] = pow(10, p->decades * (2 * random_uniform(seed) - 1));
        for (size_t k = 0; k < FACTORS; k++)
            p->loading[k][j] = random_normal(seed);
    }
    draw_truth(p);
}

/* As a careful producer would have it. */
static double bounded_exp(double margin)
{
    return exp(fmax(fmin(margin, 60), -60));
}

/* Its least value is 0, or for the logistic loss its bound. */
static double value_of(const struct problem *p, double margin, double y)
{
    const double miss = fabs(margin - y) / p->noise, mean = bounded_exp(margin);
    switch (p->family) {
    case SQUARED:
        return miss * miss;
    case HUBER:
        return miss < 1 ? miss * miss / 2 : miss - 0.5;
    case QUANTILE:
        return miss * (y > margin ? TAU : 1 - TAU);
    case LOGISTIC:
        return log1p(y > 0 ? 1 / mean : mean);
    case POISSON:
        return mean - y + (y > 0 ? y * (log(y) - margin) : 0);
    case GAMMA:
        return y / mean - 1 + margin - log(y);
    default:
        return 2 * pow(sqrt(y) - sqrt(mean), 2) / sqrt(mean);
    }
}

static double slope_of(const struct problem *p, double margin, double y)
{
    switch (p->family) {
    case SQUARED:
        return 2 * (margin - y);
    case HUBER:
        return fmax(fmin((margin - y) / p->noise, 1), -1) / p->noise;
    case QUANTILE:
        return (y <= margin) - TAU;
    case LOGISTIC:
        return 1 / (1 + bounded_exp(-margin)) - y;
    case POISSON:
        return bounded_exp(margin) - y;
    case GAMMA:
        return 1 - y * bounded_exp(-margin);
    default:
        return bounded_exp(margin / 2) - y * bounded_exp(-margin / 2);
    }
}

/* The producers take turns, so all but the first few gradients are a round old. */
static void learn(struct problem *p, struct learner *learner)
{
    static double sum[MOST_PRODUCERS][MOST_SLOTS];
    const size_t producers = p->producers;
    for (size_t made = 0; made < ROWS / p->batch; made++) {
        double point[MOST_SLOTS], x[MOST_SLOTS];
        double *own = memset(sum[made % producers], 0, sizeof *sum);
        learner->ops->point(learner, NULL, p->slots, point);
        for (size_t row = 0; row < p->batch; row++) {
            const double y = draw_label(p, draw_row(p, x));
            const double slope = slope_of(p, dot(x, point, p->slots), y);
            for (size_t j = 0; j < p->slots; j++)
                own[j] += slope * x[j];
        }
        if (made + 1 < producers)
            continue;
        const size_t sent = made + 1 - producers;
        const size_t lag = sent < producers ? sent : producers - 1;
        learner->ops->update(learner, &(struct learner_gradient){.size = p->slots,
                                                                 .value = sum[sent % producers],
                                                                 .count = p->batch,
                                                                 .lag = lag * p->batch});
    }
}

static void judge(struct problem *p, struct sparse estimate, struct outcome *outcome)
{
    enum {
        CONSTANTS = 25 /* within three spreads of the level */
    };
    double weights[MOST_SLOTS] = {0}, x[MOST_SLOTS], constants[CONSTANTS] = {0};
    for (size_t i = 0; i < estimate.size; i++)
        weights[estimate.slot[i]] = estimate.value[i];
    double own = 0, best = 0, constant = INFINITY;
    for (size_t row = 0; row < TEST_ROWS; row++) {
        const double margin = draw_row(p, x), y = draw_label(p, margin);
        own += value_of(p, dot(x, weights, p->slots), y);
        best += value_of(p, margin, y);
        for (int k = 0; k < CONSTANTS; k++)
            constants[k] += value_of(p, p->level + p->spread * (6.0 * k / (CONSTANTS - 1) - 3), y);
    }
    for (int k = 0; k < CONSTANTS; k++)
        constant = fmin(constant, constants[k]);
    outcome->share = (constant - own) / (constant - best);
    outcome->ratio = own / best;
}

struct outcome sweep_learn(uint64_t seed)
{
    static struct problem p;
    struct outcome outcome = {0};
    draw_problem(&p, seed);
    (void)snprintf(outcome.draw, sizeof outcome.draw,
                   "%s loss, margins of %g +- %g, noise of %g; %zu %s columns, means of %g, units "
                   "within %g decades; %zu producers of %zu rows",
                   FAMILY_NAMES[p.family], p.level, p.spread, p.noise, p.slots - 1,
                   KIND_NAMES[p.kind], p.mean, p.decades, p.producers, p.batch);
    struct learner *learner = auto_new(0);
    if (!learner || !learner->ops->reserve(learner, p.slots, p.slots))
        abort();
    learner->ops->keep(learner, 0);
    learn(&p, learner);
    judge(&p, learner->ops->estimate(learner), &outcome);
    learner->ops->free(learner);
    return outcome;
}
