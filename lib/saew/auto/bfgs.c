#include "saew/auto/bfgs.h"

#include <string.h>

/* An update leaves at least this share of the curvature along its step (after Powell, 1978), so a
 * step into a flat stretch of the loss lets the next one grow only by its root. */
static const double DAMPING = 0.1;

/* The secant of a step under this share of the point is mostly rounding. */
static const double LEAST_STEP = 1e-13;

void bfgs_update(struct active *active, double dispersion)
{
    struct variable *variable = variables_of(active);
    double *matrix = active->risk.correlation.bytes;
    const size_t size = active->size;

    /* All three are in units of the deviations. */
    double step[ACTIVE_MOST] = {0}, seen[ACTIVE_MOST], expected[ACTIVE_MOST];
    double curvature = 0, length = 0;
    for (size_t i = 0; i < size; i++) {
        const struct member *member = members_of(active) + i;
        const double point = member->centre + member->fresh.moves / active->fresh.rows;
        const double change = member->fresh.sum / active->fresh.rows - variable[i].slope;
        step[i] = (point - variable[i].mean) * variable[i].deviation;
        seen[i] = dispersion * change / variable[i].deviation;
        curvature += step[i] * seen[i];
        length += pow(point * variable[i].deviation, 2);
    }
    const double square = kernel_best()->multiply(matrix, size, step, expected);
    if (!(curvature > 0 && isnormal(curvature / square) &&
          square > LEAST_STEP * LEAST_STEP * length))
        return;
    const double trust =
        curvature < DAMPING * square ? (1 - DAMPING) * square / (square - curvature) : 1;
    curvature = fmax(curvature, DAMPING * square);

    double unit[ACTIVE_MOST];
    for (size_t i = 0; i < size; i++) {
        seen[i] = (trust * seen[i] + (1 - trust) * expected[i]) / sqrt(curvature);
        expected[i] /= sqrt(square);
        unit[i] = 1 / sqrt(fmax(1 - expected[i] * expected[i], 0) + seen[i] * seen[i]);
        if (!isnormal(unit[i]))
            return;
    }
    for (size_t i = 0; i < size; i++) {
        double *row = matrix + triangle_row(i);
        for (size_t j = 0; j < i; j++)
            row[j] = (row[j] - expected[i] * expected[j] + seen[i] * seen[j]) * unit[i] * unit[j];
        variable[i].deviation /= unit[i];
    }
}

void bfgs_anchor(const struct active *active, struct coordinate *coordinates, double rows)
{
    for (size_t i = 0; i < active->size; i++) {
        const struct member *member = members_of(active) + i;
        struct coordinate *own = coordinates + ((const uint32_t *)active->slot.bytes)[i];
        own->mean = member->centre + member->fresh.moves / active->fresh.rows;
        own->gradient = rows * member->fresh.sum / active->fresh.rows;
        own->rows = rows;
    }
}

void bfgs_reseat(struct risk *risk, size_t former_size, const uint16_t *former)
{
    /* The inverse is computed afresh for the new members. */
    double *old = risk->inverse.bytes, *matrix = risk->correlation.bytes;
    memcpy(old, matrix, triangle_entries(former_size) * sizeof *old);
    memset(matrix, 0, triangle_entries(risk->size) * sizeof *matrix);
    for (size_t i = 0; i < risk->size; i++) {
        double *row = matrix + triangle_row(i);
        for (size_t j = 0; former[i] && j < i; j++) {
            const size_t high = former[i] > former[j] ? former[i] : former[j];
            row[j] = former[j] ? old[triangle_row(high - 1) + former[i] + former[j] - high - 1] : 0;
        }
        row[i] = 1;
    }
}
