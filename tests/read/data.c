/* Public data sets and format samples, found in $SAEW_DATA. */
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cases.h"

struct totals {
    const char *name;
    const char *target;
    size_t rows;
    size_t entries;
    double labels;
    double values;
};

/* Counted and summed apart from the reader, with Python's str.split, float and csv. */
static const struct totals data_sets[] = {
    {.name = "a9a.svm.gz", .rows = 32561, .entries = 451592, .labels = -16879, .values = 451592},
    {.name = "a9a.t.svm.gz", .rows = 16281, .entries = 225731, .labels = -8589, .values = 225731},
    {.name = "w8a.svm.gz", .rows = 49749, .entries = 579586, .labels = -46791, .values = 579586},
    {.name = "ijcnn1_train_12feat.svm.gz",
     .rows = 49990,
     .entries = 599879,
     .labels = -40284,
     .values = 11699.710321},
    {.name = "formats/libsvm_heart_scale",
     .rows = 270,
     .entries = 3378,
     .labels = -30,
     .values = -666.4008603},
    {.name = "formats/svmlight_classification.txt",
     .rows = 6,
     .entries = 7,
     .labels = 13,
     .values = 12345678925},
    {.name = "formats/svmlight_invalid_order.txt",
     .rows = 1,
     .entries = 3,
     .labels = -1,
     .values = -1.2},
    {.name = "rcv1_small.vw.gz",
     .rows = 1000,
     .entries = 77739,
     .labels = -82,
     .values = 7115.03283249},
    {.name = "rcv1_small_test.vw",
     .rows = 500,
     .entries = 39448,
     .labels = -10,
     .values = 3556.60953751},
    {.name = "formats/vw_0002_25.dat",
     .rows = 25,
     .entries = 349,
     .labels = 12.754524,
     .values = 78.4365665265},
    {.name = "formats/vw_0080.dat", .rows = 4, .entries = 14, .labels = 6, .values = 14},
    {.name = "formats/vw_labeled-unlabeled-mix.dat",
     .rows = 2,
     .entries = 5,
     .labels = 0,
     .values = 5},
    {.name = "formats/vw_multi_namespace.dat", .rows = 5, .entries = 33, .labels = 3, .values = 33},
    {.name = "elec.csv.gz",
     .target = "class",
     .rows = 45312,
     .entries = 270861,
     .labels = 19237,
     .values = 86554.742515},
    {.name = "electric_load.csv",
     .target = "Load",
     .rows = 731,
     .entries = 7310,
     .labels = 36613774.2946,
     .values = 38521775.3234},
    {.name = "winequality-white.csv",
     .target = "quality",
     .rows = 4898,
     .entries = 53859,
     .labels = 28790,
     .values = 993116.31409},
};

static const struct {
    const char *name;
    const char *failure;
} refused[] = {
    {.name = "formats/svmlight_invalid.txt",
     .failure = "line 1: the label \"python\" is not a number"},
    {.name = "formats/svmlight_multilabel.txt", .failure = "line 2: \"1,0\" is a list of labels"},
};

static int add_up(struct totals *totals, saew_error *error)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", getenv("SAEW_DATA"), totals->name);
    struct reader *reader = NULL;
    struct reader_batch batch;
    int code =
        reader_open(&reader, path, &(struct reader_options){.target = totals->target}, error);
    while (!code && !(code = reader_next(reader, &batch, error)) && batch.examples.x.rows) {
        const saew_matrix *x = &batch.examples.x;
        totals->rows += x->rows;
        totals->entries += x->entries.size;
        for (size_t row = 0; row < x->rows; row++)
            totals->labels += batch.examples.y[row];
        for (size_t entry = 0; entry < x->entries.size; entry++)
            totals->values += x->entries.value[entry];
    }
    reader_close(reader);
    return code;
}

START_TEST(reads_a_data_set)
{
    const struct totals *expected = &data_sets[_i];
    struct totals found = {.name = expected->name, .target = expected->target};
    saew_error error = {0};
    ck_assert_msg(add_up(&found, &error) == SAEW_OK, "%s", error.message);
    ck_assert_uint_eq(found.rows, expected->rows);
    ck_assert_uint_eq(found.entries, expected->entries);
    ck_assert_double_le(fabs(found.labels - expected->labels), 1e-9 * fabs(expected->labels));
    ck_assert_double_le(fabs(found.values - expected->values), 1e-9 * fabs(expected->values));
}
END_TEST

START_TEST(refuses_a_sample)
{
    saew_error error = {0};
    ck_assert_int_eq(add_up(&(struct totals){.name = refused[_i].name}, &error), SAEW_MALFORMED);
    ck_assert_msg(strstr(error.message, refused[_i].failure), "%s", error.message);
}
END_TEST

void add_data_tests(Suite *suite)
{
    const char *folder = getenv("SAEW_DATA");
    if (!folder || access(folder, R_OK) != 0) {
        puts("Skipping the public data sets: SAEW_DATA names no folder.");
        return;
    }
    TCase *group = add_group(suite, "data");
    tcase_add_loop_test(group, reads_a_data_set, 0, COUNT(data_sets));
    tcase_add_loop_test(group, refuses_a_sample, 0, COUNT(refused));
}
