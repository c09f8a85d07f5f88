#include "tune/common/result.h"

#include <stdlib.h>

#include "base/error.h"
#include "tune/common/contrasts.h"

static int compare_indices(const void *a, const void *b)
{
    const uint64_t first = *(const uint64_t *)a, second = *(const uint64_t *)b;
    return (first > second) - (first < second);
}

/* A result and its arrays are one allocation. */
static saew_tuning *allocate(size_t weights, size_t features, size_t tasks)
{
    saew_tuning *tuning = calloc(1, sizeof *tuning + (weights + features) * sizeof(uint64_t) +
                                        (weights + 2 * features + 4 * tasks) * sizeof(double));
    if (!tuning)
        return NULL;
    tuning->index = (uint64_t *)(tuning + 1);
    tuning->feature = tuning->index + weights;
    tuning->weight = (double *)(tuning->feature + features);
    tuning->feature_penalty = tuning->weight + weights;
    tuning->feature_group = tuning->feature_penalty + features;
    tuning->task = tuning->feature_group + features;
    tuning->task_intercept = tuning->task + tasks;
    tuning->task_size = tuning->task_intercept + tasks;
    tuning->task_group = tuning->task_size + tasks;
    return tuning;
}

static void list_features(saew_tuning *tuning, const struct data *data,
                          const struct outcome *outcome)
{
    for (size_t j = 0; j < data->train.columns; j++)
        if (data->column[j].deviation > 0)
            tuning->feature[tuning->features++] = data->column[j].index;
    qsort(tuning->feature, tuning->features, sizeof *tuning->feature, compare_indices);
    for (size_t k = 0; k < tuning->features; k++) {
        const size_t j = data_find(data, tuning->feature[k]);
        tuning->feature_penalty[k] =
            (outcome->column_penalty ? outcome->column_penalty[j] : outcome->penalty) *
            pow(data->column[j].scale, outcome->penalty_power);
        tuning->feature_group[k] = outcome->column_group ? outcome->column_group[j] : 0;
    }
    if (!outcome->column_group)
        tuning->feature_group = NULL;
}

/* Appends the non-zeros of `w`, and returns its intercept. */
static double add_weights(saew_tuning *tuning, const struct data *data, const double *w)
{
    double intercept = w[data->train.columns] + data->label_centre;
    for (size_t k = 0; k < tuning->features; k++) {
        const size_t j = data_find(data, tuning->feature[k]);
        if (w[j] != 0) {
            tuning->index[tuning->size] = tuning->feature[k];
            tuning->weight[tuning->size++] = w[j] / data->column[j].scale;
            intercept -= w[j] / data->column[j].scale * data->column[j].centre;
        }
    }
    return intercept;
}

void result_make(saew_tuning **tuning, struct run *run, const struct data *data,
                 const struct outcome *outcome)
{
    run->best_loss = outcome->validation_loss;
    run_report(run, 1, outcome->validation_loss);
    if (run->code)
        return;
    const size_t columns = data->train.columns, models = outcome->tasks ? outcome->tasks : 1;
    const double *w = outcome->w;
    double *plain = data->contrast ? run_doubles(run, models * (columns + 1)) : NULL;
    if (run->code)
        return;
    if (plain)
        w = memcpy(plain, w, models * (columns + 1) * sizeof *w);
    for (size_t t = 0; plain && t < models; t++)
        contrasts_undo(data, plain + t * (columns + 1));
    size_t weights = 0;
    for (size_t k = 0; k < models * (columns + 1); k++)
        weights += w[k] != 0;
    saew_tuning *result = allocate(weights, columns, models);
    if (!result) {
        run->code = error_no_memory(run->error);
        return;
    }
    list_features(result, data, outcome);
    for (size_t t = 0; t < models; t++) {
        const size_t before = result->size;
        result->task[t] = outcome->tasks ? outcome->task[t] : 0;
        result->task_intercept[t] = add_weights(result, data, w + t * (columns + 1));
        result->task_size[t] = (double)(result->size - before);
        result->task_group[t] = outcome->task_group ? outcome->task_group[t] : 0;
    }
    if (!outcome->task_group)
        result->task_group = NULL;
    result->tasks = models;
    result->intercept = result->task_intercept[0];
    result->penalty = outcome->penalty;
    result->validation_loss = outcome->validation_loss;
    result->baseline_loss = outcome->baseline_loss;
    result->folds = data->validation.rows ? 0 : (double)outcome->folds;
    result->set_aside = outcome->set_aside;
    *tuning = result;
}

void saew_tuning_free(saew_tuning *tuning)
{
    free(tuning);
}

int saew_tuning_result(const saew_tuning *tuning, const char *name, saew_vector *result,
                       saew_error *error)
{
    const struct {
        const char *name;
        saew_vector vector;
    } results[] = {
        {"weights", {tuning->size, tuning->weight, tuning->index, NULL}},
        {"intercept", {tuning->tasks, tuning->task_intercept, NULL, NULL}},
        {"penalty", {1, &tuning->penalty, NULL, NULL}},
        {"penalties", {tuning->features, tuning->feature_penalty, tuning->feature, NULL}},
        {"validation_loss", {1, &tuning->validation_loss, NULL, NULL}},
        {"baseline_loss", {1, &tuning->baseline_loss, NULL, NULL}},
        {"folds", {1, &tuning->folds, NULL, NULL}},
        {"groups", {tuning->features, tuning->feature_group, tuning->feature, NULL}},
        {"groups", {tuning->tasks, tuning->task_group, NULL, NULL}},
        {"filter", {tuning->taps, tuning->filter, NULL, NULL}},
        {"levels", {1, tuning->filter ? &tuning->levels : NULL, NULL, NULL}},
        {"error", {1, tuning->filter ? &tuning->error : NULL, NULL, NULL}},
        {"tasks", {tuning->tasks, tuning->task, NULL, NULL}},
        {"task_sizes", {tuning->tasks, tuning->task_size, NULL, NULL}},
    };
    for (size_t k = 0; k < sizeof results / sizeof *results; k++) {
        if (strcmp(name, results[k].name) == 0 && results[k].vector.value) {
            *result = results[k].vector;
            return SAEW_OK;
        }
    }
    return error_set(error, SAEW_INVALID, "this tuning has no result named \"%.64s\"", name);
}
