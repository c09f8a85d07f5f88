#include "features/table.h"

#include <inttypes.h>
#include <string.h>
#include <unistr.h>

#include "base/bounds.h"
#include "base/error.h"

/* Coordinates gathered or loaded at a time. */
enum {
    BATCH = 128
};

/* Saved for the name of a vacant slot. */
static const uint32_t VACANT_LENGTH = UINT32_MAX;

static int check_kind(const struct map *table, const saew_vector *vector, saew_error *error)
{
    if (vector->size && vector->index && vector->name)
        return error_set(error, SAEW_INVALID, "index and name are both given: use one");
    if (!vector->size || !table->count || table->named == (vector->name != NULL))
        return SAEW_OK;
    return error_set(error, SAEW_CONFLICT, "%s, but this model's coordinates have %s",
                     vector->name    ? "name is given"
                     : vector->index ? "index is given"
                                     : "name is missing",
                     table->named ? "names" : "indices");
}

int table_check_new(const saew_vector *vector, size_t entry, size_t name_bytes, saew_error *error)
{
    const saew_name name = vector->name ? vector->name[entry] : (saew_name){0};
    if (name.length > name_bytes)
        return error_set(error, SAEW_LIMIT,
                         "name[%zu] has %zu bytes: the limit for a feature name is %zu", entry,
                         name.length, name_bytes);
    if (name.length && u8_check((const uint8_t *)name.text, name.length))
        return error_set(error, SAEW_INVALID, "name[%zu] is not valid UTF-8", entry);
    if (vector->index && vector->index[entry] > MODEL_LARGEST_INDEX)
        return error_set(error, SAEW_INVALID, "index[%zu] is %" PRIu64 ": the largest is 2^63 - 1",
                         entry, vector->index[entry]);
    return SAEW_OK;
}

int table_find(const struct map *table, const saew_vector *vector, uint32_t *slot,
               saew_error *error)
{
    int code = check_kind(table, vector, error);
    if (!code)
        map_find(table, vector, slot);
    for (size_t i = 0; !code && i < vector->size; i++)
        if (slot[i] == MAP_ABSENT)
            code = table_check_new(vector, i, SIZE_MAX, error);
    return code;
}

int table_add(struct map *table, const saew_vector *vector, uint32_t *slot, struct table_room room,
              saew_error *error)
{
    int code = check_kind(table, vector, error);
    if (code)
        return code;
    const size_t most = room.slots < MAP_MOST_SLOTS ? room.slots : MAP_MOST_SLOTS;
    size_t checked = table->count;
    const size_t done = map_add(table, vector, slot, most);
    for (size_t i = 0; checked < table->count; i++) {
        if (slot[i] != checked)
            continue;
        if ((code = table_check_new(vector, i, room.name_bytes, error))) {
            map_truncate(table, checked);
            return code;
        }
        checked++;
    }
    if (done == vector->size || (code = table_check_new(vector, done, room.name_bytes, error)))
        return code;
    if (table->count < most)
        return error_no_memory(error);
    return error_set(error, SAEW_LIMIT, "the model would pass the limit of %zu coordinates", most);
}

int table_add_unfound(struct map *table, const saew_vector *vector, uint32_t *slot,
                      struct table_room room, saew_error *error)
{
    memcpy(slot, room.found, vector->size * sizeof *slot);
    for (size_t next = 0; next < vector->size;) {
        size_t place[BATCH], size = 0;
        for (; next < vector->size && size < BATCH; next++) {
            place[size] = next;
            size += slot[next] == MAP_ABSENT;
        }
        saew_name name[BATCH];
        uint64_t index[BATCH];
        for (size_t i = 0; i < size; i++) {
            if (vector->name)
                name[i] = vector->name[place[i]];
            else
                index[i] = vector->index ? vector->index[place[i]] : place[i];
        }
        const saew_vector keys = {size, NULL, vector->name ? NULL : index,
                                  vector->name ? name : NULL};
        uint32_t added[BATCH];
        /* It fails again, with a message that counts the caller's own entries. */
        if (table_add(table, &keys, added, room, NULL))
            return table_add(table, vector, slot, room, error);
        for (size_t i = 0; i < size; i++)
            slot[place[i]] = added[i];
    }
    return SAEW_OK;
}

void table_save(const struct map *table, struct archive *archive)
{
    uint32_t head[] = {table->count && table->named, (uint32_t)table->count};
    archive_u32(archive, head, 2);
    if (!table->named) {
        archive_u64(archive, table->key.bytes, table->count);
        return;
    }
    for (uint32_t slot = 0; slot < table->count; slot++) {
        const saew_name name = map_name(table, slot);
        uint32_t length = map_is_vacant(table, slot) ? VACANT_LENGTH : (uint32_t)name.length;
        archive_u32(archive, &length, 1);
        archive_bytes(archive, (char *)name.text, name.length);
    }
}

static void add_loaded(struct map *table, const saew_vector *vector, struct archive *archive)
{
    if (!archive_ok(archive))
        return;
    uint32_t slot[BATCH];
    const size_t wanted = table->count + vector->size;
    const int code = table_add(
        table, vector, slot, (struct table_room){.slots = SIZE_MAX, .name_bytes = SIZE_MAX}, NULL);
    if (code == SAEW_NO_MEMORY)
        archive_no_memory(archive);
    archive_require(archive, table->count == wanted, "a feature is invalid or comes twice");
}

static void add_vacant(struct map *table, bool named, struct archive *archive)
{
    if (!map_add_vacant(table, named))
        archive_no_memory(archive);
}

static void add_indices(struct map *table, const uint64_t *index, size_t size,
                        struct archive *archive)
{
    for (size_t first = 0, end = 0; first < size; first = ++end) {
        while (end < size && index[end] != MAP_VACANT)
            end++;
        add_loaded(table, &(saew_vector){.size = end - first, .index = index + first}, archive);
        if (end < size)
            add_vacant(table, false, archive);
    }
}

static saew_name load_name(struct block *text, struct archive *archive)
{
    enum {
        PIECE = 4096
    };
    uint32_t length = 0;
    archive_u32(archive, &length, 1);
    if (length == VACANT_LENGTH)
        return (saew_name){NULL, length};
    for (size_t done = 0; done < length && archive_ok(archive); done += PIECE) {
        const size_t part = length - done < PIECE ? length - done : PIECE;
        if (block_reserve(text, done + part, 1))
            archive_bytes(archive, (char *)text->bytes + done, part);
        else
            archive_no_memory(archive);
    }
    return (saew_name){text->bytes, length};
}

void table_load(struct map *table, struct archive *archive)
{
    uint32_t named = 0;
    uint32_t count = 0;
    archive_u32(archive, &named, 1);
    archive_u32(archive, &count, 1);
    archive_require(archive, named <= 1, "the kind of its features is unknown");
    struct block text = {0};
    while (table->count < count && archive_ok(archive)) {
        if (named) {
            const saew_name name = load_name(&text, archive);
            if (name.length == VACANT_LENGTH)
                add_vacant(table, true, archive);
            else
                add_loaded(table, &(saew_vector){.size = 1, .name = &name}, archive);
        } else {
            uint64_t index[BATCH];
            const size_t size = count - table->count < BATCH ? count - table->count : BATCH;
            archive_u64(archive, index, size);
            add_indices(table, index, size, archive);
        }
    }
    block_free(&text);
}
