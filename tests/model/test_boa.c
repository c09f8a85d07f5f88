#include <stdio.h>
#include <stdlib.h>

#include "helpers.h"

enum {
    EXPERTS = 6
};

static saew_boa *make(size_t experts, const double *prior)
{
    saew_boa *boa = NULL;
    assert_ok(saew_boa_new(&boa, experts, prior, NULL));
    return boa;
}

/* One step under the squared loss. */
static void play(saew_boa *boa, const double x[EXPERTS], double y)
{
    double mixture = 0;
    double regret[EXPERTS];
    for (size_t k = 0; k < EXPERTS; k++)
        mixture += saew_boa_weights(boa)[k] * x[k];
    for (size_t k = 0; k < EXPERTS; k++)
        regret[k] = 2 * (mixture - y) * (mixture - x[k]);
    assert_ok(saew_boa_update(boa, regret, NULL));
}

static bool read_row(FILE *file, double *row, size_t size)
{
    char line[512];
    if (!fgets(line, sizeof line, file))
        return false;
    char *at = line;
    for (size_t k = 0; k < size; k++)
        row[k] = strtod(at + (k > 0), &at);
    return true;
}

static FILE *open_table(const char *name)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/boa/%s", getenv("SAEW_DATA") ? getenv("SAEW_DATA") : ".", name);
    FILE *file = fopen(path, "r");
    if (file)
        ck_assert(read_row(file, NULL, 0));
    return file;
}

START_TEST(matches_the_opera_package)
{
    FILE *experts = open_table("experts.csv");
    if (!experts) {
        puts("skipped: the weights of the R package opera are not in $SAEW_DATA/boa");
        return;
    }
    FILE *weights = open_table("weights.csv");
    FILE *labels = open_table("y.csv");
    saew_boa *boa = make(EXPERTS, NULL);
    double x[EXPERTS];
    double wanted[EXPERTS];
    double y = 0;
    int steps = 0;
    for (; read_row(experts, x, EXPERTS) && read_row(weights, wanted, EXPERTS) &&
           read_row(labels, &y, 1);
         steps++) {
        for (size_t k = 0; k < EXPERTS; k++)
            ck_assert_double_eq_tol(saew_boa_weights(boa)[k], wanted[k], 1e-10);
        play(boa, x, y);
    }
    ck_assert_int_eq(steps, 200);
    saew_boa_free(boa);
    fclose(experts);
    fclose(weights);
    fclose(labels);
}
END_TEST

START_TEST(follows_the_rule_as_written)
{
    const double prior[EXPERTS] = {1, 2, 3, 4, 5, 6};
    long double sum[EXPERTS] = {0};
    long double variance[EXPERTS] = {0};
    long double range[EXPERTS] = {0};
    saew_boa *boa = make(EXPERTS, prior);
    uint64_t seed = 1;
    for (int step = 0; step < 300; step++) {
        double regret[EXPERTS];
        long double weight[EXPERTS];
        long double total = 0;
        for (size_t k = 0; k < EXPERTS; k++) {
            const long double r = regret[k] = random_normal(&seed) * pow(10, (double)k - 3);
            variance[k] += r * r;
            range[k] = fmaxl(range[k], fabsl(r));
            const long double rate = fminl(1 / (2 * range[k]), sqrtl(logl(EXPERTS) / variance[k]));
            sum[k] += r - rate * r * r;
            total += weight[k] = prior[k] * expl(rate * sum[k]);
        }
        assert_ok(saew_boa_update(boa, regret, NULL));
        for (size_t k = 0; k < EXPERTS; k++)
            ck_assert_double_eq_tol(saew_boa_weights(boa)[k], (double)(weight[k] / total), 1e-12);
    }
    saew_boa_free(boa);
}
END_TEST

/* The rate is 1/2, so the log-weights are (1 - 1/2)/2, (-1 - 1/2)/2 and 0. */
START_TEST(an_expert_with_no_regret_keeps_its_prior)
{
    saew_boa *boa = make(3, NULL);
    assert_ok(saew_boa_update(boa, VALUES(1, -1, 0), NULL));
    const double *weight = saew_boa_weights(boa);
    ck_assert_double_eq_tol(weight[0] / weight[2], exp(0.25), 1e-14);
    ck_assert_double_eq_tol(weight[1] / weight[2], exp(-0.75), 1e-14);
    saew_boa_free(boa);
}
END_TEST

START_TEST(survives_extreme_regrets)
{
    saew_boa *boa = make(4, VALUES(1, 1, 1, 0));
    for (int step = 0; step < 3000; step++)
        assert_ok(saew_boa_update(boa, VALUES(1e140, -1e140, 5e-324, 1), NULL));
    ck_assert_double_eq_tol(saew_boa_weights(boa)[0], 1, 1e-9);
    ck_assert_double_eq(saew_boa_weights(boa)[3], 0);
    saew_boa_free(boa);
}
END_TEST

START_TEST(survives_regrets_whose_squares_underflow)
{
    for (int exponent = -170; exponent < -130; exponent++) {
        saew_boa *boa = make(2, NULL);
        for (int step = 0; step < 20; step++)
            assert_ok(saew_boa_update(boa, VALUES(pow(10, exponent), 0), NULL));
        ck_assert(saew_boa_weights(boa)[0] >= 0.5 && saew_boa_weights(boa)[0] < 1);
        saew_boa_free(boa);
    }
}
END_TEST

START_TEST(refuses_bad_input)
{
    saew_boa *boa = NULL;
    assert_refused(saew_boa_new(&boa, 0, NULL, &error), SAEW_INVALID, "experts");
    assert_refused(saew_boa_new(&boa, 2, VALUES(1, -1), &error), SAEW_INVALID, "prior[1]");
    assert_refused(saew_boa_new(&boa, 2, VALUES(0, 0), &error), SAEW_INVALID, "prior");
    boa = make(2, NULL);
    assert_refused(saew_boa_update(boa, VALUES(1, NAN), &error), SAEW_INVALID, "regret[1]");
    assert_ok(saew_boa_update(boa, VALUES(0, 0), NULL));
    ck_assert_double_eq(saew_boa_weights(boa)[0], 0.5);
    saew_boa_free(boa);
}
END_TEST

SUITE("boa", matches_the_opera_package, follows_the_rule_as_written,
      an_expert_with_no_regret_keeps_its_prior, survives_extreme_regrets,
      survives_regrets_whose_squares_underflow, refuses_bad_input)
