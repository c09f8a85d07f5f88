/* Building a message. Maps and arrays count their own items, so callers need not know how many. */
#include "base/error.h"
#include "common/wire/wire.h"

/* A buffer that one large message has grown past this is given back before the next. */
#define KEPT_BYTES ((size_t)8 << 20)
/* Packed values are converted this many at a time, on the stack. */
#define BLOCK 256

/* The most that msgpack takes for a number, or for the head of a string. */
#define ITEM_BYTES 9

#define ARRAY_32 0xdd
#define MAP_32 0xdf

static inline int append(void *context, const char *bytes, size_t size)
{
    struct wire_writer *writer = context;
    if (size > 0 && msgpack_sbuffer_write(&writer->buffer, bytes, size) != 0)
        writer->failed = true;
    return 0;
}

/* A long list first gets room for `most` bytes, so that its items are packed with no check or call.
 * Returns where they go, or NULL with no memory. */
static char *open_items(struct wire_writer *writer, size_t most)
{
    msgpack_sbuffer *buffer = &writer->buffer;
    if (!writer->failed && most > buffer->alloc - buffer->size) {
        const size_t size = buffer->size + (most > buffer->alloc ? most : buffer->alloc);
        char *data = realloc(buffer->data, size);
        writer->failed = !data;
        if (data)
            *buffer = (msgpack_sbuffer){.size = buffer->size, .data = data, .alloc = size};
    }
    return writer->failed ? NULL : buffer->data + buffer->size;
}

static inline int append_item(void *context, const char *bytes, size_t size)
{
    char **end = context;
    if (size > 0)
        memcpy(*end, bytes, size);
    *end += size;
    return 0;
}

static void close_items(struct wire_writer *writer, const char *end)
{
    if (end)
        writer->buffer.size = (size_t)(end - writer->buffer.data);
}

/* Counts an item in the open container, writes its key, and gives a packer for its value. */
static inline msgpack_packer start_item(struct wire_writer *writer, const char *key)
{
    msgpack_packer packer = {writer, append};
    if (writer->depth > 0)
        writer->open[writer->depth - 1].count++;
    if (key) {
        const size_t length = strlen(key);
        msgpack_pack_str(&packer, length);
        append(writer, key, length);
    }
    return packer;
}

static void open_container(struct wire_writer *writer, const char *key, uint8_t type)
{
    start_item(writer, key);
    if (writer->depth == WIRE_MAX_DEPTH) {
        writer->failed = true;
        return;
    }
    const uint8_t header[1 + sizeof(uint32_t)] = {type};
    writer->open[writer->depth++] = (struct wire_container){writer->buffer.size + 1, 0};
    append(writer, (const char *)header, sizeof header);
}

void wire_open_map(struct wire_writer *writer, const char *key)
{
    open_container(writer, key, MAP_32);
}

void wire_open_array(struct wire_writer *writer, const char *key)
{
    open_container(writer, key, ARRAY_32);
}

void wire_close(struct wire_writer *writer)
{
    if (writer->failed)
        return;
    const struct wire_container container = writer->open[--writer->depth];
    const uint32_t big_endian = __builtin_bswap32(container.count);
    memcpy(writer->buffer.data + container.header, &big_endian, sizeof big_endian);
}

void wire_writer_destroy(struct wire_writer *writer)
{
    msgpack_sbuffer_destroy(&writer->buffer);
    *writer = (struct wire_writer){0};
}

void wire_begin(struct wire_writer *writer)
{
    if (writer->buffer.alloc > KEPT_BYTES)
        wire_writer_destroy(writer);
    writer->buffer.size = 0;
    writer->depth = 0;
    writer->failed = false;
    wire_open_map(writer, NULL);
}

int wire_end(struct wire_writer *writer, saew_error *error)
{
    wire_close(writer);
    return writer->failed ? error_no_memory(error) : SAEW_OK;
}

void wire_put_bool(struct wire_writer *writer, const char *key, bool value)
{
    msgpack_packer packer = start_item(writer, key);
    if (value)
        msgpack_pack_true(&packer);
    else
        msgpack_pack_false(&packer);
}

void wire_put_integer(struct wire_writer *writer, const char *key, uint64_t value)
{
    msgpack_packer packer = start_item(writer, key);
    msgpack_pack_uint64(&packer, value);
}

void wire_put_real(struct wire_writer *writer, const char *key, double value)
{
    msgpack_packer packer = start_item(writer, key);
    msgpack_pack_double(&packer, value);
}

void wire_put_text(struct wire_writer *writer, const char *key, saew_name text)
{
    msgpack_packer packer = start_item(writer, key);
    msgpack_pack_str(&packer, text.length);
    append(writer, text.text, text.length);
}

void wire_put_string(struct wire_writer *writer, const char *key, const char *text)
{
    wire_put_text(writer, key, (saew_name){text, strlen(text)});
}

void wire_put_bytes(struct wire_writer *writer, const char *key, const void *bytes, size_t size)
{
    msgpack_packer packer = start_item(writer, key);
    msgpack_pack_bin(&packer, size);
    append(writer, bytes, size);
}

void wire_put_object(struct wire_writer *writer, const char *key, const msgpack_object *object)
{
    msgpack_packer packer = start_item(writer, key);
    msgpack_pack_object(&packer, *object);
}

#define DEFINE_NARROW(function, from_type, to_type)                                                \
    static void function(struct wire_writer *writer, const from_type *values, size_t size)         \
    {                                                                                              \
        to_type block[BLOCK];                                                                      \
        for (size_t at = 0; at < size; at += BLOCK) {                                              \
            const size_t count = size - at < BLOCK ? size - at : BLOCK;                            \
            _Pragma("omp simd") for (size_t i = 0; i < count; i++) block[i] =                      \
                (to_type)values[at + i];                                                           \
            append(writer, (const char *)block, count * sizeof *block);                            \
        }                                                                                          \
    }

DEFINE_NARROW(append_f32, double, float)
DEFINE_NARROW(append_u32, uint64_t, uint32_t)

void wire_put_reals(struct wire_writer *writer, const char *key, const double *values, size_t size,
                    enum wire_form form)
{
    msgpack_packer packer = start_item(writer, key);
    if (form == WIRE_F32) {
        msgpack_pack_ext(&packer, size * sizeof(float), WIRE_F32);
        append_f32(writer, values, size);
    } else if (form == WIRE_F64) {
        msgpack_pack_ext(&packer, size * sizeof *values, WIRE_F64);
        append(writer, (const char *)values, size * sizeof *values);
    } else {
        msgpack_pack_array(&packer, size);
        char *end = open_items(writer, size * ITEM_BYTES);
        for (size_t i = 0; end && i < size; i++)
            msgpack_pack_double(&(msgpack_packer){&end, append_item}, values[i]);
        close_items(writer, end);
    }
}

static bool fit_32_bits(const uint64_t *values, size_t size)
{
    uint64_t bits = 0;
    for (size_t i = 0; i < size; i++)
        bits |= values[i];
    return bits <= UINT32_MAX;
}

void wire_put_integers(struct wire_writer *writer, const char *key, const uint64_t *values,
                       size_t size, bool packed)
{
    msgpack_packer packer = start_item(writer, key);
    if (!packed) {
        msgpack_pack_array(&packer, size);
        char *end = open_items(writer, size * ITEM_BYTES);
        for (size_t i = 0; end && i < size; i++)
            msgpack_pack_uint64(&(msgpack_packer){&end, append_item}, values[i]);
        close_items(writer, end);
    } else if (fit_32_bits(values, size)) {
        msgpack_pack_ext(&packer, size * sizeof(uint32_t), WIRE_U32);
        append_u32(writer, values, size);
    } else {
        msgpack_pack_ext(&packer, size * sizeof *values, WIRE_U64);
        append(writer, (const char *)values, size * sizeof *values);
    }
}

void wire_put_names(struct wire_writer *writer, const char *key, const saew_name *names,
                    size_t size)
{
    msgpack_packer packer = start_item(writer, key);
    msgpack_pack_array(&packer, size);
    size_t most = size * ITEM_BYTES;
    for (size_t i = 0; i < size; i++)
        most += names[i].length;
    char *end = open_items(writer, most);
    for (size_t i = 0; end && i < size; i++) {
        msgpack_pack_str(&(msgpack_packer){&end, append_item}, names[i].length);
        append_item(&end, names[i].text, names[i].length);
    }
    close_items(writer, end);
}

void wire_put_coordinates(struct wire_writer *writer, const saew_vector *vector, bool packed)
{
    if (vector->name)
        wire_put_names(writer, "name", vector->name, vector->size);
    else if (vector->index)
        wire_put_integers(writer, "index", vector->index, vector->size, packed);
}

void wire_put_vector(struct wire_writer *writer, const saew_vector *vector, enum wire_form form)
{
    wire_put_coordinates(writer, vector, form != WIRE_PLAIN);
    wire_put_reals(writer, "value", vector->value, vector->size, form);
}

void wire_put_matrix(struct wire_writer *writer, const char *key, const saew_matrix *matrix,
                     enum wire_form form)
{
    wire_open_map(writer, key);
    if (matrix->indptr)
        wire_put_integers(writer, "indptr", matrix->indptr, matrix->rows + 1, form != WIRE_PLAIN);
    else
        wire_put_integer(writer, "columns", matrix->columns);
    wire_put_vector(writer, &matrix->entries, form);
    wire_close(writer);
}
