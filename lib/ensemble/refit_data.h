/* A window's rows in the form that a tuner takes. Rows with an outlying label or value are left
 * out, since one would dominate the fit, and an outlying weight is cut down. */
#ifndef SAEW_ENSEMBLE_REFIT_DATA_H
#define SAEW_ENSEMBLE_REFIT_DATA_H

#include "base/row_builder.h"
#include "ensemble/window.h"

/* All zeros is empty. */
struct refit_data {
    struct row_builder builder;
    struct block past; /* struct past_margins, by row */
    size_t first_old;  /* the rows from here on had left the window; 0 if none had */
};

/* Takes the newest rows that a tuning within `memory` bytes can hold. `label_centre` is the typical
 * label. With no memory it returns false; the data must be freed either way. */
bool refit_data_make(struct refit_data *data, const struct window *window, size_t slots,
                     struct loss loss, double label_centre, size_t memory);
void refit_data_free(struct refit_data *data);

/* The weight of all the copies of a row. */
static inline double refit_data_weight(const struct refit_data *data, size_t row)
{
    const double *copies = row_builder_extras(&data->builder).count;
    return ((const double *)data->builder.weight.bytes)[row] * (copies ? copies[row] : 1);
}

static inline double refit_data_offset(const struct refit_data *data, size_t row)
{
    return data->builder.has_offsets ? ((const double *)data->builder.offset.bytes)[row] : 0;
}

#endif
