/* Reading a model: its estimate, its predictions and its point. Only scratch space changes. */
#include <stdlib.h>

#include "base/error.h"
#include "ensemble/row.h"
#include "loss/softmax.h"
#include "loss/validate.h"
#include "model/detail.h"
#include "model/weight.h"

static bool publish_output(saew_model *model, uint32_t output)
{
    struct published *published = &model->published;
    const struct sparse raw =
        model_output_estimate(model, output, (double *)published->intercept.bytes + output);
    if (!block_reserve(&published->entry, published->size + raw.size, sizeof(struct weight)))
        return false;
    struct weight *entry = (struct weight *)published->entry.bytes + published->size;
    size_t size = 0;
    for (size_t i = 0; i < raw.size; i++) {
        const uint32_t slot = sparse_slot(raw, i);
        if (raw.value[i] != 0)
            entry[size++] =
                (struct weight){model->table.named ? slot : map_indices(&model->table)[slot],
                                raw.value[i], slot, output};
    }
    if (!weights_sort(entry, size))
        return false;
    ((uint64_t *)published->output_size.bytes)[output] = size;
    published->size += size;
    return true;
}

static bool publish(saew_model *model)
{
    struct published *published = &model->published;
    if (published->current)
        return true;
    const size_t outputs = model_outputs(model);
    if (!block_reserve(&published->intercept, outputs, sizeof(double)) ||
        !block_reserve(&published->output_size, outputs, sizeof(uint64_t)))
        return false;
    published->size = 0;
    for (uint32_t output = 0; output < outputs; output++)
        if (!publish_output(model, output))
            return false;
    map_free(&published->places);
    published->current = true;
    published->detailed = false;
    return true;
}

static double published_intercept(const saew_model *model, size_t output)
{
    return ((const double *)model->published.intercept.bytes)[output];
}

int saew_model_classes(saew_model *model, saew_classes *classes, saew_error *error)
{
    *classes = (saew_classes){0};
    if (!model->class_count)
        return SAEW_OK;
    const saew_name *name = classes_names(model);
    if (!name || !publish(model))
        return error_no_memory(error);
    *classes = (saew_classes){model->class_count, name, model->published.intercept.bytes,
                              model->published.output_size.bytes};
    return SAEW_OK;
}

int saew_model_estimate(saew_model *model, saew_vector *weights, double *intercept,
                        saew_error *error)
{
    struct published *published = &model->published;
    const bool named = model->table.count && model->table.named;
    if (!publish(model) || !block_reserve(&published->value, published->size, sizeof(double)) ||
        !block_reserve(&published->key, published->size,
                       named ? sizeof(saew_name) : sizeof(uint64_t)))
        return error_no_memory(error);
    const struct weight *entry = published->entry.bytes;
    double *value = published->value.bytes;
    uint64_t *index = named ? NULL : published->key.bytes;
    saew_name *name = named ? published->key.bytes : NULL;
    for (size_t i = 0; i < published->size; i++) {
        value[i] = entry[i].value;
        if (named)
            name[i] = map_name(&model->table, entry[i].slot);
        else
            index[i] = entry[i].order;
    }
    *weights = (saew_vector){published->size, value, index, name};
    if (intercept)
        *intercept = model_has_classes(model) ? 0 : published_intercept(model, 0);
    return SAEW_OK;
}

/* Comes after saew_model_estimate, which leaves the values. */
static bool publish_detail(saew_model *model)
{
    struct published *published = &model->published;
    if (published->detailed)
        return true;
    uint32_t *slot = calloc(published->size + 1, sizeof *slot);
    if (slot && block_reserve(&published->detail, 3 * published->size, sizeof(double))) {
        for (size_t i = 0; i < published->size; i++)
            slot[i] = ((const struct weight *)published->entry.bytes)[i].slot;
        const struct sparse weights = {published->size, slot, published->value.bytes};
        published->detailed =
            detail_compute(model, weights, published->output_size.bytes, published->detail.bytes);
    }
    free(slot);
    return published->detailed;
}

int saew_model_estimate_with(saew_model *model, saew_vector *weights, double *intercept,
                             saew_detail *detail, saew_error *error)
{
    const int code = saew_model_estimate(model, weights, intercept, error);
    if (code || !detail)
        return code;
    if (!publish_detail(model))
        return error_no_memory(error);
    const double *low = model->published.detail.bytes;
    *detail = (saew_detail){low, low + weights->size, low + 2 * weights->size};
    return SAEW_OK;
}

static uint64_t entry_key(size_t output, uint32_t slot)
{
    return (uint64_t)output << 32 | slot;
}

/* The estimate's weight for a slot, once publish_by_slot has passed. */
static double weight_of(const struct published *published, size_t output, uint32_t slot)
{
    const uint32_t place = map_find_index(&published->places, entry_key(output, slot));
    return place == MAP_ABSENT ? 0 : ((const struct weight *)published->entry.bytes)[place].value;
}

static bool publish_by_slot(saew_model *model)
{
    struct published *published = &model->published;
    if (!publish(model))
        return false;
    const struct weight *entry = published->entry.bytes;
    for (size_t i = published->places.count; i < published->size; i++)
        if (map_add_index(&published->places, entry_key(entry[i].output, entry[i].slot)) ==
            MAP_ABSENT)
            return false;
    return true;
}

int saew_model_factors(saew_model *model, saew_vector *factors, saew_error *error)
{
    const struct cross_set *crosses = &model->crosses;
    const struct map *table = &model->table;
    *factors = (saew_vector){0};
    if (!crosses->count)
        return SAEW_OK;
    if (!publish_by_slot(model) ||
        !block_reserve(&model->factor_key, 3 * crosses->count, sizeof(saew_name)))
        return error_no_memory(error);
    saew_name *name = model->factor_key.bytes;
    uint64_t *index = model->factor_key.bytes;
    size_t size = 0;
    for (size_t k = 0; k < crosses->count; k++) {
        const struct cross cross = cross_set_list(crosses)[k];
        const uint32_t slot[] = {cross.slot, cross.left, cross.right};
        if (weight_of(&model->published, 0, cross.slot) == 0)
            continue;
        for (size_t i = 0; i < 3; i++, size++)
            if (table->named)
                name[size] = map_name(table, slot[i]);
            else
                index[size] = map_indices(table)[slot[i]];
    }
    *factors = table->named ? (saew_vector){.size = size, .name = name}
                            : (saew_vector){.size = size, .index = index};
    return SAEW_OK;
}

static double estimate_margin(const saew_model *model, const struct row_batch *rows, size_t row,
                              size_t output)
{
    double margin = row_offset(rows, row) + published_intercept(model, output);
    for (size_t at = rows->start[row]; at < rows->start[row + 1]; at++)
        margin += weight_of(&model->published, output, rows->slot[at]) * rows->value[at];
    return margin;
}

static bool predict_margins(saew_model *model, const struct row_batch *rows, double *margin)
{
    struct row_learner *learner = model->engine.row_learner;
    if (learner && learner->ops->predict)
        return learner->ops->predict(learner, rows, margin);
    if (!publish_by_slot(model))
        return false;
    for (size_t row = 0; row < rows->count; row++)
        margin[row] = estimate_margin(model, rows, row, 0);
    return true;
}

static bool predict_classes(saew_model *model, const struct row_batch *rows, double *prediction,
                            double *probabilities)
{
    const size_t classes = model->class_count;
    if (!publish_by_slot(model) || !block_reserve(&model->margin, classes, sizeof(double)))
        return false;
    for (size_t row = 0; row < rows->count; row++) {
        double *margin = probabilities ? probabilities + row * classes : model->margin.bytes;
        for (size_t k = 0; k < classes; k++)
            margin[k] = estimate_margin(model, rows, row, k);
        prediction[row] = (double)softmax_likeliest(margin, classes);
        softmax(margin, classes);
    }
    return true;
}

int saew_model_predict(saew_model *model, const saew_matrix *x, double *prediction,
                       saew_error *error)
{
    return saew_model_predict_with(model, x, NULL, prediction, NULL, error);
}

static int stage_query(saew_model *model, const saew_matrix *x, const double *offset,
                       struct row_batch *rows, saew_error *error)
{
    if (check_offsets_and_counts(offset, NULL, x->rows, error))
        return SAEW_INVALID;
    const int code = stage_matrix(&model->query_stage, &model->table, NULL, x, rows, error);
    if (code)
        return code == SAEW_NO_MEMORY ? code : error_wrap(error, code, "x");
    if (!cross_set_multiply(&model->crosses, rows, &model->query_crossed))
        return error_no_memory(error);
    rows->offset = offset;
    return SAEW_OK;
}

int model_margins(saew_model *model, const saew_matrix *x, const double *offset, double *margin,
                  saew_error *error)
{
    struct row_batch rows = {0};
    int code = stage_query(model, x, offset, &rows, error);
    if (!code && !predict_margins(model, &rows, margin))
        code = error_no_memory(error);
    model_trim(model);
    return code;
}

int saew_model_predict_with(saew_model *model, const saew_matrix *x, const double *offset,
                            double *prediction, double *probabilities, saew_error *error)
{
    if (!model_has_classes(model)) {
        const int code = model_margins(model, x, offset, prediction, error);
        for (size_t row = 0; !code && row < x->rows; row++)
            prediction[row] =
                link_prediction(model->settings.link, model->settings.loss, prediction[row]);
        return code;
    }
    if (offset || !model->class_count)
        return error_set(error, SAEW_INVALID,
                         offset ? NO_OFFSET_RULE : "this model has no classes yet");
    struct row_batch rows = {0};
    int code = stage_query(model, x, NULL, &rows, error);
    if (!code && !predict_classes(model, &rows, prediction, probabilities))
        code = error_no_memory(error);
    model_trim(model);
    return code;
}

/* Whether the coordinates asked for are slots 0, 1, 2..., and so need no look-up. */
static bool in_slot_order(const saew_model *model, const saew_vector *at)
{
    return at ? !at->index && !at->name && at->size <= model->table.identical
              : !model_is_full(model);
}

int model_check_point(saew_model *model, const saew_vector *at, saew_error *error)
{
    const size_t size = at ? at->size : model->table.count;
    const size_t values = model_has_classes(model) ? (size + 1) * model->class_count : size;
    if (!block_reserve(&model->point_value, values, sizeof(double)) ||
        (!in_slot_order(model, at) && !block_reserve(&model->point_slot, size, sizeof(uint32_t))) ||
        (!at && (model->table.named || model_is_full(model)) &&
         !block_reserve(&model->point_name, size, sizeof(saew_name))))
        return error_no_memory(error);
    return !at || in_slot_order(model, at)
               ? SAEW_OK
               : table_find(&model->table, at, model->point_slot.bytes, error);
}

/* The learner is asked for the runs between absent slots, which read as 0. */
static void read_slots(const struct affine *affine, const uint32_t *slot, size_t size,
                       double *value)
{
    if (!slot)
        affine_point(affine, NULL, size, value);
    for (size_t first = 0, end = 0; slot && first < size; first = ++end) {
        while (end < size && slot[end] != MAP_ABSENT)
            end++;
        if (end > first)
            affine_point(affine, slot + first, end - first, value + first);
        if (end < size)
            value[end] = 0;
    }
}

/* Lists the slots that are not vacant, and their keys. */
static saew_vector present_coordinates(saew_model *model)
{
    const struct map *table = &model->table;
    uint64_t *index = table->named ? NULL : model->point_name.bytes;
    saew_name *name = table->named ? model->point_name.bytes : NULL;
    size_t size = 0;
    for (uint32_t slot = 0; slot < table->count; slot++) {
        if (map_is_vacant(table, slot))
            continue;
        if (table->named)
            name[size] = map_name(table, slot);
        else
            index[size] = map_indices(table)[slot];
        ((uint32_t *)model->point_slot.bytes)[size++] = slot;
    }
    return (saew_vector){.size = size, .index = index, .name = name};
}

static saew_vector all_coordinates(saew_model *model)
{
    if (model_is_full(model))
        return present_coordinates(model);
    static const uint64_t NONE = 0;
    const struct map *table = &model->table;
    if (!table->count || !table->named)
        return (saew_vector){.size = table->count,
                             .index = table->count ? map_indices(table) : &NONE};
    saew_name *name = model->point_name.bytes;
    for (uint32_t slot = 0; slot < table->count; slot++)
        name[slot] = map_name(table, slot);
    return (saew_vector){.size = table->count, .name = name};
}

/* A model fed with examples takes no gradients, so it answers with its estimate. */
int saew_model_point(saew_model *model, const saew_vector *at, saew_vector *point,
                     saew_error *error)
{
    if (model_has_classes(model))
        return error_set(error, SAEW_CONFLICT, "the point of a multinomial model has classes");
    const int code = model_check_point(model, at, error);
    if (code)
        return code;
    if (model->engine.row_learner && !publish_by_slot(model))
        return error_no_memory(error);
    const uint32_t *slot = in_slot_order(model, at) ? NULL : model->point_slot.bytes;
    double *value = model->point_value.bytes;
    *point = at ? *at : all_coordinates(model);
    point->value = value;
    if (model->engine.row_learner)
        for (size_t i = 0; i < point->size; i++)
            value[i] = weight_of(&model->published, 0, slot ? slot[i] : (uint32_t)i);
    else
        read_slots(&model->engine.affine, slot, point->size, value);
    return SAEW_OK;
}

int model_class_point(saew_model *model, const saew_vector *at, saew_vector *point,
                      saew_classes *classes, saew_error *error)
{
    const int code = model_check_point(model, at, error);
    if (code)
        return code;
    const uint32_t *slot = in_slot_order(model, at) ? NULL : model->point_slot.bytes;
    *point = at ? *at : all_coordinates(model);
    double *value = model->point_value.bytes, *intercept = value + point->size * model->class_count;
    point->value = value;
    for (size_t k = 0; k < model->class_count; k++) {
        const struct affine *affine = multiclass_learner(model->engine.row_learner, k);
        read_slots(affine, slot, point->size, value + k * point->size);
        intercept[k] = affine_point_intercept(affine);
    }
    *classes = (saew_classes){model->class_count, classes_names(model), intercept, NULL};
    return classes->name ? SAEW_OK : error_no_memory(error);
}

double model_point_intercept(saew_model *model)
{
    if (!model->engine.row_learner)
        return affine_point_intercept(&model->engine.affine);
    if (model->published.current)
        return published_intercept(model, 0);
    double intercept = 0;
    model_output_estimate(model, 0, &intercept);
    return intercept;
}
