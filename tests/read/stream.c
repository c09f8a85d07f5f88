/* Gzip, pipes, long files and limits. */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>

#include "cases.h"

enum {
    LONG_ROWS = 150000, /* of the files below, well past the sample */
};

/* `head`, then `row` again and again, then `tail`. A '#' in `row` stands for the row's number. */
static char *repeat(const char *head, const char *row, int times, const char *tail)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    fputs(head, out);
    for (int number = 0; number < times; number++)
        for (const char *at = row; *at; at++)
            *at == '#' ? fprintf(out, "%d", number) : fputc(*at, out);
    fputs(tail, out);
    fclose(out);
    return text;
}

/* Reads to the end, or to the failure that must hold `failure`. */
static struct reader_counts drain(const char *path, const struct reader_options *options,
                                  const char *failure)
{
    struct reader *reader = NULL;
    struct reader_batch batch;
    saew_error error = {0};
    int code = reader_open(&reader, path, options, &error);
    while (!code && !(code = reader_next(reader, &batch, &error)) && batch.examples.x.rows)
        continue;
    ck_assert_msg(failure ? strstr(error.message, failure) != NULL : !code, "gave \"%s\"",
                  error.message);
    const struct reader_counts counts = reader ? reader_counts(reader) : (struct reader_counts){0};
    reader_close(reader);
    return counts;
}

static uint64_t drain_text(const char *name, char *text, const char *failure)
{
    const char *path = write_file(name, text, strlen(text));
    free(text);
    return drain(path, &(struct reader_options){0}, failure).rows;
}

START_TEST(reads_gzip_whole_or_fails)
{
    const struct reader_options options = {.skip_bad_rows = ""};
    char *text = repeat("", "1 #:1\r\n", 30000, "");
    const char *path = write_file("a.svm.gz", "", 0);
    for (int member = 0; member < 2; member++) {
        gzFile file = gzopen(path, "ab");
        gzputs(file, text);
        gzclose(file);
    }
    free(text);
    const struct reader_counts counts = drain(path, &options, NULL);
    ck_assert_uint_eq(counts.rows, 60000);
    ck_assert_uint_eq(counts.bytes, counts.size);

    ck_assert_int_eq(truncate(path, (off_t)counts.size - 1), 0);
    drain(path, &options, "cut short");
    ck_assert_int_eq(truncate(path, (off_t)counts.size / 4), 0);
    ck_assert_uint_eq(drain(path, &options, "cut short").skipped, 0);
    ck_assert_int_eq(truncate(path, (off_t)counts.size * 2), 0);
    drain(path, &options, "gzip data is");
}
END_TEST

START_TEST(counts_rows_and_their_lines)
{
    const struct reader_options options = {.skip_bad_rows = "", .batch_rows = 2};
    struct reader *reader =
        open_text("a.vw", "1 | a\r\n\r\n| b\r\nx | c\r\n2 | d\r\n3 | e", &options);
    struct reader_batch batch;
    ck_assert_int_eq(reader_next(reader, &batch, NULL), SAEW_OK);
    ck_assert_uint_eq(batch.examples.x.rows, 2);
    ck_assert_uint_eq(batch.line[0], 1);
    ck_assert_uint_eq(batch.line[1], 5);
    free(describe_rows(reader, NULL));
    const struct reader_counts counts = reader_counts(reader);
    ck_assert(counts.rows == 3 && counts.skipped == 1 && counts.unlabelled == 1);
    reader_close(reader);
}
END_TEST

/* The pipe stays open, so waiting for a full batch or sample would hang. */
START_TEST(hands_over_the_rows_of_a_paused_pipe)
{
    static const char *const starts[] = {"1 1:1\n2 1", "a,y\n1,1\n2"};
    static const char *const ends[] = {":2\n", ",2\n"};
    int pipe_ends[2];
    ck_assert_int_eq(pipe(pipe_ends), 0);
    ck_assert_int_eq(dup2(pipe_ends[0], STDIN_FILENO), STDIN_FILENO);
    dprintf(pipe_ends[1], "%s", starts[_i]);
    struct reader *reader = NULL;
    ck_assert_int_eq(reader_open(&reader, "-", &(struct reader_options){.live = true}, NULL),
                     SAEW_OK);
    for (int row = 1; row <= 2; row++) {
        struct reader_batch batch;
        ck_assert_int_eq(reader_next(reader, &batch, NULL), SAEW_OK);
        ck_assert_uint_eq(batch.examples.x.rows, 1);
        ck_assert(batch.examples.y[0] == row && batch.examples.x.entries.value[0] == row);
        dprintf(pipe_ends[1], "%s", ends[_i]);
    }
    reader_close(reader);
}
END_TEST

START_TEST(refuses_strays_after_the_sample)
{
    ck_assert_uint_eq(drain_text("a.csv", repeat("a,y\n", "#.25,1\n", LONG_ROWS, "x,1\n"),
                                 "line 150002: column \"a\": \"x\" is not a number"),
                      LONG_ROWS);
    drain_text("a.csv", repeat("a,y\n", ",#.25\n", LONG_ROWS, "oops,1\n2,1\n"), "follows words");
}
END_TEST

START_TEST(refuses_past_its_limits)
{
    drain_text("a.svm", repeat("1 1:1\n1", " 1234567:1.234567", 1 << 20, "\n"),
               "line 2: the line is longer than the limit of 16 MiB");
    drain_text("a.csv", repeat("", "a,", 1000001, "\n"), "limit of 1000000 columns");
    drain_text("a.jsonl", repeat("{\"a\":[", "1,", 1000000, "1]}\n"), "limit of 1000000 values");
    drain_text("a.vw", repeat("1 | ", "a", 1025, "\n"), "limit of 1024 bytes");
    drain_text("a.jsonl", repeat("{\"a\":", "[", 100000, "\n"),
               "line 1: the JSON is nested past the limit");
}
END_TEST

START_TEST(refuses_what_is_not_utf8_text)
{
    const struct reader_options options = {0};
    drain_text("a.csv", strdup("caf\xe9,y\n1,2\n"), "line 1: this is not UTF-8");
    drain_text("a.csv", strdup("a,y\nx,1\ncaf\xe9,2\n"), "line 3: this is not UTF-8");
    drain(write_file("a.svm", "1 1:1\n1 2:1\0\n", 13), &options, "line 2: the line holds a NUL");
    drain("absent.svm", &options, "absent.svm: No such file");
    drain(".", &options, "Is a directory");
}
END_TEST

/* malloc counts its large blocks apart from the heap. */
static size_t allocated(void)
{
    const struct mallinfo2 usage = mallinfo2();
    return usage.uordblks + usage.hblkhd;
}

/* Every row brings a new category, or a new key. */
START_TEST(memory_does_not_grow_with_the_rows)
{
    char *text = _i ? repeat("", "{\"y\":1,\"key#\":1}\n", LONG_ROWS, "")
                    : repeat("a,y\n", "user#,1\n", LONG_ROWS, "");
    struct reader *reader = open_text("data", text, &(struct reader_options){0});
    free(text);
    size_t halfway = 0;
    struct reader_batch batch;
    while (reader_next(reader, &batch, NULL) == SAEW_OK && batch.examples.x.rows)
        if (reader_counts(reader).rows <= LONG_ROWS / 2)
            halfway = allocated();
    ck_assert_uint_eq(reader_counts(reader).rows, LONG_ROWS);
    ck_assert_uint_le(allocated(), halfway + (64 << 10));
    reader_close(reader);
}
END_TEST

void add_stream_tests(Suite *suite)
{
    TCase *group = add_group(suite, "stream");
    tcase_add_test(group, reads_gzip_whole_or_fails);
    tcase_add_test(group, counts_rows_and_their_lines);
    tcase_add_loop_test(group, hands_over_the_rows_of_a_paused_pipe, 0, 2);
    tcase_add_test(group, refuses_strays_after_the_sample);
    tcase_add_test(group, refuses_past_its_limits);
    tcase_add_test(group, refuses_what_is_not_utf8_text);
    tcase_add_loop_test(group, memory_does_not_grow_with_the_rows, 0, 2);
}
