#include "helpers.h"

#include <xxhash.h>

saew_model *create(const saew_option *options, size_t count)
{
    saew_model *model = NULL;
    saew_error error;
    ck_assert_msg(saew_model_new(&model, options, count, &error) == SAEW_OK, "%s", error.message);
    return model;
}

int saved_write(void *context, const void *bytes, size_t size)
{
    struct saved *saved = context;
    if (size > sizeof saved->bytes - saved->size)
        return -1;
    memcpy(saved->bytes + saved->size, bytes, size);
    saved->size += size;
    return 0;
}

int saved_read(void *context, void *bytes, size_t size)
{
    struct saved *saved = context;
    if (size > saved->size - saved->at)
        return -1;
    memcpy(bytes, saved->bytes + saved->at, size);
    saved->at += size;
    return 0;
}

void save(const saew_model *model, struct saved *saved)
{
    saved->size = 0;
    assert_ok(saew_model_save(model, saved_write, saved, NULL));
}

int load(saew_model **model, struct saved *saved, saew_error *error)
{
    saved->at = 0;
    return saew_model_load(model, saved_read, saved, error);
}

static int hash_write(void *context, const void *bytes, size_t size)
{
    uint64_t *hash = context;
    *hash = XXH64(bytes, size, *hash);
    return 0;
}

uint64_t fingerprint(const saew_model *model)
{
    uint64_t hash = 0;
    assert_ok(saew_model_save(model, hash_write, &hash, NULL));
    return hash;
}

double draw_row(struct stream *stream, double *x)
{
    double y = stream->intercept + stream->noise * random_normal(&stream->seed);
    for (size_t j = 0; j < stream->columns; j++) {
        x[j] = random_normal(&stream->seed);
        y += stream->truth[j] * x[j];
    }
    return y;
}

void feed_gradients(saew_model *model, struct stream *stream, size_t rows)
{
    double x[MOST_COLUMNS];
    const saew_vector row = {.size = stream->columns, .value = x};
    int code = SAEW_OK;
    for (size_t i = 0; i < rows && !code; i++) {
        double miss = -draw_row(stream, x);
        saew_vector point;
        if ((code = saew_model_point(model, &row, &point, NULL)))
            break;
        for (size_t j = 0; j < row.size; j++)
            miss += point.value[j] * x[j];
        for (size_t j = 0; j < row.size; j++)
            x[j] *= 2 * miss;
        code = saew_model_gradient(model, &row, 1, saew_model_version(model), NULL);
    }
    assert_ok(code);
}

void feed_examples(saew_model *model, struct stream *stream, size_t rows)
{
    double x[MOST_COLUMNS];
    double y = 0;
    const saew_examples row = {
        .x = {.rows = 1, .columns = stream->columns, .entries = {stream->columns, x, NULL, NULL}},
        .y = &y};
    int code = SAEW_OK;
    for (size_t i = 0; i < rows && !code; i++) {
        y = draw_row(stream, x);
        code = saew_model_examples(model, &row, NULL, NULL);
    }
    assert_ok(code);
}

static saew_vector estimate_of(saew_model *model, double *intercept)
{
    saew_vector weights;
    assert_ok(saew_model_estimate(model, &weights, intercept, NULL));
    return weights;
}

double weight_at(saew_model *model, uint64_t index)
{
    const saew_vector weights = estimate_of(model, NULL);
    for (size_t i = 0; i < weights.size; i++)
        if (weights.index[i] == index)
            return weights.value[i];
    return 0;
}

double intercept_of(saew_model *model)
{
    double intercept = 0;
    estimate_of(model, &intercept);
    return intercept;
}

size_t nonzeros(saew_model *model)
{
    return estimate_of(model, NULL).size;
}

double squared_error(saew_model *model, const struct stream *stream)
{
    const saew_vector weights = estimate_of(model, NULL);
    double sum = 0;
    for (size_t j = 0, i = 0; j < stream->columns; j++) {
        const double weight = i < weights.size && weights.index[i] == j ? weights.value[i++] : 0;
        sum += (weight - stream->truth[j]) * (weight - stream->truth[j]);
    }
    return sum;
}

struct model_status status_of(const saew_model *model)
{
    struct model_status status;
    model_status(model, &status);
    return status;
}

Suite *suite_of(const char *name, const TTest *const *tests)
{
    Suite *suite = suite_create(name);
    TCase *all = tcase_create(name);
    for (; *tests; tests++)
        tcase_add_test(all, *tests);
    suite_add_tcase(suite, all);
    return suite;
}
