/* libFuzzer target for the file readers. The first two bytes choose the options, and the rest is
 * the file. It is read once for training, and again with the schema that this gave. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unistr.h>

#include "clients/read/reader.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds)
{
    if (!holds)
        abort();
}

/* Whatever comes out must be fit for a model. */
static void check_batch(const struct reader_batch *batch, const struct reader_options *options)
{
    const saew_examples *examples = &batch->examples;
    const saew_vector *entries = &examples->x.entries;
    require(examples->x.indptr[examples->x.rows] == entries->size);
    for (size_t row = 0; row < examples->x.rows; row++) {
        const double label = examples->y[row];
        require(options->loss ? label == 0 || label == 1 : fabs(label) <= 1e30);
        require(!examples->weight || (examples->weight[row] > 0 && examples->weight[row] <= 1e30));
    }
    for (size_t at = 0; at < entries->size; at++) {
        require(entries->value[at] != 0 && fabs(entries->value[at]) <= 1e30);
        if (entries->name)
            require(entries->name[at].length >= 1 && entries->name[at].length <= 1024 &&
                    !u8_check((const uint8_t *)entries->name[at].text, entries->name[at].length));
        else
            require(entries->index[at] <= INT64_MAX);
    }
}

static json_t *read_all(const char *path, const struct reader_options *options)
{
    struct reader *reader = NULL;
    struct reader_batch batch;
    saew_error error;
    if (reader_open(&reader, path, options, &error))
        return NULL;
    while (reader_next(reader, &batch, &error) == SAEW_OK && batch.examples.x.rows)
        check_batch(&batch, options);
    json_t *schema = reader_schema(reader);
    reader_close(reader);
    return schema;
}

static struct reader_options choose_options(const uint8_t *choice)
{
    static const char *const formats[8] = {"svmlight", "vw", "csv", "jsonl", "csv"};
    return (struct reader_options){
        .format = formats[choice[0] & 7],
        .skip_bad_rows = choice[0] & 8 ? "" : NULL,
        .loss = choice[0] & 16 ? "logistic" : NULL,
        .batch_rows = 3,
        .weight = choice[1] & 1 ? "w" : NULL,
        .categorical = choice[1] & 2 ? "a" : NULL,
        .positive = choice[1] & 4 ? "2" : NULL,
        .task = choice[1] & 8 ? "qid" : NULL,
        .header_line = choice[1] & 16 ? "2" : NULL,
    };
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < 2)
        return 0;
    const int file = memfd_create("input", 0);
    require(file >= 0 && write(file, data + 2, size - 2) == (ssize_t)size - 2);
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);

    static const saew_name names[] = {{"a", 1}, {"b=x", 3}, {"b.hour=3", 8}};
    const saew_vector known = {.size = sizeof names / sizeof *names, .name = names};
    struct reader_options options = choose_options(data);
    json_t *schema = read_all(path, &options);
    options.features_only = data[1] & 32;
    options.schema = data[1] & 64 ? NULL : schema;
    options.known = &known;
    json_decref(read_all(path, &options));
    json_decref(schema);
    close(file);
    return 0;
}
