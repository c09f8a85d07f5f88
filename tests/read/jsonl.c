#include "cases.h"

static const struct file_case objects[] = {
    {.name = "a.jsonl",
     .content =
         "{\"a\": 2, \"b\": \"x\", \"c\": true, \"y\": 1}\r\n\n{\"y\": 2, \"c\": false, \"a\": "
         "\"3.5\"}",
     .rows = "1 a:2 b=x c=true\n2 c=false a:3.5\n"},
    {.name = "a.jsonl",
     .content = "{\"y\": 1, \"u\": {\"age\": 30, \"tags\": [\"p\", \"q\"]}, \"v\": [4, 0, 6]}\n",
     .rows = "1 u.age:30 u.tags=p u.tags=q v.0:4 v.2:6\n"},
    {.name = "a.jsonl",
     .content = "{\"y\": 1, \"u\": {\"a\": 3}, \"user\": 4}\n",
     .rows = "1 user:4\n",
     .options = {.ignore = "u"}},
    {.name = "a.jsonl",
     .content =
         "{\"a\": 4, \"y\": 1}\n{\"a\": null, \"y\": 2}\n{\"a\": NaN, \"b\": \"\\\"NaN\", \"y\": "
         "3}\n{\"a\": 4}\n",
     .rows = "1 a:4\n2 a:4 a=?\n3 a:4 a=? b=\"NaN\n"},
    {.name = "a.jsonl",
     .content = "{\"id\": 9007199254740993, \"y\": 1}\n{\"id\": 12.0, \"y\": 2}\n",
     .rows = "1 id=9007199254740993\n2 id=12\n",
     .options = {.categorical = "id"}},
    {.name = "a.jsonl",
     .content = "{\"a\": 100000000000000000000, \"y\": 1}\n",
     .rows = "1 a:1e+20\n"},
    {.name = "a.jsonl",
     .content = "{\"d\": \"2024-01-31\", \"won\": true}\n{\"won\": false}\n",
     .rows = "1 d:19753 d.month=January d.weekday=Wednesday\n0\n"},
    {.name = "a.jsonl",
     .content = "{\"a\": 1, \"y\": 1}\n{\"a\": \"one\", \"y\": 2}\n",
     .rows = "1 a\n",
     .failure = "line 2: column \"a\": \"one\" is not a number"},
    {.name = "a.jsonl",
     .content = "{\"a\": 1, \"y\": 1}\n{\"a\": 5, \"y\": \n{\"a\": 2, \"y\": 2}\n",
     .rows = "1 a\n2 a:2\n",
     .options = {.skip_bad_rows = ""}},
    {.name = "a.jsonl",
     .content = "{\"a\": 1, \"a\": 2, \"y\": 1}\n",
     .rows = "",
     .failure = "duplicate object key"},
    {.name = "a.jsonl", .content = "[{\"y\": 1}]\n", .rows = "", .failure = "JSON array"},
    {.name = "a.jsonl",
     .content = "{\n\"y\": 1\n}\n",
     .rows = "",
     .failure = "one whole object on each line"},
    {.name = "a.jsonl",
     .content = "{\"y\": [1, 2]}\n",
     .rows = "",
     .failure = "only one label",
     .options = {.target = "y"}},
    {.name = "a.jsonl",
     .content = "{\"y\": [\"p\", \"q\"]}\n",
     .rows = "",
     .failure = "list of labels"},
    {.name = "a.jsonl",
     .content = "{\"y\": 1, \"a\": 1e31}\n",
     .rows = "",
     .failure = "limit of 1e30"},
    {.name = "a.jsonl",
     .content = "{\"y\": 1, \"a\": [[[[[[[[[[[[[[[[1]]]]]]]]]]]]]]]]}\n",
     .rows = "",
     .failure = "limit of 16 levels"},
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
