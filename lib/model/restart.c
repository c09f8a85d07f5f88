/* Taking over from another learner, whose gradients cannot be learned again. */
#include <stdlib.h>

#include "base/error.h"
#include "model/model.h"

uint32_t model_learner(const saew_model *model)
{
    return model->schedule_layout;
}

void model_count_only(saew_model *model)
{
    model->pending.count_only = true;
}

/* A feature that the model has evicted since is left out. */
static bool gather(struct sparse_buffer *start, const uint32_t *slot, const double *value,
                   size_t size)
{
    if (!sparse_reserve(start, size))
        return false;
    for (size_t i = 0; i < size; i++)
        if (slot[i] != MAP_ABSENT)
            sparse_append(start, slot[i], value[i]);
    return true;
}

static bool fits(const saew_model *model, const saew_vector *weights, const saew_classes *classes)
{
    size_t left = weights->size;
    for (size_t k = 0; k < classes->count; k++) {
        if (!classes->size || classes->size[k] > left)
            return false;
        left -= classes->size[k];
    }
    return model->engine.input == INPUT_GRADIENTS && classes->count == model->class_count;
}

int model_restart(saew_model *model, const saew_vector *weights, double intercept,
                  const saew_classes *classes, saew_error *error)
{
    if (!fits(model, weights, classes))
        return error_set(error, SAEW_CONFLICT, "the estimate is not one of this model");
    const size_t outputs = model_outputs(model);
    struct settings *warm = calloc(outputs + 1, sizeof *warm);
    uint32_t *slot = calloc(weights->size + 1, sizeof *slot);
    bool good = warm && slot;
    if (good && weights->size)
        map_find(&model->table, weights, slot);
    for (size_t k = 0, first = 0; good && k < outputs; k++) {
        const size_t size = classes->count ? classes->size[k] : weights->size;
        warm[k] = model->settings;
        warm[k].slots = model->table.count;
        warm[k].start = (struct sparse_buffer){0};
        warm[k].start_intercept = classes->count ? classes->intercept[k] : intercept;
        good = !size || gather(&warm[k].start, slot + first, weights->value + first, size);
        first += size;
    }
    good = good && model_start_from(model, warm);
    model->published.current = false;
    for (size_t k = 0; warm && k < outputs; k++)
        sparse_free(&warm[k].start);
    free(warm);
    free(slot);
    return good ? SAEW_OK : error_no_memory(error);
}
