#include <stdio.h>

#include "base/row_builder.h"
#include "features/table.h"
#include "helpers.h"

static const struct table_room ROOMY = {.slots = SIZE_MAX, .name_bytes = SIZE_MAX};

enum {
    KEYS = 400000,
    PATTERNS = 8
};
static uint64_t key[KEYS];
static uint32_t slot[KEYS];

/* Distinct indices: dense, dense with a gap, strided, differing only in high bits, scattered,
 * shuffled, and thin with one far off.
 */
static void make_keys(int pattern)
{
    for (uint64_t i = 0; i < KEYS; i++) {
        const uint64_t keys[PATTERNS] = {i,
                                         i + (i > 100),
                                         i << 12,
                                         i << 32,
                                         i << 44,
                                         i * 0x9e3779b97f4a7c15U >> 1,
                                         i * 7919 % KEYS,
                                         3 * (i ^ 255) + (i == 2000 ? 1ULL << 40 : 0)};
        key[i] = keys[pattern];
    }
}

static void assert_slots(const struct map *table, size_t size, size_t present)
{
    assert_ok(table_find(table, &(saew_vector){.size = size, .index = key}, slot, NULL));
    size_t wrong = 0;
    for (size_t i = 0; i < size; i++)
        wrong += slot[i] != (i < present ? i : MAP_ABSENT);
    ck_assert_uint_eq(wrong, 0);
    ck_assert_uint_eq(table->count, present);
}

static void add_keys(struct map *table, size_t from, size_t to)
{
    const saew_vector vector = {.size = to - from, .index = key + from};
    assert_ok(table_add(table, &vector, slot, ROOMY, NULL));
}

static double share_at_home(const struct map *table)
{
    size_t home = 0;
    for (uint32_t i = 0; i < KEYS; i++) {
        const uint32_t tag =
            key[i] > UINT32_MAX ? buckets_hash(~table->buckets.seed, key[i]) : (uint32_t)key[i];
        home += i < table->identical || key[i] < table->covered ||
                bucket_match(buckets_home(&table->buckets, tag), tag);
    }
    return (double)home / KEYS;
}

START_TEST(patterns_neither_collide_nor_pile_up)
{
    for (int pattern = 0; pattern < PATTERNS; pattern++) {
        struct map table;
        map_init(&table);
        table.buckets.seed = (uint64_t)pattern * 0x123456789abcdefU;
        make_keys(pattern);
        for (size_t size = 0; size < KEYS; size += 4000) {
            add_keys(&table, size, size + 4000);
            ck_assert_uint_le(map_memory(&table),
                              (MAP_SLOT_BYTES + 4 * MAP_SPARSEST) * table.count);
        }
        assert_slots(&table, KEYS, KEYS);
        ck_assert_double_gt(share_at_home(&table), 0.9);
        map_free(&table);
    }
}
END_TEST

START_TEST(a_small_range_of_indices_leaves_the_buckets_once_it_is_dense)
{
    enum {
        RANGE = 10007 /* a prime, so that any stride visits every index */
    };
    struct map table;
    map_init(&table);
    for (uint64_t i = 0; i < RANGE; i++)
        key[i] = (i + 1) * 4001 % RANGE;
    add_keys(&table, 0, RANGE / 8);
    ck_assert_uint_gt(table.buckets.entries, 0);
    add_keys(&table, RANGE / 8, RANGE / 2);
    ck_assert_uint_eq(table.buckets.entries, 0);
    assert_slots(&table, RANGE, RANGE / 2);
    map_truncate(&table, RANGE / 16);
    assert_slots(&table, RANGE, RANGE / 16);
    map_free(&table);
}
END_TEST

START_TEST(truncation_undoes_additions_at_any_stage_of_growth)
{
    enum {
        SIZE = 3000
    };
    uint64_t seed = 1;
    for (int run = 0; run < 5 * PATTERNS; run++) {
        struct map table;
        map_init(&table);
        table.buckets.seed = random_bits(&seed);
        make_keys(run % PATTERNS);
        for (size_t count = 0; count < SIZE - 100;) {
            const size_t more = count + random_below(&seed, 100);
            add_keys(&table, count, more);
            assert_slots(&table, SIZE, more);
            count += random_below(&seed, more - count + 1);
            map_truncate(&table, count);
            assert_slots(&table, SIZE, count);
        }
        map_truncate(&table, 0);
        assert_slots(&table, SIZE, 0);
        map_free(&table);
    }
}
END_TEST

static uint32_t find_key(const struct map *table, const saew_vector *keys, size_t entry)
{
    return keys->name ? map_find_name(table, keys->name[entry])
                      : map_find_index(table, keys->index[entry]);
}

/* Names are of many lengths, and the first is empty. */
START_TEST(removed_keys_are_gone_and_their_space_is_used_again)
{
    enum {
        SIZE = 600
    };
    static char text[SIZE];
    saew_name name[SIZE];
    for (size_t i = 0; i < SIZE; i++)
        name[i] = (saew_name){text, i};
    uint64_t seed = 1;
    for (int pattern = 0; pattern <= PATTERNS; pattern++) {
        make_keys(pattern % PATTERNS);
        const saew_vector keys = {SIZE, NULL, pattern < PATTERNS ? key : NULL,
                                  pattern < PATTERNS ? NULL : name};
        saew_vector half = keys;
        half.size = SIZE / 2;
        struct map table;
        map_init(&table);
        uint32_t wanted[SIZE], found[SIZE];
        memset(wanted, 0xff, sizeof wanted);
        ck_assert(map_add(&table, &half, wanted, SIZE_MAX) == half.size &&
                  map_allow_removal(&table));
        for (int turn = 0; turn < 3000; turn++) {
            const size_t out = random_below(&seed, SIZE), in = random_below(&seed, SIZE);
            if (wanted[out] == MAP_ABSENT || wanted[in] != MAP_ABSENT)
                continue;
            const uint32_t vacant = wanted[out];
            map_remove(&table, vacant);
            wanted[out] = MAP_ABSENT;
            map_find(&table, &keys, found);
            ck_assert_mem_eq(found, wanted, sizeof found);
            ck_assert(map_put(&table, vacant, &keys, in));
            wanted[in] = vacant;
            ck_assert_uint_eq(find_key(&table, &keys, in), vacant);
        }
        ck_assert_uint_le(table.names.end, 2 * table.names.held);
        map_free(&table);
    }
}
END_TEST

/* So many names are sure to share some 32-bit tags. */
START_TEST(names_never_share_a_slot)
{
    static char text[KEYS][8];
    static saew_name name[KEYS];
    for (int i = 0; i < KEYS; i++)
        name[i] = (saew_name){text[i], i ? (size_t)snprintf(text[i], sizeof text[i], "f%d", i) : 0};
    const saew_vector vector = {.size = KEYS, .name = name};
    struct map table;
    map_init(&table);
    assert_ok(table_add(&table, &vector, slot, ROOMY, NULL));
    ck_assert_uint_eq(table.count, KEYS);
    map_truncate(&table, KEYS / 2);
    assert_ok(table_find(&table, &vector, slot, NULL));
    size_t wrong = 0;
    for (uint32_t i = 0; i < KEYS; i++)
        wrong += slot[i] != (i < KEYS / 2 ? i : MAP_ABSENT);
    ck_assert_uint_eq(wrong, 0);
    ck_assert_mem_eq(map_name(&table, 123).text, "f123", 4);
    map_free(&table);
}
END_TEST

START_TEST(dense_indices_end_up_in_the_plain_array)
{
    struct map table;
    map_init(&table);
    make_keys(6);
    add_keys(&table, 0, KEYS);
    add_keys(&table, 0, KEYS);
    ck_assert_uint_eq(table.covered, KEYS);
    size_t missing = 0;
    for (uint32_t i = 0; i < KEYS; i++)
        missing += ((const uint32_t *)table.direct.bytes)[key[i]] != i + 1;
    ck_assert_uint_eq(missing, 0);
    map_free(&table);
}
END_TEST

START_TEST(a_hashed_index_is_not_mistaken_for_its_tag)
{
    struct map table;
    map_init(&table);
    key[0] = (uint64_t)1 << 40;
    key[1] = buckets_hash(~table.buckets.seed, key[0]);
    add_keys(&table, 0, 1);
    assert_slots(&table, 2, 1);
    assert_ok(table_find(&table, &(saew_vector){.size = 1, .index = key + 1}, slot, NULL));
    ck_assert_uint_eq(slot[0], MAP_ABSENT);
    add_keys(&table, 1, 2);
    assert_slots(&table, 2, 2);
    map_free(&table);
}
END_TEST

static bool is_accepted(saew_name name)
{
    struct map table;
    map_init(&table);
    const int code = table_add(&table, &(saew_vector){.size = 1, .name = &name}, slot, ROOMY, NULL);
    map_free(&table);
    return code == SAEW_OK;
}

START_TEST(names_must_be_utf8)
{
    const saew_name good[] = {NAME(""), NAME("größe"), NAME("\xe2\x82\xac"), NAME("a\0b"),
                              NAME("\xf4\x8f\xbf\xbf")};
    const saew_name bad[] = {NAME("\x80"),         NAME("\xc0\x80"),         NAME("a\xc3"),
                             NAME("\xed\xa0\x80"), NAME("\xf4\x90\x80\x80"), NAME("\xe2\x28\xa1"),
                             NAME("\xff"),         NAME("\xe0\x9f\xbf")};
    for (size_t i = 0; i < COUNT(good); i++)
        ck_assert(is_accepted(good[i]));
    for (size_t i = 0; i < COUNT(bad); i++)
        ck_assert(!is_accepted(bad[i]));
}
END_TEST

START_TEST(single_keys_get_the_next_slot_and_keep_their_kind)
{
    struct map map;
    map_init(&map);
    ck_assert_uint_eq(map_find_name(&map, NAME("a")), MAP_ABSENT);
    ck_assert_uint_eq(map_add_name(&map, NAME("\xff")), 0);
    ck_assert_uint_eq(map_add_name(&map, NAME("a")), 1);
    ck_assert_uint_eq(map_add_name(&map, NAME("\xff")), 0);
    ck_assert_uint_eq(map_find_name(&map, NAME("a")), 1);
    ck_assert_uint_eq(map_add_index(&map, 0), MAP_ABSENT);
    map_free(&map);
    ck_assert_uint_eq(map_add_index(&map, UINT64_MAX), 0);
    ck_assert_uint_eq(map_find_index(&map, UINT64_MAX), 0);
    ck_assert_uint_eq(map_find_name(&map, NAME("a")), MAP_ABSENT);
    map_free(&map);
}
END_TEST

START_TEST(built_rows_can_be_dropped_copied_and_truncated)
{
    struct row_builder built = {.named = true};
    ck_assert(row_builder_add_name(&built, NAME("one"), 1) && row_builder_end_row(&built, 10, 1));
    ck_assert(row_builder_add_name(&built, NAME("dropped"), 2));
    row_builder_drop_row(&built);
    ck_assert(row_builder_add_name(&built, NAME("three"), 3) && row_builder_end_row(&built, 30, 2));
    const saew_examples rows = row_builder_examples(&built);

    struct row_builder copy = {0};
    ck_assert(row_builder_append(&copy, &rows, NULL, 0, 2));
    row_builder_truncate(&copy, 1);
    ck_assert_ptr_null(row_builder_examples(&copy).weight);
    ck_assert(row_builder_append(&copy, &rows, NULL, 1, 1));
    row_builder_free(&built);
    const saew_examples got = row_builder_examples(&copy);
    ck_assert_uint_eq(got.x.rows, 2);
    ck_assert(got.x.indptr[0] == 0 && got.x.indptr[1] == 1 && got.x.indptr[2] == 2);
    ck_assert_mem_eq(got.x.entries.name[0].text, "onethree", 8);
    ck_assert_mem_eq(got.x.entries.name[1].text, "three", 5);
    ck_assert(got.x.entries.value[1] == 3 && got.y[1] == 30 && got.weight[1] == 2);
    row_builder_free(&copy);
}
END_TEST

SUITE("table", single_keys_get_the_next_slot_and_keep_their_kind,
      built_rows_can_be_dropped_copied_and_truncated, patterns_neither_collide_nor_pile_up,
      a_small_range_of_indices_leaves_the_buckets_once_it_is_dense,
      truncation_undoes_additions_at_any_stage_of_growth,
      removed_keys_are_gone_and_their_space_is_used_again, names_never_share_a_slot,
      dense_indices_end_up_in_the_plain_array, a_hashed_index_is_not_mistaken_for_its_tag,
      names_must_be_utf8)
