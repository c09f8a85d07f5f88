/* Reading a file given as a string, and comparing what comes out with a string. */
#ifndef TESTS_READ_CASES_H
#define TESTS_READ_CASES_H

#include "clients/read/reader.h"
#include "tests/support/suite.h"

/* `rows` has a line for each row: "LABEL[*WEIGHT][#COUNT][+OFFSET]['TAG][@TASK] FEATURE:VALUE...",
 * with no ":1". If `failure` is set, reading must then fail with a message that holds it. */
struct file_case {
    const char *name;
    const char *content;
    const char *rows;
    const char *failure;
    struct reader_options options;
};

/* The path of a new file in a folder that is removed with the test. Valid until the next call. */
const char *write_file(const char *name, const void *content, size_t size);

struct reader *open_text(const char *name, const char *content,
                         const struct reader_options *options);

/* Reads to the end, and gives the rows as above. The caller frees them. */
char *describe_rows(struct reader *reader, saew_error *error);

void check_case(const struct file_case *file);

/* Adds a group of tests, with the folder that write_file needs. */
TCase *add_group(Suite *suite, const char *name);

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

void add_sparse_tests(Suite *suite);
void add_csv_tests(Suite *suite);
void add_jsonl_tests(Suite *suite);
void add_kind_tests(Suite *suite);
void add_schema_tests(Suite *suite);
void add_scorer_tests(Suite *suite);
void add_stream_tests(Suite *suite);
void add_value_tests(Suite *suite);
void add_data_tests(Suite *suite);

#endif
