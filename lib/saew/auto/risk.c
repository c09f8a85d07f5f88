#include "saew/auto/risk.h"

#include <math.h>

bool risk_reserve(struct risk *risk, size_t most)
{
    return block_reserve(&risk->variables, most, sizeof(struct variable)) &&
           block_reserve(&risk->correlation, triangle_entries(most), sizeof(double)) &&
           block_reserve(&risk->inverse, triangle_entries(most), sizeof(double));
}

void risk_free(struct risk *risk)
{
    block_free(&risk->variables);
    block_free(&risk->correlation);
    block_free(&risk->inverse);
}

size_t risk_memory(const struct risk *risk)
{
    return risk->size * sizeof(struct variable) + 2 * triangle_entries(risk->size) * sizeof(double);
}

/* Writes C step, and returns the step's squared length. */
static double respond(const struct risk *risk, const double *step, double *response)
{
    const struct variable *variable = risk->variables.bytes;
    double scaled[TRIANGLE_MOST];
    for (size_t i = 0; i < risk->size; i++)
        scaled[i] = step[i] * variable[i].deviation;
    const double square =
        kernel_best()->multiply(risk->correlation.bytes, risk->size, scaled, response);
    for (size_t i = 0; i < risk->size; i++)
        response[i] *= variable[i].deviation;
    return square < 0 ? 0 : square;
}

double risk_length(const struct risk *risk, const double *step)
{
    double response[TRIANGLE_MOST];
    return sqrt(respond(risk, step, response));
}

double risk_gradient(const struct risk *risk, const double *point, double dispersion,
                     double *gradient)
{
    const struct variable *variable = risk->variables.bytes;
    double step[TRIANGLE_MOST] = {0};
    for (size_t i = 0; i < risk->size; i++)
        step[i] = point[i] - variable[i].mean;
    const double square = respond(risk, step, gradient);
    for (size_t i = 0; i < risk->size; i++)
        gradient[i] = variable[i].slope + (gradient[i] + variable[i].prior * point[i]) / dispersion;
    return square;
}

double risk_chi_squared(const struct risk *risk, const double *gradient)
{
    const struct variable *variable = risk->variables.bytes;
    double scaled[TRIANGLE_MOST], product[TRIANGLE_MOST];
    for (size_t i = 0; i < risk->size; i++)
        scaled[i] = gradient[i] / variable[i].deviation;
    return fmax(kernel_best()->multiply(risk->inverse.bytes, risk->size, scaled, product), 0);
}

void risk_transfer(struct risk *risk, size_t size, struct archive *archive)
{
    risk->size = size;
    archive_finite(archive, &risk->rows, 1);
    archive_f64(archive, risk->variables.bytes, size * sizeof(struct variable) / sizeof(double));
    for (size_t i = 0; i < size; i++) {
        archive_f64(archive, (double *)risk->correlation.bytes + triangle_row(i), i + 1);
        archive_f64(archive, (double *)risk->inverse.bytes + triangle_row(i), i + 1);
    }
}
