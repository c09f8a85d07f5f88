#include "tune_rows.h"

#include <inttypes.h>
#include <string.h>

#include "common/cgroup.h"
#include "output.h"

static const double MEBIBYTE = 0x1p20;

/* Of the machine's memory, or of its control group's. */
static const double DEFAULT_MEMORY_SHARE = 0.75;

static const struct table_room ANY_ROOM = {MAP_MOST_SLOTS, SIZE_MAX};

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

static bool make_room(struct held_rows *held, size_t rows, size_t entries)
{
    if (!block_reserve(&held->indptr, rows + 1, sizeof(uint64_t)) ||
        !block_reserve(&held->index, entries, sizeof(uint64_t)) ||
        !block_reserve(&held->value, entries, sizeof(double)) ||
        !block_reserve(&held->y, rows, sizeof(double)) ||
        !block_reserve(&held->weight, rows, sizeof(double)) ||
        !block_reserve(&held->task_number, rows, sizeof(double)))
        return false;
    held->examples = (saew_examples){
        .x = {rows, 0, held->indptr.bytes, {entries, held->value.bytes, held->index.bytes, NULL}},
        .y = held->y.bytes,
        .weight = held->weight.bytes,
    };
    held->task = (saew_vector){.size = rows, .value = held->task_number.bytes};
    return true;
}

static int number_tasks(struct reading *reading, const struct reader_batch *batch, double *number,
                        saew_error *error)
{
    struct map *tasks = &reading->input->tasks;
    const saew_vector names = {.size = batch->examples.x.rows, .name = batch->task};
    uint32_t *slot = reading->slots.bytes;
    const int code = reading->rows == &reading->input->train
                         ? table_add(tasks, &names, slot, ANY_ROOM, error)
                         : table_find(tasks, &names, slot, error);
    for (size_t i = 0; !code && i < names.size; i++) {
        if (slot[i] == MAP_ABSENT)
            return error_set(error, SAEW_INVALID,
                             "line %" PRIu64 ": task '%.*s' has no training rows", batch->line[i],
                             (int)names.name[i].length, names.name[i].text);
        number[i] = slot[i];
    }
    return code;
}

static int hold_batch(struct reading *reading, const struct reader_batch *batch, saew_error *error)
{
    struct held_rows *held = reading->rows;
    struct map *features = &reading->input->features;
    const saew_examples *more = &batch->examples;
    const size_t rows = held->examples.x.rows, entries = held->examples.x.entries.size;
    const size_t added = more->x.entries.size, table_before = map_memory(features);
    reading->input->memory_left -= (double)((2 * added + 4 * more->x.rows) * sizeof(double));
    if (reading->input->memory_left <= 0 ||
        !make_room(held, rows + more->x.rows, entries + added) ||
        !block_reserve(&reading->slots, added + more->x.rows, sizeof(uint32_t)))
        return error_set(error, SAEW_LIMIT, "the data is too large for memory after %zu rows",
                         rows);
    const int code = table_add(features, &more->x.entries, reading->slots.bytes, ANY_ROOM, error);
    if (code)
        return code;
    reading->input->memory_left -= (double)map_memory(features) - (double)table_before;
    for (size_t k = 0; k < added; k++) {
        ((uint64_t *)held->index.bytes)[entries + k] = ((uint32_t *)reading->slots.bytes)[k];
        ((double *)held->value.bytes)[entries + k] = more->x.entries.value[k];
    }
    for (size_t i = 0; i < more->x.rows; i++) {
        ((uint64_t *)held->indptr.bytes)[rows + i + 1] = entries + more->x.indptr[i + 1];
        ((double *)held->y.bytes)[rows + i] = more->y[i];
        ((double *)held->weight.bytes)[rows + i] = more->weight ? more->weight[i] : 1;
    }
    if (!reading->source.options.task)
        return SAEW_OK;
    return number_tasks(reading, batch, (double *)held->task_number.bytes + rows, error);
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
        return error_set(error, SAEW_INVALID, "%s has no labelled row", source->path);
    return SAEW_OK;
}

static int read_files(struct tune_input *input, struct held_rows *rows, const arguments *given,
                      char *const *paths, size_t count, saew_error *error)
{
    struct reading reading = {input, rows, {.options = file_options_given(given)}, {0}};
    reading.source.options.task = argument_text(given, "task", NULL);
    if (rows == &input->validation) {
        reading.source.options.loss = input->loss;
        reading.source.options.schema = input->schema;
    }
    int code = source_open(&reading.source, paths, count, error);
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
    *input = (struct tune_input){.memory_left = memory_allowed(given)};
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
    struct block *blocks[] = {&held->indptr, &held->index,  &held->value,
                              &held->y,      &held->weight, &held->task_number};
    for (size_t k = 0; k < sizeof blocks / sizeof(struct block *); k++)
        block_free(blocks[k]);
}

void tune_input_free(struct tune_input *input)
{
    free_rows(&input->train);
    free_rows(&input->validation);
    map_free(&input->features);
    map_free(&input->tasks);
    json_decref(input->schema);
}

uint32_t tune_find(const struct map *table, const char *text, size_t length)
{
    const saew_name name = {text, length};
    uint64_t index = 0;
    const saew_vector wanted = {1, NULL, table->named ? NULL : &index, table->named ? &name : NULL};
    uint32_t slot;
    if ((!table->named && !parse_count(text, &index)) || table_find(table, &wanted, &slot, NULL))
        return MAP_ABSENT;
    return slot;
}

int tune_set(json_t *object, const struct map *table, uint32_t slot, json_t *value)
{
    if (table->named) {
        const saew_name name = map_name(table, slot);
        return json_object_setn_new(object, name.text, name.length, value);
    }
    char digits[sizeof "18446744073709551615"];
    snprintf(digits, sizeof digits, "%" PRIu64, map_indices(table)[slot]);
    return json_object_set_new(object, digits, value);
}
