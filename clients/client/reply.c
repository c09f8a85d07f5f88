#include "reply.h"

#include <math.h>

#include "base/error.h"

static uint64_t integer_field(const msgpack_object *map, const char *field)
{
    uint64_t value = 0;
    const msgpack_object *object = wire_find(map, field);
    return object && !wire_read_integer(object, field, &value, NULL) ? value : 0;
}

static double real_field(const msgpack_object *map, const char *field, double otherwise)
{
    double value = 0;
    const msgpack_object *object = wire_find(map, field);
    return object && !wire_read_real(object, field, &value, NULL) ? value : otherwise;
}

/* A terminated copy, or NULL with no memory. */
static const char *text_field(struct wire_reader *reader, const msgpack_object *map,
                              const char *field)
{
    saew_name text = {0};
    const msgpack_object *object = wire_find(map, field);
    if (!object || wire_read_text(object, field, &text, NULL))
        return "";
    char *copy = wire_allocate(reader, text.length + 1, 1);
    if (copy) {
        memcpy(copy, text.text, text.length);
        copy[text.length] = '\0';
    }
    return copy;
}

static int read_predictions(struct wire_reader *reader, const msgpack_object *map,
                            saew_reply *reply, saew_error *error)
{
    int code = wire_read_reals(reader, wire_find(map, "prediction"), "prediction",
                               &reply->vector.value, &reply->vector.size, error);
    if (code || !wire_find(map, "probabilities"))
        return code;
    size_t size = 0;
    code = wire_read_names(reader, wire_find(map, "classes"), "classes", &reply->classes.name,
                           &reply->classes.count, error);
    if (!code)
        code = wire_read_reals(reader, wire_find(map, "probabilities"), "probabilities",
                               &reply->probabilities, &size, error);
    if (!code && size != reply->vector.size * reply->classes.count)
        return error_set(error, SAEW_MALFORMED,
                         "the daemon sent the wrong number of probabilities");
    return code;
}

/* A point has all its coordinates in each class, and an estimate has `sizes`. */
static int read_with_classes(struct wire_reader *reader, const msgpack_object *map,
                             saew_reply *reply, saew_error *error)
{
    const saew_classes *classes = &reply->classes;
    int code = wire_read_classes(reader, map, &reply->classes, error);
    if (!code)
        code = wire_read_class_vector(reader, map, classes->size ? 1 : classes->count,
                                      &reply->vector, error);
    size_t left = reply->vector.size;
    for (size_t k = 0; !code && classes->size && k < classes->count; left -= classes->size[k++])
        if (classes->size[k] > left)
            return error_set(error, SAEW_MALFORMED,
                             "the daemon sent sizes that pass the estimate's");
    return code;
}

int reply_read(struct wire_reader *reader, const msgpack_object *map, saew_reply *reply,
               saew_error *error)
{
    *reply = (saew_reply){.version = integer_field(map, "version"),
                          .step = integer_field(map, "step"),
                          .session = integer_field(map, "session"),
                          .radius = real_field(map, "radius", 0),
                          .intercept = real_field(map, "intercept", 0),
                          .tau = real_field(map, "tau", NAN),
                          .recent_loss = real_field(map, "recent_loss", NAN),
                          .model = text_field(reader, map, "model"),
                          .loss = text_field(reader, map, "loss"),
                          .link = text_field(reader, map, "link"),
                          .schema = text_field(reader, map, "schema"),
                          .dropped = wire_find(map, "dropped") != NULL};
    if (!reply->model || !reply->loss || !reply->link || !reply->schema)
        return error_no_memory(error);
    const msgpack_object *factors = wire_find(map, "factors");
    const int code = factors
                         ? wire_read_coordinates(reader, wire_find(factors, "index"),
                                                 wire_find(factors, "name"), &reply->factors, error)
                         : SAEW_OK;
    if (code)
        return code;
    if (wire_find(map, "prediction"))
        return read_predictions(reader, map, reply, error);
    if (wire_find(map, "classes"))
        return read_with_classes(reader, map, reply, error);
    const msgpack_object *value = wire_find(map, "value");
    if (!value)
        return SAEW_OK;
    return wire_read_vector_fields(reader, wire_find(map, "index"), wire_find(map, "name"), value,
                                   &reply->vector, error);
}
