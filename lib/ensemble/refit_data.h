/* The kept rows, oldest first, in the form that a tuner takes. Rows with an outlying label or value
 * are left out, since one would dominate the fit, and an outlying weight is cut down. */
#ifndef SAEW_ENSEMBLE_REFIT_DATA_H
#define SAEW_ENSEMBLE_REFIT_DATA_H

#include "base/row_builder.h"
#include "ensemble/row_stats.h"
#include "ensemble/window.h"

/* Starts as all zeros, but for the first. */
struct refit_data {
    bool omits_singles; /* the features that only one row has, unless it stands for more */
    struct row_builder builder;
    struct block source; /* by row: a pointer to the kept row */
    size_t old;          /* this many of the first rows are the history's */
    size_t first;        /* the rows before it weigh nothing for now */
    struct block weight; /* by row: that of one copy, before refit_data_weigh_old() */
};

/* Takes the newest rows that a tuning within `memory` bytes can hold, from a shared window.
 * `label_centre` is the typical label. With no memory it returns false; the data must be freed
 * either way. */
bool refit_data_make(struct refit_data *data, const struct window *window, size_t slots,
                     struct loss loss, double label_centre, size_t memory);
void refit_data_free(struct refit_data *data);

/* Multiplies the weights of the history's rows by `factor`, and by the number of rows that each
 * stands for. With 0, only the window's rows count. */
void refit_data_weigh_old(struct refit_data *data, const struct history *history, double factor);

static inline const struct kept_row *refit_data_source(const struct refit_data *data, size_t row)
{
    return ((const struct kept_row *const *)data->source.bytes)[row];
}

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
