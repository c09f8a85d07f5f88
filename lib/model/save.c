/* Saving and loading a model; docs/internals/save-format.md has the bytes.
 *
 * The first section holds what every release can read: features, options, counters, the schema and
 * the estimate. The second holds the learner's state, under layout numbers. A release that has
 * other numbers skips it, and starts its own learner from the estimate. */
#include <stdlib.h>

#include "base/error.h"
#include "base/sections.h"
#include "model/model.h"
#include "model/old_formats.h"
#include "model/saved_options.h"

enum {
    LAYOUTS = 3
};

/* The numbers of the parts that this model's learner is made of, and 0 for the others. */
static void own_layouts(const saew_model *model, uint32_t layout[LAYOUTS])
{
    layout[0] = model->schedule_layout;
    layout[1] = SCHEDULES[model->settings.schedule].grid_layout;
    layout[2] = model->engine.row_learner ? model->engine.row_learner->ops->layout() : 0;
}

static void transfer_counters(struct counters *counters, struct archive *archive)
{
    uint64_t *counts[] = {&counters->step,   &counters->first_version, &counters->gradients,
                          &counters->stale,  &counters->last_lag,      &counters->largest_lag,
                          &counters->ignored};
    double *sums[] = {&counters->lag_sum, &counters->loss_sum, &counters->loss_weight};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        archive_u64(archive, counts[i], 1);
    for (size_t i = 0; i < sizeof sums / sizeof *sums; i++)
        archive_f64(archive, sums[i], 1);
    if (!archive_loads_old(archive, PART_RECENT_LOSSES, counters)) {
        peaks_transfer(&counters->row_weights, archive);
        monitor_transfer(&counters->monitor, archive);
        running_constant_transfer(&counters->constant, archive);
    }
    archive_require(archive,
                    counters->step <= INT64_MAX &&
                        counters->first_version <= INT64_MAX - counters->step,
                    "its version is out of range");
}

static void transfer_schema(saew_model *model, struct archive *archive)
{
    if (archive_loads_old(archive, PART_SCHEMA, NULL))
        return;
    archive_size(archive, &model->schema_length, MODEL_SCHEMA_BYTES, "its schema is too long");
    if (!model->schema_length)
        return;
    if (archive_loading(archive) && !block_reserve(&model->schema, model->schema_length, 1))
        archive_no_memory(archive);
    else
        archive_bytes(archive, model->schema.bytes, model->schema_length);
}

static bool engine_reserve(struct engine *engine, size_t slots)
{
    return engine->row_learner ? engine->row_learner->ops->reserve(engine->row_learner, slots, NULL)
                               : affine_reserve(&engine->affine, slots, 0);
}

/* A loaded model's classes start as `warm` says, if that is not NULL. */
static bool begin_classes(saew_model *model, const struct settings *warm)
{
    for (size_t k = 0; k < model->class_count; k++) {
        if (!multiclass_reserve(model->engine.row_learner, k + 1, warm ? &warm[k] : NULL))
            return false;
        multiclass_begin(model->engine.row_learner, k + 1);
    }
    return true;
}

static void transfer_engine(saew_model *model, struct archive *archive)
{
    struct engine *engine = &model->engine;
    const size_t slots = model->table.count;
    if (archive_loading(archive) && !(begin_classes(model, NULL) && engine_reserve(engine, slots)))
        archive_no_memory(archive);
    else if (engine->row_learner)
        engine->row_learner->ops->transfer(engine->row_learner, slots, archive);
    else
        engine->affine.learner->ops->transfer(engine->affine.learner, archive);
    archive_end_section(archive);
}

static void save_estimate(saew_model *model, size_t output, struct archive *archive)
{
    double intercept = 0;
    const struct sparse estimate = model_output_estimate(model, output, &intercept);
    uint32_t size = 0;
    for (size_t i = 0; i < estimate.size; i++)
        size += estimate.value[i] != 0;
    archive_f64(archive, &intercept, 1);
    archive_u32(archive, &size, 1);
    for (size_t i = 0; i < estimate.size; i++) {
        uint32_t slot = sparse_slot(estimate, i);
        if (estimate.value[i] != 0)
            archive_u32(archive, &slot, 1);
    }
    for (size_t i = 0; i < estimate.size; i++) {
        double value = estimate.value[i];
        if (value != 0)
            archive_f64(archive, &value, 1);
    }
}

int saew_model_save(const saew_model *saved, saew_write *write, void *context, saew_error *error)
{
    /* The same functions load and save, so they take no const. Only scratch space changes. */
    saew_model *model = (saew_model *)saved;
    struct archive archive = {.write = write, .context = context};
    uint32_t input[] = {model->engine.input, model->engine.affine.intercept};
    uint32_t layout[LAYOUTS];
    own_layouts(model, layout);

    archive_begin(&archive);
    table_save(&model->table, &archive);
    settings_save(&model->settings, &archive);
    transfer_counters(&model->counters, &archive);
    evictor_transfer(&model->evictor, &model->table, &archive);
    transfer_schema(model, &archive);
    cross_set_transfer(&model->crosses, model->table.count, &archive);
    if (model->settings.label_wait > 0)
        waiting_transfer(&model->waiting, &archive);
    archive_u32(&archive, input, 2);
    if (model_has_classes(model))
        table_save(&model->classes, &archive);
    for (size_t output = 0; output < model_outputs(model); output++)
        save_estimate(model, output, &archive);
    archive_u32(&archive, layout, LAYOUTS);
    archive_end_section(&archive);
    transfer_engine(model, &archive);
    return archive_result(&archive, error);
}

/* Reads the estimate into the `start` of a copy of the model's settings. */
static void load_estimate(struct settings *warm, size_t slots, struct archive *archive)
{
    uint32_t size = 0;
    archive_finite(archive, &warm->start_intercept, 1);
    archive_u32(archive, &size, 1);
    warm->slots = slots;
    warm->start = (struct sparse_buffer){0};
    archive_sparse(archive, &warm->start, size, slots);
}

/* An engine holds on to the address of its settings, so the model's own stand in for `warm`. */
bool model_start_from(saew_model *model, const struct settings *warm)
{
    struct engine *engine = &model->engine;
    const struct settings own = model->settings;
    const enum input input = engine->input;
    const bool intercept = engine->affine.intercept;
    engine_free(engine);
    model->settings = model_has_classes(model) ? own : *warm;
    const bool started = engine_init(engine, &model->settings, input, intercept) &&
                         begin_classes(model, warm) && engine_reserve(engine, model->table.count);
    model->settings = own;
    cross_set_fix(&model->crosses, model->crosses.count);
    return started;
}

static void load_engine(saew_model *model, const uint32_t input[2], const struct settings *warm,
                        struct archive *archive)
{
    uint32_t layout[LAYOUTS];
    archive_u32(archive, layout, LAYOUTS);
    archive_end_section(archive);
    const bool known =
        input[0] <= INPUT_EXAMPLES && input[1] <= (input[0] == INPUT_GRADIENTS) &&
        (!model_has_classes(model) || (input[0] == INPUT_NONE) == (model->class_count == 0));
    if (!archive_require(archive, known, "the kind of its input is unknown"))
        return;
    const bool started = model_start(model);
    engine_free(&model->engine);
    if (!started || !engine_init(&model->engine, &model->settings, input[0], input[1])) {
        archive_no_memory(archive);
        return;
    }
    uint32_t own[LAYOUTS];
    own_layouts(model, own);

    /* `auto` reads the layout that it had in formats 2 and 3. */
    if (archive_format(archive) <= 3 && layout[0] == 2)
        layout[0] = own[0];
    if (memcmp(own, layout, sizeof own) != 0 && !model_start_from(model, warm))
        archive_no_memory(archive);

    /* Of format 1, only `auto` has changed since, and it still reads past its old state. */
    if (archive_format(archive) == 1 && layout[0] == 1)
        layout[0] = own[0];
    if (memcmp(own, layout, sizeof own) == 0)
        transfer_engine(model, archive);
    else
        archive_skip_section(archive);
}

static void load_classes(saew_model *model, struct archive *archive)
{
    if (!model_has_classes(model))
        return;
    const struct map *classes = &model->classes;
    table_load(&model->classes, archive);
    archive_require(archive, !model->classes.vacant, "a class is missing");
    const bool valid = classes->count <= MODEL_MOST_CLASSES && (classes->named || !classes->count);
    if (archive_require(archive, valid, "its classes are invalid"))
        model->class_count = classes->count;
}

static void load_learned(saew_model *model, const uint32_t input[2], struct archive *archive)
{
    const size_t outputs = model_outputs(model);
    struct settings *warm = calloc(outputs + 1, sizeof *warm);
    if (!warm) {
        archive_no_memory(archive);
        return;
    }
    for (size_t output = 0; output < outputs; output++) {
        warm[output] = model->settings;
        load_estimate(&warm[output], model->table.count, archive);
    }
    load_engine(model, input, warm, archive);
    for (size_t output = 0; output < outputs; output++)
        sparse_free(&warm[output].start);
    free(warm);
}

int saew_model_load(saew_model **loaded, saew_read *read, void *context, saew_error *error)
{
    *loaded = NULL;
    saew_model *model = model_blank();
    if (!model)
        return error_no_memory(error);
    struct archive archive = {
        .read = read, .context = context, .load_old = old_formats_load, .model = model};
    uint32_t input[2];

    archive_begin(&archive);
    table_load(&model->table, &archive);
    settings_load(&model->settings, model->table.count, &archive);
    transfer_counters(&model->counters, &archive);
    evictor_transfer(&model->evictor, &model->table, &archive);
    transfer_schema(model, &archive);
    cross_set_transfer(&model->crosses, model->table.count, &archive);
    if (model->settings.label_wait > 0)
        waiting_transfer(&model->waiting, &archive);
    archive_u32(&archive, input, 2);
    load_classes(model, &archive);
    load_learned(model, input, &archive);

    if (archive_ok(&archive))
        *loaded = model;
    else
        saew_model_free(model);
    return archive_result(&archive, error);
}
