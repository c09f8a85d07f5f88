#include "features/table.h"

#include <inttypes.h>
#include <unistr.h>
#include <xxhash.h>

#include "base/error.h"
#include "model/host.h"

/* In the buckets, a mark is a slot + 1. An index below 2^32 is its own tag, so a match settles it.
 * Any other coordinate's tag is a hash: its mark carries this bit, and its key must be compared. */
static const uint32_t HASHED = UINT32_C(1) << 31;

/* Coordinates looked up together, so that their cache misses overlap. */
enum {
    BATCH = 128
};

void table_init(struct table *table)
{
    *table = (struct table){.buckets.seed = (uintptr_t)table * 0xbf58476d1ce4e5b9U};
}

void table_free(struct table *table)
{
    block_free(&table->direct);
    block_free(&table->key);
    block_free(&table->text);
    buckets_free(&table->buckets);
}

size_t table_text(const struct table *table)
{
    return table->named && table->count ? table_indices(table)[table->count - 1] : 0;
}

size_t table_memory(const struct table *table)
{
    return table->count * sizeof(uint64_t) + table->covered * sizeof(uint32_t) + table_text(table) +
           buckets_memory(&table->buckets);
}

static uint64_t index_at(const saew_vector *vector, size_t entry)
{
    return vector->index ? vector->index[entry] : entry;
}

static uint32_t index_tag(const struct table *table, uint64_t index)
{
    return index > UINT32_MAX ? buckets_hash(~table->buckets.seed, index) : (uint32_t)index;
}

static uint32_t name_tag(const struct table *table, saew_name name)
{
    return (uint32_t)XXH3_64bits_withSeed(name.text, name.length, table->buckets.seed);
}

static uint32_t marked_slot(uint32_t mark)
{
    return (mark & ~HASHED) - 1;
}

static bool has_name(const struct table *table, uint32_t slot, saew_name name)
{
    const saew_name own = table_name(table, slot);
    return own.length == name.length && (!own.length || !memcmp(own.text, name.text, own.length));
}

static bool has_index(const struct table *table, uint32_t mark, uint64_t index)
{
    return mark & HASHED ? table_indices(table)[marked_slot(mark)] == index : index <= UINT32_MAX;
}

static uint32_t *direct_marks(const struct table *table)
{
    return table->direct.bytes;
}

/* The plain search, for whatever the batches below leave open. */
static uint32_t search(const struct table *table, const saew_vector *vector, size_t entry)
{
    const uint64_t index = index_at(vector, entry);
    if (!vector->name && index < table->identical)
        return (uint32_t)index;
    if (!vector->name && index < table->covered && direct_marks(table)[index])
        return direct_marks(table)[index] - 1;
    const uint32_t tag =
        vector->name ? name_tag(table, vector->name[entry]) : index_tag(table, index);
    size_t cursor = 0;
    for (uint32_t mark; (mark = buckets_next(&table->buckets, tag, &cursor));) {
        const uint32_t slot = marked_slot(mark);
        if (vector->name ? has_name(table, slot, vector->name[entry])
                         : has_index(table, mark, index))
            return slot;
    }
    return TABLE_ABSENT;
}

/* Each guess function writes slots that are certain, and TABLE_ABSENT for the rest. */
static void guess_small_indices(const struct table *table, const uint64_t *index, size_t count,
                                uint32_t *restrict slot)
{
    const struct bucket *home[BATCH];
    for (size_t i = 0; i < count; i++) {
        home[i] = buckets_home(&table->buckets, (uint32_t)index[i]);
        __builtin_prefetch(home[i]);
    }
    for (size_t i = 0; i < count; i++) {
        const uint32_t mark = bucket_match(home[i], (uint32_t)index[i]);
        slot[i] = mark & HASHED ? TABLE_ABSENT : mark - 1;
    }
}

/* Turns tags into the slots that they probably stand for, and starts fetching those slots' keys. */
static void tags_to_slots(const struct table *table, uint32_t *restrict tag, size_t count)
{
    const struct bucket *home[BATCH];
    for (size_t i = 0; i < count; i++) {
        home[i] = buckets_home(&table->buckets, tag[i]);
        __builtin_prefetch(home[i]);
    }
    for (size_t i = 0; i < count; i++) {
        const uint32_t slot = marked_slot(bucket_match(home[i], tag[i]));
        tag[i] = slot < table->count ? slot : 0;
        __builtin_prefetch(table_indices(table) + tag[i]);
    }
}

static void guess_hashed_indices(const struct table *table, const uint64_t *index, size_t count,
                                 uint32_t *slot)
{
    for (size_t i = 0; i < count; i++)
        slot[i] = index_tag(table, index[i]);
    tags_to_slots(table, slot, count);
    for (size_t i = 0; i < count; i++)
        if (table_indices(table)[slot[i]] != index[i])
            slot[i] = TABLE_ABSENT;
}

static void guess_indices(const struct table *table, const uint64_t *index, size_t count,
                          uint32_t *restrict slot)
{
    const uint32_t *direct = direct_marks(table);
    const size_t covered = table->covered;
    const size_t identical = table->identical;
    uint64_t beyond[BATCH];
    uint32_t place[BATCH];
    size_t others = 0;
    uint64_t bits = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (index[i] < covered) {
            slot[i] = direct[index[i]] - 1;
            /* One that is missing is left to the plain search, so that table_add copies it here. */
            if (slot[i] == TABLE_ABSENT && table->buckets.entries)
                __builtin_prefetch(buckets_home(&table->buckets, (uint32_t)index[i]));
        } else if (index[i] < identical) {
            slot[i] = (uint32_t)index[i];
        } else {
            slot[i] = TABLE_ABSENT;
            bits |= beyond[others] = index[i];
            place[others++] = i;
        }
    }
    if (others == 0 || table->buckets.entries == 0)
        return;
    uint32_t found[BATCH];
    if (bits <= UINT32_MAX)
        guess_small_indices(table, beyond, others, found);
    else
        guess_hashed_indices(table, beyond, others, found);
    for (size_t i = 0; i < others; i++)
        slot[place[i]] = found[i];
}

static void guess_names(const struct table *table, const saew_name *name, size_t count,
                        uint32_t *slot)
{
    for (size_t i = 0; i < count; i++)
        slot[i] = table->count ? name_tag(table, name[i]) : TABLE_ABSENT;
    if (table->count == 0)
        return;
    tags_to_slots(table, slot, count);
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(table_name(table, slot[i]).text);
    for (size_t i = 0; i < count; i++)
        if (!has_name(table, slot[i], name[i]))
            slot[i] = TABLE_ABSENT;
}

/* Guesses the batch that starts at entry `first`, and returns where it ends. */
static size_t guess(const struct table *table, const saew_vector *vector, size_t first,
                    uint32_t *slot)
{
    const size_t count = vector->size - first < BATCH ? vector->size - first : BATCH;
    if (vector->name) {
        guess_names(table, vector->name + first, count, slot + first);
    } else if (vector->index) {
        guess_indices(table, vector->index + first, count, slot + first);
    } else {
        uint64_t index[BATCH];
        for (size_t i = 0; i < count; i++)
            index[i] = first + i;
        guess_indices(table, index, count, slot + first);
    }
    return first + count;
}

static int check_kind(const struct table *table, const saew_vector *vector, saew_error *error)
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

/* A coordinate that is in the table has passed this already. */
static int check_absent(const saew_vector *vector, size_t entry, saew_error *error)
{
    const saew_name name = vector->name ? vector->name[entry] : (saew_name){0};
    if (name.length && u8_check((const uint8_t *)name.text, name.length))
        return error_set(error, SAEW_INVALID, "name[%zu] is not valid UTF-8", entry);
    if (index_at(vector, entry) > MODEL_LARGEST_INDEX)
        return error_set(error, SAEW_INVALID, "index[%zu] is %" PRIu64 ": the largest is 2^63 - 1",
                         entry, index_at(vector, entry));
    return SAEW_OK;
}

int table_find(const struct table *table, const saew_vector *vector, uint32_t *slot,
               saew_error *error)
{
    int code = check_kind(table, vector, error);
    for (size_t first = 0; !code && first < vector->size; first += BATCH)
        guess(table, vector, first, slot);
    for (size_t i = 0; !code && i < vector->size; i++)
        if (slot[i] == TABLE_ABSENT && (slot[i] = search(table, vector, i)) == TABLE_ABSENT)
            code = check_absent(vector, i, error);
    return code;
}

struct entry {
    uint32_t tag, mark;
};

static struct entry bucket_entry(const struct table *table, uint32_t slot)
{
    if (table->named)
        return (struct entry){name_tag(table, table_name(table, slot)), (slot + 1) | HASHED};
    const uint64_t index = table_indices(table)[slot];
    return (struct entry){index_tag(table, index), (slot + 1) | (index > UINT32_MAX ? HASHED : 0)};
}

/* Places that the plain array gains with one new index, at most. Its pages are then first touched
 * over many calls, and not all in one. */
enum {
    COVER_STEP = 64
};

/* Indices that it comes to cover stay in the buckets, and are copied when next added. So growing
 * it visits nothing. */
static bool cover(struct table *table, uint64_t index)
{
    const uint64_t largest = index > table->largest ? index : table->largest;
    if (largest >= table->covered && largest / TABLE_SPARSEST <= table->count) {
        const size_t covered =
            largest < table->covered + COVER_STEP ? largest + 1 : table->covered + COVER_STEP;
        if (!block_reserve(&table->direct, covered, sizeof(uint32_t)))
            return false;
        table->covered = covered;
    }
    table->largest = largest;
    return true;
}

static bool append(struct table *table, const saew_vector *vector, size_t at)
{
    const uint32_t slot = (uint32_t)table->count;
    uint64_t key = index_at(vector, at);
    if (!block_reserve(&table->key, table->count + 1, sizeof key))
        return false;
    table->named = vector->name != NULL;
    if (table->named) {
        const saew_name name = vector->name[at];
        key = table_text(table) + name.length;
        if (!block_reserve(&table->text, key, 1))
            return false;
        if (name.length)
            memcpy((char *)table->text.bytes + table_text(table), name.text, name.length);
    }
    ((uint64_t *)table->key.bytes)[slot] = key;
    if (!table->named && key == slot && slot == table->identical) {
        table->identical++;
    } else if (!table->named && !cover(table, key)) {
        return false;
    } else if (!table->named && key < table->covered) {
        direct_marks(table)[key] = slot + 1;
    } else {
        const struct entry entry = bucket_entry(table, slot);
        if (!buckets_insert(&table->buckets, entry.tag, entry.mark))
            return false;
    }
    table->count++;
    return true;
}

static int add_absent(struct table *table, const saew_vector *vector, size_t entry,
                      struct table_room room, saew_error *error)
{
    if (vector->name && vector->name[entry].length > room.name_bytes)
        return error_set(error, SAEW_LIMIT,
                         "name[%zu] has %zu bytes: the limit for a feature name is %zu", entry,
                         vector->name[entry].length, room.name_bytes);
    if (check_absent(vector, entry, error))
        return SAEW_INVALID;
    if (table->count >= room.slots || table->count >= TABLE_MOST_SLOTS)
        return error_set(error, SAEW_LIMIT, "the model would pass the limit of %zu coordinates",
                         room.slots < TABLE_MOST_SLOTS ? room.slots : TABLE_MOST_SLOTS);
    return append(table, vector, entry) ? SAEW_OK : error_no_memory(error);
}

/* The usual case in one tight loop. Returns the first entry that is not in the plain array. */
static size_t find_direct(const struct table *table, const saew_vector *vector,
                          uint32_t *restrict slot)
{
    const uint32_t *direct = direct_marks(table);
    const uint64_t *index = vector->index;
    const size_t size = index ? vector->size : 0;
    const size_t covered = table->covered;
    size_t i = 0;
    for (; i < size && index[i] < covered && direct[index[i]]; i++)
        slot[i] = direct[index[i]] - 1;
    return i;
}

int table_add(struct table *table, const saew_vector *vector, uint32_t *slot,
              struct table_room room, saew_error *error)
{
    int code = check_kind(table, vector, error);
    if (code)
        return code;
    for (size_t i = find_direct(table, vector, slot); i < vector->size;) {
        for (const size_t end = guess(table, vector, i, slot); i < end; i++) {
            if (slot[i] != TABLE_ABSENT)
                continue;
            slot[i] = search(table, vector, i);
            if (slot[i] == TABLE_ABSENT) {
                slot[i] = (uint32_t)table->count;
                if ((code = add_absent(table, vector, i, room, error)))
                    return code;
            }
            if (!vector->name && index_at(vector, i) < table->covered)
                direct_marks(table)[index_at(vector, i)] = slot[i] + 1;
        }
    }
    return SAEW_OK;
}

void table_truncate(struct table *table, size_t count)
{
    for (; table->count > count; table->count--) {
        const uint64_t key = table_indices(table)[table->count - 1];
        if (!table->named && key < table->covered)
            direct_marks(table)[key] = 0;
        if (table->count == table->identical) {
            table->identical--;
        } else {
            const struct entry entry = bucket_entry(table, (uint32_t)table->count - 1);
            buckets_remove(&table->buckets, entry.tag, entry.mark);
        }
    }
    if (table->buckets.entries == 0)
        buckets_free(&table->buckets);
}

void table_save(const struct table *table, struct archive *archive)
{
    uint32_t head[] = {table->count && table->named, (uint32_t)table->count};
    archive_u32(archive, head, 2);
    if (!table->named) {
        archive_u64(archive, table->key.bytes, table->count);
        return;
    }
    for (uint32_t slot = 0; slot < table->count; slot++) {
        const saew_name name = table_name(table, slot);
        uint32_t length = (uint32_t)name.length;
        archive_u32(archive, &length, 1);
        archive_bytes(archive, (char *)name.text, name.length);
    }
}

static void add_loaded(struct table *table, const saew_vector *vector, struct archive *archive)
{
    if (!archive_ok(archive))
        return;
    uint32_t slot[BATCH];
    const size_t wanted = table->count + vector->size;
    const int code = table_add(table, vector, slot, (struct table_room){SIZE_MAX, SIZE_MAX}, NULL);
    if (code == SAEW_NO_MEMORY)
        archive_no_memory(archive);
    archive_require(archive, table->count == wanted, "a feature is invalid or comes twice");
}

static saew_name load_name(struct block *text, struct archive *archive)
{
    enum {
        PIECE = 4096
    };
    uint32_t length = 0;
    archive_u32(archive, &length, 1);
    for (size_t done = 0; done < length && archive_ok(archive); done += PIECE) {
        const size_t part = length - done < PIECE ? length - done : PIECE;
        if (block_reserve(text, done + part, 1))
            archive_bytes(archive, (char *)text->bytes + done, part);
        else
            archive_no_memory(archive);
    }
    return (saew_name){text->bytes, length};
}

void table_load(struct table *table, struct archive *archive)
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
            add_loaded(table, &(saew_vector){.size = 1, .name = &name}, archive);
        } else {
            uint64_t index[BATCH];
            const size_t size = count - table->count < BATCH ? count - table->count : BATCH;
            archive_u64(archive, index, size);
            add_loaded(table, &(saew_vector){.size = size, .index = index}, archive);
        }
    }
    block_free(&text);
}
