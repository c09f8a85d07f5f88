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
    {"a9a.svm.gz", NULL, 32561, 451592, -16879, 451592},
    {"a9a.t.svm.gz", NULL, 16281, 225731, -8589, 225731},
    {"w8a.svm.gz", NULL, 49749, 579586, -46791, 579586},
    {"ijcnn1_train_12feat.svm.gz", NULL, 49990, 599879, -40284, 11699.710321},
    {"formats/libsvm_heart_scale", NULL, 270, 3378, -30, -666.4008603},
    {"formats/svmlight_classification.txt", NULL, 6, 7, 13, 12345678925},
    {"formats/svmlight_invalid_order.txt", NULL, 1, 3, -1, -1.2},
    {"rcv1_small.vw.gz", NULL, 1000, 77739, -82, 7115.03283249},
    {"rcv1_small_test.vw", NULL, 500, 39448, -10, 3556.60953751},
    {"formats/vw_0002_25.dat", NULL, 25, 349, 12.754524, 78.4365665265},
    {"formats/vw_0080.dat", NULL, 4, 14, 6, 14},
    {"formats/vw_labeled-unlabeled-mix.dat", NULL, 2, 5, 0, 5},
    {"formats/vw_multi_namespace.dat", NULL, 5, 33, 3, 33},
    {"elec.csv.gz", "class", 45312, 270861, 19237, 86554.742515},
    {"electric_load.csv", "Load", 731, 7310, 36613774.2946, 38521775.3234},
    {"winequality-white.csv", "quality", 4898, 53859, 28790, 993116.31409},
};

static const char *const refused[][2] = {
    {"formats/svmlight_invalid.txt", "line 1: the label \"python\" is not a number"},
    {"formats/svmlight_multilabel.txt", "line 2: \"1,0\" is a list of labels"},
    {"formats/vw_houses", "line 3: an initial prediction"},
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
    ck_assert_int_eq(add_up(&(struct totals){.name = refused[_i][0]}, &error), SAEW_MALFORMED);
    ck_assert_msg(strstr(error.message, refused[_i][1]), "%s", error.message);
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
