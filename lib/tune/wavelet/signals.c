#include "tune/wavelet/signals.h"

#include <limits.h>

#include "base/error.h"
#include "base/row_builder.h"
#include "tune/common/input.h"

/* Sparse rows leave their zeros out, so their length is the matrix's columns, or up to the last
 * index if that is further. A `length` that is not 0 stands. */
static int find_length(const saew_matrix *x, size_t *length, saew_error *error)
{
    const uint64_t most = *length ? *length : INT_MAX;
    if (!x->indptr && *length && x->columns != *length)
        return error_set(error, SAEW_INVALID, "the rows have %zu values, and a signal has %zu",
                         x->columns, *length);
    if (!*length)
        *length = x->columns;
    for (size_t k = 0; x->entries.index && k < x->entries.size; k++) {
        const uint64_t index = x->entries.index[k];
        if (index >= most)
            return error_set(error, SAEW_INVALID, "index[%zu] is past the end of a signal", k);
        *length = index < *length ? *length : index + 1;
    }
    return SAEW_OK;
}

int signals_load(struct signals *signals, struct run *run, const saew_examples *examples,
                 size_t length)
{
    const saew_matrix *x = &examples->x;
    double *zeros = run_doubles(run, x->rows);
    uint32_t *order = run_allocate(run, x->rows, sizeof *order);
    saew_examples unlabelled = *examples;
    unlabelled.y = zeros;
    if (run->code ||
        (run->code = input_check(&unlabelled, (saew_extras){0}, run->loss, run->error)) ||
        (run->code = find_length(x, &length, run->error)))
        return run->code;
    size_t count = 0;
    for (uint32_t i = 0; i < x->rows; i++)
        if (input_weight(examples, i) > 0)
            order[count++] = i;
    double *value = run_allocate(run, length, count * sizeof *value);
    double *weight = run_doubles(run, count);
    if (run->code)
        return run->code;
    run_shuffle(run, order, count);
    for (size_t i = 0; i < count; i++) {
        const size_t start = matrix_row_start(x, order[i]), end = matrix_row_start(x, order[i] + 1);
        weight[i] = input_weight(examples, order[i]);
        for (size_t k = start; k < end; k++)
            value[i * length + input_index(x, start, k)] += x->entries.value[k];
    }
    *signals = (struct signals){count, length, value, weight};
    return SAEW_OK;
}

double signals_variation(struct signals signals)
{
    double variation = 0;
    for (size_t i = 0; i < signals.count; i++) {
        /* Values are measured from the first, so that equal ones leave no rounding behind. */
        const double *value = signals.value + i * signals.length;
        double mean = 0;
        for (size_t k = 0; k < signals.length; k++)
            mean += (value[k] - value[0]) / (double)signals.length;
        for (size_t k = 0; k < signals.length; k++)
            variation += signals.weight[i] * pow(value[k] - value[0] - mean, 2);
    }
    return variation;
}
