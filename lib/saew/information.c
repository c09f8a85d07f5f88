#include "saew/information.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A variable with less of its diagonal left is a combination of the others, to within rounding. */
static const double LEAST_PIVOT = 1e-10;

/* A near-copy has at least this correlation with a weight's feature, which the other levels of a
 * category have not. It multiplies the weight's variance by the second or more, and leaves it a
 * chi-squared below the third. */
static const double COPY_CORRELATION = 0.3;
static const double COPY_INFLATION = 2;
static const double COPY_CHI_SQUARED = 9;

/* A triangle, first of the rows' products. It is then scaled to a diagonal of 1, and swept.
 * Near-copies need all that the sweeps leave, of which the learner's keep only the diagonal. */
struct tableau {
    struct products products;
    size_t size;
    double unit[INFORMATION_MOST], side[INFORMATION_MOST];
    double (*batch)[INFORMATION_BATCHES]; /* more sides */
    bool in[INFORMATION_MOST];
    struct block entries, own_bytes;
};

struct information *information_new(size_t size)
{
    struct information *information = calloc(1, sizeof *information);
    struct block bytes = {0};
    if (!information || !block_reserve(&bytes, 1, sizeof(struct tableau))) {
        free(information);
        return NULL;
    }
    struct tableau *tableau = information->tableau = bytes.bytes;
    tableau->own_bytes = bytes;
    tableau->size = information->size = size;
    information->matrix = calloc(size * size + 1, sizeof(double));
    information->batch = calloc(size + 1, sizeof *information->batch);
    tableau->batch = information->batch;
    if (information->matrix && information->batch &&
        block_reserve(&tableau->entries, triangle_entries(size), sizeof(double))) {
        tableau->products.kernel = kernel_best();
        tableau->products.matrix = tableau->entries.bytes;
        tableau->products.size = size;
        return information;
    }
    information_free(information);
    return NULL;
}

void information_free(struct information *information)
{
    struct block bytes = information->tableau->own_bytes;
    block_free(&information->tableau->entries);
    block_free(&bytes);
    free(information->matrix);
    free(information->batch);
    free(information);
}

static double *entry(const struct tableau *tableau, size_t a, size_t b)
{
    return (double *)tableau->entries.bytes + (a > b ? triangle_row(a) + b : triangle_row(b) + a);
}

void information_add(struct information *information, const struct triangle_values *row,
                     double factor)
{
    products_add(&information->tableau->products, row, factor);
}

void information_finish(struct information *information)
{
    products_flush(&information->tableau->products);
    for (size_t i = 0; i < information->size; i++)
        for (size_t j = 0; j < information->size; j++)
            information->matrix[i * information->size + j] = *entry(information->tableau, i, j);
}

static void sweep(struct tableau *tableau, size_t pivot)
{
    const double inverse = 1 / *entry(tableau, pivot, pivot), side = tableau->side[pivot];
    double column[INFORMATION_MOST];
    for (size_t i = 0; i < tableau->size; i++)
        column[i] = *entry(tableau, i, pivot);
    for (size_t i = 0; i < tableau->size; i++)
        if (column[i] != 0)
            tableau->products.kernel->add(entry(tableau, i, 0), -column[i] * inverse, column,
                                          i + 1);
    for (size_t i = 0; i < tableau->size; i++) {
        *entry(tableau, i, pivot) = column[i] * inverse;
        tableau->side[i] -= column[i] * inverse * side;
    }
    for (size_t i = 0; i < tableau->size; i++)
        if (column[i] != 0 && i != pivot)
            tableau->products.kernel->add(tableau->batch[i], -column[i] * inverse,
                                          tableau->batch[pivot], INFORMATION_BATCHES);
    for (size_t b = 0; b < INFORMATION_BATCHES; b++)
        tableau->batch[pivot][b] *= inverse;
    *entry(tableau, pivot, pivot) = -inverse;
    tableau->side[pivot] = side * inverse;
    tableau->in[pivot] = true;
}

static bool can_enter(const struct tableau *tableau, size_t variable)
{
    return !tableau->in[variable] && *entry(tableau, variable, variable) > LEAST_PIVOT;
}

static double chi_squared(const struct tableau *tableau, size_t variable)
{
    const double side = tableau->side[variable];
    return side * side / fabs(*entry(tableau, variable, variable));
}

static void pose(struct tableau *tableau, const struct information *information)
{
    const size_t size = information->size;
    for (size_t i = 0; i < size; i++) {
        const double *row = information->matrix + i * size;
        tableau->unit[i] = row[i] > 0 ? 1 / sqrt(row[i]) : 0;
        double side = information->score[i];
        for (size_t j = 0; j < size; j++)
            side += row[j] * information->weight[j];
        for (size_t j = 0; j <= i; j++)
            *entry(tableau, i, j) = row[j] * tableau->unit[i] * tableau->unit[j];
        tableau->side[i] = side * tableau->unit[i];
        for (size_t b = 0; b < INFORMATION_BATCHES; b++)
            tableau->batch[i][b] *= tableau->unit[i];
    }
}

/* Takes in the estimate's support, strongest first, so that what is redundant is what matters
 * least. */
static void take_support(struct tableau *tableau, const enum role *role)
{
    for (size_t i = 0; i < tableau->size; i++)
        if (role[i] == ROLE_KEPT && can_enter(tableau, i))
            sweep(tableau, i);
    for (;;) {
        size_t best = tableau->size;
        for (size_t i = 0; i < tableau->size; i++)
            if (role[i] == ROLE_CHOSEN && can_enter(tableau, i) &&
                (best == tableau->size || chi_squared(tableau, i) > chi_squared(tableau, best)))
                best = i;
        if (best == tableau->size)
            return;
        sweep(tableau, best);
    }
}

struct solution {
    double value, variance;
};

/* The sum of squares of a variable's batches, less `share` of another's. */
static double scatter(const struct tableau *tableau, size_t own, size_t other, double share)
{
    double sum = 0;
    for (size_t b = 0; b < INFORMATION_BATCHES; b++)
        sum += pow(tableau->batch[own][b] - share * tableau->batch[other][b], 2);
    return sum;
}

static struct solution solve_one(struct tableau *tableau, const struct information *information,
                                 size_t own)
{
    const size_t size = tableau->size;
    const struct solution alone = {tableau->side[own], -*entry(tableau, own, own)};
    struct solution widest = alone;
    double sandwich = scatter(tableau, own, own, 0);
    for (size_t other = 0; other < size; other++) {
        const double correlation =
            information->matrix[own * size + other] * tableau->unit[own] * tableau->unit[other];
        if (tableau->in[other] || fabs(correlation) < COPY_CORRELATION)
            continue;
        const double slope = *entry(tableau, own, other);
        const double left = fmax(*entry(tableau, other, other), LEAST_PIVOT);
        const struct solution both = {alone.value - slope * tableau->side[other] / left,
                                      alone.variance + slope * slope / left};
        if (both.variance < fmax(COPY_INFLATION * alone.variance, widest.variance))
            continue;
        if (!can_enter(tableau, other))
            return (struct solution){alone.value, INFINITY};
        if (both.value * both.value < COPY_CHI_SQUARED * both.variance) {
            widest = both;
            sandwich = scatter(tableau, own, other, slope / left);
        }
    }
    return (struct solution){widest.value, fmax(widest.variance, sandwich)};
}

void information_solve(struct information *information)
{
    const size_t size = information->size;
    struct tableau *tableau = information->tableau;
    pose(tableau, information);
    take_support(tableau, information->role);
    for (size_t i = 0; i < size; i++) {
        const struct solution own =
            tableau->in[i] ? solve_one(tableau, information, i) : (struct solution){0, INFINITY};
        const double unit = tableau->unit[i];
        information->unbiased[i] = own.value * unit;
        information->variance[i] = unit > 0 ? own.variance * unit * unit : INFINITY;
    }
}
