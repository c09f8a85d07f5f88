#include "keys.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/buckets.h"

enum {
    /* With the table mostly empty, the branch on a collision is predictable. */
    PLACES_A_KEY = 4,
    MOST_KEYS = 1 << 28,
    DIGIT_BITS = 8,
    DIGITS = 1 << DIGIT_BITS,
};

struct key {
    uint64_t code;          /* the index, or 32 bits of the name's hash */
    uint32_t start, length; /* of the name */
};

/* The address seeds it, so that rows cannot be chosen to pile up. Results do not depend on it. */
static size_t home_of(const struct keys *keys, uint64_t code)
{
    return buckets_hash((uintptr_t)keys, code) >> (32 - keys->bits);
}

static bool make_room(struct keys *keys, size_t more)
{
    const size_t most = keys->count + more;
    if (most > MOST_KEYS || !block_reserve(&keys->key, most, sizeof(struct key)))
        return false;
    unsigned bits = keys->bits ? keys->bits : 1;
    while ((size_t)1 << bits < PLACES_A_KEY * most)
        bits++;
    if (bits == keys->bits)
        return true;
    const size_t places = (size_t)1 << bits;
    if (!block_reserve(&keys->table, places, sizeof(uint32_t)))
        return false;
    keys->bits = bits;
    uint32_t *table = memset(keys->table.bytes, 0, places * sizeof *table);
    for (uint32_t slot = 0; slot < keys->count; slot++) {
        size_t place = home_of(keys, ((const struct key *)keys->key.bytes)[slot].code);
        while (table[place])
            place = (place + 1) & (places - 1);
        table[place] = slot + 1;
    }
    return true;
}

static uint32_t add_index(struct keys *keys, uint64_t index)
{
    uint32_t *table = keys->table.bytes;
    struct key *key = keys->key.bytes;
    size_t place = home_of(keys, index);
    for (; table[place]; place = (place + 1) & (((size_t)1 << keys->bits) - 1))
        if (key[table[place] - 1].code == index)
            return table[place] - 1;
    key[keys->count] = (struct key){.code = index};
    table[place] = (uint32_t)++keys->count;
    return table[place] - 1;
}

static uint32_t add_name(struct keys *keys, saew_name name, uint32_t code)
{
    uint32_t *table = keys->table.bytes;
    struct key *key = keys->key.bytes;
    char *text = keys->text.bytes;
    size_t place = home_of(keys, code);
    for (; table[place]; place = (place + 1) & (((size_t)1 << keys->bits) - 1)) {
        const struct key *own = &key[table[place] - 1];
        if (own->code == code && own->length == name.length &&
            (!name.length || !memcmp(text + own->start, name.text, name.length)))
            return table[place] - 1;
    }
    if (name.length)
        memcpy(text + keys->text_size, name.text, name.length);
    key[keys->count] = (struct key){code, (uint32_t)keys->text_size, (uint32_t)name.length};
    keys->text_size += name.length;
    table[place] = (uint32_t)++keys->count;
    return table[place] - 1;
}

/* All the hashes come first, so that no missed branch holds them up. */
static bool add_names(struct keys *keys, const saew_name *name, size_t size, uint32_t *slot)
{
    size_t text_size = keys->text_size;
    for (size_t i = 0; i < size; i++) {
        slot[i] = (uint32_t)XXH3_64bits(name[i].text, name[i].length);
        __builtin_prefetch((uint32_t *)keys->table.bytes + home_of(keys, slot[i]));
        text_size += name[i].length;
    }
    if (text_size > UINT32_MAX || !block_reserve(&keys->text, text_size, 1))
        return false;
    for (size_t i = 0; i < size; i++)
        slot[i] = add_name(keys, name[i], slot[i]);
    return true;
}

bool keys_add(struct keys *keys, const saew_vector *vector, size_t first, size_t size,
              uint32_t *slot)
{
    if (!make_room(keys, size))
        return false;
    if (vector->name)
        return add_names(keys, vector->name + first, size, slot);
    for (size_t i = 0; i < size; i++)
        slot[i] = add_index(keys, vector->index ? vector->index[first + i] : i);
    return true;
}

/* A radix sort, over as many digits as the largest code has. */
const uint32_t *keys_sort(struct keys *keys)
{
    const size_t count = keys->count;
    if (!block_reserve(&keys->order, 2 * count, sizeof(uint32_t)))
        return NULL;
    const struct key *key = keys->key.bytes;
    uint32_t *from = keys->order.bytes, *to = from + count;
    uint64_t left = 0;
    for (uint32_t slot = 0; slot < count; slot++) {
        from[slot] = slot;
        left |= key[slot].code;
    }
    for (unsigned shift = 0; left; shift += DIGIT_BITS, left >>= DIGIT_BITS) {
        uint32_t start[DIGITS + 1] = {0};
        for (size_t slot = 0; slot < count; slot++)
            start[(key[slot].code >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++)
            start[digit] += start[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[start[(key[from[i]].code >> shift) % DIGITS]++] = from[i];
        uint32_t *sorted = to;
        to = from;
        from = sorted;
    }
    return from;
}

bool keys_list(struct keys *keys, const uint32_t *order, saew_vector *vector)
{
    if (!block_reserve(&keys->listed, keys->count, sizeof(saew_name)))
        return false;
    saew_name *name = keys->listed.bytes;
    uint64_t *index = keys->listed.bytes;
    for (size_t i = 0; i < keys->count; i++) {
        const struct key own = ((const struct key *)keys->key.bytes)[order[i]];
        if (keys->named)
            name[i] = (saew_name){(const char *)keys->text.bytes + own.start, own.length};
        else
            index[i] = own.code;
    }
    *vector = keys->named ? (saew_vector){.size = keys->count, .name = name}
                          : (saew_vector){.size = keys->count, .index = index};
    return true;
}

void keys_clear(struct keys *keys)
{
    if (keys->count)
        memset(keys->table.bytes, 0, sizeof(uint32_t) << keys->bits);
    keys->count = keys->text_size = 0;
}

void keys_free(struct keys *keys)
{
    block_free(&keys->table);
    block_free(&keys->key);
    block_free(&keys->text);
    block_free(&keys->order);
    block_free(&keys->listed);
    *keys = (struct keys){0};
}
