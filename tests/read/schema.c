/* A later file must be read the way the training file was. */
#include <stdlib.h>

#include "cases.h"
#include "clients/records/row/classes.h"

#define THREE_ROWS                                                                                 \
    "a,10,75001,Paris,13/02/2024,kept\n"                                                           \
    "b,30,2A004,Lyon,15/02/2024,sold\n"                                                            \
    "c,20,75001,Paris,14/02/2024,kept\n"

/* Enough rows for the schema to show their means. */
static const char long_training[] =
    "Id,Size,Zip,Town,Day,Sold\n" THREE_ROWS THREE_ROWS THREE_ROWS THREE_ROWS;

#define FEBRUARY_FIRST "Day:19754 Day.month=February Day.weekday=Thursday"

static const struct file_case later_files[] = {
    {.name = "a.csv",
     .content = "SOLD;day;town;extra;zip;size\nSold;01/02/2024;PARIS;7;75001;1,5\n",
     .rows = "1 " FEBRUARY_FIRST " Town=Paris Zip=75001 Size:1.5\n"},
    {.name = "a.csv",
     .content = "Id,Size,Zip,Town,Day\n7,,75001.0,Nice,2024-02-01\n",
     .rows = "0 Size:20 Size=? Zip=75001 Town=Nice " FEBRUARY_FIRST "\n",
     .options = {.features_only = true}},
    {.name = "a.jsonl",
     .content = "{\"zip\": 75001, \"Id\": 3, \"Sold\": \"kept\", \"size\": 2, \"town\": null, "
                "\"day\": \"2024-02-01\"}\n",
     .rows = "0 Zip=75001 Size:2 Town=? " FEBRUARY_FIRST "\n"},
    {.name = "a.csv",
     .content = "Size,Zip,Town,Day,Sold\nbig,1,Lyon,2024-02-01,kept\n",
     .rows = "",
     .failure = "\"big\" is not a number"},
    {.name = "a.csv",
     .content = "Size,Zip,Town,Day,Sold\n1,1,Lyon,45323,kept\n",
     .rows = "",
     .failure = "\"45323\" is not a date"},
    {.name = "a.csv",
     .content = "Size,Zip,Town,Day,Sold\n1,1,Lyon,2024-02-01,lost\n",
     .rows = "",
     .failure = "is neither"},
    {.name = "a.csv",
     .content = "Size,Zip,Day,Sold\n1,1,2024-02-01,kept\n",
     .rows = "",
     .failure = "no column \"Town\""},
    {.name = "a.csv",
     .content = "Size,Zip,Town,Day\n1,1,Lyon,2024-02-01\n",
     .rows = "",
     .failure = "no column \"Sold\""},
};

START_TEST(follows_a_schema)
{
    struct reader *reader = open_text(
        "train.csv", long_training, &(struct reader_options){.ignore = "id", .categorical = "zip"});
    json_t *schema = reader_schema(reader);
    reader_close(reader);
    struct file_case later = later_files[_i];
    later.options.schema = schema;
    check_case(&later);
    json_decref(schema);
}
END_TEST

/* What an export of the first release holds. Every later release must read it the same way. */
static const char stored_schema[] =
    "{\"negative\": \"kept\", \"positive\": \"sold\", \"dates\": \"dmy\", \"target\": \"Sold\", "
    "\"columns\": [{\"name\": \"Id\", \"type\": \"ignored\"}, "
    "{\"name\": \"Size\", \"type\": \"number\", \"fill\": 20.0}, "
    "{\"name\": \"Zip\", \"type\": \"category\", \"values\": [\"2A004\"]}, "
    "{\"name\": \"Town\", \"type\": \"category\", \"values\": [\"Paris\", \"Lyon\"]}, "
    "{\"name\": \"Day\", \"type\": \"date\", \"fill\": 19767.0}]}";

START_TEST(follows_a_stored_schema)
{
    json_t *schema = json_loads(stored_schema, 0, NULL);
    for (int place = 0; place < COUNT(later_files); place++) {
        struct file_case later = later_files[place];
        later.options.schema = schema;
        check_case(&later);
    }
    check_case(&(struct file_case){.name = "a.jsonl",
                                   .content = "{\"zip\": 75001, \"Sold\": \"kept\"}\n",
                                   .rows = "0 Zip=75001\n",
                                   .options = {.schema = schema}});
    json_decref(schema);
}
END_TEST

START_TEST(refuses_a_damaged_schema)
{
    json_t *schema = json_loads("{\"columns\": [{\"name\": \"a\", \"type\": 3}]}", 0, NULL);
    check_case(&(struct file_case){.name = "a.csv",
                                   .content = "a,y\n1,2\n",
                                   .rows = "",
                                   .failure = "damaged",
                                   .options = {.schema = schema}});
    json_decref(schema);
}
END_TEST

START_TEST(follows_the_names_of_the_weights)
{
    const saew_name names[] = {
        {"Size", 4}, {"Zip=75001", 9}, {"Town=Paris", 10}, {"Day.hour=3", 10}};
    const saew_vector known = {.size = COUNT(names), .name = names};
    const struct reader_options options = {.known = &known, .features_only = true};
    check_case(&(struct file_case){.name = "a.csv",
                                   .content = "zip,TOWN,size,day\n75001,paris,2,2024-02-01\n",
                                   .rows = "0 Zip=75001 Town=Paris Size:2 " FEBRUARY_FIRST "\n",
                                   .options = options});
    check_case(&(struct file_case){.name = "a.csv",
                                   .content = "zip,town,day\n1,x,2024-02-01\n",
                                   .rows = "",
                                   .failure = "no column \"Size\"",
                                   .options = options});
    check_case(&(struct file_case){.name = "a.csv",
                                   .content = "zip,town,size,day\n1,x,big,2024-02-01\n",
                                   .rows = "",
                                   .failure = "\"big\" is not a number",
                                   .options = options});
    check_case(&(struct file_case){.name = "a.csv",
                                   .content = "zip,town,size,day\n1,x,2,45323\n",
                                   .rows = "",
                                   .failure = "\"45323\" is not a date",
                                   .options = options});
    check_case(&(struct file_case){.name = "a.csv",
                                   .content = "Zip,Town,Size,Day,Day.hour\n1,x,2,5,3\n",
                                   .rows = "0 Zip=1 Town=x Size:2 Day:5 Day.hour=3\n",
                                   .options = options});
}
END_TEST

/* A schema of release 0.3 gives the features and classes that its model was trained on. */
START_TEST(follows_the_rules_of_its_schema)
{
    static const char *const stored[] = {"", "\"rules\": 2,"};
    static const char *const rows[] = {"0 a:c\n0 a:c\n", "0 a:c a:++ a:c ++\n1 a:c a:# a:c #\n"};
    char text[200];
    (void)snprintf(text, sizeof text,
                   "{%s \"target\": \"y\", \"columns\": [{\"name\": \"a\", \"type\": \"text\"}]}",
                   stored[_i]);
    json_t *schema = json_loads(text, 0, NULL);
    struct class_list classes = {0};
    check_case(&(struct file_case){
        .name = "a.csv",
        .content = "a,y\nC++,007\nC#,7\n",
        .rows = rows[_i],
        .options = {.schema = schema, .loss = "multinomial", .classes = &classes}});
    classes_free(&classes);
    json_decref(schema);
}
END_TEST

START_TEST(keeps_codes_apart_as_classes)
{
    struct class_list classes = {0};
    check_case(&(struct file_case){
        .name = "a.csv",
        .content = "a,y\n0,1000\n0,1e3\n0,01000\n0,1000.00\n0,1000.0\n0,+1000\n0,1.000e+03\n",
        .rows = "0\n1\n2\n3\n0\n0\n0\n",
        .options = {.loss = "multinomial", .classes = &classes}});
    classes_free(&classes);
    json_t *known = json_pack("{sisi}", "02134", 0, "10001", 0);
    check_case(&(struct file_case){
        .name = "a.csv",
        .content = "a,y\n0,10001\n0,2134.0\n",
        .rows = "1\n0\n",
        .options = {.loss = "multinomial", .classes = &classes, .known_classes = known}});
    classes_free(&classes);
    json_decref(known);
}
END_TEST

void add_schema_tests(Suite *suite)
{
    TCase *group = add_group(suite, "layout");
    tcase_add_loop_test(group, follows_a_schema, 0, COUNT(later_files));
    tcase_add_test(group, follows_a_stored_schema);
    tcase_add_test(group, refuses_a_damaged_schema);
    tcase_add_test(group, follows_the_names_of_the_weights);
    tcase_add_loop_test(group, follows_the_rules_of_its_schema, 0, 2);
    tcase_add_test(group, keeps_codes_apart_as_classes);
}
