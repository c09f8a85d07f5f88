#include "cases.h"

static const struct file_case shapes[] = {
    /* The same table, as people save it. */
    {"a.csv", "a,b,y\n1.5,x,1\n-2,z,2\n", "1 a:1.5 b=x\n2 a:-2 b=z\n", NULL, {0}},
    {"a.csv", "\ufeffa,b,y\r\n1.5,x,1\r\n-2,z,2", "1 a:1.5 b=x\n2 a:-2 b=z\n", NULL, {0}},
    {"a.csv", "a;b;y\r1,5;x;1\r-2;z;2\r", "1 a:1.5 b=x\n2 a:-2 b=z\n", NULL, {0}},
    {"a.csv", "a\tb\ty\n1.5\tx\t1\n-2\tz\t2\n", "1 a:1.5 b=x\n2 a:-2 b=z\n", NULL, {0}},
    {"a.csv", "a | b | y\n1.5 | x | 1\n-2 | z | 2\n", "1 a:1.5 b=x\n2 a:-2 b=z\n", NULL, {0}},
    {"a.csv", "a    b y\n 1.5 x 1\n-2   z 2\n", "1 a:1.5 b=x\n2 a:-2 b=z\n", NULL, {0}},
    {"a.csv",
     "\"a\",\"b\",\"y\"\n\"1,5\",\" x \",\"1\"\n\"-2\",\"z\",\"2\"\n",
     "1 a:1.5 b=x\n2 a:-2 b=z\n",
     NULL,
     {0}},
    {"a.csv", "y,a,b\n1,1.5,x\n2,-2,z\n", "1 a:1.5 b=x\n2 a:-2 b=z\n", NULL, {0}},
    {"a.csv",
     "Sales, by shop\n\nMade,2024-01-31\na,b,y\n1.5,x,1\n\n  \n-2,z,2\n,,\n",
     "1 a:1.5 b=x\n2 a:-2 b=z\n",
     NULL,
     {0}},
    {"a.csv",
     "Sales,,\n,,\nIn,,Out\na,b,y\n1.5,x,1\n-2,z,2\n",
     "1 a:1.5 b=x\n2 a:-2 b=z\n",
     NULL,
     {0}},
    {"a.csv", "sep=;\na;b;y\n1.5;x;1\n-2;z;2\n", "1 a:1.5 b=x\n2 a:-2 b=z\n", NULL, {0}},
    {"a.csv", "# a,b,y\n1.5,x,1\n-2,z,2\n", "1 a:1.5 b=x\n2 a:-2 b=z\n", NULL, {0}},
    {"a.csv", "a,b,y,\n1.5,x,1,\n-2,z,2,\n", "1 a:1.5 b=x\n2 a:-2 b=z\n", NULL, {0}},
    {"a.csv", ",a,b,y\n0,1.5,x,1\n1,-2,z,2\n", "1 a:1.5 b=x\n2 a:-2 b=z\n", NULL, {0}},
    {"a.csv", "a,b,y\n1.5,x,1\na,b,y\n-2,z,2\n", "1 a:1.5 b=x\n2 a:-2 b=z\n", NULL, {0}},
    /* Headers that are absent, or made of numbers. */
    {"a.csv", "1.5,x,1\n-2,z,2\n", "1 1:1.5 2=x\n2 1:-2 2=z\n", NULL, {0}},
    {"a.csv", "0,1,2\n5,6,7\n", "7 0:5 1:6\n", NULL, {0}},
    {"a.csv", "2019,2020,growth\n5,6,7\n8,9,3\n", "7 2019:5 2020:6\n3 2019:8 2020:9\n", NULL, {0}},
    {"a.csv", "7,8\n5,6\n", "6 7:5\n", NULL, {.header_line = "1"}},
    {"a.csv", "0,1,2\n5,6,7\n", "2 2\n7 1:5 2:6\n", NULL, {.header_line = "0"}},
    {"a.csv", "a:y\n5:6\n", "6 a:5\n", NULL, {.separator = ":"}},
    {"a.csv", "y\n1\n2\n", "1\n2\n", NULL, {0}},
    {"a.csv", "a,y\n", "", NULL, {0}},
    {"a.csv", "", "", NULL, {0}},
    {"a.csv",
     "5,,,\n1,2,3,4\n",
     "0 1:5 2:2 2=? 3:3 3=? 4:4 4=?\n0 1 2:2 3:3 4:4\n",
     NULL,
     {.features_only = true}},
    /* Quotes. */
    {"a.csv",
     "a,y\n\"p,\"\"q\"\"\nr\",1\n5\" pipe,2\nz,x\n",
     "1 a=p,\"q\"\nr\n2 a=5\" pipe\n",
     "line 5: column \"y\": \"x\" is not a number",
     {0}},
    {"a.csv",
     "a,y\nx,1\n\"z,2\nw,3\n",
     "1 a=x\n",
     "line 3: a quote opens here",
     {.skip_bad_rows = ""}},
    /* Refusals. */
    {"a.csv",
     "a,b,y\n1,2,3\n4,5\n6,7,8\n",
     "3 a b:2\n",
     "line 3: the row that starts with \"4\" has 2 cells, but the table has 3",
     {0}},
    {"a.csv", "a,y\n1,2\n4,5,6\n7,8\n", "2 a\n", "has 3 cells", {0}},
    {"a.csv", "a,a,y\n1,2,3\n", "", "two columns are called \"a\"", {0}},
    {"a.csv", "a,y\nx,2\nz,3\nTotal,5\n,\n", "2 a=x\n3 a=z\n", "row of totals", {0}},
    {"a.csv", "a,y\nTotal,2\nz,3\n", "2 a=Total\n3 a=z\n", NULL, {0}},
    {"a.csv", "a,y\n1,2\n", "", "no header on line 9", {.header_line = "9"}},
};

static const struct file_case cells[] = {
    /* Missing cells take the mean, and say so. */
    {"a.csv",
     "a,b,y\n2,x,1\n?,,2\nNA,N/A,3\n4,None,4\n5,x,\n",
     "1 a:2 b=x\n2 a:3.666666667 a=? b=?\n3 a:3.666666667 a=? b=?\n4 a:4 b=None\n",
     NULL,
     {0}},
    /* A stray word is never a category, even in the first row or in most rows. */
    {"a.csv",
     "a,y\n1,1\ntwo,2\n3,3\n",
     "1 a\n",
     "line 3: column \"a\": \"two\" is not a number",
     {0}},
    {"a.csv", "a,b,y\noops,1,1\n2,2,2\n3,3,3\n", "", "line 2: column \"a\": \"oops\"", {0}},
    {"a.csv", "a,y\n1,1\nunknown,2\nunknown,3\n", "1 a\n", "\"unknown\" is not a number", {0}},
    {"a.csv", "a,y\n1,1\n2x,2\n3,3\n", "1 a\n", "\"2x\" is not a number", {0}},
    {"a.csv", "a,y\n1,1\ninf,2\n3,3\n", "1 a\n3 a:3\n", NULL, {.skip_bad_rows = ""}},
    {"a.csv", "a,y\n1e31,1\n", "", "limit of 1e30", {0}},
    /* Categories. */
    {"a.csv", "a,y\n1,1\ntwo,2\n1.0,3\n", "1 a=1\n2 a=two\n3 a=1\n", NULL, {.categorical = "a"}},
    {"a.csv", "a,y\nÉté,1\nÉTÉ,2\ne\u0301te\u0301,3\n", "1 a=Été\n2 a=Été\n3 a=Été\n", NULL, {0}},
    {"a.csv", "a,y\n4A,1\n12B,2\n", "1 a=4A\n2 a=12B\n", NULL, {0}},
    {"a.csv", "a,y\nTrue,1\nFALSE,2\n", "1 a=true\n2 a=false\n", NULL, {0}},
    /* Numbers. */
    {"a.csv",
     "a,y\n\"1,234.5\",1\n\"2,000\",2\n(3),3\n",
     "1 a:1234.5\n2 a:2000\n3 a:-3\n",
     NULL,
     {0}},
    {"a.csv",
     "a;y\n1.234,5;1\n2.000;2\n3\u00a0000;3\n",
     "1 a:1234.5\n2 a:2000\n3 a:3000\n",
     NULL,
     {0}},
    {"a.csv",
     "a,b,c,y\n$5,12%,3 kg,1\n-$6.50,7%,4kg,2\n",
     "1 a:5 b:12 c:3\n2 a:-6.5 b:7 c:4\n",
     NULL,
     {0}},
    {"a.csv",
     "a,y\n3 kg,1\n500 g,2\n",
     "1 a:3\n",
     "\"500 g\" is not in the column's unit, kg",
     {0}},
    {"a.csv", "a,y\n3%,1\n4%,2\n0.05,3\n", "1 a:3\n2 a:4\n", "unit, %", {0}},
    {"a.csv", "a,y\n1.234,1\n", "1 a:1.234\n", NULL, {0}},
    {"a.csv",
     "a,y\n\"1,234\",1\n",
     "",
     "could be 1234 or 1.234; give --decimal",
     {.skip_bad_rows = ""}},
    {"a.csv", "a;y\n1.234;1\n", "", "--decimal", {0}},
    {"a.csv", "a;y\n1.234;1\n", "1 a:1234\n", NULL, {.decimal = "comma"}},
    {"a.csv",
     "a;y\n1,5;1\n2,5;2\n3.5;3\n",
     "1 a:1.5\n2 a:2.5\n",
     "not a number with a decimal comma",
     {0}},
    /* Dates. */
    {"a.csv",
     "d,y\n2024-01-31T13:30:00Z,1\n",
     "1 d:19753.5625 d.month=January d.weekday=Wednesday d.hour=13\n",
     NULL,
     {0}},
    {"a.csv",
     "d,y\n01/02/2024,1\n13/02/2024,2\n",
     "1 d:19754 d.month=February d.weekday=Thursday\n2 d:19766 d.month=February "
     "d.weekday=Tuesday\n",
     NULL,
     {0}},
    {"a.csv", "d,y\n01/02/2024,1\n", "", "give --dates dmy or --dates mdy", {.skip_bad_rows = ""}},
    {"a.csv",
     "d,y\n01/02/2024,1\n",
     "1 d:19724 d.month=January d.weekday=Tuesday\n",
     NULL,
     {.dates = "mdy"}},
    {"a.csv", "d,y\n2024-02-30,1\n2024-02-03,2\n", "", "\"2024-02-30\" is not a date", {0}},
};

static const struct file_case roles[] = {
    {"a.csv",
     "id,A,w,t,k\nx,1,2,5,p\nz,2,0,6,q\n",
     "5*2@p A\n",
     NULL,
     {.target = "T", .weight = "w", .ignore = "id", .task = "k"}},
    {"a.csv", "label,a\n1,2\n", "1 a:2\n", NULL, {0}},
    {"a.csv", "a,b,c\n1,2,3\n", "2 a\n", NULL, {.ignore = "c"}},
    {"a.csv", "# by Ann, in May\n# raw\na,y\n1,2\n3,4\n", "2 a\n4 a:3\n", NULL, {0}},
    {"a.csv", "Sales, north, south\na,y\n1,2\n3,4\n", "2 a\n4 a:3\n", NULL, {0}},
    {"a.csv", "a,y\n1.5K,1\n2M,2\n30K,3\n", "1 a:1.5\n", "\"2M\" is not in the column's unit", {0}},
    {"a.csv", "\"a,b\",c,y\n1,2,3\n", "3 c:2\n", NULL, {.ignore = "a,b"}},
    {"a.csv",
     "a,w,y\n1,-1,2\n",
     "",
     "line 2: column \"w\": the weight -1 is negative",
     {.weight = "w"}},
    {"a.csv", "a,w,y\n1,1,2\n1,,2\n", "2 a\n", "the weight is missing", {.weight = "w"}},
    {"a.csv", "a,y\n1,2\n", "", "no column \"b\" (--target); the file has a, y", {.target = "b"}},
    {"a.csv", "a,y\n1,2\n", "", "no column \"b\" (--ignore)", {.ignore = "a,b"}},
    {"a.csv", "a,d\n1,2024-01-31\n", "", "holds dates", {0}},
    {"a.csv", "a,b\n1,2\n", "0 a b:2\n", NULL, {.features_only = true}},
    /* Text labels do not depend on the order of the rows. */
    {"a.csv", "a,y\n1,yes\n2,No\n3,YES\n", "1 a\n0 a:2\n1 a:3\n", NULL, {0}},
    {"a.csv", "a,y\n1,ham\n2,spam\n", "0 a\n1 a:2\n", NULL, {0}},
    {"a.csv", "a,y\n1,ham\n2,spam\n", "1 a\n0 a:2\n", NULL, {.positive = "ham"}},
    {"a.csv", "a,y\n1,false\n", "0 a\n", NULL, {0}},
    {"a.csv", "a,y\n1,cat\n", "", "--positive", {0}},
    {"a.csv", "a,y\n1,cat\n2,dog\n", "", "there is no label \"cow\"", {.positive = "cow"}},
    {"a.csv",
     "a,y\n1,mabye\n2,yes\n3,no\n4,no\n5,yes\n",
     "1 a:2\n0 a:3\n0 a:4\n1 a:5\n",
     NULL,
     {.skip_bad_rows = ""}},
    {"a.csv", "a,y\n1,p\n2,q\n3,r\n4,s\n", "", "multiclass", {0}},
};

START_TEST(reads_shapes)
{
    check_case(&shapes[_i]);
}
END_TEST

START_TEST(reads_cells)
{
    check_case(&cells[_i]);
}
END_TEST

START_TEST(reads_roles)
{
    check_case(&roles[_i]);
}
END_TEST

void add_csv_tests(Suite *suite)
{
    TCase *group = add_group(suite, "csv");
    tcase_add_loop_test(group, reads_shapes, 0, COUNT(shapes));
    tcase_add_loop_test(group, reads_cells, 0, COUNT(cells));
    tcase_add_loop_test(group, reads_roles, 0, COUNT(roles));
}
