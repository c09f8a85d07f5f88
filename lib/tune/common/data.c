#include "tune/common/data.h"

#include <limits.h>

#include "base/error.h"
#include "tune/common/input.h"

enum {
    FIRST_SLOTS = 64
};

/* A column whose spread is below this share of its mean varies by rounding alone. */
static const double CONSTANT_SPREAD = 1e-14;

/* Scales are alike if their logarithms' standard deviation is below this, a factor of 2. One that
 * is three times as far from the rest stays its own. */
static const double LIKE_SIZES = M_LN2;

struct data_slot {
    uint64_t index;
    uint32_t count; /* of non-zeros, up to INT_MAX; 0 in a free slot */
    uint32_t column;
};

/* Fibonacci hashing, with linear probing. */
static struct data_slot *find_slot(const struct data *data, uint64_t index)
{
    size_t at = (index * 0x9e3779b97f4a7c15U) >> (64 - __builtin_ctzll(data->slots));
    while (data->slot[at].count && data->slot[at].index != index)
        at = (at + 1) & (data->slots - 1);
    return &data->slot[at];
}

size_t data_find(const struct data *data, uint64_t index)
{
    const struct data_slot *slot = find_slot(data, index);
    return slot->count ? slot->column : SIZE_MAX;
}

static bool grow_table(struct data *data, struct run *run)
{
    const struct data_slot *old = data->slot;
    const size_t old_slots = data->slots;
    data->slots = old_slots ? 4 * old_slots : FIRST_SLOTS;
    data->slot = run_allocate(run, data->slots, sizeof *data->slot);
    if (!data->slot)
        return false;
    for (size_t k = 0; k < old_slots; k++)
        if (old[k].count)
            *find_slot(data, old[k].index) = old[k];
    return true;
}

/* Lists the rows that weigh anything, in random order, so that any run of them is a fair sample. */
static bool take_rows(struct rows *rows, struct run *run, const saew_examples *examples)
{
    rows->origin = run_allocate(run, examples->x.rows, sizeof *rows->origin);
    rows->y = run_doubles(run, examples->x.rows);
    rows->weight = run_doubles(run, examples->x.rows);
    if (run->code)
        return false;
    double total = 0;
    for (size_t i = 0; i < examples->x.rows; i++) {
        total += input_weight(examples, i);
        if (input_weight(examples, i) > 0)
            rows->origin[rows->count++] = (uint32_t)i;
    }
    run_shuffle(run, rows->origin, rows->count);
    for (size_t i = 0; i < rows->count; i++) {
        rows->y[i] = examples->y[rows->origin[i]];
        rows->weight[i] = input_weight(examples, rows->origin[i]) / total;
    }
    return true;
}

/* Numbers the features in the order of their first non-zero. */
static bool count_features(struct data *data, struct run *run, const saew_examples *examples)
{
    const saew_matrix *x = &examples->x;
    if (!grow_table(data, run))
        return false;
    for (size_t i = 0; i < x->rows; i++) {
        const size_t start = input_row_start(x, i), end = input_row_start(x, i + 1);
        for (size_t k = start; k < end && input_weight(examples, i) > 0; k++) {
            if (x->entries.value[k] == 0)
                continue;
            const uint64_t index = input_index(x, start, k);
            struct data_slot *slot = find_slot(data, index);
            if (!slot->count)
                *slot = (struct data_slot){index, 0, (uint32_t)data->train.columns++};
            slot->count += slot->count < INT_MAX;
            if (2 * data->train.columns > data->slots && !grow_table(data, run))
                return false;
        }
    }
    return true;
}

/* Moves the columns that are at least half full to the front, and otherwise keeps their order. */
static bool place_columns(struct data *data, struct run *run)
{
    struct rows *rows = &data->train;
    data->column = run_allocate(run, rows->columns, sizeof *data->column);
    size_t *slot_of = run_allocate(run, rows->columns, sizeof *slot_of);
    if (run->code)
        return false;
    for (size_t k = 0; k < data->slots; k++) {
        if (data->slot[k].count) {
            slot_of[data->slot[k].column] = k;
            rows->dense_columns += 2 * (size_t)data->slot[k].count >= rows->count;
        }
    }
    size_t dense = 0, sparse = rows->dense_columns;
    for (size_t j = 0; j < rows->columns; j++) {
        struct data_slot *slot = &data->slot[slot_of[j]];
        slot->column = (uint32_t)(2 * (size_t)slot->count >= rows->count ? dense++ : sparse++);
        data->column[slot->column].index = slot->index;
    }
    return true;
}

static bool allocate_lines(struct compressed *lines, struct run *run, size_t count, size_t entries)
{
    lines->start = run_allocate(run, count + 2, sizeof *lines->start);
    lines->at = run_allocate(run, entries, sizeof *lines->at);
    lines->value = run_doubles(run, entries);
    return !run->code;
}

static size_t count_sparse_entries(const struct data *data, const saew_matrix *x)
{
    size_t count = 0;
    for (size_t i = 0; i < x->rows && data->train.dense_columns < data->train.columns; i++) {
        const size_t start = input_row_start(x, i), end = input_row_start(x, i + 1);
        for (size_t k = start; k < end; k++)
            count += x->entries.value[k] != 0 &&
                     data_find(data, input_index(x, start, k)) >= data->train.dense_columns;
    }
    return count;
}

/* `end_of` is where each column's last entry ends, which tells a repeat within the row. */
static void fill_row(struct rows *rows, const struct data *data, const saew_matrix *x, size_t row,
                     size_t *end_of)
{
    struct compressed *lines = &rows->by_row;
    const size_t start = input_row_start(x, rows->origin[row]);
    const size_t end = input_row_start(x, rows->origin[row] + 1);
    size_t filled = lines->start[row];
    for (size_t k = start; k < end; k++) {
        const double value = x->entries.value[k];
        const size_t j = value == 0 ? SIZE_MAX : data_find(data, input_index(x, start, k));
        if (j < rows->dense_columns) {
            rows->block[j * rows->count + row] += value;
        } else if (j != SIZE_MAX) {
            if (end_of[j] <= lines->start[row])
                end_of[j] = ++filled;
            lines->at[end_of[j] - 1] = (uint32_t)j;
            lines->value[end_of[j] - 1] += value;
        }
    }
    lines->start[row + 1] = filled;
}

static void transpose(struct rows *rows)
{
    const struct compressed *from = &rows->by_row;
    struct compressed *to = &rows->by_column;
    for (size_t k = 0; k < from->start[rows->count]; k++)
        to->start[from->at[k] + 2]++;
    for (size_t j = 0; j < rows->columns; j++)
        to->start[j + 2] += to->start[j + 1];
    for (size_t i = 0; i < rows->count; i++) {
        for (size_t k = from->start[i]; k < from->start[i + 1]; k++) {
            const size_t place = to->start[from->at[k] + 1]++;
            to->at[place] = (uint32_t)i;
            to->value[place] = from->value[k];
        }
    }
}

static bool fill(struct rows *rows, const struct data *data, struct run *run, const saew_matrix *x)
{
    rows->columns = data->train.columns;
    rows->dense_columns = data->train.dense_columns;
    const size_t entries = count_sparse_entries(data, x);
    size_t *end_of = run_allocate(run, rows->columns, sizeof *end_of);
    rows->block = run_allocate(run, rows->count, rows->dense_columns * sizeof *rows->block);
    if (!allocate_lines(&rows->by_row, run, rows->count, entries) ||
        !allocate_lines(&rows->by_column, run, rows->columns, entries))
        return false;
    for (size_t i = 0; i < rows->count; i++)
        fill_row(rows, data, x, i, end_of);
    transpose(rows);
    run_spend(run, 8 * (double)x->entries.size);
    return true;
}

/* The scale is the standard deviation over the square root of the share of non-zeros. That frees a
 * penalty from the feature's units, but does not blow a rare feature up to the variance of a common
 * one, which would let every word seen once into the model. */
static void measure_column(struct column *column, const struct rows *rows, size_t j, bool unscaled)
{
    double mean, squares, share = 0;
    rows_column_moments(rows, j, rows->weight, &mean, &squares);
    double variance = squares - mean * mean;
    if (j < rows->dense_columns) {
        const double *value = rows_dense_column(rows, j);
        double rounding = 0;
        variance = 0;
        for (size_t i = 0; i < rows->count; i++) {
            rounding += rows->weight[i] * (value[i] - mean);
            variance += rows->weight[i] * (value[i] - mean) * (value[i] - mean);
            share += value[i] != 0 ? rows->weight[i] : 0;
        }
        variance -= rounding * rounding;
        column->centre = mean + rounding;
    }
    for (size_t k = rows->by_column.start[j]; k < rows->by_column.start[j + 1]; k++)
        share += rows->weight[rows->by_column.at[k]];
    column->scale = INFINITY;
    if (variance > 0 && sqrt(variance) > CONSTANT_SPREAD * fabs(mean)) {
        column->scale = unscaled ? 1 : sqrt(variance / share);
        column->spread = sqrt(variance) / column->scale;
    }
}

/* Sparse columns of like size, such as the words of a text, are taken to share a unit: how their
 * sizes differ is then information, which a scale for each would destroy. */
static void pool_sparse_scales(struct data *data)
{
    const struct rows *rows = &data->train;
    double total = 0, sum = 0, squares = 0;
    for (size_t j = rows->dense_columns; j < rows->columns; j++) {
        const double count = data->column[j].spread > 0 ? (double)rows_column_size(rows, j) : 0;
        const double size = count > 0 ? log(data->column[j].scale) : 0;
        total += count;
        sum += count * size;
        squares += count * size * size;
    }
    if (total == 0 || squares / total - (sum / total) * (sum / total) > LIKE_SIZES * LIKE_SIZES)
        return;
    const double common = exp(sum / total);
    for (size_t j = rows->dense_columns; j < rows->columns; j++) {
        struct column *column = &data->column[j];
        if (column->spread > 0 && fabs(log(column->scale / common)) < 3 * LIKE_SIZES) {
            column->spread *= column->scale / common;
            column->scale = common;
        }
    }
}

static void rescale(struct rows *rows, const struct data *data)
{
    for (size_t j = 0; j < rows->columns; j++) {
        const double centre = data->column[j].centre, factor = 1 / data->column[j].scale;
        for (size_t i = 0; j < rows->dense_columns && i < rows->count; i++)
            rows->block[j * rows->count + i] = (rows->block[j * rows->count + i] - centre) * factor;
        for (size_t k = rows->by_column.start[j]; k < rows->by_column.start[j + 1]; k++)
            rows->by_column.value[k] *= factor;
    }
    for (size_t i = 0; i < rows->count; i++) {
        rows->y[i] -= data->label_centre;
        for (size_t k = rows->by_row.start[i]; k < rows->by_row.start[i + 1]; k++)
            rows->by_row.value[k] *= 1 / data->column[rows->by_row.at[k]].scale;
    }
}

static int load_train(struct data *data, struct run *run, const saew_examples *train)
{
    struct rows *rows = &data->train;
    if (!take_rows(rows, run, train) || !count_features(data, run, train) ||
        !place_columns(data, run) || !fill(rows, data, run, &train->x))
        return run->code;
    bool varies = false;
    for (size_t j = 0; j < rows->columns; j++) {
        measure_column(&data->column[j], rows, j, run->settings->unscaled);
        varies = varies || data->column[j].spread > 0;
    }
    if (!varies)
        return error_set(run->error, SAEW_INVALID, "nothing to learn from: no feature varies");
    for (size_t i = 0; loss_entry(run->loss)->of_residual && i < rows->count; i++)
        data->label_centre += rows->weight[i] * rows->y[i];
    pool_sparse_scales(data);
    rescale(rows, data);
    return run->code;
}

int data_load(struct data *data, struct run *run, const saew_examples *train,
              const saew_examples *validation)
{
    *data = (struct data){0};
    run->code = input_check(train, run->loss, run->error);
    if (!run->code)
        run->code = input_check_labels(train, run->loss, run->error);
    if (!run->code && validation && (run->code = input_check(validation, run->loss, run->error)))
        error_wrap(run->error, run->code, "validation");
    if (!run->code)
        run->code = load_train(data, run, train);
    if (!run->code && validation && take_rows(&data->validation, run, validation) &&
        fill(&data->validation, data, run, &validation->x))
        rescale(&data->validation, data);
    return run->code;
}
