#include "cases.h"

static const struct file_case objects[] = {
    {"a.jsonl",
     "{\"a\": 2, \"b\": \"x\", \"c\": true, \"y\": 1}\r\n\n{\"y\": 2, \"c\": false, \"a\": "
     "\"3.5\"}",
     "1 a:2 b=x c=true\n2 c=false a:3.5\n",
     NULL,
     {0}},
    {"a.jsonl",
     "{\"y\": 1, \"u\": {\"age\": 30, \"tags\": [\"p\", \"q\"]}, \"v\": [4, 0, 6]}\n",
     "1 u.age:30 u.tags=p u.tags=q v.0:4 v.2:6\n",
     NULL,
     {0}},
    {"a.jsonl",
     "{\"y\": 1, \"u\": {\"a\": 3}, \"user\": 4}\n",
     "1 user:4\n",
     NULL,
     {.ignore = "u"}},
    {"a.jsonl",
     "{\"a\": 4, \"y\": 1}\n{\"a\": null, \"y\": 2}\n{\"a\": NaN, \"b\": \"\\\"NaN\", \"y\": "
     "3}\n{\"a\": 4}\n",
     "1 a:4\n2 a:4 a=?\n3 a:4 a=? b=\"NaN\n",
     NULL,
     {0}},
    {"a.jsonl",
     "{\"id\": 9007199254740993, \"y\": 1}\n{\"id\": 12.0, \"y\": 2}\n",
     "1 id=9007199254740993\n2 id=12\n",
     NULL,
     {.categorical = "id"}},
    {"a.jsonl", "{\"a\": 100000000000000000000, \"y\": 1}\n", "1 a:1e+20\n", NULL, {0}},
    {"a.jsonl",
     "{\"d\": \"2024-01-31\", \"won\": true}\n{\"won\": false}\n",
     "1 d:19753 d.month=January d.weekday=Wednesday\n0\n",
     NULL,
     {0}},
    {"a.jsonl",
     "{\"a\": 1, \"y\": 1}\n{\"a\": \"one\", \"y\": 2}\n",
     "1 a\n",
     "line 2: column \"a\": \"one\" is not a number",
     {0}},
    {"a.jsonl",
     "{\"a\": 1, \"y\": 1}\n{\"a\": 5, \"y\": \n{\"a\": 2, \"y\": 2}\n",
     "1 a\n2 a:2\n",
     NULL,
     {.skip_bad_rows = ""}},
    {"a.jsonl", "{\"a\": 1, \"a\": 2, \"y\": 1}\n", "", "duplicate object key", {0}},
    {"a.jsonl", "[{\"y\": 1}]\n", "", "JSON array", {0}},
    {"a.jsonl", "{\n\"y\": 1\n}\n", "", "one whole object on each line", {0}},
    {"a.jsonl", "{\"y\": [1, 2]}\n", "", "only one label", {.target = "y"}},
    {"a.jsonl", "{\"y\": [\"p\", \"q\"]}\n", "", "list of labels", {0}},
    {"a.jsonl", "{\"y\": 1, \"a\": 1e31}\n", "", "limit of 1e30", {0}},
    {"a.jsonl",
     "{\"y\": 1, \"a\": [[[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]]}\n",
     "",
     "limit of 16 levels",
     {0}},
};

START_TEST(reads_objects)
{
    check_case(&objects[_i]);
}
END_TEST

void add_jsonl_tests(Suite *suite)
{
    TCase *group = add_group(suite, "jsonl");
    tcase_add_loop_test(group, reads_objects, 0, COUNT(objects));
}
