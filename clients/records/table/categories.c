#include "categories.h"

#include <stdlib.h>
#include <zlib.h>

enum {
    COLUMN_CATEGORIES = 256,
    FILE_CATEGORIES = 100000,
    SHORT_BYTES = 40,
    SHORT_WORDS = 3,
};

struct category {
    json_t *spelling;
    uint64_t first_line;
    bool repeated;
};

struct known_categories {
    struct map keys;       /* the spellings in folded case */
    struct block category; /* by the key's slot */
    struct map checksums;  /* of the keys that the schema did not spell out */
};

static uint64_t checksum(saew_name key)
{
    return crc32_z(0, (const unsigned char *)key.text, key.length);
}

static struct category *category_at(const struct known_categories *known, size_t slot)
{
    return (struct category *)known->category.bytes + slot;
}

static bool prepare(struct categories *categories)
{
    if (!categories->known && (categories->known = calloc(1, sizeof *categories->known))) {
        map_init(&categories->known->keys);
        map_init(&categories->known->checksums);
    }
    return categories->known != NULL;
}

static bool add(struct known_categories *known, struct speller *speller, saew_name key,
                saew_name spelling, struct category category)
{
    if (map_find_name(&known->keys, key) != MAP_ABSENT)
        return true;
    const size_t slot = known->keys.count;
    category.spelling = json_of_text(spelling);
    if (!category.spelling || !block_reserve(&known->category, slot + 1, sizeof category) ||
        map_add_name(&known->keys, key) == MAP_ABSENT) {
        json_decref(category.spelling);
        return false;
    }
    *category_at(known, slot) = category;
    speller->count++;
    return true;
}

static const char *const truth_values[] = {"true", "false", NULL};

/* Undoes what tools do to codes and truth values: pandas writes 012 as 12.0, and true as True, and
 * a database writes true as 1. */
static saew_name restore(saew_name text, const struct categories *categories,
                         struct buffer *scratch)
{
    if (text_is_one_of(text, truth_values))
        return text_of(truth_values[text.length == strlen("false")]);
    saew_name whole = text;
    if (!text_take_suffix(&whole, ".0"))
        text_take_suffix(&whole, ",0");
    if (!text_is_digits(whole))
        return text;
    if (categories->are_truths && whole.length == 1 && whole.text[0] <= '1')
        return text_of(truth_values[whole.text[0] == '0']);
    return text_pad(whole, categories->digits, scratch);
}

static bool has_only_truths(const json_t *values, const json_t *checksums)
{
    size_t truths = 0;
    for (size_t place = 0; place < json_array_size(values); place++)
        truths += text_is_one_of(text_of_json(json_array_get(values, place)), truth_values);
    for (size_t place = 0; place < json_array_size(checksums); place++)
        for (const char *const *truth = truth_values; *truth; truth++)
            truths += (uint64_t)json_integer_value(json_array_get(checksums, place)) ==
                      checksum(text_of(*truth));
    return truths && truths == json_array_size(values) + json_array_size(checksums);
}

bool categories_spell(struct categories *categories, struct speller *speller, uint64_t line,
                      saew_name *text, bool *is_new)
{
    *text = restore(*text, categories, &speller->spelling);
    *is_new = false;
    if (categories->open && text_is_digits(*text))
        return !speller->spelling.failed;
    const saew_name key = text_fold(*text, &speller->key);
    if (speller->key.failed || !prepare(categories))
        return false;
    struct known_categories *known = categories->known;
    const uint32_t slot = map_find_name(&known->keys, key);
    if (slot != MAP_ABSENT) {
        struct category *category = category_at(known, slot);
        category->repeated |= line != category->first_line;
        *text = text_of_json(category->spelling);
        return true;
    }
    *text = text_compose(*text, &speller->spelling);
    *is_new =
        !known->checksums.count || map_find_index(&known->checksums, checksum(key)) == MAP_ABSENT;
    if (speller->frozen)
        return !speller->spelling.failed;
    categories->open |=
        speller->count >= FILE_CATEGORIES || (*is_new && known->keys.count >= COLUMN_CATEGORIES);
    if (categories->open && *is_new)
        return !speller->spelling.failed;
    return !speller->spelling.failed &&
           add(known, speller, key, *text, (struct category){NULL, line, !*is_new});
}

void categories_forget(struct categories *categories, struct speller *speller)
{
    struct known_categories *known = categories->known;
    *categories = (struct categories){0};
    if (!known)
        return;
    speller->count -= known->keys.count;
    for (size_t slot = 0; slot < known->keys.count; slot++)
        json_decref(category_at(known, slot)->spelling);
    map_free(&known->keys);
    map_free(&known->checksums);
    block_free(&known->category);
    free(known);
}

bool categories_load(struct categories *categories, struct speller *speller, const json_t *entry,
                     const json_t *weighted)
{
    categories_forget(categories, speller);
    const json_t *values = json_object_get(entry, "values");
    const json_t *checksums = json_object_get(entry, "checksums");
    if (!values)
        return true;
    categories->open = json_is_true(json_object_get(entry, "open"));
    categories->has_rare = json_is_true(json_object_get(entry, "rare"));
    categories->complete = checksums && !categories->open;
    categories->are_truths = !categories->open && has_only_truths(values, checksums);
    categories->digits = (size_t)json_integer_value(json_object_get(entry, "digits"));
    bool loaded = prepare(categories);
    struct known_categories *known = categories->known;
    for (size_t place = 0; place < json_array_size(checksums) && loaded; place++) {
        const uint32_t sum = (uint32_t)json_integer_value(json_array_get(checksums, place));
        loaded = map_add_index(&known->checksums, sum) != MAP_ABSENT;
    }
    for (size_t place = 0; place < json_array_size(values) && loaded; place++) {
        const saew_name spelling = text_of_json(json_array_get(values, place));
        loaded = add(known, speller, text_fold(spelling, &speller->key), spelling,
                     (struct category){.repeated = true});
    }
    for (size_t place = 0; place < json_array_size(weighted) && loaded; place++) {
        const saew_name spelling = text_of_json(json_array_get(weighted, place));
        const saew_name key = text_fold(spelling, &speller->key);
        /* With a star, it may be the rest of a cross's name. */
        const bool is_rare = categories->has_rare && known->keys.count < COLUMN_CATEGORIES &&
                             !text_count(spelling, '*');
        if (is_rare || map_find_index(&known->checksums, checksum(key)) != MAP_ABSENT)
            loaded = add(known, speller, key, spelling, (struct category){0});
    }
    return loaded && !speller->key.failed;
}

static bool is_short(saew_name text)
{
    return text.length <= SHORT_BYTES && text_count(text, ' ') < SHORT_WORDS;
}

bool categories_save(const struct categories *categories, json_t *entry)
{
    const struct known_categories *known = categories->known;
    json_t *values = json_array();
    json_t *checksums = json_array();
    int failed = json_object_set_new(entry, "values", values) |
                 json_object_set_new(entry, "checksums", checksums);
    bool has_rare = false;
    for (uint32_t slot = 0; known && slot < known->keys.count && !failed; slot++) {
        const struct category *category = category_at(known, slot);
        const saew_name key = map_name(&known->keys, slot);
        if (categories->open && text_is_digits(key))
            continue;
        has_rare |= !category->repeated;
        if (!category->repeated)
            continue;
        failed = is_short(key)
                     ? json_array_append(values, category->spelling)
                     : json_array_append_new(checksums, json_integer((json_int_t)checksum(key)));
    }
    if (has_rare)
        failed |= json_object_set_new(entry, "rare", json_true());
    if (categories->open)
        failed |= json_object_set_new(entry, "open", json_true());
    if (categories->digits)
        failed |=
            json_object_set_new(entry, "digits", json_integer((json_int_t)categories->digits));
    return !failed;
}
