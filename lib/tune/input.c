#include "input.h"

#include <limits.h>

#include "lib/error.h"

/* The same bound as for a model's input: squares and their sums stay far from overflow. */
static const double LARGEST_VALUE = 1e30;

/* Two rows to fit on and two to validate on. */
enum {
    FEWEST_ROWS = 4
};

static bool is_in_range(double value)
{
    return fabs(value) <= LARGEST_VALUE;
}

static int check_shape(const saew_examples *examples, saew_error *error)
{
    const saew_matrix *x = &examples->x;
    if (x->rows == 0)
        return error_set(error, SAEW_INVALID, "nothing to learn from: there are no rows");
    if (x->rows > INT_MAX)
        return error_set(error, SAEW_LIMIT, "there are more than %d rows", INT_MAX);
    if (x->entries.name)
        return error_set(error, SAEW_INVALID, "a tuner takes features by index, not by name");
    if (!examples->y || (x->entries.size && !x->entries.value))
        return error_set(error, SAEW_INVALID, "the labels or the values are missing");
    if (!x->indptr) {
        if (x->entries.size % x->rows || x->entries.size / x->rows != x->columns)
            return error_set(error, SAEW_INVALID, "%zu values are not %zu rows of %zu columns",
                             x->entries.size, x->rows, x->columns);
        return SAEW_OK;
    }
    bool rises = x->indptr[0] == 0 && x->indptr[x->rows] == x->entries.size;
    for (size_t i = 0; i < x->rows; i++)
        rises = rises && x->indptr[i] <= x->indptr[i + 1];
    if (!rises)
        return error_set(error, SAEW_INVALID, "indptr must rise from 0 to the number of values");
    return SAEW_OK;
}

/* What is wrong with a row, or NULL. */
static const char *row_fault(const saew_examples *examples, size_t row, struct loss loss)
{
    const saew_matrix *x = &examples->x;
    if (!is_in_range(examples->y[row]))
        return "the label must be finite and at most 1e30 in size";
    if (!loss_accepts(loss, examples->y[row]))
        return "a logistic label must be 0, 1 or -1";
    if (!is_in_range(input_weight(examples, row)) || input_weight(examples, row) < 0)
        return "the weight must be from 0 to 1e30";
    const size_t end = input_row_start(x, row + 1);
    for (size_t k = input_row_start(x, row); k < end; k++)
        if (!is_in_range(x->entries.value[k]))
            return "values must be finite and at most 1e30 in size";
    return NULL;
}

int input_check(const saew_examples *examples, struct loss loss, saew_error *error)
{
    const int code = check_shape(examples, error);
    if (code)
        return code;
    double total_weight = 0;
    for (size_t i = 0; i < examples->x.rows; i++) {
        const char *fault = row_fault(examples, i, loss);
        if (fault)
            return error_set(error, SAEW_INVALID, "row %zu: %s", i, fault);
        total_weight += input_weight(examples, i);
    }
    if (total_weight == 0)
        return error_set(error, SAEW_INVALID, "nothing to learn from: every row weighs 0");
    return SAEW_OK;
}

int input_check_labels(const saew_examples *examples, struct loss loss, saew_error *error)
{
    size_t rows = 0;
    double least = INFINITY, most = -INFINITY;
    for (size_t i = 0; i < examples->x.rows; i++) {
        if (input_weight(examples, i) > 0) {
            const double label = loss.kind == LOSS_LOGISTIC ? examples->y[i] > 0 : examples->y[i];
            least = fmin(least, label);
            most = fmax(most, label);
            rows++;
        }
    }
    if (rows < FEWEST_ROWS)
        return error_set(error, SAEW_INVALID,
                         "nothing to learn from: tuning needs at least %d rows, and got %zu",
                         FEWEST_ROWS, rows);
    if (least == most)
        return error_set(error, SAEW_INVALID,
                         "nothing to learn from: every row has the same label");
    return SAEW_OK;
}
