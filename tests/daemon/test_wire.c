#include "common/wire/wire.h"
#include "tests/support/random.h"
#include "tests/support/suite.h"

#define VALUES 300 /* more than one of the writer's blocks */

static struct wire_reader reader;
static struct wire_writer writer;
static msgpack_object map;
static saew_error error;

static void set_up(void)
{
    ck_assert(wire_reader_init(&reader));
    wire_begin(&writer);
}

static void tear_down(void)
{
    wire_reader_destroy(&reader);
    wire_writer_destroy(&writer);
}

static int decode_written(void)
{
    ck_assert_int_eq(wire_end(&writer, &error), SAEW_OK);
    return wire_decode(&reader, writer.buffer.data, writer.buffer.size, &map, &error);
}

START_TEST(a_matrix_comes_back_in_every_form)
{
    static const enum wire_form forms[] = {WIRE_PLAIN, WIRE_F32, WIRE_F64};
    double value[VALUES];
    uint64_t index[VALUES];
    for (size_t i = 0; i < VALUES; i++) {
        value[i] = (double)i / 4 - 9;
        index[i] = _i % 2 ? i << 40 : i;
    }
    const uint64_t indptr[] = {0, 7, 7, VALUES};
    const saew_matrix sent = {.rows = 3, .indptr = indptr, .entries = {VALUES, value, index, NULL}};
    wire_put_matrix(&writer, "x", &sent, forms[_i % 3]);
    ck_assert_int_eq(decode_written(), SAEW_OK);
    saew_matrix got;
    ck_assert_int_eq(wire_read_matrix(&reader, wire_find(&map, "x"), &got, &error), SAEW_OK);
    ck_assert_uint_eq(got.rows, 3);
    ck_assert_mem_eq(got.indptr, indptr, sizeof indptr);
    ck_assert_mem_eq(got.entries.index, index, sizeof index);
    for (size_t i = 0; i < VALUES; i++)
        ck_assert_double_eq(got.entries.value[i], value[i]);
}
END_TEST

/* Counts are kept small, or msgpack-c would ask for gigabytes on the strength of them. */
START_TEST(the_guard_accepts_exactly_what_msgpack_does)
{
    uint64_t state = 1;
    size_t accepted = 0;
    for (int trial = 0; trial < 20000; trial++) {
        uint8_t bytes[24] = {0x81, 0x00, (uint8_t)random_bits(&state)};
        const bool wide_count = bytes[2] == 0xdd || bytes[2] == 0xdf;
        for (size_t i = wide_count ? 6 : 3; i < sizeof bytes; i++)
            bytes[i] = (uint8_t)(random_below(&state, 3) ? 0 : random_below(&state, 6));
        for (size_t size = 1; size <= sizeof bytes; size++) {
            const bool ours = wire_decode(&reader, bytes, size, &map, &error) == SAEW_OK;
            const bool theirs = msgpack_unpack((const char *)bytes, size, NULL, &reader.zone,
                                               &map) == MSGPACK_UNPACK_SUCCESS;
            if (ours != theirs)
                ck_abort_msg("they differ on type %#x at size %zu", bytes[2], size);
            accepted += ours;
        }
    }
    ck_assert_uint_gt(accepted, 15000);
}
END_TEST

START_TEST(quoted_text_is_short_whole_and_harmless)
{
    static const char text[] = "a\n\xc2\x9b\xff\xed\xa0\x80\xc3\xa9\xf0\x9f\x98";
    ck_assert_str_eq(wire_quote((saew_name){text, sizeof text - 1}).text, "a???????\xc3\xa9???");
    char euros[300];
    for (size_t i = 0; i < sizeof euros; i++)
        euros[i] = "\xe2\x82\xac"[i % 3];
    const struct wire_quoted quoted = wire_quote((saew_name){euros, sizeof euros});
    ck_assert(wire_is_utf8((saew_name){quoted.text, strlen(quoted.text)}));
    ck_assert_ptr_nonnull(strstr(quoted.text, "\xac..."));
}
END_TEST

START_TEST(error_codes_have_names)
{
    for (int code = SAEW_MALFORMED; code <= SAEW_STORAGE; code++) {
        const char *name = wire_code_name(code);
        ck_assert_int_eq(wire_code((saew_name){name, strlen(name)}), code);
    }
    ck_assert_str_eq(wire_code_name(SAEW_NO_MEMORY), "limit");
}
END_TEST

Suite *test_suite(void)
{
    TCase *cases = tcase_create("wire");
    tcase_add_checked_fixture(cases, set_up, tear_down);
    tcase_add_loop_test(cases, a_matrix_comes_back_in_every_form, 0, 6);
    tcase_add_test(cases, the_guard_accepts_exactly_what_msgpack_does);
    tcase_add_test(cases, quoted_text_is_short_whole_and_harmless);
    tcase_add_test(cases, error_codes_have_names);
    Suite *suite = suite_create("wire");
    suite_add_tcase(suite, cases);
    return suite;
}
