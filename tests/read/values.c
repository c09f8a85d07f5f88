/* Numbers, dates and words. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <uniwbrk.h>

#include "cases.h"
#include "clients/records/text/date.h"
#include "clients/records/text/number.h"
#include "clients/records/text/words.h"
#include "tests/support/random.h"

enum {
    TEXT_SIZE = 128
};

/* Check's assertions are too slow to make one for each number. */
static void check_rounding(const char *text)
{
    const double expected = strtod(text, NULL);
    double value = NAN;
    if (!number_parse(text_of(text), &value) || value != expected)
        ck_abort_msg("%s gave %a, not %a", text, value, expected);
}

START_TEST(rounds_printed_numbers_as_strtod_does)
{
    uint64_t seed = 1;
    for (int round = 0; round < 100000; round++) {
        char text[TEXT_SIZE] = {0};
        const double value = random_normal(&seed) * pow(10, (double)random_below(&seed, 50) - 30);
        const int digits = 1 + (int)random_below(&seed, 21);
        snprintf(text, sizeof text, round % 2 ? "%.*g" : "%+.*f", digits, value);
        check_rounding(text);
    }
}
END_TEST

START_TEST(rounds_ties_and_their_neighbours)
{
    uint64_t seed = 2;
    for (int round = 0; round < 30000; round++) {
        /* From 2^52 the doubles are whole numbers, so N.5 is halfway between two. */
        const unsigned long long whole = (1ULL << 52) + random_below(&seed, 1ULL << 52);
        static const char *const fractions[] = {"5", "499", "501", "500", "5000000000000001"};
        char text[TEXT_SIZE] = {0};
        snprintf(text, sizeof text, "%llu.%s", whole, fractions[round % COUNT(fractions)]);
        check_rounding(text);
    }
    static const char edges[][TEXT_SIZE] = {"0",
                                            "5.",
                                            ".5",
                                            "1e-400",
                                            "4.9e-324",
                                            "1E+22",
                                            "1e23",
                                            "9007199254740993",
                                            "18446744073709551616",
                                            "0.000000000000000000000000000000",
                                            "9999999999999999999",
                                            "1e-27"};
    for (int place = 0; place < COUNT(edges); place++)
        check_rounding(edges[place]);
}
END_TEST

START_TEST(refuses_what_is_not_a_number)
{
    static const char *const texts[] = {"",     "-",   ".",   "e5",   "1e",   "--1", "1.2.3",
                                        "0x10", "nan", "inf", "-inf", "+nan", "+-1"};
    double value = 0;
    for (int place = 0; place < COUNT(texts); place++)
        ck_assert_msg(!number_parse(text_of(texts[place]), &value), "%s", texts[place]);
}
END_TEST

static const struct {
    const char *text;
    char mark;
    double value; /* NAN if it is not a number */
} quantities[] = {
    {.text = "1,234,567.5", .mark = '.', .value = 1234567.5},
    {.text = "12,34,567", .mark = '.', .value = 1234567},
    {.text = "1'234.5", .mark = '.', .value = 1234.5},
    {.text = "1.234.567,5", .mark = ',', .value = 1234567.5},
    {.text = "1,5E-3", .mark = ',', .value = 0.0015},
    {.text = "−2", .mark = '.', .value = -2},
    {.text = "($1,200)", .mark = '.', .value = -1200},
    {.text = "12,50 €", .mark = ',', .value = 12.5},
    {.text = "1,5eV", .mark = ',', .value = 1.5},
    {.text = "2 days 12:00:00", .mark = '.', .value = 2.5},
    {.text = "-1 days +18:00:00.000", .mark = ',', .value = -0.25},
    {.text = "1 day, 6:00:00", .mark = '.', .value = 1.25},
    {.text = "2 days 12:00", .mark = '.', .value = NAN},
    {.text = "1,23", .mark = '.', .value = NAN},
    {.text = "0,123", .mark = '.', .value = NAN},
    {.text = "1234,567", .mark = '.', .value = NAN},
    {.text = "1 2", .mark = '.', .value = NAN},
    {.text = "1-2", .mark = '.', .value = NAN},
    {.text = "(5", .mark = '.', .value = NAN},
};

START_TEST(reads_typed_numbers)
{
    struct quantity quantity;
    const bool valid = quantity_parse(text_of(quantities[_i].text), quantities[_i].mark, &quantity);
    ck_assert_int_eq(valid, !isnan(quantities[_i].value));
    ck_assert(!valid || quantity.value == quantities[_i].value);
}
END_TEST

static const struct {
    const char *text;
    double days; /* NAN if it is not a date */
} dates[] = {
    {.text = "2024-01-31", .days = 19753},
    {.text = "2024/1/31", .days = 19753},
    {.text = "31.01.2024", .days = 19753},
    {.text = "31/1/24", .days = 19753},
    {.text = "31 Jan 2024", .days = 19753},
    {.text = "31-JAN-24", .days = 19753},
    {.text = "January 31st, 2024", .days = 19753},
    {.text = "Wed, 31 Jan 2024 06:00:00 GMT", .days = 19753.25},
    {.text = "2024-01-31 6:00 PM", .days = 19753.75},
    {.text = "2024-01-31T07:00:00.000+01:00", .days = 19753.25},
    {.text = "2024-01-31 12:00 am", .days = 19753},
    {.text = "2024-02", .days = 19754},
    {.text = "Feb 2024", .days = 19754},
    {.text = "1969-12-31", .days = -1},
    {.text = "18:00", .days = 0.75},
    {.text = "Thurs, 1 Sept 2022", .days = 19236},
    {.text = "2024-01-30 24:00", .days = 19753},
    {.text = "2024-01-31 00:00:00 GMT-0600", .days = 19753.25},
    {.text = "0001-01-01", .days = -719162},
    {.text = "16:9", .days = NAN},
    {.text = "Market 2024", .days = NAN},
    {.text = "2024-1", .days = NAN},
    {.text = "2024-01/31", .days = NAN},
    {.text = "2023-02-29", .days = NAN},
    {.text = "2024-13-01", .days = NAN},
    {.text = "1.2.10", .days = NAN},
    {.text = "10.0.0.1", .days = NAN},
    {.text = "May", .days = NAN},
    {.text = "2024-01-31 25:00", .days = NAN},
    {.text = "555-12-3456", .days = NAN},
};

START_TEST(counts_days_as_the_c_library_does)
{
    for (time_t days = -719162; days <= 2932896; days += 97) {
        char text[32], weekday[32];
        struct tm day;
        gmtime_r(&(time_t){days * 86400}, &day);
        (void)strftime(weekday, sizeof weekday, "%A", &day);
        (void)snprintf(text, sizeof text, "%04d-%d-%d", (short)(day.tm_year + 1900),
                       (char)(day.tm_mon + 1), (char)day.tm_mday);
        struct date date;
        if (!date_parse(text_of(text), true, &date) || date.days != (double)days ||
            strcmp(date.weekday, weekday) != 0)
            ck_abort_msg("%s", text);
    }
}
END_TEST

START_TEST(reads_dates)
{
    struct date date;
    const bool valid = date_parse(text_of(dates[_i].text), true, &date);
    ck_assert_int_eq(valid, !isnan(dates[_i].days));
    ck_assert(!valid || date.days == dates[_i].days);
}
END_TEST

/* The library is given the whole text. A segment with none of the marks is no word. */
START_TEST(finds_the_words_that_the_library_does)
{
    static const char *const parts[] = {"a",      "Zq", "7",      "\u00c9", "$",     "\U0001f600",
                                        "\u05d0", " ",  " ",      " ",      ".",     ",",
                                        "!",      "?",  "'",      ":",      "_",     "-",
                                        "\"",     "\n", "\u00a0", "\u200d", "\u0308"};
    static const char *const marks[] = {"a",          "z",      "7",      "\u00e9", "$",
                                        "\U0001f600", "\u05d0", "\u00e4", NULL};
    struct words words = {0};
    struct buffer text = {0}, folded = {0};
    uint64_t seed = 1;
    for (int round = 0; round < 20000; round++) {
        text.length = 0;
        for (int part = 0; part < 8; part++)
            buffer_append(&text, text_of(parts[random_below(&seed, COUNT(parts))]));
        const saew_name whole = text_fold(buffer_text(&text), &folded);
        char breaks[TEXT_SIZE];
        u8_wordbreaks((const uint8_t *)whole.text, whole.length, breaks);
        words_start(&words, buffer_text(&text));
        bool same = true;
        for (size_t start = 0, end = 1; start < whole.length; start = end++) {
            while (end < whole.length && !breaks[end])
                end++;
            const saew_name segment = {whole.text + start, end - start};
            const char *const *mark = marks;
            while (*mark && !memmem(segment.text, segment.length, *mark, strlen(*mark)))
                mark++;
            same = same && (!*mark || text_equals(words_next(&words), segment));
        }
        if (!same || words_next(&words).length)
            ck_abort_msg("the words of \"%.*s\" differ", QUOTED(whole));
    }
    words_free(&words);
    buffer_free(&text);
    buffer_free(&folded);
}
END_TEST

void add_value_tests(Suite *suite)
{
    TCase *group = add_group(suite, "values");
    tcase_add_test(group, rounds_printed_numbers_as_strtod_does);
    tcase_add_test(group, rounds_ties_and_their_neighbours);
    tcase_add_test(group, refuses_what_is_not_a_number);
    tcase_add_loop_test(group, reads_typed_numbers, 0, COUNT(quantities));
    tcase_add_test(group, counts_days_as_the_c_library_does);
    tcase_add_loop_test(group, reads_dates, 0, COUNT(dates));
    tcase_add_test(group, finds_the_words_that_the_library_does);
}
