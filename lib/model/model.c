#include "model/model.h"

#include <stdlib.h>

#include "base/error.h"
#include "kernel/kernel.h"
#include "model/factors.h"

/* Scratch space up to this size is kept for the next call. */
enum {
    LARGEST_SCRATCH = 16 << 20
};

static struct row_learner *model_row_learner(const struct settings *settings)
{
    if (loss_entry(settings->loss)->many_classes)
        return multiclass_new(settings);
    return settings->layer ? ensemble_new(settings) : plain_new(settings);
}

bool engine_init(struct engine *engine, const struct settings *settings, enum input input,
                 bool intercept)
{
    *engine = (struct engine){.input = input};
    if (input == INPUT_NONE ||
        (input == INPUT_GRADIENTS && !loss_entry(settings->loss)->many_classes))
        return affine_init(&engine->affine, settings, intercept);
    engine->row_learner = model_row_learner(settings);
    return engine->row_learner != NULL;
}

struct sparse model_output_estimate(saew_model *model, size_t output, double *intercept)
{
    struct engine *engine = &model->engine;
    if (model_has_classes(model))
        return multiclass_estimate(engine->row_learner, output, intercept);
    return engine->row_learner ? engine->row_learner->ops->estimate(engine->row_learner, intercept)
                               : affine_estimate(&engine->affine, intercept);
}

void engine_free(struct engine *engine)
{
    if (engine->row_learner)
        engine->row_learner->ops->free(engine->row_learner);
    affine_free(&engine->affine);
    *engine = (struct engine){0};
}

saew_model *model_blank(void)
{
    saew_model *model = calloc(1, sizeof *model);
    if (model) {
        model->limits = MODEL_DEFAULT_LIMITS;
        map_init(&model->table);
        map_init(&model->classes);
        map_init(&model->published.places);
    }
    return model;
}

bool model_start(saew_model *model)
{
    model->engine.input = INPUT_NONE;
    if (!affine_init(&model->engine.affine, &model->settings, false))
        return false;
    model->schedule_layout = model->engine.affine.learner->ops->layout;
    return true;
}

static int set_up(saew_model *model, const saew_option *options, size_t count, saew_error *error)
{
    const struct table_room room = {.slots = model->limits.coordinates,
                                    .name_bytes = model->limits.name_bytes};
    int code = settings_parse(&model->settings, &model->table, room, options, count, error);
    if (code || (code = factors_start(model, options, count, error)))
        return code;
    const size_t needed = map_memory(&model->table) + model->table.count * AFFINE_SLOT_BYTES;
    const size_t budget = model_budget(model);
    if (needed > budget)
        return error_set(error, SAEW_LIMIT,
                         "start and keep need %zu bytes: the memory budget leaves %zu", needed,
                         budget);
    return model_start(model) ? SAEW_OK : error_no_memory(error);
}

int model_new(saew_model **model, const saew_option *options, size_t option_count,
              uint64_t first_version, struct model_limits limits, saew_error *error)
{
    *model = NULL;
    if (first_version > INT64_MAX)
        return error_set(error, SAEW_LIMIT, "version would pass the limit of 2^63 - 1");
    saew_model *made = model_blank();
    if (!made)
        return error_no_memory(error);
    made->limits = limits;
    made->counters.first_version = first_version;
    const int code = set_up(made, options, option_count, error);
    if (code)
        saew_model_free(made);
    else
        *model = made;
    return code;
}

int saew_model_new(saew_model **model, const saew_option *options, size_t option_count,
                   saew_error *error)
{
    return model_new(model, options, option_count, 0, MODEL_DEFAULT_LIMITS, error);
}

void saew_model_free(saew_model *model)
{
    if (!model)
        return;
    engine_free(&model->pending.engine);
    engine_free(&model->engine);
    settings_free(&model->settings);
    map_free(&model->table);
    map_free(&model->classes);
    block_free(&model->class_place);
    block_free(&model->class_name);
    block_free(&model->published.intercept);
    block_free(&model->published.output_size);
    evictor_free(&model->evictor);
    cross_set_free(&model->crosses);
    crossed_rows_free(&model->crossed);
    crossed_rows_free(&model->query_crossed);
    block_free(&model->new_crosses);
    block_free(&model->own_refit);
    block_free(&model->factor_key);
    block_free(&model->schema);
    waiting_free(&model->waiting);
    block_free(&model->row_weight);
    stage_free(&model->stage);
    stage_free(&model->query_stage);
    block_free(&model->margin);
    running_constant_free(&model->counters.constant);
    block_free(&model->published.entry);
    block_free(&model->published.key);
    block_free(&model->published.value);
    block_free(&model->published.detail);
    map_free(&model->published.places);
    block_free(&model->point_slot);
    block_free(&model->point_value);
    block_free(&model->point_name);
    free(model);
}

int model_same_options(saew_model *model, const saew_option *options, size_t option_count,
                       saew_error *error)
{
    struct settings settings;
    struct map table;
    map_init(&table);
    int code = settings_parse(&settings, &table,
                              (struct table_room){.slots = SIZE_MAX, .name_bytes = SIZE_MAX},
                              options, option_count, error);
    if (!code)
        code = settings_compare(&model->settings, &model->table, &settings, &table, error);
    settings_free(&settings);
    map_free(&table);
    return code;
}

uint64_t saew_model_step(const saew_model *model)
{
    return model->counters.step;
}

uint64_t saew_model_version(const saew_model *model)
{
    return model->counters.first_version + model->counters.step;
}

int model_renumber(saew_model *model, uint64_t first_version, saew_error *error)
{
    if (first_version > INT64_MAX - model->counters.step)
        return error_set(error, SAEW_LIMIT, "version would pass the limit of 2^63 - 1");
    model->counters.first_version = first_version;
    return SAEW_OK;
}

void model_set_limits(saew_model *model, struct model_limits limits)
{
    model->limits = limits;
}

saew_name model_schema(const saew_model *model)
{
    return (saew_name){model->schema_length ? model->schema.bytes : "", model->schema_length};
}

void model_take_schema(saew_model *model, struct block text, size_t length)
{
    block_free(&model->schema);
    model->schema = text;
    model->schema_length = length;
}

bool model_is_full(const saew_model *model)
{
    return model->evictor.active;
}

bool model_is_learning(const saew_model *model)
{
    return model->pending.begun;
}

void model_trim(saew_model *model)
{
    if (crossed_rows_memory(&model->query_crossed) > LARGEST_SCRATCH)
        crossed_rows_free(&model->query_crossed);
    if (!model_is_learning(model) && crossed_rows_memory(&model->crossed) > LARGEST_SCRATCH)
        crossed_rows_free(&model->crossed);
    if (stage_memory(&model->query_stage) > LARGEST_SCRATCH)
        stage_free(&model->query_stage);
    if (!model_is_learning(model) &&
        stage_memory(&model->stage) + model->margin.size > LARGEST_SCRATCH) {
        stage_free(&model->stage);
        block_free(&model->margin);
    }
}

void model_free_scratch(saew_model *model)
{
    if (!model_is_learning(model)) {
        stage_free(&model->stage);
        block_free(&model->margin);
        block_free(&model->class_place);
        block_free(&model->row_weight);
        waiting_free_scratch(&model->waiting);
        crossed_rows_free(&model->crossed);
    }
    crossed_rows_free(&model->query_crossed);
    stage_free(&model->query_stage);
    block_free(&model->point_slot);
    block_free(&model->point_value);
    block_free(&model->point_name);
}

size_t model_memory(const saew_model *model)
{
    const struct engine *engine = &model->engine;
    const struct published *published = &model->published;
    return sizeof *model + map_memory(&model->table) + model->schema.size +
           map_memory(&model->classes) + model->class_place.size + evictor_memory(&model->evictor) +
           (engine->row_learner ? engine->row_learner->ops->memory(engine->row_learner)
                                : affine_memory(&engine->affine)) +
           stage_memory(&model->stage) + stage_memory(&model->query_stage) + model->margin.size +
           published->entry.size + published->key.size + published->value.size +
           published->detail.size + map_memory(&published->places) + model->point_slot.size +
           model->point_value.size + model->point_name.size + cross_set_memory(&model->crosses) +
           crossed_rows_memory(&model->crossed) + crossed_rows_memory(&model->query_crossed) +
           model->new_crosses.size + model->own_refit.size + model->factor_key.size +
           model->counters.constant.class_weight.size + model->row_weight.size +
           waiting_bytes(&model->waiting) + waiting_scratch_bytes(&model->waiting);
}

static double mean(double sum, double weight)
{
    return weight > 0 ? sum / weight : NAN;
}

const char *model_kernel_name(void)
{
    return kernel_best()->name;
}

struct model_losses model_losses_since(const saew_model *model, uint64_t mark)
{
    return monitor_losses_since(&model->counters.monitor, mark);
}

void model_status(const saew_model *model, struct model_status *status)
{
    static const char *const INPUTS[] = {"none", "gradients", "examples"};
    const struct counters *counters = &model->counters;
    const struct engine *engine = &model->engine;
    *status = (struct model_status){
        .loss = model->settings.loss,
        .link = model->settings.link,
        .schedule = SCHEDULES[model->settings.schedule].name,
        .input = INPUTS[engine->input],
        .coordinates = !model->table.count  ? "none"
                       : model->table.named ? "name"
                                            : "index",
        .learns_intercept = engine->row_learner || engine->affine.intercept,
        .step = counters->step,
        .version = saew_model_version(model),
        .first_version = counters->first_version,
        .error_bound = NAN,
        .stale = counters->stale,
        .last_lag = counters->last_lag,
        .largest_lag = counters->largest_lag,
        .mean_lag = counters->gradients ? counters->lag_sum / (double)counters->gradients : 0,
        .progressive_loss = mean(counters->loss_sum, counters->loss_weight),
        .features = model->table.count - model->table.vacant,
        .evicted = model->evictor.evicted,
        .left_out = model->evictor.left_out,
        .classes = model->class_count,
        .window = model->settings.layer ? model->settings.window : 0,
        .memory = model_memory(model),
        .negative_rate = model->settings.negative_rate,
        .label_wait = model->settings.label_wait,
        .default_label = model->settings.default_label,
    };
    if (engine->row_learner)
        engine->row_learner->ops->status(engine->row_learner, status);
    else
        affine_status(&engine->affine, status);
    status->ignored += counters->ignored;
    monitor_describe(&counters->monitor, status);
    /* The constant follows a run of one label, and the estimate is right not to. */
    status->worse_than_constant &= !status->labels_in_runs;
    if (status->worse_than_constant)
        status->warning[status->warning_count++] =
            "on recent rows, the estimate is worse than a constant: the stream has changed, or its "
            "features say little of its labels";
    if (model_is_full(model))
        status->warning[status->warning_count++] =
            "the model has reached its memory budget, so it sheds rare features: a larger "
            "max-memory keeps more of them";
    waiting_status(&model->waiting, status);
    if (model->pending.kind == PENDING_EXAMPLES && model->pending.served)
        status->late.of[ROWS_WAITING] += model->pending.rows.count - model->pending.rows_done;
}
