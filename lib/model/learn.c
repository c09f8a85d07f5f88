/* A model's input. A prepare call validates it, gives its coordinates slots and takes memory; the
 * commit learns. Until the commit, all that has happened to the feature table can be undone. */
#include <inttypes.h>

#include "base/error.h"
#include "ensemble/row.h"
#include "loss/validate.h"
#include "model/budget.h"
#include "model/cross_refit.h"
#include "model/work.h"

/* The engine that the pending input goes to. */
static struct engine *target(saew_model *model)
{
    return model->pending.engine.input ? &model->pending.engine : &model->engine;
}

/* Makes room for the classes that were staged. */
static int reserve_classes(saew_model *model, saew_error *error)
{
    if (budget_check_classes(model, target(model), error))
        return SAEW_LIMIT;
    return running_constant_reserve(&model->counters.constant, model->classes.count) &&
                   multiclass_reserve(target(model)->row_learner, model->classes.count, NULL)
               ? SAEW_OK
               : error_no_memory(error);
}

static int check_input(const saew_model *model, enum input input, uint64_t count, saew_error *error)
{
    if (model->engine.input == INPUT_GRADIENTS && input == INPUT_EXAMPLES)
        return error_set(error, SAEW_CONFLICT, "this model learns from gradients, not examples");
    if (model->engine.input == INPUT_EXAMPLES && input == INPUT_GRADIENTS)
        return error_set(error, SAEW_CONFLICT, "this model learns from examples, not gradients");
    if (input == INPUT_EXAMPLES && !link_suits(model->settings.link, model->settings.loss))
        return error_set(error, SAEW_CONFLICT, MODEL_LINK_NEEDS_GRADIENTS,
                         link_choice(model->settings.link));
    if (SCHEDULES[model->settings.schedule].grid_layout && input == INPUT_GRADIENTS)
        return error_set(error, SAEW_CONFLICT,
                         "schedule grid needs examples: each of its learners wants a gradient at "
                         "its own point");
    if ((model->settings.cross || model->crosses.count) && input == INPUT_GRADIENTS)
        return error_set(error, SAEW_CONFLICT, MODEL_CROSSES_NEED_ROWS);
    if (model->settings.label_wait > 0 && input == INPUT_GRADIENTS)
        return error_set(error, SAEW_CONFLICT, "a model with label_wait learns from rows only");
    if (model->settings.negative_rate < 1 && input == INPUT_GRADIENTS)
        return error_set(error, SAEW_CONFLICT,
                         "negative_rate needs the rows' labels, which gradients do not show: send "
                         "examples, or leave it out and weigh each negative by 1 / rate yourself");
    if (count > INT64_MAX - saew_model_version(model))
        return error_set(error, SAEW_LIMIT, "version would pass the limit of 2^63 - 1");
    return SAEW_OK;
}

static int check_gradient(const saew_model *model, const double *intercept, uint64_t count,
                          uint64_t version, double loss_sum, saew_error *error)
{
    if (count < 1 || count > MODEL_LARGEST_COUNT)
        return error_set(error, SAEW_INVALID, "count is %" PRIu64 ": it must be from 1 to %" PRIu64,
                         count, MODEL_LARGEST_COUNT);
    if (version > saew_model_version(model))
        return error_set(error, SAEW_INVALID,
                         "version is %" PRIu64 ", but the model has only reached %" PRIu64, version,
                         saew_model_version(model));
    if (fabs(loss_sum) > MODEL_LARGEST_VALUE)
        return error_set(error, SAEW_INVALID, "loss_sum is %.10g: " VALUE_RULE, loss_sum);
    if (intercept && !(fabs(*intercept) <= MODEL_LARGEST_VALUE))
        return error_set(error, SAEW_INVALID, "intercept is %.10g: " VALUE_RULE, *intercept);
    if (intercept && model->engine.input == INPUT_GRADIENTS && !model->engine.affine.intercept)
        return error_set(error, SAEW_CONFLICT,
                         "intercept is given, but this model's first gradient had none");
    return check_input(model, INPUT_GRADIENTS, count, error);
}

/* Makes the pending gradient's values those of each class, less the features that were left out.
 * Returns false with no memory. */
static bool gather_present(saew_model *model, const saew_vector *gradient, size_t classes,
                           size_t *present)
{
    if (!block_reserve(&model->point_slot, gradient->size, sizeof(uint32_t)) ||
        !block_reserve(&model->margin, classes * gradient->size, sizeof(double)))
        return false;
    uint32_t *slot = model->point_slot.bytes;
    double *value = model->margin.bytes;
    map_find(&model->table, gradient, slot);
    size_t size = 0;
    for (size_t at = 0; at < classes * gradient->size; at++)
        if (slot[at % gradient->size] != MAP_ABSENT)
            value[size++] = gradient->value[at];
    model->pending.gradient.value = value;
    *present = size / classes;
    return true;
}

/* Staging has read the first class's values. */
static int reserve_class_gradient(saew_model *model, const saew_vector *gradient,
                                  const saew_classes *classes, saew_error *error)
{
    struct pending *pending = &model->pending;
    size_t present = gradient->size;
    pending->gradient.value = gradient->value;
    if (model->evictor.pending.left_out &&
        !gather_present(model, gradient, classes->count, &present))
        return error_no_memory(error);
    if (pending->gradient.size != present)
        return error_set(error, SAEW_INVALID,
                         "a coordinate comes twice in a gradient with classes");
    pending->class_intercept = classes->intercept;
    pending->class_count = classes->count;
    struct row_learner *learner = target(model)->row_learner;
    const struct row_batch width = {.widest = gradient->size};
    return learner->ops->reserve(learner, model->table.count, &width) ? SAEW_OK
                                                                      : error_no_memory(error);
}

static int stage_gradient(saew_model *model, const saew_vector *gradient, bool intercept,
                          const saew_classes *classes, saew_error *error)
{
    struct pending *pending = &model->pending;
    if ((intercept || classes) && model->engine.input == INPUT_NONE &&
        !engine_init(&pending->engine, &model->settings, INPUT_GRADIENTS, true))
        return error_no_memory(error);
    budget_begin(model);
    int code = SAEW_OK;
    if (classes && ((code = classes_stage_list(model, classes, error)) ||
                    (code = reserve_classes(model, error))))
        return code;
    const struct table_room room = budget_room(model, target(model));
    struct sparse staged = {0};
    code = stage_vector(&model->stage, &model->table, room, gradient, &staged, error);
    if (code || (code = budget_settle(model, target(model), gradient->size, error)))
        return code;
    pending->gradient =
        (struct learner_gradient){.size = staged.size, .slot = staged.slot, .value = staged.value};
    if (classes)
        return reserve_class_gradient(model, gradient, classes, error);
    struct affine *affine = &target(model)->affine;
    if (!affine_reserve(affine, model->table.count, pending->gradient.size))
        return error_no_memory(error);
    if (pending->gradient.slot && !affine->intercept)
        affine->learner->ops->prefetch(affine->learner, pending->gradient.slot,
                                       pending->gradient.size);
    return SAEW_OK;
}

static int prepare_gradient(saew_model *model, const saew_vector *gradient, const double *intercept,
                            const saew_classes *classes, uint64_t count, uint64_t version,
                            double loss_sum, saew_error *error)
{
    struct pending *pending = &model->pending;
    int code = check_gradient(model, intercept, count, version, loss_sum, error);
    if (code)
        return code;
    pending->kind = PENDING_GRADIENT;
    pending->slots_before = model->table.count;
    if ((code = stage_gradient(model, gradient, intercept != NULL, classes, error))) {
        model_abandon(model);
        return code;
    }
    pending->gradient.count = count;
    pending->gradient.lag = saew_model_version(model) - version;
    pending->too_old = version < model->counters.first_version;
    pending->count_only = false;
    pending->intercept = intercept ? *intercept : 0;
    pending->loss_sum = loss_sum;
    return SAEW_OK;
}

int model_prepare_gradient(saew_model *model, const saew_vector *gradient, const double *intercept,
                           uint64_t count, uint64_t version, double loss_sum, saew_error *error)
{
    if (model_has_classes(model))
        return error_set(error, SAEW_CONFLICT, "a gradient of the multinomial loss needs classes");
    return prepare_gradient(model, gradient, intercept, NULL, count, version, loss_sum, error);
}

static int refuse_classes(saew_error *error)
{
    return error_set(error, SAEW_CONFLICT, "classes are for the multinomial loss only");
}

int model_prepare_class_gradient(saew_model *model, const saew_vector *gradient,
                                 const saew_classes *classes, uint64_t count, uint64_t version,
                                 double loss_sum, saew_error *error)
{
    if (!model_has_classes(model))
        return refuse_classes(error);
    if (classes->count == 0)
        return error_set(error, SAEW_INVALID, "classes is empty");
    if (check_values("intercepts", classes->intercept, classes->count, error) ||
        check_values("value", gradient->value, classes->count * gradient->size, error))
        return SAEW_INVALID;
    return prepare_gradient(model, gradient, NULL, classes, count, version, loss_sum, error);
}

/* A negative row that was kept stands for 1 / negative_rate of them. So the model tends to the one
 * that all rows would give. Shifting the intercept would do that only if the log odds were linear
 * in the features. Returns false with no memory. */
static bool weigh_negatives(saew_model *model, struct row_batch *rows)
{
    const double rate = model->settings.negative_rate;
    if (rate == 1)
        return true;
    if (!block_reserve(&model->row_weight, rows->count, sizeof(double)))
        return false;
    double *weight = model->row_weight.bytes;
    for (size_t row = 0; row < rows->count; row++)
        weight[row] =
            fmin((rows->weight ? rows->weight[row] : 1) / (rows->label[row] > 0 ? 1 : rate),
                 MODEL_LARGEST_VALUE);
    rows->weight = weight;
    return true;
}

static int stage_examples(saew_model *model, const saew_examples *examples,
                          const saew_extras *extras, const uint32_t *found, saew_error *error)
{
    struct pending *pending = &model->pending;
    if (model->engine.input == INPUT_NONE &&
        !engine_init(&pending->engine, &model->settings, INPUT_EXAMPLES, true))
        return error_no_memory(error);
    budget_begin(model);
    int code = SAEW_OK;
    if (model_has_classes(model) &&
        ((code = classes_stage_labels(model, examples, extras, error)) ||
         (code = reserve_classes(model, error))))
        return code;
    struct table_room room = budget_room(model, target(model));
    room.found = found;
    code = stage_matrix(&model->stage, &model->table, &room, &examples->x, &pending->rows, error);
    if (code || (code = budget_settle(model, target(model), pending->rows.widest, error)))
        return code == SAEW_NO_MEMORY ? code : error_wrap(error, code, "x");
    if (!cross_set_multiply(&model->crosses, &pending->rows, &model->crossed))
        return error_no_memory(error);
    if (work_check(model, &pending->rows, error))
        return SAEW_LIMIT;
    pending->rows.label = model_has_classes(model) ? model->class_place.bytes : examples->y;
    pending->rows.weight = examples->weight;
    pending->rows.offset = extras->offset;
    pending->rows.copies = extras->count;
    pending->served = NULL;
    struct row_learner *learner = target(model)->row_learner;
    if (!weigh_negatives(model, &pending->rows) ||
        !block_reserve(&model->margin, 2 * pending->rows.count, sizeof(double)) ||
        !learner->ops->reserve(learner, model->table.count, &pending->rows))
        return error_no_memory(error);
    return SAEW_OK;
}

int model_prepare_examples(saew_model *model, const saew_examples *examples,
                           const saew_extras *extras, saew_error *error)
{
    return model_prepare_found(model, examples, extras, NULL, error);
}

bool model_keeps_slots(const saew_model *model)
{
    return model_budget(model) == SIZE_MAX && !model_is_full(model) && !model->settings.cross;
}

void model_find(const saew_model *model, const saew_vector *keys, uint32_t *slot)
{
    map_find(&model->table, keys, slot);
}

int model_prepare_found(saew_model *model, const saew_examples *examples, const saew_extras *extras,
                        const uint32_t *found, saew_error *error)
{
    static const saew_extras NONE;
    extras = extras ? extras : &NONE;
    if (extras->classes && !model_has_classes(model))
        return refuse_classes(error);
    if (extras->offset && model_has_classes(model))
        return error_set(error, SAEW_INVALID, NO_OFFSET_RULE);
    const struct waiting_state *waiting = &model->waiting.state;
    if (examples->x.entries.size &&
        (examples->x.entries.name ? waiting->has_indices : waiting->has_names))
        return error_set(error, SAEW_CONFLICT, "x: this model's coordinates have %s",
                         waiting->has_names ? "names" : "indices");
    int code = check_input(model, INPUT_EXAMPLES, examples->x.rows, error);
    if (code || (code = check_labels_and_weights(examples, model->settings.loss, error)) ||
        (code = check_offsets_and_counts(extras->offset, extras->count, examples->x.rows, error)))
        return code;
    model->pending.kind = PENDING_EXAMPLES;
    model->pending.slots_before = model->table.count;
    code = stage_examples(model, examples, extras, found, error);
    if (code || examples->x.rows == 0)
        model_abandon(model);
    return code;
}

static void count_loss(saew_model *model, struct loss_sums sums, uint64_t examples)
{
    struct counters *counters = &model->counters;
    monitor_add(&counters->monitor, sums, examples,
                running_constant_rarity(&counters->constant, model->settings.loss));
    counters->loss_sum += sums.predictions;
    counters->loss_weight += sums.weight;
}

/* A row's weight in the mean losses. An outlier among the first rows is only known later, and the
 * sums, which are then nearly its own, are cut down in its place. */
static double counted_weight(struct counters *counters, const struct row_batch *rows, size_t row)
{
    struct peaks *peaks = &counters->row_weights;
    const bool was_early = isinf(peaks_limit(peaks));
    const double weight = peaks_cut(peaks, rows->weight ? rows->weight[row] : 1);
    if (was_early && peaks->size[0] > peaks_limit(peaks) && weight < peaks_limit(peaks)) {
        const double share = peaks_limit(peaks) / peaks->size[0];
        counters->loss_sum *= share;
        counters->loss_weight *= share;
        struct loss_sums *open = &counters->monitor.open;
        *open = (struct loss_sums){share * open->weight, share * open->predictions,
                                   share * open->estimate, share * open->constant};
    }
    return weight * (rows->copies ? rows->copies[row] : 1);
}

static void update_classes(saew_model *model)
{
    const struct pending *pending = &model->pending;
    const double *place = model->class_place.bytes;
    struct learner_gradient gradient = pending->gradient;
    for (size_t k = 0; k < pending->class_count; k++) {
        affine_update(multiclass_learner(model->engine.row_learner, (size_t)place[k]), gradient,
                      pending->class_intercept[k]);
        gradient.value += gradient.size;
    }
}

static void commit_gradient(saew_model *model)
{
    const struct pending *pending = &model->pending;
    struct counters *counters = &model->counters;
    const uint64_t lag = pending->gradient.lag;
    const double count = (double)pending->gradient.count;
    model->engine.input = INPUT_GRADIENTS;
    model->class_count = model->classes.count;
    if (model_has_classes(model))
        multiclass_begin(model->engine.row_learner, model->class_count);
    counters->step += pending->gradient.count;
    counters->stale += lag > 0;
    evictor_warm(&model->evictor, pending->gradient.slot, pending->gradient.size);
    if (pending->too_old) {
        counters->ignored++;
        return;
    }
    if (!pending->count_only && model_has_classes(model))
        update_classes(model);
    else if (!pending->count_only)
        affine_update(&model->engine.affine, pending->gradient, pending->intercept);
    counters->gradients++;
    counters->last_lag = lag;
    counters->largest_lag = lag > counters->largest_lag ? lag : counters->largest_lag;
    counters->lag_sum += (double)lag;
    if (!isnan(pending->loss_sum))
        count_loss(model, (struct loss_sums){count, pending->loss_sum, NAN, NAN},
                   pending->gradient.count);
}

static void count_row(saew_model *model, const struct row_batch *rows, size_t row, double margin)
{
    const struct loss loss = model->settings.loss;
    const double label = rows->label[row], weight = counted_weight(&model->counters, rows, row);
    if (weight == 0)
        return;
    const double estimate = rows->estimate_margin[row];
    const double constant = running_constant_learn(&model->counters.constant, loss, label,
                                                   row_offset(rows, row), weight);
    const struct loss_sums sums = {
        .weight = weight,
        .predictions = weight * loss_value(loss, margin, label),
        .estimate = isnan(estimate) ? NAN : weight * loss_value(loss, estimate, label),
        .constant = weight * constant};
    count_loss(model, sums, 1);
}

static void commit_examples(saew_model *model, double *prediction)
{
    struct row_batch slice = work_slice(model, &model->pending.rows, model->pending.rows_done);
    const struct row_batch *rows = &slice;
    prediction = prediction ? prediction + model->pending.rows_done : NULL;
    model->pending.rows_done += rows->count;
    evictor_warm(&model->evictor, rows->slot + rows->start[0],
                 rows->start[rows->count] - rows->start[0]);
    const struct loss loss = model->settings.loss;
    double *margin = model->margin.bytes;
    slice.estimate_margin = margin + rows->count;
    for (size_t row = 0; row < rows->count; row++)
        slice.estimate_margin[row] = NAN;
    model->engine.row_learner->ops->learn(model->engine.row_learner, rows, margin);
    if (model->pending.served) {
        memcpy(margin, model->pending.served, rows->count * sizeof *margin);
        model->pending.served += rows->count;
    }
    model->counters.step += rows->count;
    if (model_has_classes(model))
        model->class_count = multiclass_begun(model->engine.row_learner);
    for (size_t row = 0; row < rows->count; row++) {
        count_row(model, rows, row, margin[row]);
        if (prediction)
            prediction[row] = model_has_classes(model)
                                  ? multiclass_predictions(model->engine.row_learner)[row]
                                  : loss_prediction(loss, margin[row]);
    }
}

/* The intercept tells one estimate from another. */
static void commit_refit(saew_model *model)
{
    struct row_learner *learner = model->engine.row_learner;
    double before = 0, after = 0;
    model_output_estimate(model, 0, &before);
    learner->ops->apply_refit(learner, model->pending.refit, model->pending.refit_size);
    model_output_estimate(model, 0, &after);
    if (after != before)
        monitor_replace_estimate(&model->counters.monitor);
    if (model->settings.cross)
        cross_refit_commit(model);
}

bool model_commit_slice(saew_model *model, double *prediction)
{
    struct pending *pending = &model->pending;
    waiting_commit(&model->waiting);
    if (pending->engine.input) {
        engine_free(&model->engine);
        model->engine = pending->engine;
        pending->engine = (struct engine){0};
    }
    if (pending->kind == PENDING_GRADIENT)
        commit_gradient(model);
    else if (pending->kind == PENDING_EXAMPLES)
        commit_examples(model, prediction);
    else if (pending->kind == PENDING_REFIT)
        commit_refit(model);
    model->published.current &= pending->kind == PENDING_NOTHING;
    const bool rows_left =
        pending->kind == PENDING_EXAMPLES && pending->rows_done < pending->rows.count;
    if (pending->kind == PENDING_EVICTIONS) {
        budget_evict(model);
    } else if (!rows_left && pending->kind != PENDING_REFIT && pending->kind != PENDING_NOTHING) {
        budget_commit(model);
        pending->kind = PENDING_EVICTIONS;
    }
    pending->begun = rows_left || evictor_is_sweeping(&model->evictor);
    if (pending->begun)
        return false;
    pending->kind = PENDING_NOTHING;
    pending->rows_done = 0;
    model_trim(model);
    return true;
}

void model_commit(saew_model *model, double *prediction)
{
    while (!model_commit_slice(model, prediction))
        continue;
}

void model_abandon(saew_model *model)
{
    waiting_abandon(&model->waiting);
    if (model->pending.kind == PENDING_NOTHING)
        return;
    engine_free(&model->pending.engine);
    evictor_abandon(&model->evictor, &model->table);
    map_truncate(&model->table, model->pending.slots_before);
    map_truncate(&model->classes, model->class_count);
    if (model->class_count)
        multiclass_reserve(model->engine.row_learner, model->class_count, NULL);
    model->pending.kind = PENDING_NOTHING;
    model_trim(model);
}

int saew_model_gradient(saew_model *model, const saew_vector *gradient, uint64_t count,
                        uint64_t version, saew_error *error)
{
    const int code = model_prepare_gradient(model, gradient, NULL, count, version, NAN, error);
    if (!code)
        model_commit(model, NULL);
    return code;
}

int saew_model_examples(saew_model *model, const saew_examples *examples, double *prediction,
                        saew_error *error)
{
    return saew_model_examples_with(model, examples, NULL, prediction, error);
}

int saew_model_examples_with(saew_model *model, const saew_examples *examples,
                             const saew_extras *extras, double *prediction, saew_error *error)
{
    const int code = model_prepare_examples(model, examples, extras, error);
    if (!code)
        model_commit(model, prediction);
    return code;
}
