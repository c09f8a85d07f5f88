#include "ensemble/refit_data.h"

#include <stdlib.h>

#include "tune/common/tune.h"

/* What this copy and the tuner together hold for a row, a value and a feature, with some slack. */
enum {
    BYTES_PER_ROW = 256,
    BYTES_PER_VALUE = 48,
    BYTES_PER_FEATURE = 560,
};

/* A number is an outlier if it is ten times the fourth largest of its column, among enough values.
 * Heavy tails pass, and so do rare large values that keep coming back. */
static const double OUTLIER_FACTOR = 10;
enum {
    PEAKS = 4,
    FEWEST_VALUES = 16,
    MOST_COLUMNS = 1 << 18, /* a power of 2; features beyond it share columns */
};

struct peaks {
    double size[PEAKS]; /* falling */
    size_t count;       /* of non-zero values */
};

struct screen {
    struct peaks *column;
    struct peaks label;
    double label_centre;
};

static void peaks_add(struct peaks *peaks, double value)
{
    const double size = fabs(value);
    peaks->count += size > 0;
    if (size <= peaks->size[PEAKS - 1])
        return;
    int place = PEAKS - 1;
    for (; place > 0 && peaks->size[place - 1] < size; place--)
        peaks->size[place] = peaks->size[place - 1];
    peaks->size[place] = size;
}

static bool is_outlier(const struct peaks *peaks, double value)
{
    return fabs(value) > MODEL_LARGEST_VALUE ||
           (peaks->count >= FEWEST_VALUES && fabs(value) > OUTLIER_FACTOR * peaks->size[PEAKS - 1]);
}

static struct peaks *column_of(const struct screen *screen, uint32_t slot)
{
    return &screen->column[slot % MOST_COLUMNS];
}

/* Finds the peaks, and returns the number of values. */
static size_t survey(struct screen *screen, const struct window *window)
{
    struct window_reader reader = {.window = window};
    struct row row;
    double margin = 0;
    size_t values = 0;
    while (window_read(&reader, &row, &margin)) {
        peaks_add(&screen->label, row.label - screen->label_centre);
        for (size_t i = 0; i < row.size; i++)
            peaks_add(column_of(screen, row.slot[i]), row.value[i]);
        values += row.size;
    }
    return values;
}

static bool reserve(struct excerpt *excerpt, size_t rows, size_t values)
{
    return block_reserve(&excerpt->start, rows + 1, sizeof(uint64_t)) &&
           block_reserve(&excerpt->index, values, sizeof(uint64_t)) &&
           block_reserve(&excerpt->value, values, sizeof(double)) &&
           block_reserve(&excerpt->label, rows, sizeof(double)) &&
           block_reserve(&excerpt->weight, rows, sizeof(double)) &&
           block_reserve(&excerpt->estimate_margin, rows, sizeof(double));
}

static void append_unless_outlier(struct excerpt *excerpt, const struct screen *screen,
                                  const struct row *row, double margin)
{
    if (is_outlier(&screen->label, row->label - screen->label_centre))
        return;
    uint64_t *index = excerpt->index.bytes;
    double *value = excerpt->value.bytes;
    size_t end = excerpt->entries;
    for (size_t i = 0; i < row->size; i++) {
        if (is_outlier(column_of(screen, row->slot[i]), row->value[i]))
            return;
        index[end] = row->slot[i];
        value[end] = row->value[i];
        end += row->value[i] != 0;
    }
    ((double *)excerpt->label.bytes)[excerpt->rows] = row->label;
    ((double *)excerpt->weight.bytes)[excerpt->rows] = row->weight;
    ((double *)excerpt->estimate_margin.bytes)[excerpt->rows] = margin;
    ((uint64_t *)excerpt->start.bytes)[++excerpt->rows] = excerpt->entries = end;
}

static size_t bytes_needed(size_t rows, size_t values, size_t slots)
{
    const size_t features = values < slots ? values : slots;
    const size_t side = features < LARGEST_GRAM ? features : LARGEST_GRAM;
    return rows * BYTES_PER_ROW + values * BYTES_PER_VALUE + features * BYTES_PER_FEATURE +
           side * (side + GRAM_TILE_ROWS) * sizeof(double);
}

static bool fill(struct excerpt *excerpt, struct screen *screen, const struct window *window,
                 size_t slots, size_t memory)
{
    size_t rows = window->rows;
    size_t values = survey(screen, window);
    struct window_reader reader = {.window = window};
    struct row row;
    double margin = 0;
    while (bytes_needed(rows, values, slots) > memory && window_read(&reader, &row, &margin)) {
        rows--;
        values -= row.size;
    }
    if (!reserve(excerpt, rows, values))
        return false;
    while (window_read(&reader, &row, &margin))
        append_unless_outlier(excerpt, screen, &row, margin);
    return true;
}

bool excerpt_make(struct excerpt *excerpt, const struct window *window, size_t slots,
                  double label_centre, size_t memory)
{
    struct screen screen = {
        .column = calloc(slots < MOST_COLUMNS ? slots + 1 : MOST_COLUMNS, sizeof(struct peaks)),
        .label_centre = label_centre,
    };
    const bool made = screen.column && fill(excerpt, &screen, window, slots, memory);
    free(screen.column);
    return made;
}

void excerpt_free(struct excerpt *excerpt)
{
    block_free(&excerpt->start);
    block_free(&excerpt->index);
    block_free(&excerpt->value);
    block_free(&excerpt->label);
    block_free(&excerpt->weight);
    block_free(&excerpt->estimate_margin);
}

saew_examples excerpt_examples(const struct excerpt *excerpt)
{
    const saew_vector entries = {excerpt->entries, excerpt->value.bytes, excerpt->index.bytes,
                                 NULL};
    return (saew_examples){
        .x = {.rows = excerpt->rows, .indptr = excerpt->start.bytes, .entries = entries},
        .y = excerpt->label.bytes,
        .weight = excerpt->weight.bytes,
    };
}
