#include "saew/auto/stepwise.h"

#include <math.h>
#include <string.h>

/* A variable with less of its diagonal left is a combination of the others, to within rounding. */
static const double LEAST_PIVOT = 1e-12;

/* With less left than the first, it is nearly such a combination, as a column is that has been
 * constant but for one row. Chance would give it a vast weight that the others cancel, until the
 * dependence breaks. So it needs the second as its chi-squared, whatever the threshold. */
static const double SMALL_PIVOT = 0.003;
static const double SURE_ENTRY = 6;

/* Takes a variable's row and column out of the matrix and the waiting sweeps, and writes them back
 * times `factor`. The pivot's own place in `column` is 0. */
static void scale_column(struct stepwise *stepwise, size_t pivot, double factor, double *column)
{
    struct panel *waiting = &stepwise->waiting;
    const size_t size = stepwise->size;
    double *row = stepwise->matrix + triangle_row(pivot);
    memcpy(column, row, pivot * sizeof *column);
    for (size_t i = pivot + 1; i < size; i++)
        column[i] = stepwise->matrix[triangle_row(i) + pivot];
    for (size_t r = 0; r < waiting->count; r++) {
        double *vector = waiting->vector[r];
        stepwise->kernel->add(column, waiting->factor[r] * vector[pivot], vector, size);
        vector[pivot] = 0;
    }
    column[pivot] = 0;
#pragma omp simd
    for (size_t i = 0; i < pivot; i++)
        row[i] = factor * column[i];
    for (size_t i = pivot + 1; i < size; i++)
        stepwise->matrix[triangle_row(i) + pivot] = factor * column[i];
}

/* Takes the variable in, or out again. Choosing the next one needs only the diagonal and the side,
 * so the rest of the matrix takes several sweeps at once. */
static void sweep(struct stepwise *stepwise, size_t pivot)
{
    struct panel *waiting = &stepwise->waiting;
    if (waiting->count == PANEL_VECTORS) {
        stepwise->kernel->add_products(stepwise->matrix, stepwise->size, waiting);
        waiting->count = 0;
    }
    const double inverse = 1 / stepwise->diagonal[pivot];
    const double factor = stepwise->in[pivot] ? -inverse : inverse;
    double *column = waiting->vector[waiting->count];
    scale_column(stepwise, pivot, factor, column);
    waiting->factor[waiting->count++] = -inverse;
    double *side = stepwise->side;
    stepwise->kernel->add(side, -side[pivot] * inverse, column, stepwise->size);
    side[pivot] *= factor;
#pragma omp simd
    for (size_t i = 0; i < stepwise->size; i++)
        stepwise->diagonal[i] -= column[i] * inverse * column[i];
    stepwise->diagonal[pivot] = -inverse;
    stepwise->in[pivot] = !stepwise->in[pivot];
}

static bool can_enter(const struct stepwise *stepwise, size_t variable)
{
    return stepwise->diagonal[variable] > LEAST_PIVOT && !stepwise->in[variable];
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
    const double *side = stepwise->side;
    size_t newest = none;
    for (size_t turn = 0; turn < 4 * stepwise->size; turn++) {
        size_t count = 0;
        size_t weakest = none;
        size_t strongest = none;
        double least = INFINITY;
        double largest = threshold;
        for (size_t i = 0; i < stepwise->size; i++) {
            /* What twice the objective gains by taking it in, or loses by taking it out. */
            const double chi_squared = side[i] * side[i] / fabs(stepwise->diagonal[i]);
            const bool removable = stepwise->in[i] & !stepwise->forced[i];
            count += removable;
            if (removable & (chi_squared < least))
                least = chi_squared, weakest = i;
            const bool wild = (stepwise->diagonal[i] < SMALL_PIVOT) & (chi_squared < SURE_ENTRY);
            if ((chi_squared > largest) & can_enter(stepwise, i) & !wild)
                largest = chi_squared, strongest = i;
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

double stepwise_solution(const struct stepwise *stepwise, size_t variable)
{
    return stepwise->in[variable] ? stepwise->side[variable] : 0;
}

void stepwise_invert(struct stepwise *stepwise)
{
    for (size_t i = 0; i < stepwise->size; i++)
        stepwise_force(stepwise, i);
    stepwise->kernel->add_products(stepwise->matrix, stepwise->size, &stepwise->waiting);
    for (size_t i = 0; i < stepwise->size; i++) {
        double *row = stepwise->matrix + triangle_row(i);
        row[i] = stepwise->diagonal[i];
        for (size_t j = 0; j <= i; j++)
            row[j] = (stepwise->in[i] & stepwise->in[j]) ? -row[j] : 0;
    }
}

double stepwise_residual(const struct stepwise *stepwise, size_t variable)
{
    const double diagonal = stepwise->diagonal[variable];
    return stepwise->in[variable] ? -1 / diagonal : diagonal;
}
