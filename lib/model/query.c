/* Reading a model: its estimate, its predictions and its point. Only scratch space changes. */
#include <stdlib.h>

#include "base/error.h"
#include "ensemble/row.h"
#include "loss/validate.h"
#include "model/model.h"

struct weight {
    uint64_t order; /* the index or, for a name, the slot */
    double value;
    uint32_t slot;
};

static int by_order(const void *a, const void *b)
{
    const uint64_t first = ((const struct weight *)a)->order;
    const uint64_t second = ((const struct weight *)b)->order;
    return (first > second) - (first < second);
}

static bool publish(saew_model *model)
{
    struct published *published = &model->published;
    if (published->current)
        return true;
    const struct sparse raw = engine_estimate(&model->engine, &published->intercept);
    if (!block_reserve(&published->entry, raw.size, sizeof(struct weight)))
        return false;
    struct weight *entry = published->entry.bytes;
    published->size = 0;
    for (size_t i = 0; i < raw.size; i++) {
        const uint32_t slot = sparse_slot(raw, i);
        if (raw.value[i] != 0)
            entry[published->size++] = (struct weight){
                model->table.named ? slot : map_indices(&model->table)[slot], raw.value[i], slot};
    }
    qsort(entry, published->size, sizeof *entry, by_order);
    map_free(&published->places);
    published->current = true;
    return true;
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
        *intercept = published->intercept;
    return SAEW_OK;
}

/* The estimate's weight for a slot, once publish_by_slot has passed. */
static double weight_of(const struct published *published, uint32_t slot)
{
    const uint32_t place = map_find_index(&published->places, slot);
    return place == MAP_ABSENT ? 0 : ((const struct weight *)published->entry.bytes)[place].value;
}

static bool publish_by_slot(saew_model *model)
{
    struct published *published = &model->published;
    if (!publish(model))
        return false;
    const struct weight *entry = published->entry.bytes;
    while (published->places.count < published->size)
        if (map_add_index(&published->places, entry[published->places.count].slot) == MAP_ABSENT)
            return false;
    return true;
}

static bool margins(saew_model *model, const struct row_batch *rows, double *margin)
{
    struct row_learner *learner = model->engine.row_learner;
    if (learner && learner->ops->predict)
        return learner->ops->predict(learner, rows, margin);
    if (!publish_by_slot(model))
        return false;
    for (size_t row = 0; row < rows->count; row++) {
        margin[row] = row_offset(rows, row) + model->published.intercept;
        for (size_t at = rows->start[row]; at < rows->start[row + 1]; at++)
            margin[row] += weight_of(&model->published, rows->slot[at]) * rows->value[at];
    }
    return true;
}

int saew_model_predict(saew_model *model, const saew_matrix *x, double *prediction,
                       saew_error *error)
{
    return saew_model_predict_with(model, x, NULL, prediction, error);
}

int saew_model_predict_with(saew_model *model, const saew_matrix *x, const double *offset,
                            double *prediction, saew_error *error)
{
    if (check_offsets_and_counts(offset, NULL, x->rows, error))
        return SAEW_INVALID;
    struct row_batch rows;
    int code = stage_matrix(&model->query_stage, &model->table, NULL, x, &rows, error);
    if (code && code != SAEW_NO_MEMORY)
        error_wrap(error, code, "x");
    rows.offset = offset;
    if (!code && !margins(model, &rows, prediction))
        code = error_no_memory(error);
    for (size_t row = 0; !code && row < rows.count; row++)
        prediction[row] = loss_prediction(model->settings.loss, prediction[row]);
    model_trim(model);
    return code;
}

/* Whether the coordinates asked for are slots 0, 1, 2..., and so need no look-up. */
static bool in_slot_order(const saew_model *model, const saew_vector *at)
{
    return !at || (!at->index && !at->name && at->size <= model->table.identical);
}

int model_check_point(saew_model *model, const saew_vector *at, saew_error *error)
{
    const size_t size = at ? at->size : model->table.count;
    if (!block_reserve(&model->point_value, size, sizeof(double)) ||
        (!in_slot_order(model, at) && !block_reserve(&model->point_slot, size, sizeof(uint32_t))) ||
        (!at && model->table.named && !block_reserve(&model->point_name, size, sizeof(saew_name))))
        return error_no_memory(error);
    return in_slot_order(model, at) ? SAEW_OK
                                    : table_find(&model->table, at, model->point_slot.bytes, error);
}

/* The learner is asked for the runs between absent slots, which read as 0. */
static void read_slots(const struct affine *affine, const uint32_t *slot, size_t size,
                       double *value)
{
    for (size_t first = 0, end = 0; first < size; first = ++end) {
        while (end < size && slot[end] != MAP_ABSENT)
            end++;
        if (end > first)
            affine_point(affine, slot + first, end - first, value + first);
        if (end < size)
            value[end] = 0;
    }
}

static saew_vector all_coordinates(saew_model *model)
{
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
            value[i] = weight_of(&model->published, slot ? slot[i] : (uint32_t)i);
    else if (slot)
        read_slots(&model->engine.affine, slot, point->size, value);
    else
        affine_point(&model->engine.affine, NULL, point->size, value);
    return SAEW_OK;
}

double model_point_intercept(saew_model *model)
{
    if (!model->engine.row_learner)
        return affine_point_intercept(&model->engine.affine);
    double intercept = model->published.intercept;
    if (!model->published.current)
        engine_estimate(&model->engine, &intercept);
    return intercept;
}
