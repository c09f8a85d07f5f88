/* The fields by which a multinomial model's estimates, points and gradients have many classes. */
#include "base/error.h"
#include "common/wire/wire.h"

int wire_read_classes(struct wire_reader *reader, const msgpack_object *map, saew_classes *classes,
                      saew_error *error)
{
    *classes = (saew_classes){0};
    size_t intercepts = 0;
    int code = wire_read_names(reader, wire_find(map, "classes"), "classes", &classes->name,
                               &classes->count, error);
    if (!code)
        code = wire_read_reals(reader, wire_find(map, "intercepts"), "intercepts",
                               &classes->intercept, &intercepts, error);
    size_t sizes = classes->count;
    if (!code && wire_find(map, "sizes"))
        code = wire_read_integers(reader, wire_find(map, "sizes"), "sizes", &classes->size, &sizes,
                                  error);
    if (code || (intercepts == classes->count && sizes == classes->count))
        return code;
    return error_set(error, SAEW_INVALID, "%s: needs one item for each of the %zu classes",
                     sizes == classes->count ? "intercepts" : "sizes", classes->count);
}

int wire_read_class_vector(struct wire_reader *reader, const msgpack_object *map, size_t classes,
                           saew_vector *vector, saew_error *error)
{
    const msgpack_object *index = wire_find(map, "index"), *name = wire_find(map, "name");
    *vector = (saew_vector){0};
    size_t values = 0;
    int code = index || name ? wire_read_coordinates(reader, index, name, vector, error) : SAEW_OK;
    if (!code)
        code = wire_read_reals(reader, wire_find(map, "value"), "value", &vector->value, &values,
                               error);
    if (!index && !name && classes)
        vector->size = values / classes;
    if (code || values == vector->size * classes)
        return code;
    return error_set(error, SAEW_INVALID, "value: has %zu items, not %zu for each of %zu classes",
                     values, vector->size, classes);
}

void wire_put_classes(struct wire_writer *writer, const saew_classes *classes, enum wire_form form)
{
    wire_put_names(writer, "classes", classes->name, classes->count);
    wire_put_reals(writer, "intercepts", classes->intercept, classes->count, form);
    if (classes->size)
        wire_put_integers(writer, "sizes", classes->size, classes->count, form != WIRE_PLAIN);
}

void wire_put_class_vector(struct wire_writer *writer, const saew_vector *vector, size_t classes,
                           enum wire_form form)
{
    wire_put_coordinates(writer, vector, form != WIRE_PLAIN);
    wire_put_reals(writer, "value", vector->value, vector->size * classes, form);
}
