#include "products.h"

#include "base/error.h"
#include "clients/records/text/number.h"

static int list_crosses(struct products *products, json_t *exported, bool by_index,
                        saew_error *error)
{
    json_t *factors = json_object_get(exported, "factors");
    saew_name *name = products->name.bytes;
    uint64_t *index = products->index.bytes;
    size_t size = 0;
    for (void *at = json_object_iter(factors); at; at = json_object_iter_next(factors, at)) {
        saew_name *own = name + size;
        own[0] = (saew_name){json_object_iter_key(at), json_object_iter_key_len(at)};
        bool valid = !json_unpack(json_object_iter_value(at), "[s%s%!]", &own[1].text,
                                  &own[1].length, &own[2].text, &own[2].length);
        for (const size_t end = size + 3; size < end; size++)
            valid = valid && (!by_index || index_parse(name[size], &index[size]));
        if (!valid)
            return error_set(error, SAEW_INVALID, "the factors of '%s' are not two features",
                             own->text);
    }
    products->listed = (saew_vector){.size = size, .index = index, .name = name};
    return SAEW_OK;
}

static void list_inputs(struct products *products, json_t *exported)
{
    json_t *weights = json_object_get(exported, "weights");
    saew_name *input = products->input.bytes;
    size_t size = 0;
    for (void *at = json_object_iter(weights); at; at = json_object_iter_next(weights, at)) {
        const saew_name name = {json_object_iter_key(at), json_object_iter_key_len(at)};
        if (!json_object_getn(json_object_get(exported, "factors"), name.text, name.length))
            input[size++] = name;
    }
    for (size_t at = 0; at < products->listed.size; at++)
        if (at % 3)
            input[size++] = products->listed.name[at];
    products->inputs = (saew_vector){.size = size, .name = input};
}

int products_load(struct products *products, json_t *exported, bool by_index, saew_error *error)
{
    const json_t *factors = json_object_get(exported, "factors");
    if (factors && !json_is_object(factors))
        return error_set(error, SAEW_INVALID, "'factors' is not an object");
    const size_t size = 3 * json_object_size(factors);
    const size_t inputs = size + json_object_size(json_object_get(exported, "weights"));
    if (!size)
        return SAEW_OK;
    if (!block_reserve(&products->name, size, sizeof(saew_name)) ||
        !block_reserve(&products->index, size, sizeof(uint64_t)) ||
        !block_reserve(&products->input, inputs, sizeof(saew_name)))
        return error_no_memory(error);
    if (list_crosses(products, exported, by_index, error))
        return SAEW_INVALID;
    list_inputs(products, exported);
    return SAEW_OK;
}

void products_free(struct products *products)
{
    block_free(&products->name);
    block_free(&products->index);
    block_free(&products->input);
}
