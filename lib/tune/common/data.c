#include "tune/common/data.h"

#include <cblas.h>

#include "base/error.h"
#include "base/row_builder.h"
#include "tune/common/contrasts.h"
#include "tune/common/input.h"

/* A column whose deviation is below this share of its mean varies by rounding alone. */
static const double CONSTANT_DEVIATION = 1e-14;

/* Sparse columns share a scale if the standard deviation of log(scale) is below this. A column that
 * is three times as far from their mean keeps its own. */
static const double LIKE_SIZES = M_LN2;

enum {
    PIECE_SIZE = 128
};

size_t data_find(const struct data *data, uint64_t index)
{
    const uint32_t slot = map_find_index(data->features, index);
    return slot == MAP_ABSENT ? SIZE_MAX : data->column_of[slot];
}

/* Lists the rows that weigh anything, in random order, so that any run of them is a fair sample. */
static bool take_rows(struct design *design, struct run *run, const saew_examples *examples,
                      saew_extras extras)
{
    design->origin = run_allocate(run, examples->x.rows, sizeof *design->origin);
    design->y = run_doubles(run, examples->x.rows);
    design->weight = run_doubles(run, examples->x.rows);
    if (extras.offset && !loss_entry(run->loss)->of_residual)
        design->offset = run_doubles(run, examples->x.rows);
    if (extras.count)
        design->copies = run_doubles(run, examples->x.rows);
    if (run->code)
        return false;
    double total = 0;
    for (size_t i = 0; i < examples->x.rows; i++) {
        total += input_weight(examples, i) * (extras.count ? extras.count[i] : 1);
        if (input_weight(examples, i) > 0)
            design->origin[design->rows++] = (uint32_t)i;
    }
    run_shuffle(run, design->origin, design->rows);
    for (size_t i = 0; i < design->rows; i++) {
        const size_t origin = design->origin[i];
        design->y[i] = examples->y[origin];
        design->weight[i] = input_weight(examples, origin) / total;
        if (design->offset)
            design->offset[i] = extras.offset[origin];
        else if (extras.offset)
            design->y[i] -= extras.offset[origin];
        if (design->copies)
            design->weight[i] *= design->copies[i] = extras.count[origin];
    }
    return true;
}

/* Some of a row's non-zeros. Their features are looked up together, which is quicker. */
struct piece {
    saew_vector keys;
    size_t next; /* the first entry that has not been taken */
    uint64_t index[PIECE_SIZE];
    double value[PIECE_SIZE];
    uint32_t slot[PIECE_SIZE];
};

/* Takes the row's next non-zeros. Returns false if there are none left. */
static bool take_piece(struct piece *piece, const saew_matrix *x, size_t row)
{
    const size_t start = matrix_row_start(x, row), end = matrix_row_start(x, row + 1);
    size_t size = 0, k = piece->next;
    for (; k < end && size < PIECE_SIZE; k++) {
        piece->index[size] = input_index(x, start, k);
        piece->value[size] = x->entries.value[k];
        size += x->entries.value[k] != 0;
    }
    piece->next = k;
    piece->keys = (saew_vector){.size = size, .index = piece->index};
    return size > 0;
}

/* Where there are more values than possible indices, as with a model's slots, an array of them all
 * is a small part of the memory, and saves all hashing. */
static bool cover_indices(struct map *features, struct run *run, saew_vector entries)
{
    uint64_t largest = 0;
    for (size_t k = 0; entries.index && k < entries.size; k++)
        largest = entries.index[k] > largest ? entries.index[k] : largest;
    if (!run->code && largest < entries.size && !map_cover(features, largest + 1))
        run->code = error_no_memory(run->error);
    return !run->code;
}

/* Gives each feature a slot, in the order of their first non-zeros, and counts those by slot. */
static bool count_features(struct data *data, struct run *run, const saew_examples *examples,
                           struct block *counts)
{
    struct piece piece;
    for (size_t i = 0; i < examples->x.rows && !run->code; i++) {
        piece.next = matrix_row_start(&examples->x, i);
        while (input_weight(examples, i) > 0 && take_piece(&piece, &examples->x, i)) {
            if (!run_map_add_all(run, data->features, &piece.keys, piece.slot))
                return false;
            if (!block_reserve(counts, data->features->count, sizeof(size_t))) {
                run->code = error_no_memory(run->error);
                return false;
            }
            for (size_t k = 0; k < piece.keys.size; k++)
                ((size_t *)counts->bytes)[piece.slot[k]]++;
        }
    }
    return !run->code;
}

/* Moves the columns that are at least half full to the front, and otherwise keeps their order. */
static bool place_columns(struct data *data, struct run *run, const size_t *count,
                          size_t *sparse_entries)
{
    struct design *design = &data->train;
    design->columns = data->features->count;
    data->column = run_allocate(run, design->columns, sizeof *data->column);
    data->column_of = run_allocate(run, design->columns, sizeof *data->column_of);
    if (run->code)
        return false;
    for (size_t slot = 0; slot < design->columns; slot++)
        design->dense_columns += 2 * count[slot] >= design->rows;
    size_t dense = 0, sparse = design->dense_columns;
    for (size_t slot = 0; slot < design->columns; slot++) {
        data->column_of[slot] = (uint32_t)(2 * count[slot] >= design->rows ? dense++ : sparse++);
        data->column[data->column_of[slot]].index = map_indices(data->features)[slot];
        *sparse_entries += data->column_of[slot] < design->dense_columns ? 0 : count[slot];
    }
    return true;
}

static bool allocate_lines(struct compressed *lines, struct run *run, size_t count, size_t entries)
{
    lines->start = run_allocate(run, count + 2, sizeof *lines->start);
    lines->slot = run_allocate(run, entries, sizeof *lines->slot);
    lines->value = run_doubles(run, entries);
    return !run->code;
}

/* `end_of` is where each column's last entry ends, which tells a repeat within the row. */
static void fill_row(struct design *design, const struct data *data, const saew_matrix *x,
                     size_t row, size_t *end_of)
{
    struct compressed *lines = &design->by_row;
    size_t filled = lines->start[row];
    struct piece piece;
    for (piece.next = matrix_row_start(x, design->origin[row]);
         take_piece(&piece, x, design->origin[row]);) {
        map_find(data->features, &piece.keys, piece.slot);
        for (size_t k = 0; k < piece.keys.size; k++) {
            if (piece.slot[k] == MAP_ABSENT)
                continue;
            const uint32_t j = data->column_of[piece.slot[k]];
            if (j < design->dense_columns) {
                design->block[j * design->rows + row] += piece.value[k];
            } else if (end_of[j] > lines->start[row]) {
                lines->value[end_of[j] - 1] += piece.value[k];
            } else {
                lines->slot[filled] = j;
                lines->value[filled] = piece.value[k];
                end_of[j] = ++filled;
            }
        }
    }
    lines->start[row + 1] = filled;
}

static void transpose(struct design *design)
{
    const struct compressed *from = &design->by_row;
    struct compressed *to = &design->by_column;
    for (size_t k = 0; k < from->start[design->rows]; k++)
        to->start[from->slot[k] + 2]++;
    for (size_t j = 0; j < design->columns; j++)
        to->start[j + 2] += to->start[j + 1];
    for (size_t i = 0; i < design->rows; i++) {
        for (size_t k = from->start[i]; k < from->start[i + 1]; k++) {
            const size_t place = to->start[from->slot[k] + 1]++;
            to->slot[place] = (uint32_t)i;
            to->value[place] = from->value[k];
        }
    }
}

static void find_levels(struct design *design)
{
    for (size_t j = design->dense_columns; j < design->columns; j++) {
        const struct sparse x = design_column(design, j);
        size_t alike = 0;
        while (alike < x.size && x.value[alike] == x.value[0])
            alike++;
        design->level[j] = alike > 0 && alike == x.size ? x.value[0] : 0;
    }
}

/* There are at most `entries` non-zeros in the sparse columns. */
static bool fill(struct design *design, const struct data *data, struct run *run,
                 const saew_matrix *x, size_t entries)
{
    design->columns = data->train.columns;
    design->dense_columns = data->train.dense_columns;
    size_t *end_of = run_allocate(run, design->columns, sizeof *end_of);
    design->level = run_doubles(run, design->columns);
    design->block = run_allocate(run, design->rows, design->dense_columns * sizeof *design->block);
    if (!allocate_lines(&design->by_row, run, design->rows, entries))
        return false;
    for (size_t i = 0; i < design->rows; i++)
        fill_row(design, data, x, i, end_of);
    if (!allocate_lines(&design->by_column, run, design->columns,
                        design->by_row.start[design->rows]))
        return false;
    transpose(design);
    find_levels(design);
    run_spend(run, 8 * (double)x->entries.size);
    return true;
}

/* scale = standard deviation / sqrt(share of non-zeros). That frees a penalty from the feature's
 * units. Scaling a rare feature to unit variance would let every word seen once into the model. */
static void measure_column(struct column *column, const struct design *design, size_t j,
                           bool unscaled)
{
    const struct sparse x = design_column(design, j);
    double mean, squares, share = 0;
    design_column_moments(design, j, design->weight, &mean, &squares);
    double variance = squares - mean * mean;
    if (!x.slot) { /* the corrected two-pass formula, which a large mean does not spoil */
        double rounding = 0;
        variance = 0;
        for (size_t i = 0; i < x.size; i++) {
            rounding += design->weight[i] * (x.value[i] - mean);
            variance += design->weight[i] * (x.value[i] - mean) * (x.value[i] - mean);
        }
        variance -= rounding * rounding;
        column->centre = mean + rounding;
    }
    for (size_t k = 0; k < x.size; k++)
        share += x.slot || x.value[k] != 0 ? design->weight[sparse_slot(x, k)] : 0;
    column->scale = INFINITY;
    if (variance > 0 && sqrt(variance) > CONSTANT_DEVIATION * fabs(mean)) {
        column->scale = unscaled ? 1 : sqrt(variance / share);
        column->deviation = sqrt(variance) / column->scale;
    }
}

/* Sparse columns of like size, such as the words of a text, are taken to share a unit: how their
 * sizes differ is then information, which a scale for each would destroy. */
static void pool_sparse_scales(struct data *data)
{
    const struct design *design = &data->train;
    double total = 0, sum = 0, squares = 0;
    for (size_t j = design->dense_columns; j < design->columns; j++) {
        const double count =
            data->column[j].deviation > 0 ? (double)design_column(design, j).size : 0;
        const double size = count > 0 ? log(data->column[j].scale) : 0;
        total += count;
        sum += count * size;
        squares += count * size * size;
    }
    if (total == 0 || squares / total - (sum / total) * (sum / total) > LIKE_SIZES * LIKE_SIZES)
        return;
    const double common = exp(sum / total);
    for (size_t j = design->dense_columns; j < design->columns; j++) {
        struct column *column = &data->column[j];
        if (column->deviation > 0 && fabs(log(column->scale / common)) < 3 * LIKE_SIZES) {
            column->deviation *= column->scale / common;
            column->scale = common;
        }
    }
}

static void rescale(struct design *design, const struct data *data)
{
    for (size_t j = 0; j < design->columns; j++) {
        const double centre = data->column[j].centre, factor = 1 / data->column[j].scale;
        for (size_t i = 0; j < design->dense_columns && i < design->rows; i++)
            design->block[j * design->rows + i] =
                (design->block[j * design->rows + i] - centre) * factor;
        for (size_t k = design->by_column.start[j]; k < design->by_column.start[j + 1]; k++)
            design->by_column.value[k] *= factor;
        design->level[j] *= factor;
    }
    for (size_t i = 0; i < design->rows; i++) {
        design->y[i] -= data->label_centre;
        for (size_t k = design->by_row.start[i]; k < design->by_row.start[i + 1]; k++)
            design->by_row.value[k] *= 1 / data->column[design->by_row.slot[k]].scale;
    }
}

static int load_train(struct data *data, struct run *run, const saew_examples *train)
{
    struct design *design = &data->train;
    struct block counts = {0};
    if (!block_reserve(&counts, 0, sizeof(size_t)))
        return error_no_memory(run->error);
    data->features = run_map(run);
    size_t entries = 0;
    const bool placed = take_rows(design, run, train, run->settings->extras) &&
                        cover_indices(data->features, run, train->x.entries) &&
                        count_features(data, run, train, &counts) &&
                        place_columns(data, run, counts.bytes, &entries);
    block_free(&counts);
    if (!placed || !fill(design, data, run, &train->x, entries))
        return run->code;
    bool varies = false;
    for (size_t j = 0; j < design->columns; j++) {
        measure_column(&data->column[j], design, j, run->settings->unscaled);
        varies = varies || data->column[j].deviation > 0;
    }
    if (!varies)
        return error_set(run->error, SAEW_INVALID, "nothing to learn from: no feature varies");
    if (loss_entry(run->loss)->of_residual)
        data->label_centre = cblas_ddot((int)design->rows, design->weight, 1, design->y, 1);
    pool_sparse_scales(data);
    rescale(design, data);
    /* A contrast's weight becomes up to three, which could pass a cap. */
    const size_t cap = run->settings->max_nonzero;
    if (run->settings->contrasts && (cap == 0 || cap >= design->columns))
        contrasts_make(data, run);
    return run->code;
}

int data_load(struct data *data, struct run *run, const saew_examples *train,
              const saew_examples *validation)
{
    *data = (struct data){0};
    const struct tune_settings *settings = run->settings;
    run->code = input_check(train, settings->extras, run->loss, run->error);
    if (!run->code)
        run->code = input_check_labels(train, settings->extras, run->loss, run->error);
    if (!run->code && validation &&
        (run->code = input_check(validation, settings->validation_extras, run->loss, run->error)))
        error_wrap(run->error, run->code, "validation");
    if (!run->code)
        run->code = load_train(data, run, train);
    if (!run->code && validation &&
        take_rows(&data->validation, run, validation, settings->validation_extras) &&
        fill(&data->validation, data, run, &validation->x,
             data->train.dense_columns < data->train.columns ? validation->x.entries.size : 0))
        rescale(&data->validation, data);
    return run->code;
}
