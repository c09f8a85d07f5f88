#include "tune_rows.h"

#include <inttypes.h>
#include <string.h>

#include "clients/cli/output.h"
#include "common/cgroup.h"
#include "tune_signals.h"

static const double MEBIBYTE = 0x1p20;

/* Of the machine's memory, or of its control group's. */
static const double DEFAULT_MEMORY_SHARE = 0.75;

struct reading {
    struct tune_input *input;
    struct held_rows *rows;
    row_source source;
    struct block slots;
};

static double memory_allowed(const arguments *given)
{
    const double usable = (double)usable_memory();
    return argument_number(given, "memory", DEFAULT_MEMORY_SHARE * usable / MEBIBYTE) * MEBIBYTE;
}

static int number_tasks(struct reading *reading, const struct reader_batch *batch,
                        saew_error *error)
{
    struct held_rows *held = reading->rows;
    struct map *tasks = &reading->input->tasks;
    const bool training = held == &reading->input->train;
    if (!block_reserve(&held->task_number, held->builder.rows, sizeof(double)))
        return error_no_memory(error);
    double *number = held->task_number.bytes;
    held->task.value = number;
    for (size_t row = 0; row < batch->examples.x.rows; row++) {
        const saew_name name = batch->task[row];
        const uint32_t slot = training ? map_add_name(tasks, name) : map_find_name(tasks, name);
        if (slot == MAP_ABSENT)
            return training ? error_no_memory(error)
                            : error_set(error, SAEW_INVALID,
                                        "line %" PRIu64 ": task '%.*s' has no training rows",
                                        batch->line[row], (int)name.length, name.text);
        number[held->task.size++] = slot;
    }
    return SAEW_OK;
}

/* Copies the rows, with each feature replaced by its slot. Returns false with no memory. */
static bool append_by_slot(struct reading *reading, const saew_examples *more, saew_extras extras)
{
    struct row_builder *builder = &reading->rows->builder;
    const saew_vector *entries = &more->x.entries;
    if (!block_reserve(&reading->slots, entries->size, sizeof(uint32_t)) ||
        map_add(&reading->input->features, entries, reading->slots.bytes, SIZE_MAX) < entries->size)
        return false;
    const uint32_t *slot = reading->slots.bytes;
    for (size_t row = 0; row < more->x.rows; row++) {
        for (size_t at = more->x.indptr[row]; at < more->x.indptr[row + 1]; at++)
            if (!row_builder_add_index(builder, slot[at], entries->value[at]))
                return false;
        if (!row_builder_end_row_with(builder, more->y[row], more->weight ? more->weight[row] : 1,
                                      extras.offset ? extras.offset[row] : 0,
                                      extras.count ? extras.count[row] : 1))
            return false;
    }
    return true;
}

static int hold_batch(struct reading *reading, const struct reader_batch *batch, saew_error *error)
{
    struct held_rows *held = reading->rows;
    struct tune_input *input = reading->input;
    const saew_matrix *x = &batch->examples.x;
    if (input->are_signals && signals_check(&input->features, batch, error))
        return SAEW_INVALID;
    const size_t map_before = map_memory(&input->features);
    input->memory_left -= (double)((2 * x->entries.size + 4 * x->rows) * sizeof(double));
    if (input->memory_left <= 0 || !append_by_slot(reading, &batch->examples, batch->extras))
        return error_set(error, SAEW_LIMIT, "the data is too large for memory after %zu rows",
                         held->builder.rows);
    input->memory_left -= (double)map_memory(&input->features) - (double)map_before;
    held->examples = row_builder_examples(&held->builder);
    const saew_extras extras = row_builder_extras(&held->builder);
    held->offset = (saew_vector){.size = held->builder.rows, .value = extras.offset};
    held->count = (saew_vector){.size = held->builder.rows, .value = extras.count};
    return reading->source.options.task ? number_tasks(reading, batch, error) : SAEW_OK;
}

static int hold_all(struct reading *reading, saew_error *error)
{
    row_source *source = &reading->source;
    struct reader_batch batch;
    int code;
    while (!(code = source_next(source, &batch, error)) && batch.examples.x.rows) {
        if ((code = hold_batch(reading, &batch, error)))
            return error_wrap(error, code, "%s", source->path);
        progress_show(file_fraction(source_counts(source)), "reading: %zu rows",
                      reading->rows->examples.x.rows);
    }
    if (code)
        return code;
    file_note_left_out(source_counts(source));
    if (!reading->rows->examples.x.rows)
        return error_set(error, SAEW_INVALID, "%s has no %srow", source->path,
                         reading->input->are_signals ? "" : "labelled ");
    return SAEW_OK;
}

static int read_files(struct tune_input *input, struct held_rows *rows, const arguments *given,
                      char *const *paths, size_t count, saew_error *error)
{
    if (argument_given(given, AUTO_CROSS))
        return error_set(error, USAGE_ERROR,
                         "--cross auto is for fit, feed and create; tune takes --cross A,B");
    struct reading reading = {input, rows, {.options = file_options_given(given)}, {0}};
    reading.source.options.task = argument_text(given, "task", NULL);
    reading.source.options.features_only = reading.source.options.whole_rows = input->are_signals;
    if (rows == &input->validation) {
        reading.source.options.loss = input->loss;
        reading.source.options.schema = input->schema;
    }
    int code = source_open(&reading.source, paths, count, error);
    if (!code && input->features.count)
        code = source_match(&reading.source, input->features.named ? "name" : "index", error);
    else if (!code && input->are_signals)
        code = signals_place_columns(&input->features, &reading.source, error);
    if (!code)
        code = hold_all(&reading, error);
    if (!code && rows == &input->train) {
        input->loss = source_loss(&reading.source) ? source_loss(&reading.source) : "squared";
        input->schema = reader_schema(reading.source.reader);
    }
    source_close(&reading.source);
    block_free(&reading.slots);
    return code;
}

int tune_input_read(struct tune_input *input, const arguments *given, saew_error *error)
{
    *input = (struct tune_input){.memory_left = memory_allowed(given),
                                 .are_signals = !strcmp(given->operands[0], "wavelet")};
    map_init(&input->features);
    map_init(&input->tasks);
    char *validation = (char *)argument_text(given, "validation", NULL);
    const int code = read_files(input, &input->train, given, given->operands + 1,
                                given->operand_count - 1, error);
    if (code || !validation)
        return code;
    return read_files(input, &input->validation, given, &validation, 1, error);
}

static void free_rows(struct held_rows *held)
{
    row_builder_free(&held->builder);
    block_free(&held->task_number);
}

void tune_input_free(struct tune_input *input)
{
    free_rows(&input->train);
    free_rows(&input->validation);
    map_free(&input->features);
    map_free(&input->tasks);
    json_decref(input->schema);
}

uint32_t tune_find(const struct map *keys, const char *text, size_t length)
{
    uint64_t index = 0;
    if (keys->named)
        return map_find_name(keys, (saew_name){text, length});
    return parse_count(text, &index) ? map_find_index(keys, index) : MAP_ABSENT;
}

int tune_set(json_t *object, const struct map *keys, uint32_t slot, json_t *value)
{
    if (keys->named) {
        const saew_name name = map_name(keys, slot);
        return json_object_setn_new(object, name.text, name.length, value);
    }
    char digits[sizeof "18446744073709551615"];
    snprintf(digits, sizeof digits, "%" PRIu64, map_indices(keys)[slot]);
    return json_object_set_new(object, digits, value);
}
