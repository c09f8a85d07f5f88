/* Which columns hold categories, and what odd spellings become. */
#include <stdio.h>
#include <stdlib.h>

#include "cases.h"

/* A column of 200 cells. Each `every`-th is `other`, and the rest are `usual`. In both, a '#'
 * stands for the row's number modulo `values`. */
static const struct {
    const char *usual, *other;
    int values, every;
    const char *type;
} columns[] = {
    {"#", "3+", 3, 20, "category"},          {"#", "more", 3, 20, "category"},
    {"#Floor", "1.5Loft", 3, 3, "category"}, {"#. low", "9. high", 2, 2, "category"},
    {"00#", "10001", 99, 2, "category"},     {"1#", "7c#", 199, 5, "category"},
    {"#", "oops", 3, 200, "number"},         {"#", "unknown", 99, 5, "number"},
    {"#.5", "<5", 99, 5, "number"},          {"#", "007", 199, 200, "number"},
    {"# kg", "# kg", 3, 2, "number"},        {"0#.5", "01", 9, 2, "number"},
};

START_TEST(tells_codes_from_stray_words)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    fputs("a,y\n", out);
    for (int row = 1; row <= 200; row++) {
        const char *cell = row % columns[_i].every ? columns[_i].usual : columns[_i].other;
        for (; *cell; cell++)
            *cell == '#' ? fprintf(out, "%d", row % columns[_i].values) : fputc(*cell, out);
        fputs(",1\n", out);
    }
    fclose(out);
    struct reader *reader = open_text("a.csv", text, &(struct reader_options){0});
    json_t *schema = reader_schema(reader);
    const json_t *column = json_array_get(json_object_get(schema, "columns"), 0);
    ck_assert_str_eq(json_string_value(json_object_get(column, "type")), columns[_i].type);
    json_decref(schema);
    reader_close(reader);
    free(text);
}
END_TEST

#define FIVE(text) text text text text text

static const struct file_case files[] = {
    {.name = "a.jsonl",
     .content = "{\"a\": 18446744073709551615, \"b\": 9007199254740993, \"c\": -1e2, \"y\": 1}\n",
     .rows = "1 a=18446744073709551615 b=9007199254740993 c:-100\n",
     .options = {.categorical = "a\nb"}},
    {.name = "a.jsonl",
     .content = "{\"u\": {\"a\": 2, \"b\": \"x\"}, \"t\": [\"p\", \"q\"], \"y\": 1}\n{\"t\": "
                "\"p\", \"y\": 2}\n",
     .rows = "1 u.a:2 u.b=x t=p t=q u.a*t=p:2 u.a*t=q:2 u.b=x*t=p u.b=x*t=q\n2 t=p\n",
     .options = {.cross = "u,t"}},
    {.name = "a.vw",
     .content = "7\t1 |a x\nkey\t2 3 'tag|a x\n4\t|a x\n5\t'tag |a x\n",
     .rows = "1 a^x\n2*3'tag a^x\n4 a^x\n5'tag a^x\n"},
    {.name = "a.vw", .content = "1\u00a0|a\u00a0x\u00a0z\n\u00a0\n", .rows = "1 a^x a^z\n"},
    {.name = "a.vw",
     .content = "1 |a z x\n",
     .rows = "1 a^z a^x a^z*a^z a^x*a^z a^x*a^x\n",
     .options = {.cross = "a,a"}},
    {.name = "a.svm", .content = "1\u00a03:2\u00a04:5\n", .rows = "1 3:2 4:5\n"},
    {.name = "a.csv",
     .content = "a\u00a0b,y\n\u00a0\u00a0 p\u00a0q,1\np q,2\n",
     .rows = "1 a b=p q\n2 a b=p q\n"},
    {.name = "a.csv",
     .content = "a,y\nNA,1\nx,2\n",
     .rows = "1 a=NA\n2 a=?\n",
     .options = {.missing = "X"}},
    {.name = "a.csv",
     .content = "a,y\nOne " FIVE(FIVE("xxxxx")) " two!,1\n",
     .rows = "1 a:one a:two a:one two\n",
     .options = {.text = "a", .separator = ","}},
    {.name = "a.tsv",
     .content = "a\ty\n:)\t1\n:-(\t1\n:D\t1\nA-\t1\nA+.\t1\n(well-known),\t1\nso: 'x'!\t1\n",
     .rows = "1 a::)\n1 a::-(\n1 a:: a:d a:: d\n1 a:a a:- a:a -\n1 a:a a:+ a:a +\n"
             "1 a:well a:known a:well known\n1 a:so a:x a:so x\n",
     .options = {.text = "a"}},
    {.name = "a.csv",
     .content = "a,y\n0 days 06:00:00,1\n2 days,2\nNaT,3\n",
     .rows = "1 a:0.25\n2 a:2\n3 a:1.125 a=?\n"},
    {.name = "a.csv",
     .content = "a,y\n1e20,1\n",
     .rows = "",
     .failure = "the product of",
     .options = {.cross = "a,a"}},
    {.name = "a.csv",
     .content = "a,y\n1,1\n",
     .rows = "",
     .failure = "not among the features",
     .options = {.cross = "a,y"}},
    {.name = "a.csv",
     .content = "a,y\n1,1\n",
     .rows = "",
     .failure = "no column \"b\" (--cross)",
     .options = {.cross = "a,b"}},
    {.name = "a.csv",
     .content = "a,y\n1,1\n",
     .rows = "",
     .failure = "takes two columns",
     .options = {.cross = "a,a,a"}},
};

START_TEST(reads_files)
{
    check_case(&files[_i]);
}
END_TEST

START_TEST(requires_the_keys_that_every_row_had)
{
    struct reader *reader = open_text("a.jsonl",
                                      FIVE("{\"a\": 1, \"t\": [\"p\"], \"y\": 1}\n{\"a\": 1, "
                                           "\"b\": 1, \"t\": [\"p\"], \"y\": 1}\n"),
                                      &(struct reader_options){0});
    json_t *schema = reader_schema(reader);
    reader_close(reader);
    check_case(&(struct file_case){.name = "a.jsonl",
                                   .content = "{\"a\": 2, \"y\": 1}\n{\"aa\": 2, \"y\": 1}\n",
                                   .rows = "1 a:2\n",
                                   .failure = "line 2: there is no \"a\"",
                                   .options = {.schema = schema}});
    json_decref(schema);
}
END_TEST

START_TEST(reads_words_with_no_header_as_training_did)
{
    struct reader *reader = open_text("a.csv", "yes,p,q\nno,r,s\n",
                                      &(struct reader_options){.header_line = "0", .target = "1"});
    json_t *schema = reader_schema(reader);
    reader_close(reader);
    check_case(&(struct file_case){.name = "a.csv",
                                   .content = "p,s\n",
                                   .rows = "0 2=p 3=s\n",
                                   .options = {.schema = schema, .features_only = true}});
    json_decref(schema);
}
END_TEST

void add_kind_tests(Suite *suite)
{
    TCase *group = add_group(suite, "kinds");
    tcase_add_loop_test(group, tells_codes_from_stray_words, 0, COUNT(columns));
    tcase_add_loop_test(group, reads_files, 0, COUNT(files));
    tcase_add_test(group, requires_the_keys_that_every_row_had);
    tcase_add_test(group, reads_words_with_no_header_as_training_did);
}
