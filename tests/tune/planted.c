#include "planted.h"

#include <check.h>
#include <stdlib.h>

#include "loss/loss.h"
#include "tests/support/random.h"

static double truth(struct shape shape, size_t task, size_t column)
{
    if (!shape.tasks)
        return column >= TRUE_FEATURES ? 0 : column % 2 ? -1 : 1;
    uint64_t state = task * shape.columns + column;
    return column % shape.groups == task % shape.groups ? random_normal(&state) : 0;
}

static void fill_row(struct planted *planted, size_t row, uint64_t *state)
{
    const struct shape shape = planted->shape;
    const size_t task = shape.tasks ? row % shape.tasks : 0;
    const double shared = random_normal(state);
    double margin = (double)task;
    for (size_t j = 0; j < shape.columns; j++) {
        const bool zero = shape.sparse && j % 3 && random_uniform(state) > 0.15;
        const double value = zero ? 0 : 0.5 + 0.5 * shared + random_normal(state);
        planted->x[row * shape.columns + j] = value;
        margin += truth(shape, task, j) * value;
    }
    planted->y[row] = shape.logistic ? random_uniform(state) < 1 / (1 + exp(-margin))
                                     : margin + shape.noise * random_normal(state);
    planted->weight[row] = shape.weighted ? 0.5 + 1.5 * random_uniform(state) : 1;
    planted->task_number[row] = (double)task;
}

struct planted planted_new(struct shape shape, uint64_t seed)
{
    const size_t cells = shape.rows * shape.columns;
    struct planted planted = {.shape = shape, .x = calloc(cells + 3 * shape.rows, sizeof(double))};
    if (!planted.x)
        abort();
    planted.y = planted.x + cells;
    planted.weight = planted.y + shape.rows;
    planted.task_number = planted.weight + shape.rows;
    for (size_t i = 0; i < shape.rows; i++)
        fill_row(&planted, i, &seed);
    planted.examples =
        (saew_examples){{shape.rows, shape.columns, NULL, {cells, planted.x, NULL, NULL}},
                        planted.y,
                        planted.weight};
    planted.task = (saew_vector){.size = shape.rows, .value = planted.task_number};
    return planted;
}

void planted_free(struct planted *planted)
{
    free(planted->x);
}

double planted_margin(const struct planted *planted, size_t row, const saew_tuning *tuning,
                      size_t first, size_t count, double intercept)
{
    for (size_t k = first; k < first + count; k++)
        intercept +=
            tuning->weight[k] * planted->x[row * planted->shape.columns + tuning->index[k]];
    return intercept;
}

double planted_loss(const struct planted *planted, const saew_tuning *tuning)
{
    const struct loss loss = {.kind = planted->shape.logistic ? LOSS_LOGISTIC : LOSS_SQUARED};
    double sum = 0, total = 0;
    for (size_t i = 0; i < planted->shape.rows; i++) {
        const double margin =
            planted_margin(planted, i, tuning, 0, tuning->size, tuning->intercept);
        sum += planted->weight[i] * loss_value(loss, margin, planted->y[i]);
        total += planted->weight[i];
    }
    return sum / total;
}

double weight_of(const saew_tuning *tuning, uint64_t index)
{
    for (size_t k = 0; k < tuning->size; k++)
        if (tuning->index[k] == index)
            return tuning->weight[k];
    return 0;
}

saew_tuning *tuned(tune_method *method, const struct planted *train,
                   const struct planted *validation, struct tune_settings settings)
{
    settings.loss = train->shape.logistic ? LOSS_LOGISTIC : LOSS_SQUARED;
    if (train->shape.tasks) {
        settings.task = &train->task;
        settings.validation_task = validation ? &validation->task : NULL;
    }
    saew_tuning *tuning = NULL;
    saew_error error = {0};
    const int code = method(&tuning, &train->examples, validation ? &validation->examples : NULL,
                            &settings, &error);
    ck_assert_msg(code == SAEW_OK, "%s", error.message);
    return tuning;
}
