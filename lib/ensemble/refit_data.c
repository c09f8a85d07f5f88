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

/* The value of the row that was last read, or 0 if its feature has been evicted. */
static inline double value_at(const struct window_reader *reader, const struct row *row, size_t i)
{
    const struct window *window = reader->window;
    return window->evictions && window_evicted(window, row->slot[i], reader->row) ? 0
                                                                                  : row->value[i];
}

/* Finds the peaks, and returns the number of values. */
static size_t survey(struct screen *screen, const struct window *window, size_t slots)
{
    struct window_reader reader = {.window = window};
    struct row row;
    struct past_margins margins;
    size_t values = 0;
    while (window_read(&reader, &row, &margins)) {
        peaks_add(&screen->label, row_target(&row, screen->loss) - screen->label_centre);
        peaks_add(&screen->weight, row.weight / row.copies);
        for (size_t i = 0; i < row.size; i++)
            peaks_add(column_of(screen, row.slot[i]), value_at(&reader, &row, i));
        values += row.size;
    }
    for (size_t k = 0; k < slots && k < MOST_COLUMNS; k++)
        screen->has_outlying_value |= is_outlier(&screen->column[k], screen->column[k].size[0]);
    return values;
}

/* The room has been reserved, but for extras. Returns false with no memory. */
static bool append_unless_outlier(struct refit_data *data, const struct screen *screen,
                                  const struct window_reader *reader, const struct row *row,
                                  struct past_margins margins)
{
    struct row_builder *builder = &data->builder;
    if (is_outlier(&screen->label, row_target(row, screen->loss) - screen->label_centre))
        return true;
    for (size_t i = 0; i < row->size; i++) {
        const double value = value_at(reader, row, i);
        if (screen->has_outlying_value && is_outlier(column_of(screen, row->slot[i]), value)) {
            row_builder_drop_row(builder);
            return true;
        }
        if (value != 0)
            row_builder_add_index(builder, row->slot[i], value);
    }
    ((struct past_margins *)data->past.bytes)[builder->rows] = margins;
    const double weight = fmin(row->weight / row->copies, peaks_limit(&screen->weight));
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
    size_t rows = window->rows;
    size_t values = survey(screen, window, slots);
    struct window_reader reader = {.window = window};
    struct row row;
    struct past_margins margins;
    while (bytes_needed(rows, values, slots) > memory && window_read(&reader, &row, &margins)) {
        rows--;
        values -= row.size;
    }
    if (!row_builder_reserve(&data->builder, rows, values) ||
        !block_reserve(&data->past, rows, sizeof margins))
        return false;
    while (window_read(&reader, &row, &margins))
        if (!append_unless_outlier(data, screen, &reader, &row, margins))
            return false;
    return true;
}

bool refit_data_make(struct refit_data *data, const struct window *window, size_t slots,
                     struct loss loss, double label_centre, size_t memory)
{
    struct screen screen = {
        .column = calloc(slots < MOST_COLUMNS ? slots + 1 : MOST_COLUMNS, sizeof(struct peaks)),
        .loss = loss,
        .label_centre = label_centre,
    };
    const bool made = screen.column && fill(data, &screen, window, slots, memory);
    free(screen.column);
    return made;
}

void refit_data_free(struct refit_data *data)
{
    row_builder_free(&data->builder);
    block_free(&data->past);
}
