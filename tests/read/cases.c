#include "cases.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char folder[PATH_MAX / 2];
static char path[PATH_MAX];

static void make_folder(void)
{
    const char *parent = getenv("TMPDIR");
    snprintf(folder, sizeof folder, "%s/saew-read-XXXXXX", parent ? parent : "/tmp");
    ck_assert_ptr_nonnull(mkdtemp(folder));
}

static void remove_folder(void)
{
    unlink(path);
    ck_assert_int_eq(rmdir(folder), 0);
}

const char *write_file(const char *name, const void *content, size_t size)
{
    unlink(path);
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "wb");
    ck_assert_ptr_nonnull(file);
    ck_assert_uint_eq(fwrite(content, 1, size, file), size);
    ck_assert_int_eq(fclose(file), 0);
    return path;
}

struct reader *open_text(const char *name, const char *content,
                         const struct reader_options *options)
{
    struct reader *reader = NULL;
    saew_error error = {0};
    reader_open(&reader, write_file(name, content, strlen(content)), options, &error);
    ck_assert_msg(reader, "%s", error.message);
    return reader;
}

static void describe_row(FILE *out, const struct reader_batch *batch, size_t row)
{
    const saew_examples *examples = &batch->examples;
    const saew_vector *entries = &examples->x.entries;
    fprintf(out, "%.10g", examples->y[row]);
    if (examples->weight && examples->weight[row] != 1)
        fprintf(out, "*%g", examples->weight[row]);
    if (batch->extras.count && batch->extras.count[row] != 1)
        fprintf(out, "#%g", batch->extras.count[row]);
    if (batch->extras.offset && batch->extras.offset[row] != 0)
        fprintf(out, "%+g", batch->extras.offset[row]);
    if (batch->tag[row].length)
        fprintf(out, "'%.*s", (int)batch->tag[row].length, batch->tag[row].text);
    if (batch->task[row].length)
        fprintf(out, "@%.*s", (int)batch->task[row].length, batch->task[row].text);
    for (uint64_t at = examples->x.indptr[row]; at < examples->x.indptr[row + 1]; at++) {
        if (entries->name)
            fprintf(out, " %.*s", (int)entries->name[at].length, entries->name[at].text);
        else
            fprintf(out, " %" PRIu64, entries->index[at]);
        if (entries->value[at] != 1)
            fprintf(out, ":%.10g", entries->value[at]);
    }
    fputc('\n', out);
}

char *describe_rows(struct reader *reader, saew_error *error)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    struct reader_batch batch;
    while (reader && reader_next(reader, &batch, error) == SAEW_OK && batch.examples.x.rows)
        for (size_t row = 0; row < batch.examples.x.rows; row++)
            describe_row(out, &batch, row);
    fclose(out);
    return text;
}

void check_case(const struct file_case *file)
{
    struct reader *reader = NULL;
    saew_error error = {0};
    reader_open(&reader, write_file(file->name, file->content, strlen(file->content)),
                &file->options, &error);
    char *rows = describe_rows(reader, &error);
    ck_assert_msg(file->failure ? strstr(error.message, file->failure) != NULL : !error.code,
                  "\"%.200s\" gave \"%s\"", file->content, error.message);
    ck_assert_str_eq(rows, file->rows);
    free(rows);
    reader_close(reader);
}

TCase *add_group(Suite *suite, const char *name)
{
    TCase *group = tcase_create(name);
    tcase_add_checked_fixture(group, make_folder, remove_folder);
    suite_add_tcase(suite, group);
    return group;
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("read");
    add_value_tests(suite);
    add_sparse_tests(suite);
    add_csv_tests(suite);
    add_jsonl_tests(suite);
    add_kind_tests(suite);
    add_schema_tests(suite);
    add_scorer_tests(suite);
    add_stream_tests(suite);
    add_data_tests(suite);
    return suite;
}
