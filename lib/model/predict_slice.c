/* Predicting a few rows at a time, which bounds both the pause and the memory for their crosses. */
#include "base/error.h"
#include "model/model.h"

enum {
    SLICE_ROWS = 1024,
    SLICE_WORK = 1 << 15, /* weights read */
};

static size_t start_of(const saew_matrix *x, size_t row)
{
    return x->indptr ? x->indptr[row] : row * x->columns;
}

static saew_matrix next_rows(const saew_model *model, const saew_matrix *x, size_t first,
                             uint64_t indptr[SLICE_ROWS + 1])
{
    const size_t skipped = start_of(x, first);
    saew_matrix some = *x;
    some.rows = indptr[0] = 0;
    for (size_t work = 0;
         work < SLICE_WORK && some.rows < SLICE_ROWS && first + some.rows < x->rows;) {
        some.rows++;
        indptr[some.rows] = start_of(x, first + some.rows) - skipped;
        work = model_outputs(model) * (indptr[some.rows] + some.rows * (1 + model->crosses.count));
    }
    some.indptr = x->indptr ? indptr : NULL;
    some.entries.size = indptr[some.rows];
    if (skipped) {
        some.entries.value += skipped;
        some.entries.index = x->entries.index ? x->entries.index + skipped : NULL;
        some.entries.name = x->entries.name ? x->entries.name + skipped : NULL;
    }
    return some;
}

int model_predict_slice(saew_model *model, const saew_matrix *x, const double *offset, size_t *done,
                        double *prediction, double *probabilities, saew_error *error)
{
    const size_t first = *done;
    uint64_t indptr[SLICE_ROWS + 1];
    const saew_matrix some = next_rows(model, x, first, indptr);
    *done += some.rows;
    const int code = saew_model_predict_with(
        model, &some, offset ? offset + first : NULL, prediction + first,
        probabilities ? probabilities + first * model->class_count : NULL, error);
    return code && first ? error_wrap(error, code, "counting from row %zu", first) : code;
}
