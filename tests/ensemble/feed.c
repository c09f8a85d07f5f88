#include "feed.h"

#include <check.h>
#include <stdlib.h>

#include "tests/support/random.h"

enum {
    BATCH_ROWS = 50,
    MOST_OPTIONS = 8,
};

void expect(bool holds, const char *text, const char *file, int line)
{
    if (!holds)
        ck_abort_msg("%s:%d: %s", file, line, text);
}

struct problem problem_new(enum loss_kind loss, size_t rows, size_t columns, size_t nonzero,
                           uint64_t seed)
{
    struct problem problem = {.loss = loss, .rows = rows, .columns = columns};
    problem.x = calloc(rows * (columns + 2), sizeof(double));
    EXPECT(problem.x != NULL);
    problem.y = problem.x + rows * columns;
    problem.weight = problem.y + rows;
    for (size_t j = 0; j < nonzero; j++)
        problem.truth[j] = j % 2 ? -1 : 1;
    for (size_t i = 0; i < rows; i++) {
        double margin = 0;
        for (size_t j = 0; j < columns; j++) {
            problem.x[i * columns + j] = random_normal(&seed);
            margin += problem.truth[j] * problem.x[i * columns + j];
        }
        if (loss == LOSS_LOGISTIC)
            problem.y[i] = random_uniform(&seed) < 1 / (1 + exp(-margin));
        else
            problem.y[i] = margin + random_normal(&seed);
        problem.weight[i] = 1;
    }
    return problem;
}

void problem_free(struct problem *problem)
{
    free(problem->x);
}

saew_examples problem_rows(const struct problem *problem, size_t first, size_t count)
{
    const saew_vector entries = {.size = count * problem->columns,
                                 .value = problem->x + first * problem->columns};
    return (saew_examples){.x = {.rows = count, .columns = problem->columns, .entries = entries},
                           .y = problem->y + first,
                           .weight = problem->weight + first};
}

saew_model *model_for(enum loss_kind loss, const saew_option *options)
{
    saew_option all[MOST_OPTIONS] = {{.name = "loss", .text = loss_name(loss)}};
    size_t count = 1;
    for (; options && options->name; options++)
        all[count++] = *options;
    saew_model *model = NULL;
    saew_error error = {0};
    expect(!saew_model_new(&model, all, count, &error), error.message, __FILE__, __LINE__);
    return model;
}

void feed_rows(saew_model *model, const struct problem *problem, size_t first, size_t end)
{
    saew_error error = {0};
    int code = SAEW_OK;
    for (; first < end && !code; first += BATCH_ROWS) {
        const size_t count = end - first < BATCH_ROWS ? end - first : BATCH_ROWS;
        const saew_examples examples = problem_rows(problem, first, count);
        code = saew_model_examples(model, &examples, NULL, &error);
        if (!code && model_refit_due(model))
            code = model_refit(model, NULL, NULL, &error);
    }
    expect(!code, error.message, __FILE__, __LINE__);
}

void fit(saew_model *model, const struct problem *problem)
{
    feed_rows(model, problem, 0, problem->rows);
    const bool keeps_rows = status_of(model).window_rows > 0;
    ck_assert_int_eq(model_refit(model, NULL, NULL, NULL), keeps_rows ? SAEW_OK : SAEW_INVALID);
}

struct fitted fitted_by(saew_model *model)
{
    struct fitted fitted = {0};
    saew_vector weights;
    EXPECT(saew_model_estimate(model, &weights, &fitted.intercept, NULL) == SAEW_OK);
    for (size_t i = 0; i < weights.size; i++)
        fitted.weight[weights.index[i]] = weights.value[i];
    fitted.nonzero = weights.size;
    return fitted;
}

double error_of(saew_model *model, const struct problem *problem)
{
    const struct fitted fitted = fitted_by(model);
    double error = fitted.intercept * fitted.intercept;
    for (size_t j = 0; j < problem->columns; j++)
        error += pow(fitted.weight[j] - problem->truth[j], 2);
    return error;
}

struct model_status status_of(const saew_model *model)
{
    struct model_status status;
    model_status(model, &status);
    return status;
}

bool publishes(const saew_model *model, const char *candidate)
{
    const struct model_status status = status_of(model);
    for (size_t k = 0; k < status.candidate_count; k++)
        if (status.candidate[k].published)
            return strcmp(status.candidate[k].name, candidate) == 0;
    return false;
}

int bytes_write(void *context, const void *data, size_t size)
{
    struct bytes *bytes = context;
    unsigned char *grown = realloc(bytes->data, bytes->size + size);
    if (!grown)
        return 1;
    memcpy(grown + bytes->size, data, size);
    bytes->data = grown;
    bytes->size += size;
    return 0;
}

int bytes_read(void *context, void *data, size_t size)
{
    struct bytes *bytes = context;
    if (size > bytes->size - bytes->read)
        return 1;
    memcpy(data, bytes->data + bytes->read, size);
    bytes->read += size;
    return 0;
}

struct bytes saved(const saew_model *model)
{
    struct bytes bytes = {0};
    EXPECT(saew_model_save(model, bytes_write, &bytes, NULL) == SAEW_OK);
    return bytes;
}

void assert_same_state(const saew_model *first, const saew_model *second)
{
    const struct bytes a = saved(first);
    const struct bytes b = saved(second);
    EXPECT(a.size == b.size && memcmp(a.data, b.data, a.size) == 0);
    free(a.data);
    free(b.data);
}
