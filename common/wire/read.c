/* From msgpack objects to numbers, lists, vectors and matrices. */
#include "base/error.h"
#include "common/wire/wire.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "packed arrays are copied as they are");

static const char *kind_of(const msgpack_object *object)
{
    static const char *const kinds[] = {
        [MSGPACK_OBJECT_NIL] = "nil",
        [MSGPACK_OBJECT_BOOLEAN] = "a boolean",
        [MSGPACK_OBJECT_POSITIVE_INTEGER] = "an integer",
        [MSGPACK_OBJECT_NEGATIVE_INTEGER] = "a negative integer",
        [MSGPACK_OBJECT_FLOAT32] = "a real",
        [MSGPACK_OBJECT_FLOAT64] = "a real",
        [MSGPACK_OBJECT_STR] = "a string",
        [MSGPACK_OBJECT_ARRAY] = "an array",
        [MSGPACK_OBJECT_MAP] = "a map",
        [MSGPACK_OBJECT_BIN] = "binary data",
        [MSGPACK_OBJECT_EXT] = "an ext value",
    };
    return kinds[object->type];
}

static int mismatch(const msgpack_object *object, const char *field, const char *wanted,
                    saew_error *error)
{
    if (object)
        error_set(error, SAEW_INVALID, "%s: must be %s, not %s", field, wanted, kind_of(object));
    else
        error_set(error, SAEW_INVALID, "%s: is missing", field);
    return SAEW_INVALID;
}

static int item_mismatch(const msgpack_object *list, size_t at, const char *field,
                         const char *wanted, saew_error *error)
{
    error_set(error, SAEW_INVALID, "%s[%zu]: must be %s, not %s", field, at, wanted,
              kind_of(&list->via.array.ptr[at]));
    return SAEW_INVALID;
}

static bool has_type(const msgpack_object *object, msgpack_object_type type)
{
    return object && object->type == type;
}

static bool as_real(const msgpack_object *object, double *value)
{
    if (object->type == MSGPACK_OBJECT_FLOAT64 || object->type == MSGPACK_OBJECT_FLOAT32)
        *value = object->via.f64;
    else if (object->type == MSGPACK_OBJECT_POSITIVE_INTEGER)
        *value = (double)object->via.u64;
    else if (object->type == MSGPACK_OBJECT_NEGATIVE_INTEGER)
        *value = (double)object->via.i64;
    else
        return false;
    return true;
}

int wire_read_bool(const msgpack_object *object, const char *field, bool *value, saew_error *error)
{
    if (!has_type(object, MSGPACK_OBJECT_BOOLEAN))
        return mismatch(object, field, "true or false", error);
    *value = object->via.boolean;
    return SAEW_OK;
}

int wire_read_integer(const msgpack_object *object, const char *field, uint64_t *value,
                      saew_error *error)
{
    if (!has_type(object, MSGPACK_OBJECT_POSITIVE_INTEGER))
        return mismatch(object, field, "an integer from 0 up", error);
    *value = object->via.u64;
    return SAEW_OK;
}

int wire_read_real(const msgpack_object *object, const char *field, double *value,
                   saew_error *error)
{
    return object && as_real(object, value) ? SAEW_OK : mismatch(object, field, "a number", error);
}

int wire_read_text(const msgpack_object *object, const char *field, saew_name *value,
                   saew_error *error)
{
    if (!has_type(object, MSGPACK_OBJECT_STR))
        return mismatch(object, field, "a string", error);
    *value = (saew_name){object->via.str.ptr, object->via.str.size};
    return SAEW_OK;
}

/* Counts a list of numbers, plain or packed, and makes room for them at 8 bytes each. */
static int open_list(struct wire_reader *reader, const msgpack_object *object, const char *field,
                     void **room, size_t *size, saew_error *error)
{
    if (has_type(object, MSGPACK_OBJECT_ARRAY)) {
        *size = object->via.array.size;
    } else if (has_type(object, MSGPACK_OBJECT_EXT)) {
        const msgpack_object_ext packed = object->via.ext;
        if (packed.type < WIRE_U32 || packed.type > WIRE_U64) {
            error_set(error, SAEW_INVALID,
                      "%s: ext type %d is not 1 (u32), 2 (f32), 3 (f64) or 4 (u64)", field,
                      packed.type);
            return SAEW_INVALID;
        }
        const unsigned shift = packed.type <= WIRE_F32 ? 2 : 3;
        *size = packed.size >> shift;
        if (*size << shift != packed.size) {
            error_set(error, SAEW_INVALID, "%s: %u bytes are not a whole number of %u-byte values",
                      field, packed.size, 1U << shift);
            return SAEW_INVALID;
        }
    } else {
        mismatch(object, field, "an array or a packed array", error);
        return SAEW_INVALID;
    }
    *room = wire_allocate(reader, *size, sizeof(uint64_t));
    return *room ? SAEW_OK : error_no_memory(error);
}

/* Packed values may lie at any address. Blocks of a fixed length let the compiler use vectors. */
#define DEFINE_WIDEN(function, from_type, to_type)                                                 \
    static void function(to_type to[restrict], const char *restrict from, size_t size)             \
    {                                                                                              \
        from_type block[4];                                                                        \
        size_t at = 0;                                                                             \
        for (; at + 4 <= size; at += 4) {                                                          \
            memcpy(block, from + at * sizeof *block, sizeof block);                                \
            for (size_t i = 0; i < 4; i++)                                                         \
                to[at + i] = (to_type)block[i];                                                    \
        }                                                                                          \
        for (; at < size; at++) {                                                                  \
            memcpy(block, from + at * sizeof *block, sizeof *block);                               \
            to[at] = (to_type)block[0];                                                            \
        }                                                                                          \
    }

DEFINE_WIDEN(reals_from_f32, float, double)
DEFINE_WIDEN(reals_from_u32, uint32_t, double)
DEFINE_WIDEN(reals_from_u64, uint64_t, double)
DEFINE_WIDEN(integers_from_u32, uint32_t, uint64_t)

int wire_read_reals(struct wire_reader *reader, const msgpack_object *object, const char *field,
                    const double **values, size_t *size, saew_error *error)
{
    void *room = NULL;
    const int code = open_list(reader, object, field, &room, size, error);
    if (code)
        return code;
    double *reals = room;
    *values = reals;
    if (object->type == MSGPACK_OBJECT_ARRAY) {
        for (size_t i = 0; i < *size; i++)
            if (!as_real(&object->via.array.ptr[i], &reals[i]))
                return item_mismatch(object, i, field, "a number", error);
    } else if (object->via.ext.type == WIRE_F64) {
        memcpy(reals, object->via.ext.ptr, object->via.ext.size);
    } else if (object->via.ext.type == WIRE_F32) {
        reals_from_f32(reals, object->via.ext.ptr, *size);
    } else if (object->via.ext.type == WIRE_U32) {
        reals_from_u32(reals, object->via.ext.ptr, *size);
    } else {
        reals_from_u64(reals, object->via.ext.ptr, *size);
    }
    return SAEW_OK;
}

int wire_read_integers(struct wire_reader *reader, const msgpack_object *object, const char *field,
                       const uint64_t **values, size_t *size, saew_error *error)
{
    void *room = NULL;
    const int code = open_list(reader, object, field, &room, size, error);
    if (code)
        return code;
    uint64_t *integers = room;
    *values = integers;
    if (object->type == MSGPACK_OBJECT_ARRAY) {
        for (size_t i = 0; i < *size; i++) {
            if (object->via.array.ptr[i].type != MSGPACK_OBJECT_POSITIVE_INTEGER)
                return item_mismatch(object, i, field, "an integer from 0 up", error);
            integers[i] = object->via.array.ptr[i].via.u64;
        }
    } else if (object->via.ext.type == WIRE_U32) {
        integers_from_u32(integers, object->via.ext.ptr, *size);
    } else if (object->via.ext.type == WIRE_U64) {
        memcpy(integers, object->via.ext.ptr, object->via.ext.size);
    } else {
        return error_set(error, SAEW_INVALID, "%s: must be packed as u32 or u64, not as reals",
                         field);
    }
    return SAEW_OK;
}

int wire_read_names(struct wire_reader *reader, const msgpack_object *object, const char *field,
                    const saew_name **names, size_t *size, saew_error *error)
{
    if (!has_type(object, MSGPACK_OBJECT_ARRAY))
        return mismatch(object, field, "an array of strings", error);
    *size = object->via.array.size;
    saew_name *list = wire_allocate(reader, *size, sizeof *list);
    if (!list)
        return error_no_memory(error);
    for (size_t i = 0; i < *size; i++) {
        const msgpack_object *item = &object->via.array.ptr[i];
        if (item->type != MSGPACK_OBJECT_STR)
            return item_mismatch(object, i, field, "a string", error);
        list[i] = (saew_name){item->via.str.ptr, item->via.str.size};
    }
    *names = list;
    return SAEW_OK;
}

int wire_read_coordinates(struct wire_reader *reader, const msgpack_object *index,
                          const msgpack_object *name, saew_vector *vector, saew_error *error)
{
    *vector = (saew_vector){0};
    if (index && name)
        return error_set(error, SAEW_INVALID, "index, name: give one of them, not both");
    if (index)
        return wire_read_integers(reader, index, "index", &vector->index, &vector->size, error);
    if (name)
        return wire_read_names(reader, name, "name", &vector->name, &vector->size, error);
    return SAEW_OK;
}

int wire_read_vector_fields(struct wire_reader *reader, const msgpack_object *index,
                            const msgpack_object *name, const msgpack_object *value,
                            saew_vector *vector, saew_error *error)
{
    size_t values = 0;
    int code = wire_read_coordinates(reader, index, name, vector, error);
    if (!code)
        code = wire_read_reals(reader, value, "value", &vector->value, &values, error);
    if (code)
        return code;
    if ((index || name) && values != vector->size)
        return error_set(error, SAEW_INVALID, "value: has %zu items, but %s has %zu", values,
                         index ? "index" : "name", vector->size);
    vector->size = values;
    return SAEW_OK;
}

int wire_read_vector(struct wire_reader *reader, const msgpack_object *map, saew_vector *vector,
                     saew_error *error)
{
    return wire_read_vector_fields(reader, wire_find(map, "index"), wire_find(map, "name"),
                                   wire_find(map, "value"), vector, error);
}

static int read_dense_shape(const msgpack_object *columns, saew_matrix *matrix, saew_error *error)
{
    uint64_t width = 0;
    const int code = wire_read_integer(columns, "columns", &width, error);
    if (code)
        return code;
    if (matrix->entries.index || matrix->entries.name)
        return error_set(error, SAEW_INVALID, "columns: dense rows take no index or name");
    if (width == 0 || matrix->entries.size % width != 0)
        return error_set(error, SAEW_INVALID, "columns: %zu values do not make rows of %zu",
                         matrix->entries.size, (size_t)width);
    matrix->columns = width;
    matrix->rows = matrix->entries.size / width;
    return SAEW_OK;
}

/* With neither index nor name, each row's values are at 0, 1, 2... */
static int number_columns(struct wire_reader *reader, saew_matrix *matrix, saew_error *error)
{
    uint64_t *index = wire_allocate(reader, matrix->entries.size, sizeof *index);
    if (!index)
        return error_no_memory(error);
    for (size_t row = 0; row < matrix->rows; row++)
        for (uint64_t at = matrix->indptr[row]; at < matrix->indptr[row + 1]; at++)
            index[at] = at - matrix->indptr[row];
    matrix->entries.index = index;
    return SAEW_OK;
}

static int read_sparse_shape(struct wire_reader *reader, const msgpack_object *indptr,
                             saew_matrix *matrix, saew_error *error)
{
    size_t size = 0;
    const int code = wire_read_integers(reader, indptr, "indptr", &matrix->indptr, &size, error);
    if (code)
        return code;
    if (size == 0 || matrix->indptr[0] != 0 || matrix->indptr[size - 1] != matrix->entries.size)
        return error_set(error, SAEW_INVALID,
                         "indptr: must start at 0 and end at the number of values, %zu",
                         matrix->entries.size);
    for (size_t i = 1; i < size; i++)
        if (matrix->indptr[i] < matrix->indptr[i - 1])
            return error_set(error, SAEW_INVALID, "indptr[%zu]: is below the one before it", i);
    matrix->rows = size - 1;
    const bool bare = !matrix->entries.index && !matrix->entries.name && matrix->entries.size > 0;
    return bare ? number_columns(reader, matrix, error) : SAEW_OK;
}

int wire_read_matrix(struct wire_reader *reader, const msgpack_object *map, saew_matrix *matrix,
                     saew_error *error)
{
    *matrix = (saew_matrix){0};
    const msgpack_object *indptr = wire_find(map, "indptr");
    const msgpack_object *columns = wire_find(map, "columns");
    if (!indptr == !columns)
        return error_set(error, SAEW_INVALID, "a matrix is a map with either indptr or columns");
    const int code = wire_read_vector(reader, map, &matrix->entries, error);
    if (code)
        return code;
    return columns ? read_dense_shape(columns, matrix, error)
                   : read_sparse_shape(reader, indptr, matrix, error);
}
