/* From bytes to msgpack objects. msgpack-c allocates whatever a header claims, so the bytes are
 * skimmed first, and only a whole, shallow message of bounded size reaches it. */
#include "base/error.h"
#include "common/wire/wire.h"

/* The part of the zone that is kept between messages. Larger ones are worth an allocation. */
#define ZONE_BYTES ((size_t)2 << 20)

#define FIRST_TYPE 0xc0
#define FIRST_NEGATIVE 0xe0
#define UNUSED_TYPE 0xc1

/* What follows the type bytes 0xc0 to 0xdf: a big-endian count of `count_bytes`, `fixed` bytes,
 * and then for each of the count `items` values, or one byte if `items` is 0. */
static const struct encoding {
    uint8_t count_bytes, fixed, items;
} encodings[] = {
    {0, 0, 0}, {0, 0, 0}, {0, 0, 0}, {0, 0, 0},             /* nil, unused, false, true */
    {1, 0, 0}, {2, 0, 0}, {4, 0, 0},                        /* bin */
    {1, 1, 0}, {2, 1, 0}, {4, 1, 0},                        /* ext */
    {0, 4, 0}, {0, 8, 0},                                   /* float */
    {0, 1, 0}, {0, 2, 0}, {0, 4, 0}, {0, 8, 0},             /* uint */
    {0, 1, 0}, {0, 2, 0}, {0, 4, 0}, {0, 8, 0},             /* int */
    {0, 2, 0}, {0, 3, 0}, {0, 5, 0}, {0, 9, 0}, {0, 17, 0}, /* fixext */
    {1, 0, 0}, {2, 0, 0}, {4, 0, 0},                        /* str */
    {2, 0, 1}, {4, 0, 1},                                   /* array */
    {2, 0, 2}, {4, 0, 2},                                   /* map */
};

struct extent {
    uint64_t bytes; /* of the value, without the values inside it */
    uint64_t items; /* directly inside it */
};

static struct extent extent_of(const uint8_t *value, size_t left)
{
    const unsigned type = value[0];
    if (type < 0x80 || type >= FIRST_NEGATIVE)
        return (struct extent){1, 0};
    if (type < 0xa0) /* fixmap, fixarray */
        return (struct extent){1, (uint64_t)(type & 0x0f) * (type < 0x90 ? 2 : 1)};
    if (type < FIRST_TYPE) /* fixstr */
        return (struct extent){1 + (type & 0x1f), 0};
    const struct encoding encoding = encodings[type - FIRST_TYPE];
    uint64_t count = 0;
    for (size_t i = 1; i <= encoding.count_bytes && i < left; i++)
        count = count << 8 | value[i];
    const uint64_t header = 1U + encoding.count_bytes + encoding.fixed;
    return (struct extent){encoding.items ? header : header + count, count * encoding.items};
}

static int skim(const uint8_t *bytes, size_t size, size_t max_items, saew_error *error)
{
    uint64_t awaited[WIRE_MAX_DEPTH + 1] = {1};
    uint64_t items = 1;
    size_t depth = 0;
    size_t at = 0;
    while (awaited[depth] > 0) {
        if (at == size)
            return error_set(error, SAEW_MALFORMED, "the message is cut short");
        if (bytes[at] == UNUSED_TYPE)
            return error_set(error, SAEW_MALFORMED, "byte %zu is not msgpack", at);
        const struct extent extent = extent_of(bytes + at, size - at);
        if (extent.bytes + extent.items > size - at)
            return error_set(error, SAEW_MALFORMED,
                             "the message is cut short: byte %zu announces more than follows", at);
        at += extent.bytes;
        awaited[depth]--;
        if (extent.items > 0) {
            if (depth == WIRE_MAX_DEPTH)
                return error_set(error, SAEW_MALFORMED, "values are nested more than %d deep",
                                 WIRE_MAX_DEPTH);
            items += extent.items;
            if (items > max_items)
                return error_set(error, SAEW_LIMIT,
                                 "the message lists more than %zu values (max-items): "
                                 "send packed arrays or smaller batches",
                                 max_items);
            awaited[++depth] = extent.items;
        }
        while (depth > 0 && awaited[depth] == 0)
            depth--;
    }
    if (at < size)
        return error_set(error, SAEW_MALFORMED, "%zu bytes follow the message", size - at);
    return SAEW_OK;
}

bool wire_reader_init(struct wire_reader *reader)
{
    reader->max_items = SIZE_MAX;
    return msgpack_zone_init(&reader->zone, ZONE_BYTES);
}

void wire_reader_destroy(struct wire_reader *reader)
{
    msgpack_zone_destroy(&reader->zone);
}

void *wire_allocate(struct wire_reader *reader, size_t count, size_t size)
{
    size_t bytes = 0;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 4)
        return NULL;
    return msgpack_zone_malloc(&reader->zone, bytes);
}

static bool starts_a_map(uint8_t type)
{
    return (type & 0xf0) == 0x80 || type == 0xde || type == 0xdf;
}

int wire_decode(struct wire_reader *reader, const void *bytes, size_t size, msgpack_object *map,
                saew_error *error)
{
    msgpack_zone_clear(&reader->zone);
    if (size == 0)
        return error_set(error, SAEW_MALFORMED, "the message is empty");
    if (!starts_a_map(*(const uint8_t *)bytes))
        return error_set(error, SAEW_MALFORMED, "the message is not a msgpack map");
    const int code = skim(bytes, size, reader->max_items, error);
    if (code)
        return code;
    if (msgpack_unpack(bytes, size, NULL, &reader->zone, map) != MSGPACK_UNPACK_SUCCESS)
        return error_no_memory(error);
    return SAEW_OK;
}

const msgpack_object *wire_find(const msgpack_object *map, const char *key)
{
    if (!map || map->type != MSGPACK_OBJECT_MAP)
        return NULL;
    const size_t length = strlen(key);
    for (uint32_t i = 0; i < map->via.map.size; i++) {
        const msgpack_object_kv *pair = &map->via.map.ptr[i];
        if (pair->key.type == MSGPACK_OBJECT_STR && pair->key.via.str.size == length &&
            memcmp(pair->key.via.str.ptr, key, length) == 0)
            return &pair->val;
    }
    return NULL;
}
