#include "ensemble/shift.h"

#include <stdlib.h>

struct residual {
    double value, weight;
};

/* Ties are ordered too, so that the sums below do not depend on how qsort treats them. */
static int ascending(const void *first, const void *second)
{
    const struct residual *a = first;
    const struct residual *b = second;
    if (a->value != b->value)
        return a->value > b->value ? 1 : -1;
    return (a->weight > b->weight) - (a->weight < b->weight);
}

static double quantile_of(struct residual *residual, size_t count, double tau)
{
    qsort(residual, count, sizeof *residual, ascending);
    double wanted = 0;
    for (size_t i = 0; i < count; i++)
        wanted += tau * residual[i].weight;
    size_t at = 0;
    while (at + 1 < count && (wanted -= residual[at].weight) > 0)
        at++;
    return residual[at].value;
}

bool shift_to_quantile(const struct refit_data *data, double tau, double *held_out_margin,
                       double *intercept)
{
    const double *label = data->builder.label.bytes;
    struct residual *residual = malloc(data->builder.rows * sizeof *residual);
    if (!residual)
        return false;
    size_t count = 0;
    for (size_t i = 0; i < data->builder.rows; i++)
        if (isfinite(held_out_margin[i]))
            residual[count++] =
                (struct residual){label[i] - held_out_margin[i], refit_data_weight(data, i)};
    const double shift = count ? quantile_of(residual, count, tau) : 0;
    free(residual);
    for (size_t i = 0; i < data->builder.rows; i++)
        held_out_margin[i] += shift;
    *intercept += shift;
    return true;
}
