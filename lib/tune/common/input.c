#include "tune/common/input.h"

#include <limits.h>

#include "base/error.h"
#include "loss/validate.h"

/* Two rows to fit on and two to validate on. */
enum {
    FEWEST_ROWS = 4
};

int input_check(const saew_examples *examples, saew_extras extras, struct loss loss,
                saew_error *error)
{
    const saew_matrix *x = &examples->x;
    if (x->rows == 0)
        return error_set(error, SAEW_INVALID, "nothing to learn from: there are no rows");
    if (x->rows > INT_MAX)
        return error_set(error, SAEW_LIMIT, "there are more than %d rows", INT_MAX);
    if (x->entries.name)
        return error_set(error, SAEW_INVALID, "a tuner takes features by index, not by name");
    size_t widest;
    if (check_matrix(x, &widest, error) || check_labels_and_weights(examples, loss, error) ||
        check_offsets_and_counts(extras.offset, extras.count, x->rows, error))
        return SAEW_INVALID;
    double total_weight = 0;
    for (size_t i = 0; i < x->rows; i++)
        total_weight += input_weight(examples, i);
    if (total_weight == 0)
        return error_set(error, SAEW_INVALID, "nothing to learn from: every row weighs 0");
    return SAEW_OK;
}

int input_check_labels(const saew_examples *examples, saew_extras extras, struct loss loss,
                       saew_error *error)
{
    size_t rows = 0;
    double least = INFINITY, most = -INFINITY;
    for (size_t i = 0; i < examples->x.rows; i++) {
        if (input_weight(examples, i) > 0) {
            const double label = loss_outcome(loss, examples->y[i]);
            least = fmin(least, label);
            most = fmax(most, label);
            rows++;
        }
    }
    if (rows < FEWEST_ROWS)
        return error_set(error, SAEW_INVALID,
                         "nothing to learn from: tuning needs at least %d rows, and got %zu",
                         FEWEST_ROWS, rows);
    /* With offsets, equal labels still tell rows apart, if a finite margin fits them. */
    const bool have_offsets = extras.offset && !loss_entry(loss)->two_classes &&
                              (most > 0 || !loss_entry(loss)->log_link);
    if (least == most && !have_offsets)
        return error_set(error, SAEW_INVALID,
                         "nothing to learn from: every row has the same label");
    return SAEW_OK;
}
