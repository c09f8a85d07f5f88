#include "ensemble/refit_data.h"

#include <stdlib.h>

#include "base/bounds.h"
#include "tune/common/tune.h"

/* What this copy and the tuner together hold for a row, a value and a feature, with some slack. */
enum {
    BYTES_PER_ROW = 256,
    BYTES_PER_VALUE = 48,
    BYTES_PER_FEATURE = 560,
};

enum {
    MOST_COLUMNS = 1 << 18, /* a power of 2; features beyond it share columns */
};

struct screen {
    struct peaks *column;
    uint8_t *rows_with; /* by slot, counted up to 2; NULL if no feature is omitted */
    bool has_outlying_value;
    struct peaks label;
    struct peaks weight; /* of one copy of a row */
    struct loss loss;
    double label_centre;
};

static bool is_outlier(const struct peaks *peaks, double value)
{
    return fabs(value) > MODEL_LARGEST_VALUE || fabs(value) > peaks_limit(peaks);
}

static struct peaks *column_of(const struct screen *screen, uint32_t slot)
{
    return &screen->column[slot % MOST_COLUMNS];
}

static void count_rows_with(uint8_t *rows_with, const struct row *row, bool stands_for_more)
{
    for (size_t i = 0; i < row->size; i++)
        rows_with[row->slot[i]] = rows_with[row->slot[i]] || stands_for_more ? 2 : 1;
}

static bool is_old(const struct window *window, size_t place)
{
    return place < window->history.rows[0] + window->history.rows[1];
}

/* Finds the peaks, and returns the number of values. */
static size_t survey(struct screen *screen, const struct window *window, size_t slots)
{
    size_t values = 0;
    for (size_t place = 0; place < window->rows; place++) {
        const struct kept_row *kept = window_row(window, place);
        const struct row row = kept_row_view(kept);
        peaks_add(&screen->label, row_target(&row, screen->loss) - screen->label_centre);
        peaks_add(&screen->weight, row.weight / row.copies);
        for (size_t i = 0; i < row.size; i++)
            peaks_add(column_of(screen, row.slot[i]), window_value(window, kept, i));
        if (screen->rows_with)
            count_rows_with(screen->rows_with, &row, row.copies > 1 || is_old(window, place));
        values += row.size;
    }
    for (size_t k = 0; k < slots && k < MOST_COLUMNS; k++)
        screen->has_outlying_value |= is_outlier(&screen->column[k], screen->column[k].size[0]);
    return values;
}

/* The room has been reserved, but for extras. Returns false with no memory. */
static bool append_unless_outlier(struct refit_data *data, const struct screen *screen,
                                  const struct window *window, const struct kept_row *kept)
{
    const struct row view = kept_row_view(kept), *row = &view;
    struct row_builder *builder = &data->builder;
    if (is_outlier(&screen->label, row_target(row, screen->loss) - screen->label_centre))
        return true;
    for (size_t i = 0; i < row->size; i++) {
        const double value = window_value(window, kept, i);
        if (screen->has_outlying_value && is_outlier(column_of(screen, row->slot[i]), value)) {
            row_builder_drop_row(builder);
            return true;
        }
        if (value != 0 && (!screen->rows_with || screen->rows_with[row->slot[i]] > 1))
            row_builder_add_index(builder, row->slot[i], value);
    }
    const double weight = fmin(row->weight / row->copies, peaks_limit(&screen->weight));
    ((const struct kept_row **)data->source.bytes)[builder->rows] = kept;
    ((double *)data->weight.bytes)[builder->rows] = weight;
    return row_builder_end_row_with(builder, row->label, weight, row->offset, row->copies);
}

static size_t bytes_needed(size_t rows, size_t values, size_t slots)
{
    const size_t features = values < slots ? values : slots;
    const size_t side = features < LARGEST_GRAM ? features : LARGEST_GRAM;
    return rows * BYTES_PER_ROW + values * BYTES_PER_VALUE + features * BYTES_PER_FEATURE +
           side * (side + GRAM_TILE_ROWS) * sizeof(double);
}

static bool fill(struct refit_data *data, struct screen *screen, const struct window *window,
                 size_t slots, size_t memory)
{
    size_t rows = window->rows, values = survey(screen, window, slots);
    for (; rows > 0 && bytes_needed(rows, values, slots) > memory; rows--)
        values -= window_row(window, window->rows - rows)->size;
    if (!row_builder_reserve(&data->builder, rows, values) ||
        !block_reserve(&data->source, rows, sizeof(void *)) ||
        !block_reserve(&data->weight, rows, sizeof(double)))
        return false;
    for (size_t place = window->rows - rows; place < window->rows; place++) {
        if (!append_unless_outlier(data, screen, window, window_row(window, place)))
            return false;
        if (is_old(window, place))
            data->old = data->builder.rows;
    }
    return true;
}

void refit_data_weigh_old(struct refit_data *data, const struct history *history, double factor)
{
    const double *own = data->weight.bytes, *label = data->builder.label.bytes;
    for (size_t i = 0; i < data->old; i++)
        ((double *)data->builder.weight.bytes)[i] =
            fmin(own[i] * factor * history_stride(history, label[i]), MODEL_LARGEST_VALUE);
    data->builder.weighted |= data->old > 0;
    data->first = factor > 0 ? 0 : data->old;
}

bool refit_data_make(struct refit_data *data, const struct window *window, size_t slots,
                     struct loss loss, double label_centre, size_t memory)
{
    struct screen screen = {
        .column = calloc(slots < MOST_COLUMNS ? slots + 1 : MOST_COLUMNS, sizeof(struct peaks)),
        .rows_with = data->omits_singles ? calloc(slots + 1, 1) : NULL,
        .loss = loss,
        .label_centre = label_centre,
    };
    const bool made = screen.column && (screen.rows_with || !data->omits_singles) &&
                      fill(data, &screen, window, slots, memory);
    free(screen.column);
    free(screen.rows_with);
    return made;
}

void refit_data_free(struct refit_data *data)
{
    row_builder_free(&data->builder);
    block_free(&data->source);
    block_free(&data->weight);
}
