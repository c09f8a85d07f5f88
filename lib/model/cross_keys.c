#include "model/cross_keys.h"

#include "features/pair_scores.h"

enum {
    FACTOR_BITS = 31
};

static const uint64_t FIRST_INDEX = UINT64_C(1) << 2 * FACTOR_BITS;
static const uint64_t LARGEST_FACTOR = (UINT64_C(1) << FACTOR_BITS) - 1;

bool cross_may_have_factor(const struct map *table, uint32_t slot, size_t name_bytes)
{
    if (map_is_vacant(table, slot))
        return false;
    const size_t longest = name_bytes < CROSS_NAME_BYTES ? name_bytes : CROSS_NAME_BYTES;
    return table->named ? 2 * map_name(table, slot).length < longest
                        : map_indices(table)[slot] <= LARGEST_FACTOR;
}

static bool comes_first(saew_name a, saew_name b)
{
    const int order = memcmp(a.text, b.text, a.length < b.length ? a.length : b.length);
    return order ? order < 0 : a.length < b.length;
}

void cross_key_make(struct cross_key *key, const struct map *table, uint32_t a, uint32_t b)
{
    if (!table->named) {
        const uint64_t i = map_indices(table)[a], j = map_indices(table)[b];
        key->index = FIRST_INDEX | (i < j ? i << FACTOR_BITS | j : j << FACTOR_BITS | i);
        key->vector = (saew_vector){.size = 1, .index = &key->index};
        return;
    }
    const bool in_order = comes_first(map_name(table, a), map_name(table, b));
    const saew_name left = map_name(table, in_order ? a : b);
    const saew_name right = map_name(table, in_order ? b : a);
    memcpy(key->text, left.text, left.length);
    key->text[left.length] = MODEL_CROSS_SIGN[0];
    memcpy(key->text + left.length + 1, right.text, right.length);
    key->name = (saew_name){key->text, left.length + 1 + right.length};
    key->vector = (saew_vector){.size = 1, .name = &key->name};
}

static bool claim(struct map *pairs, uint32_t left, uint32_t right)
{
    return left == MAP_ABSENT || right == MAP_ABSENT ||
           map_add_index(pairs, pair_key(left, right)) != MAP_ABSENT;
}

bool cross_key_claim(const struct map *table, uint32_t slot, struct map *pairs)
{
    if (!table->named) {
        const uint64_t index = map_indices(table)[slot];
        return index < FIRST_INDEX || map_is_vacant(table, slot) ||
               claim(pairs, map_find_index(table, index >> FACTOR_BITS & LARGEST_FACTOR),
                     map_find_index(table, index & LARGEST_FACTOR));
    }
    const saew_name name = map_name(table, slot);
    for (size_t at = 0; at < name.length; at++)
        if (name.text[at] == MODEL_CROSS_SIGN[0] &&
            !claim(pairs, map_find_name(table, (saew_name){name.text, at}),
                   map_find_name(table, (saew_name){name.text + at + 1, name.length - at - 1})))
            return false;
    return true;
}
