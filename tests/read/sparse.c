#include "cases.h"

static const struct file_case svmlight[] = {
    {.name = "a.svm",
     .content = "# top\n+1 0:2.5\t 7:-1e-3 3:1 # end\n\n-1\n2 4:0 5:+.5#x",
     .rows = "1 0:2.5 7:-0.001 3\n-1\n2 5:0.5\n"},
    {.name = "a.svm",
     .content = "1 4294967297:2 9223372036854775807:3\r\n2 1:1\r3 2:1",
     .rows = "1 4294967297:2 9223372036854775807:3\n2 1\n3 2\n"},
    {.name = "a.svm", .content = "1 qid:123456789012345678901234567890 1:2\n", .rows = "1 1:2\n"},
    {.name = "a.svm",
     .content = "1 qid:7 1:2\n2 1:3\n",
     .rows = "1@7 1:2\n",
     .failure = "line 2: the row has no task in \"qid\"",
     .options = {.task = "qid"}},
    {.name = "a.svm",
     .content = "1 cost:2.5 1:2\n2 cost:0 1:3\n3 cost:-1\n",
     .rows = "1*2.5 1:2\n",
     .failure = "line 3: the weight -1 is negative"},
    {.name = "a.svm", .content = "1 1:2\n 3:4\n", .rows = "1 1:2\n"},
    {.name = "a.svm",
     .content = "1 1:2\n 3:4\n",
     .rows = "0 1:2\n0 3:4\n",
     .options = {.features_only = true}},
    {.name = "a.svm",
     .content = "-1 1:2\n+1 1:3\n0 1:4\n",
     .rows = "0 1:2\n1 1:3\n",
     .failure = "line 3: the label \"0\" follows labels of -1",
     .options = {.loss = "logistic"}},
    {.name = "a.svm",
     .content = "1 1:2\n2 1:3\n",
     .rows = "1 1:2\n",
     .failure = "--positive",
     .options = {.loss = "logistic"}},
    {.name = "a.svm",
     .content = "1 1:2\n2.0 1:3\n3 1:4\n",
     .rows = "0 1:2\n1 1:3\n",
     .failure = "\"3\" is neither \"1\" (0) nor \"2\" (1)",
     .options = {.positive = "2"}},
    {.name = "a.svm",
     .content = "1 1:2\n2 1:3 2:x 3:1\n3 5:1\n",
     .rows = "1 1:2\n",
     .failure = "a.svm: line 2: the value in \"2:x\""},
    {.name = "a.svm",
     .content = "1 1:2\n2 1:3 2:x 3:1\nx 1:1\n3 5:1\n",
     .rows = "1 1:2\n3 5\n",
     .options = {.skip_bad_rows = ""}},
    {.name = "a.svm",
     .content = "1 9223372036854775808:1\n",
     .rows = "",
     .failure = "past the limit of 2^63 - 1"},
    {.name = "a.svm", .content = "1 -3:1\n", .rows = "", .failure = "\"-3:1\" is not INDEX:VALUE"},
    {.name = "a.svm", .content = "1 3\n", .rows = "", .failure = "\"3\" is not INDEX:VALUE"},
    {.name = "a.svm", .content = "1 3:\n", .rows = "", .failure = "not a finite number"},
    {.name = "a.svm", .content = "1 3:nan\n", .rows = "", .failure = "not a finite number"},
    {.name = "a.svm", .content = "1 3:1,5\n", .rows = "", .failure = "not a finite number"},
    {.name = "a.svm", .content = "1 3:1e31\n", .rows = "", .failure = "limit of 1e30"},
    {.name = "a.svm", .content = "1e999 3:1\n", .rows = "", .failure = "limit of 1e30"},
    {.name = "a.svm",
     .content = "cat 3:1\n",
     .rows = "",
     .failure = "the label \"cat\" is not a number"},
    {.name = "a.svm", .content = "1,2 3:1\n", .rows = "", .failure = "multilabel"},
    {.name = "a.svm",
     .content = "1 3:1\n",
     .rows = "",
     .failure = "--target names a column",
     .options = {.target = "y"}},
    {.name = "a.svm", .content = "", .rows = ""},
};

static const struct file_case vw[] = {
    {.name = "a.vw",
     .content = "1 | abcdefg abcdefgh:2 abcdefghi\t!;\x01\u00e9\u00bacdefghijklm:3 abcdefgh\n",
     .rows = "1 abcdefg abcdefgh:2 abcdefghi !;\x01\u00e9\u00bacdefghijklm:3 abcdefgh\n"},
    {.name = "a.vw",
     .content = "1 |a x:2 y |b:3 x:2 | z:.5\n",
     .rows = "1 a^x:2 a^y b^x:6 z:0.5\n"},
    {.name = "a.vw",
     .content = "1 2 'one | x\n-1 0.5 0 two|a x\n3 three|a 7\n",
     .rows = "1*2'one x\n-1*0.5'two a^x\n3'three a^7\n"},
    {.name = "a.vw", .content = "1 |a\n| x\n 'tag | y\n2 |a|b x\n", .rows = "1\n2 b^x\n"},
    {.name = "a.vw",
     .content = "1 |a x\ntag| y\n",
     .rows = "0 a^x\n0'tag y\n",
     .options = {.features_only = true}},
    {.name = "a.vw",
     .content = "1 |a_rather_long_namespace crème_brûlée_à_emporter:2\n",
     .rows = "1 a_rather_long_namespace^crème_brûlée_à_emporter:2\n"},
    {.name = "a.vw",
     .content = "1 |a x |b y |t k\n",
     .rows = "1@k b^y\n",
     .options = {.ignore = "a", .task = "t"}},
    {.name = "a.vw", .content = "1 -2 | x\n", .rows = "", .failure = "the weight -2 is negative"},
    {.name = "a.vw", .content = "1 1 0.5 | x\n", .rows = "1+0.5 x\n"},
    {.name = "a.vw", .content = "1:0.5 2:1 | x\n", .rows = "", .failure = "cost-sensitive"},
    {.name = "a.vw", .content = "shared | x\n", .rows = "", .failure = "contextual-bandit"},
    {.name = "a.vw", .content = "1 tag | x\n", .rows = "", .failure = "a tag must start with '"},
    {.name = "a.vw", .content = "1|a x\n", .rows = "", .failure = "touches the |"},
    {.name = "a.vw",
     .content = "1 | x:red\n",
     .rows = "",
     .failure = "text values are not supported"},
    {.name = "a.vw", .content = "1 | :2\n", .rows = "", .failure = "anonymous features"},
    {.name = "a.vw", .content = "1 |a:b x\n", .rows = "", .failure = "scale"},
    {.name = "a.vw", .content = "1 |a:1e20 x:1e20\n", .rows = "", .failure = "limit of 1e30"},
    {.name = "a.vw", .content = "1 x:2\n", .rows = "", .failure = "has no |"},
};

static const struct file_case formats_by_content[] = {
    {.name = "data", .content = "# note\n1\n2 3:4\n", .rows = "1\n2 3:4\n"},
    {.name = "data.txt", .content = "1 |a x\n", .rows = "1 a^x\n"},
    {.name = "data", .content = " t| x\n1 | y\n", .rows = "1 y\n"},
    {.name = "data", .content = "x,y\n2,3\n", .rows = "3 x:2\n"},
    {.name = "data", .content = "x|y\n2|3\n", .rows = "3 x:2\n"},
    {.name = "data", .content = "{\"x\": 2, \"y\": 3}\n", .rows = "3 x:2\n"},
    {.name = "A.CSV", .content = "x,y\n2,3\n", .rows = "3 x:2\n"},
    {.name = "a.csv", .content = "1 3:4\n", .rows = "1 3:4\n", .options = {.format = "svmlight"}},
    {.name = "a.xlsx", .content = "PK", .rows = "", .failure = ".xlsx files are not supported"},
    {.name = "a.csv",
     .content = "",
     .rows = "",
     .failure = "--format is",
     .options = {.format = "excel"}},
};

START_TEST(reads_svmlight)
{
    check_case(&svmlight[_i]);
}
END_TEST

START_TEST(reads_vw)
{
    check_case(&vw[_i]);
}
END_TEST

START_TEST(reads_formats_by_content)
{
    check_case(&formats_by_content[_i]);
}
END_TEST

void add_sparse_tests(Suite *suite)
{
    TCase *group = add_group(suite, "sparse");
    tcase_add_loop_test(group, reads_svmlight, 0, COUNT(svmlight));
    tcase_add_loop_test(group, reads_vw, 0, COUNT(vw));
    tcase_add_loop_test(group, reads_formats_by_content, 0, COUNT(formats_by_content));
}
