#include "model/factors.h"

#include "base/error.h"

static int add_listed(saew_model *model, const saew_vector *listed, uint32_t *slot,
                      saew_error *error)
{
    const struct table_room room = {.slots = model->limits.coordinates,
                                    .name_bytes = model->limits.name_bytes};
    const int code = table_add(&model->table, listed, slot, room, error);
    if (code)
        return code;
    struct cross_set *crosses = &model->crosses;
    if (!cross_set_reserve(crosses, listed->size / 3, model->table.count))
        return error_no_memory(error);
    for (size_t at = 0; at < listed->size; at += 3)
        cross_set_add(crosses, (struct cross){slot[at], slot[at + 1], slot[at + 2]});
    cross_set_fix(crosses, crosses->count);
    cross_set_link(crosses);
    if (3 * crosses->count < listed->size)
        return error_set(error, SAEW_INVALID, "a cross comes twice");
    for (size_t at = 0; at < listed->size; at++)
        if (at % 3 && cross_set_know(crosses, slot[at]))
            return error_set(error, SAEW_INVALID, "a factor is itself a cross");
    return SAEW_OK;
}

int factors_start(saew_model *model, const saew_option *options, size_t count, saew_error *error)
{
    while (count && strcmp(options[count - 1].name, MODEL_FACTORS_OPTION) != 0)
        count--;
    if (!count)
        return SAEW_OK;
    const saew_vector *listed = options[count - 1].vector;
    if (!listed || listed->size % 3)
        return error_set(error, SAEW_INVALID,
                         "factors must list three features for each cross: it and its factors");
    if (model_has_classes(model))
        return error_set(error, SAEW_INVALID, "factors is not for the multinomial loss");
    struct block slot = {0};
    const int code = block_reserve(&slot, listed->size, sizeof(uint32_t))
                         ? add_listed(model, listed, slot.bytes, error)
                         : error_no_memory(error);
    block_free(&slot);
    model->settings.slots = model->table.count;
    return code ? error_wrap(error, code, MODEL_FACTORS_OPTION) : SAEW_OK;
}
