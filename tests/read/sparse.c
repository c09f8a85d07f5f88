#include "cases.h"

static const struct file_case svmlight[] = {
    {"a.svm",
     "# top\n+1 0:2.5\t 7:-1e-3 3:1 # end\n\n-1\n2 4:0 5:+.5#x",
     "1 0:2.5 7:-0.001 3\n-1\n2 5:0.5\n",
     NULL,
     {0}},
    {"a.svm",
     "1 4294967297:2 9223372036854775807:3\r\n2 1:1\r3 2:1",
     "1 4294967297:2 9223372036854775807:3\n2 1\n3 2\n",
     NULL,
     {0}},
    {"a.svm", "1 qid:123456789012345678901234567890 1:2\n", "1 1:2\n", NULL, {0}},
    {"a.svm",
     "1 qid:7 1:2\n2 1:3\n",
     "1@7 1:2\n",
     "line 2: the row has no task in \"qid\"",
     {.task = "qid"}},
    {"a.svm",
     "1 cost:2.5 1:2\n2 cost:0 1:3\n3 cost:-1\n",
     "1*2.5 1:2\n",
     "line 3: the weight -1 is negative",
     {0}},
    {"a.svm", "1 1:2\n 3:4\n", "1 1:2\n", NULL, {0}},
    {"a.svm", "1 1:2\n 3:4\n", "0 1:2\n0 3:4\n", NULL, {.features_only = true}},
    {"a.svm",
     "-1 1:2\n+1 1:3\n0 1:4\n",
     "0 1:2\n1 1:3\n",
     "line 3: the label \"0\" follows labels of -1",
     {.loss = "logistic"}},
    {"a.svm", "1 1:2\n2 1:3\n", "1 1:2\n", "--positive", {.loss = "logistic"}},
    {"a.svm",
     "1 1:2\n2.0 1:3\n3 1:4\n",
     "0 1:2\n1 1:3\n",
     "\"3\" is neither \"1\" (0) nor \"2\" (1)",
     {.positive = "2"}},
    {"a.svm",
     "1 1:2\n2 1:3 2:x 3:1\n3 5:1\n",
     "1 1:2\n",
     "a.svm: line 2: the value in \"2:x\"",
     {0}},
    {"a.svm", "1 1:2\n2 1:3 2:x 3:1\nx 1:1\n3 5:1\n", "1 1:2\n3 5\n", NULL, {.skip_bad_rows = ""}},
    {"a.svm", "1 9223372036854775808:1\n", "", "past the limit of 2^63 - 1", {0}},
    {"a.svm", "1 -3:1\n", "", "\"-3:1\" is not INDEX:VALUE", {0}},
    {"a.svm", "1 3\n", "", "\"3\" is not INDEX:VALUE", {0}},
    {"a.svm", "1 3:\n", "", "not a finite number", {0}},
    {"a.svm", "1 3:nan\n", "", "not a finite number", {0}},
    {"a.svm", "1 3:1,5\n", "", "not a finite number", {0}},
    {"a.svm", "1 3:1e31\n", "", "limit of 1e30", {0}},
    {"a.svm", "1e999 3:1\n", "", "limit of 1e30", {0}},
    {"a.svm", "cat 3:1\n", "", "the label \"cat\" is not a number", {0}},
    {"a.svm", "1,2 3:1\n", "", "multilabel", {0}},
    {"a.svm", "1 3:1\n", "", "--target names a column", {.target = "y"}},
    {"a.svm", "", "", NULL, {0}},
};

static const struct file_case vw[] = {
    {"a.vw", "1 |a x:2 y |b:3 x:2 | z:.5\n", "1 a^x:2 a^y b^x:6 z:0.5\n", NULL, {0}},
    {"a.vw",
     "1 2 'one | x\n-1 0.5 0 two|a x\n3 three|a 7\n",
     "1*2'one x\n-1*0.5'two a^x\n3'three a^7\n",
     NULL,
     {0}},
    {"a.vw", "1 |a\n| x\n 'tag | y\n2 |a|b x\n", "1\n2 b^x\n", NULL, {0}},
    {"a.vw", "1 |a x\ntag| y\n", "0 a^x\n0'tag y\n", NULL, {.features_only = true}},
    {"a.vw",
     "1 |a_rather_long_namespace crème_brûlée_à_emporter:2\n",
     "1 a_rather_long_namespace^crème_brûlée_à_emporter:2\n",
     NULL,
     {0}},
    {"a.vw", "1 |a x |b y |t k\n", "1@k b^y\n", NULL, {.ignore = "a", .task = "t"}},
    {"a.vw", "1 -2 | x\n", "", "the weight -2 is negative", {0}},
    {"a.vw", "1 1 0.5 | x\n", "", "initial prediction", {0}},
    {"a.vw", "1:0.5 2:1 | x\n", "", "cost-sensitive", {0}},
    {"a.vw", "shared | x\n", "", "contextual-bandit", {0}},
    {"a.vw", "1 tag | x\n", "", "a tag must start with '", {0}},
    {"a.vw", "1|a x\n", "", "touches the |", {0}},
    {"a.vw", "1 | x:red\n", "", "text values are not supported", {0}},
    {"a.vw", "1 | :2\n", "", "anonymous features", {0}},
    {"a.vw", "1 |a:b x\n", "", "scale", {0}},
    {"a.vw", "1 |a:1e20 x:1e20\n", "", "limit of 1e30", {0}},
    {"a.vw", "1 x:2\n", "", "has no |", {0}},
};

static const struct file_case formats_by_content[] = {
    {"data", "# note\n1\n2 3:4\n", "1\n2 3:4\n", NULL, {0}},
    {"data.txt", "1 |a x\n", "1 a^x\n", NULL, {0}},
    {"data", " t| x\n1 | y\n", "1 y\n", NULL, {0}},
    {"data", "x,y\n2,3\n", "3 x:2\n", NULL, {0}},
    {"data", "x|y\n2|3\n", "3 x:2\n", NULL, {0}},
    {"data", "{\"x\": 2, \"y\": 3}\n", "3 x:2\n", NULL, {0}},
    {"A.CSV", "x,y\n2,3\n", "3 x:2\n", NULL, {0}},
    {"a.csv", "1 3:4\n", "1 3:4\n", NULL, {.format = "svmlight"}},
    {"a.xlsx", "PK", "", ".xlsx files are not supported", {0}},
    {"a.csv", "", "", "--format is", {.format = "excel"}},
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
