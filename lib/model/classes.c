/* The classes of a multinomial model: from the labels and names of its input to their places. */
#include <stdio.h>

#include "base/error.h"
#include "model/model.h"

bool model_has_classes(const saew_model *model)
{
    return loss_entry(model->settings.loss)->many_classes;
}

size_t model_class_count(const saew_model *model)
{
    return model->class_count;
}

saew_name model_class_name(const saew_model *model, size_t place)
{
    return map_name(&model->classes, (uint32_t)place);
}

static int stage_class(saew_model *model, saew_name name, size_t item, saew_error *error)
{
    uint32_t place = map_find_name(&model->classes, name);
    if (place == MAP_ABSENT && model->classes.count == MODEL_MOST_CLASSES)
        return error_set(error, SAEW_LIMIT, "the model would pass the limit of %d classes",
                         MODEL_MOST_CLASSES);
    if (place == MAP_ABSENT) {
        const struct table_room room = {.slots = MODEL_MOST_CLASSES,
                                        .name_bytes = model->limits.name_bytes};
        const int code = table_add(&model->classes, &(saew_vector){.size = 1, .name = &name},
                                   &place, room, error);
        if (code)
            return code == SAEW_NO_MEMORY ? code : error_wrap(error, code, "a new class");
    }
    ((double *)model->class_place.bytes)[item] = place;
    return SAEW_OK;
}

int classes_stage_labels(saew_model *model, const saew_examples *examples,
                         const saew_extras *extras, saew_error *error)
{
    if (!block_reserve(&model->class_place, examples->x.rows, sizeof(double)))
        return error_no_memory(error);
    int code = SAEW_OK;
    for (size_t row = 0; !code && row < examples->x.rows; row++) {
        const double label = examples->y[row];
        if (extras->classes && (label < 0 || label >= (double)extras->class_count))
            return error_set(error, SAEW_INVALID,
                             "y[%zu] is %g: it must be a place in classes, from 0", row, label);
        char digits[sizeof "-9007199254740992"];
        const saew_name name =
            extras->classes ? extras->classes[(size_t)label]
                            : (saew_name){digits, (size_t)snprintf(digits, sizeof digits, "%lld",
                                                                   (long long)label)};
        code = stage_class(model, name, row, error);
    }
    return code;
}

int classes_stage_list(saew_model *model, const saew_classes *classes, saew_error *error)
{
    if (!block_reserve(&model->class_place, classes->count, sizeof(double)))
        return error_no_memory(error);
    bool listed[MODEL_MOST_CLASSES] = {0};
    for (size_t item = 0; item < classes->count; item++) {
        const int code = stage_class(model, classes->name[item], item, error);
        if (code)
            return code;
        const size_t place = (size_t)((const double *)model->class_place.bytes)[item];
        if (listed[place])
            return error_set(error, SAEW_INVALID, "classes[%zu] comes twice", item);
        listed[place] = true;
    }
    return SAEW_OK;
}

const saew_name *classes_names(saew_model *model)
{
    if (!block_reserve(&model->class_name, model->class_count, sizeof(saew_name)))
        return NULL;
    saew_name *name = model->class_name.bytes;
    for (uint32_t place = 0; place < model->class_count; place++)
        name[place] = map_name(&model->classes, place);
    return name;
}
