#include "saew/auto/stepwise.h"

#include <math.h>

/* A variable with less of its diagonal left is a combination of the others, to within rounding. */
static const double LEAST_PIVOT = 1e-9;

static double *entry(const struct stepwise *stepwise, size_t a, size_t b)
{
    return stepwise->matrix + (a > b ? stepwise_row(a) + b : stepwise_row(b) + a);
}

/* Takes the variable in, or out again. */
static void sweep(struct stepwise *stepwise, size_t pivot)
{
    const size_t rows = stepwise->size + STEPWISE_SIDES;
    const double inverse = 1 / *entry(stepwise, pivot, pivot);
    double column[STEPWISE_MOST + STEPWISE_SIDES];
    for (size_t i = 0; i < rows; i++)
        column[i] = *entry(stepwise, i, pivot);
    for (size_t i = 0; i < rows; i++)
        if (column[i] != 0)
            stepwise->kernel->add(entry(stepwise, i, 0), -column[i] * inverse, column, i + 1);
    for (size_t i = 0; i < rows; i++)
        *entry(stepwise, i, pivot) = column[i] * (stepwise->in[pivot] ? -inverse : inverse);
    *entry(stepwise, pivot, pivot) = -inverse;
    stepwise->in[pivot] = !stepwise->in[pivot];
}

/* What twice the objective gains by taking the variable in, or loses by taking it out. */
static double chi_squared(const struct stepwise *stepwise, size_t variable)
{
    const double side = *entry(stepwise, stepwise->size, variable);
    return side * side / fabs(*entry(stepwise, variable, variable));
}

static bool can_enter(const struct stepwise *stepwise, size_t variable)
{
    return !stepwise->in[variable] && *entry(stepwise, variable, variable) > LEAST_PIVOT;
}

void stepwise_force(struct stepwise *stepwise, size_t variable)
{
    if (can_enter(stepwise, variable))
        sweep(stepwise, variable);
    stepwise->forced[variable] = true;
}

/* One variable more than `most` is let in, so that it can replace another. Each change lowers the
 * objective, so only rounding could cycle; the bound on the turns stops that. */
void stepwise_select(struct stepwise *stepwise, double threshold, size_t most)
{
    const size_t none = stepwise->size;
    size_t newest = none;
    for (size_t turn = 0; turn < 4 * stepwise->size; turn++) {
        size_t count = 0;
        size_t weakest = none;
        size_t strongest = none;
        double least = INFINITY;
        double largest = threshold;
        for (size_t i = 0; i < stepwise->size; i++) {
            const double own = chi_squared(stepwise, i);
            const bool removable = stepwise->in[i] && !stepwise->forced[i];
            count += removable;
            if (removable && own < least)
                least = own, weakest = i;
            if (can_enter(stepwise, i) && own > largest)
                largest = own, strongest = i;
        }
        if (weakest != none && (least < threshold || count > most)) {
            sweep(stepwise, weakest);
            if (weakest == newest)
                return;
            newest = none;
        } else if (strongest != none) {
            sweep(stepwise, newest = strongest);
        } else {
            return;
        }
    }
}

double stepwise_solution(const struct stepwise *stepwise, size_t side, size_t variable)
{
    return stepwise->in[variable] ? *entry(stepwise, stepwise->size + side, variable) : 0;
}

double stepwise_residual(const struct stepwise *stepwise, size_t variable)
{
    const double diagonal = *entry(stepwise, variable, variable);
    return stepwise->in[variable] ? -1 / diagonal : diagonal;
}
