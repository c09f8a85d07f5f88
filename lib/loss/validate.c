#include "loss/validate.h"

#include <inttypes.h>

#include "base/bounds.h"
#include "base/error.h"

/* A vectorised first pass: if the sum of squares is below the bound squared, every value is in
 * range. */
static bool surely_in_range(const double *value, size_t count)
{
    enum {
        LANES = 8
    };
    typedef double pair __attribute__((vector_size(16), aligned(8), may_alias));
    pair lanes[LANES / 2] = {0};
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        const pair *part = (const pair *)(value + i);
#pragma GCC unroll 4
        for (size_t k = 0; k < LANES / 2; k++)
            lanes[k] += part[k] * part[k];
    }
    const pair total = lanes[0] + lanes[1] + lanes[2] + lanes[3];
    double sum = total[0] + total[1];
    for (; i < count; i++)
        sum += value[i] * value[i];
    return sum < MODEL_LARGEST_VALUE * MODEL_LARGEST_VALUE / 2;
}

int check_values(const char *field, const double *value, size_t count, saew_error *error)
{
    if (count && !value)
        return error_set(error, SAEW_INVALID, "%s is missing", field);
    if (surely_in_range(value, count))
        return SAEW_OK;
    for (size_t i = 0; i < count; i++)
        if (!(fabs(value[i]) <= MODEL_LARGEST_VALUE))
            return error_set(error, SAEW_INVALID, "%s[%zu] is %.10g: " VALUE_RULE, field, i,
                             value[i]);
    return SAEW_OK;
}

static int check_indptr(const saew_matrix *x, size_t *widest, saew_error *error)
{
    if (x->entries.size && !x->entries.index && !x->entries.name)
        return error_set(error, SAEW_INVALID, "indptr needs index or name beside it");
    if (x->indptr[0] != 0)
        return error_set(error, SAEW_INVALID, "indptr[0] is %" PRIu64 ": it must be 0",
                         x->indptr[0]);
    *widest = 0;
    for (size_t row = 0; row < x->rows; row++) {
        if (x->indptr[row + 1] < x->indptr[row])
            return error_set(error, SAEW_INVALID, "indptr[%zu] is below the one before it",
                             row + 1);
        if (x->indptr[row + 1] - x->indptr[row] > *widest)
            *widest = x->indptr[row + 1] - x->indptr[row];
    }
    if (x->indptr[x->rows] != x->entries.size)
        return error_set(error, SAEW_INVALID, "indptr ends at %" PRIu64 ", but value has %zu items",
                         x->indptr[x->rows], x->entries.size);
    return SAEW_OK;
}

static int check_columns(const saew_matrix *x, size_t *widest, saew_error *error)
{
    size_t cells = 0;
    if (__builtin_mul_overflow(x->rows, x->columns, &cells) || cells != x->entries.size)
        return error_set(error, SAEW_INVALID, "value has %zu items, not %zu rows of %zu columns",
                         x->entries.size, x->rows, x->columns);
    *widest = x->rows ? x->columns : 0;
    return SAEW_OK;
}

int check_matrix(const saew_matrix *x, size_t *widest, saew_error *error)
{
    if (x->indptr ? check_indptr(x, widest, error) : check_columns(x, widest, error))
        return SAEW_INVALID;
    return check_values("value", x->entries.value, x->entries.size, error);
}

int check_labels_and_weights(const saew_examples *examples, struct loss loss, saew_error *error)
{
    const size_t rows = examples->x.rows;
    if (check_values("y", examples->y, rows, error) ||
        (examples->weight && check_values("weight", examples->weight, rows, error)))
        return SAEW_INVALID;
    for (size_t row = 0; row < rows; row++) {
        if (!loss_accepts(loss, examples->y[row]))
            return error_set(error, SAEW_INVALID, "y[%zu] is %g: %s labels are %s", row,
                             examples->y[row], loss_entry(loss)->name, loss_entry(loss)->labels);
        if (examples->weight && examples->weight[row] < 0)
            return error_set(error, SAEW_INVALID, "weight[%zu] is %g: it must not be negative", row,
                             examples->weight[row]);
    }
    return SAEW_OK;
}

int check_offsets_and_counts(const double *offset, const double *count, size_t rows,
                             saew_error *error)
{
    if (offset && check_values("offset", offset, rows, error))
        return SAEW_INVALID;
    for (size_t row = 0; count && row < rows; row++)
        if (!is_row_count(count[row]))
            return error_set(error, SAEW_INVALID,
                             "count[%zu] is %g: it must be a whole number from 1 to 10^15", row,
                             count[row]);
    return SAEW_OK;
}
