/* Least squares on subsets of the whitened block, by the sweep operator. Sweeping a member in or
 * out costs one pass over the matrix, and leaves both the solution and what each member is worth.
 */
#include <string.h>

#include "state.h"

/* The block's matrix has no smaller pivot, unless rounding has eaten it. */
static const double SMALLEST_PIVOT = 1e-13;

/* `table` has a row for each member: the matrix's row, then the right-hand side. */
static void fill(const struct whitening *block, const double *right, double *table)
{
    const size_t size = block->size;
    const double *matrix = block->matrix.bytes;
    for (size_t i = 0; i < size; i++) {
        memcpy(table + i * (size + 1), matrix + i * size, size * sizeof *table);
        table[i * (size + 1) + size] = right[i];
    }
}

/* Exchanges the unknown `at` with its equation. Doing so again undoes it. */
static void sweep(double *table, size_t size, size_t at)
{
    const size_t width = size + 1;
    double *restrict own = table + at * width;
    const double inverse = 1 / fmax(own[at], SMALLEST_PIVOT);
    own[at] = 1;
    for (size_t j = 0; j < width; j++)
        own[j] *= inverse;
    for (size_t i = 0; i < size; i++) {
        double *restrict row = table + i * width;
        if (i == at || row[at] == 0)
            continue;
        const double factor = row[at];
        row[at] = 0;
        for (size_t j = 0; j < width; j++)
            row[j] -= factor * own[j];
    }
}

void solve_product(const struct whitening *block, const double *x, double *product)
{
    const double *matrix = block->matrix.bytes;
    for (size_t i = 0; i < block->size; i++) {
        product[i] = 0;
        for (size_t j = 0; j < block->size; j++)
            product[i] += matrix[i * block->size + j] * x[j];
    }
}

/* `ridge`, if not NULL, is added to the diagonal. Returns the solution's chi-squared. */
double solve_subset(const struct whitening *block, const bool *in, const double *ridge,
                    const double *right, double *solution, double *scratch)
{
    const size_t size = block->size;
    fill(block, right, scratch);
    for (size_t i = 0; ridge && i < size; i++)
        scratch[i * (size + 2)] += ridge[i];
    for (size_t i = 0; i < size; i++)
        if (in[i])
            sweep(scratch, size, i);
    double gain = 0;
    for (size_t i = 0; i < size; i++) {
        solution[i] = in[i] ? scratch[i * (size + 1) + size] : 0;
        gain += solution[i] * right[i];
    }
    return gain;
}

/* Backward elimination: the member that costs least to lose goes first. A member is worth at least
 * as much as those that went before it, so that any price keeps a set from this one path. */
void solve_worths(const struct whitening *block, const bool *in, const bool *forced,
                  const double *right, double *worth, double *scratch)
{
    const size_t size = block->size;
    bool removable[WHITENED];
    fill(block, right, scratch);
    for (size_t i = 0; i < size; i++) {
        if (in[i])
            sweep(scratch, size, i);
        removable[i] = in[i] && !forced[i];
        worth[i] = 0;
    }
    for (double highest = 0;;) {
        size_t weakest = size;
        double least = INFINITY;
        for (size_t i = 0; i < size; i++) {
            const double *row = scratch + i * (size + 1);
            const double loss = row[size] * row[size] / row[i];
            if (removable[i] && loss < least) {
                least = loss;
                weakest = i;
            }
        }
        if (weakest == size)
            return;
        highest = fmax(highest * (1 + 1e-9), least);
        worth[weakest] = highest;
        removable[weakest] = false;
        sweep(scratch, size, weakest);
    }
}
