/* What the model's tests share. */
#ifndef TESTS_MODEL_HELPERS_H
#define TESTS_MODEL_HELPERS_H

#include "model/host.h"
#include "tests/support/random.h"
#include "tests/support/suite.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define NUMBER(key, given) ((saew_option){.name = (key), .number = (given)})
#define TEXT(key, given) ((saew_option){.name = (key), .text = (given)})
#define VECTOR(key, given) ((saew_option){.name = (key), .vector = (given)})
#define OPTIONS(...) (saew_option[]){__VA_ARGS__}, COUNT(((saew_option[]){__VA_ARGS__}))
#define NAME(literal) ((saew_name){(literal), sizeof(literal) - 1})
#define INDICES(...) ((const uint64_t[]){__VA_ARGS__})
#define VALUES(...) ((const double[]){__VA_ARGS__})

/* The call, which is given &error, fails with this code and a message that holds these words. */
#define assert_refused(call, wanted, words)                                                        \
    do {                                                                                           \
        saew_error error = {0};                                                                    \
        const int got = (call);                                                                    \
        ck_assert_msg(got == (wanted) && error.code == got && strstr(error.message, (words)),      \
                      "got %d: %s", got, error.message);                                           \
    } while (0)

#define assert_ok(call) ck_assert_int_eq((call), SAEW_OK)

saew_model *create(const saew_option *options, size_t count);

/* A saved model in memory. It uses none of the allocations that tests make fail. */
struct saved {
    size_t size, at;
    unsigned char bytes[1 << 23];
};

int saved_write(void *saved, const void *bytes, size_t size);
int saved_read(void *saved, void *bytes, size_t size);
void save(const saew_model *model, struct saved *saved);
int load(saew_model **model, struct saved *saved, saew_error *error);

/* A hash of all the model's state. */
uint64_t fingerprint(const saew_model *model);

/* Rows are standard normal, and y = truth . x + intercept + noise. */
enum {
    MOST_COLUMNS = 500
};
struct stream {
    uint64_t seed;
    size_t columns;
    double truth[MOST_COLUMNS];
    double intercept, noise;
};

double draw_row(struct stream *stream, double *x);
void feed_gradients(saew_model *model, struct stream *stream, size_t rows);
void feed_examples(saew_model *model, struct stream *stream, size_t rows);

double weight_at(saew_model *model, uint64_t index);
double intercept_of(saew_model *model);
size_t nonzeros(saew_model *model);
double squared_error(saew_model *model, const struct stream *stream);
struct model_status status_of(const saew_model *model);

Suite *suite_of(const char *name, const TTest *const *tests);
#define SUITE(name, ...)                                                                           \
    Suite *test_suite(void)                                                                        \
    {                                                                                              \
        const TTest *const tests[] = {__VA_ARGS__, NULL};                                          \
        return suite_of(name, tests);                                                              \
    }

#endif
