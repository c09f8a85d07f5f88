#include "model/work.h"

#include <inttypes.h>

#include "base/error.h"
#include "ensemble/row.h"

enum {
    ROW_WORK = 8, /* what a row costs besides its values */
    SLICE_WORK = 1024,
};

static double work_of(const saew_model *model, const struct row_batch *rows, size_t first,
                      size_t end)
{
    const double swept =
        (double)SCHEDULES[model->settings.schedule].sweeps * (double)model->table.count;
    const double outputs = model->classes.count ? (double)model->classes.count : 1;
    return outputs * ((double)(end - first) * (ROW_WORK + swept) +
                      (double)(rows->start[end] - rows->start[first]));
}

int work_check(const saew_model *model, const struct row_batch *rows, saew_error *error)
{
    const double work = work_of(model, rows, 0, rows->count);
    if (work <= (double)model->limits.work)
        return SAEW_OK;
    return error_set(error, SAEW_LIMIT,
                     "%zu rows would update %.0f weights, over the limit of %" PRIu64
                     " (max-work): send at most %.0f at a time",
                     rows->count, work, model->limits.work,
                     floor((double)rows->count * (double)model->limits.work / work));
}

struct row_batch work_slice(const saew_model *model, const struct row_batch *rows, size_t first)
{
    size_t end = first + 1;
    while (end < rows->count && work_of(model, rows, first, end) < SLICE_WORK)
        end++;
    return row_batch_slice(rows, first, end - first);
}
