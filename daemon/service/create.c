/* The op `create`: its fields become a model's options. */
#include "base/error.h"
#include "daemon/service/budget.h"
#include "daemon/service/ops.h"

/* Well above the number of options there are. */
#define MOST_OPTIONS 64

static int read_string(struct request *request, const msgpack_object *object, const char *field,
                       const char **string)
{
    saew_name text;
    if (wire_read_text(object, field, &text, request->error))
        return SAEW_INVALID;
    /* Names and values of options are short words, which this leaves as they are. */
    struct wire_quoted *copy = wire_allocate(&request->service->reader, 1, sizeof *copy);
    if (!copy)
        return error_no_memory(request->error);
    *copy = wire_quote(text);
    *string = copy->text;
    return SAEW_OK;
}

static bool lists_names(const msgpack_object *list)
{
    return list->type == MSGPACK_OBJECT_ARRAY && list->via.array.size > 0 &&
           list->via.array.ptr[0].type == MSGPACK_OBJECT_STR;
}

static int read_vector_map(struct request *request, const msgpack_object *map, saew_vector *vector)
{
    struct wire_reader *reader = &request->service->reader;
    struct fields fields;
    fields_collect(&fields, map);
    if (fields_check(&fields, WITH(INDEX) | WITH(NAME) | WITH(VALUE), request->error))
        return SAEW_INVALID;
    if (fields.at[FIELD_VALUE])
        return wire_read_vector(reader, map, vector, request->error);
    return wire_read_coordinates(reader, fields.at[FIELD_INDEX], fields.at[FIELD_NAME], vector,
                                 request->error);
}

/* A map is a vector's fields. A bare list is coordinates for `keep`, and else dense values. */
static int read_vector(struct request *request, const msgpack_object *object, saew_option *option)
{
    struct wire_reader *reader = &request->service->reader;
    saew_error *error = request->error;
    saew_vector *vector = wire_allocate(reader, 1, sizeof *vector);
    if (!vector)
        return error_no_memory(error);
    *vector = (saew_vector){0};
    option->vector = vector;
    if (object->type == MSGPACK_OBJECT_MAP) {
        const int code = read_vector_map(request, object, vector);
        return code ? error_wrap(error, code, "%s", option->name) : SAEW_OK;
    }
    if (strcmp(option->name, "keep") != 0)
        return wire_read_reals(reader, object, option->name, &vector->value, &vector->size, error);
    if (lists_names(object))
        return wire_read_names(reader, object, option->name, &vector->name, &vector->size, error);
    return wire_read_integers(reader, object, option->name, &vector->index, &vector->size, error);
}

static int read_value(struct request *request, const msgpack_object *value, saew_option *option)
{
    switch (value->type) {
    case MSGPACK_OBJECT_STR:
        return read_string(request, value, option->name, &option->text);
    case MSGPACK_OBJECT_BOOLEAN:
        option->number = value->via.boolean;
        return SAEW_OK;
    case MSGPACK_OBJECT_ARRAY:
    case MSGPACK_OBJECT_EXT:
    case MSGPACK_OBJECT_MAP:
        return read_vector(request, value, option);
    case MSGPACK_OBJECT_NIL:
        return error_set(request->error, SAEW_INVALID,
                         "%s: is nil; leave it out to get the default", option->name);
    default:
        return wire_read_real(value, option->name, &option->number, request->error);
    }
}

static int read_options(struct request *request, saew_option options[MOST_OPTIONS], size_t *count)
{
    const msgpack_object *const *at = request->fields.at;
    const msgpack_object_map map = request->map.via.map;
    if (map.size > MOST_OPTIONS)
        return error_set(request->error, SAEW_INVALID, "create has no use for %u fields", map.size);
    int code = SAEW_OK;
    for (uint32_t i = 0; i < map.size && !code; i++) {
        const msgpack_object *value = &map.ptr[i].val;
        if (value == at[FIELD_OP] || value == at[FIELD_MODEL] || value == at[FIELD_ID] ||
            value == at[FIELD_PACKED])
            continue;
        saew_option *option = &options[(*count)++];
        *option = (saew_option){.name = ""};
        code = read_string(request, &map.ptr[i].key, "a field's name", &option->name);
        if (!code)
            code = read_value(request, value, option);
    }
    return code;
}

static int add_model(struct request *request, const saew_option *options, size_t count)
{
    saew_model *model = NULL;
    int code = model_new(&model, options, count,
                         request_first_version(request, request->service->models.next_version),
                         budget_limits(request), request->error);
    if (code)
        return code;
    struct entry *entry = entry_new(model);
    if (!entry)
        return error_no_memory(request->error);
    if ((code = budget_install(request, request->model, entry)))
        return code;
    request->entry = entry;
    request_log(request, "created %s", entry->name);
    return SAEW_OK;
}

int handle_create(struct request *request)
{
    saew_option options[MOST_OPTIONS];
    size_t count = 0;
    int code = read_options(request, options, &count);
    if (code)
        return code;
    if (request->entry)
        code = model_same_options(request->entry->model, options, count, request->error);
    else
        code = add_model(request, options, count);
    if (code || !request->entry)
        return code;
    wire_put_bool(request->reply, "created", request->applied);
    wire_put_integer(request->reply, "version", saew_model_version(request->entry->model));
    wire_put_integer(request->reply, "step", saew_model_step(request->entry->model));
    return SAEW_OK;
}
