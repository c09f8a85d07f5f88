#include "tune/common/tasks.h"

#include <cblas.h>
#include <stdlib.h>

#include "base/error.h"
#include "tune/common/folds.h"
#include "tune/common/problem.h"

/* A joint fit takes time in the cube of the columns, for each task. */
enum {
    MOST_JOINT_COLUMNS = 256
};

/* A design's rows in order of task, and within a task in their shuffled order. */
struct sorted_rows {
    const struct design *design;
    const saew_vector *task; /* in the caller's order; NULL for a single task */
    uint32_t *row;
    size_t taken;
};

static double task_of(const struct sorted_rows *sorted, uint32_t row)
{
    return sorted->task ? sorted->task->value[sorted->design->origin[row]] : 0;
}

static int compare_rows(const void *a, const void *b, void *sorted)
{
    const uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    if (task_of(sorted, first) != task_of(sorted, second))
        return task_of(sorted, first) < task_of(sorted, second) ? -1 : 1;
    return first < second ? -1 : 1;
}

static int check_tasks(const saew_vector *task, const char *name, const saew_examples *examples,
                       saew_error *error)
{
    const size_t rows = examples ? examples->x.rows : 0, size = task ? task->size : 0;
    if (size != rows || (task && task->index))
        return error_set(error, SAEW_INVALID,
                         "%s must have one value for each of %zu rows, not %zu", name, rows, size);
    for (size_t i = 0; i < size; i++)
        if (!isfinite(task->value[i]))
            return error_set(error, SAEW_INVALID, "%s: row %zu: the value is not finite", name, i);
    return SAEW_OK;
}

static struct sorted_rows sort_rows(struct run *run, const struct design *design,
                                    const saew_vector *task)
{
    struct sorted_rows sorted = {.design = design, .task = task};
    sorted.row = run_allocate(run, design->rows, sizeof *sorted.row);
    for (uint32_t i = 0; sorted.row && i < design->rows; i++)
        sorted.row[i] = i;
    if (sorted.row)
        qsort_r(sorted.row, design->rows, sizeof *sorted.row, compare_rows, &sorted);
    return sorted;
}

/* The rows of a task, if they come next. */
static struct subset take_task(struct sorted_rows *sorted, double task)
{
    const size_t first = sorted->taken;
    while (sorted->taken < sorted->design->rows &&
           task_of(sorted, sorted->row[sorted->taken]) == task)
        sorted->taken++;
    return (struct subset){
        .design = sorted->design, .row = sorted->row + first, .rows = sorted->taken - first};
}

/* Adds a problem for each fold that leaves the task rows on both sides, or for all if joint. */
static void split_task(struct tasks *tasks, struct subset all, uint32_t *scratch)
{
    const size_t parts = tasks->folds > 1 ? tasks->folds : HELD_OUT_ONE_IN;
    for (size_t fold = 0; fold < tasks->folds; fold++) {
        const bool splits = fold < all.rows && all.rows > 1;
        if (!splits && tasks->form != TASKS_JOINT)
            break;
        size_t front = 0, back = all.rows;
        for (size_t k = 0; k < all.rows; k++)
            scratch[splits && k % parts == fold ? --back : front++] = all.row[k];
        const struct subset train = {.design = all.design, .row = scratch, .rows = front};
        const struct subset held_out = {
            .design = all.design, .row = scratch + back, .rows = all.rows - back};
        problem_make(&tasks->problem[tasks->problems++], tasks, train, held_out);
    }
}

/* penalty factor = (its labels' deviation / the usual one) * sqrt(usual rows / its rows), which is
 * how the noise in its gradient scales. */
static void set_penalty(const struct tasks *tasks, struct problem *problem)
{
    const double usual_rows = (double)tasks->data.train.rows / (double)tasks->count;
    problem->penalty =
        sqrt(problem->variance * usual_rows / (double)problem->train.rows) / tasks->label_deviation;
}

static int weigh_problems(struct tasks *tasks)
{
    double variance = 0, total = 0;
    for (size_t t = 0; t < tasks->count; t++)
        variance += tasks->whole[t].train.weight * tasks->whole[t].variance;
    if (variance == 0 || tasks->problems == 0)
        return error_set(tasks->run->error, SAEW_INVALID,
                         "nothing to learn from: within each task, every row has the same label");
    tasks->label_deviation = sqrt(variance);
    for (size_t t = 0; t < tasks->count; t++)
        set_penalty(tasks, &tasks->whole[t]);
    for (size_t k = 0; k < tasks->problems; k++)
        total += tasks->problem[k].validation.weight;
    for (size_t k = 0; k < tasks->problems; k++) {
        struct problem *problem = &tasks->problem[k];
        set_penalty(tasks, problem);
        problem->share = problem->validation.weight / total;
        tasks->baseline_loss += problem->share * problem->baseline;
    }
    return SAEW_OK;
}

static int make_problems(struct tasks *tasks, struct sorted_rows *train,
                         struct sorted_rows *validation)
{
    struct run *run = tasks->run;
    const size_t rows = train->design->rows;
    for (size_t i = 0; i < rows; i++)
        tasks->count +=
            i == 0 || task_of(train, train->row[i]) != task_of(train, train->row[i - 1]);
    tasks->folds = folds_count(run, &tasks->data);
    const bool joint = tasks->form == TASKS_JOINT;
    const size_t all = tasks->count * tasks->folds, most = joint || all < rows ? all : rows;
    tasks->id = run_doubles(run, tasks->count);
    tasks->whole = run_allocate(run, tasks->count, sizeof *tasks->whole);
    tasks->problem = run_allocate(run, most, sizeof *tasks->problem);
    uint32_t *scratch = run_allocate(run, rows, sizeof *scratch);
    for (size_t t = 0; t < tasks->count && !run->code; t++) {
        tasks->id[t] = task_of(train, train->row[train->taken]);
        const struct subset own = take_task(train, tasks->id[t]);
        const struct subset held_out = take_task(validation, tasks->id[t]);
        problem_make(&tasks->whole[t], tasks, own, held_out);
        if (held_out.rows || (joint && validation->design->rows))
            tasks->problem[tasks->problems++] = tasks->whole[t];
        else if (!validation->design->rows)
            split_task(tasks, own, scratch);
    }
    if (!run->code && validation->taken < validation->design->rows)
        return error_set(run->error, SAEW_INVALID, "validation: task %.17g has no training rows",
                         task_of(validation, validation->row[validation->taken]));
    return run->code ? run->code : weigh_problems(tasks);
}

int tasks_load(struct tasks *tasks, struct run *run, const saew_examples *train,
               const saew_examples *validation, enum tasks_form form)
{
    const saew_vector *task = run->settings->task, *other = run->settings->validation_task;
    *tasks = (struct tasks){.run = run, .form = form};
    if (task || other)
        run->code = check_tasks(task, "task", train, run->error);
    if (task && !run->code)
        run->code = check_tasks(other, "validation_task", validation, run->error);
    if (run->code || data_load(&tasks->data, run, train, validation))
        return run->code;
    tasks->columns = tasks->data.train.columns;
    for (size_t j = 0; j < tasks->columns; j++)
        tasks->column_variance += tasks->data.column[j].deviation *
                                  tasks->data.column[j].deviation / (double)tasks->columns;
    if (form == TASKS_JOINT && tasks->columns > MOST_JOINT_COLUMNS)
        return run->code =
                   error_set(run->error, SAEW_INVALID,
                             "tasks are fitted together on at most %d features, and there are %zu",
                             MOST_JOINT_COLUMNS, tasks->columns);
    tasks->by_row = run_doubles(run, tasks->columns + 1);
    tasks->by_column = run_doubles(run, tasks->columns + 1);
    struct sorted_rows own = sort_rows(run, &tasks->data.train, task);
    struct sorted_rows held_out = sort_rows(run, &tasks->data.validation, other);
    if (!run->code)
        run->code = make_problems(tasks, &own, &held_out);
    return run->code;
}

const double *tasks_models(const struct tasks *tasks)
{
    const size_t columns = tasks->columns;
    double *w = run_allocate(tasks->run, tasks->count, (columns + 1) * sizeof *w);
    for (size_t t = 0; w && t < tasks->count; t++) {
        const struct problem *problem = &tasks->whole[t];
        double *own = memcpy(w + t * (columns + 1), problem->w, columns * sizeof *w);
        own[columns] = problem->mean[columns] - cblas_ddot((int)columns, own, 1, problem->mean, 1);
    }
    return w;
}

void tasks_remember(void *state)
{
    const struct tasks *tasks = state;
    for (size_t k = 0; k < tasks->problems; k++) {
        memcpy(tasks->problem[k].best_w, tasks->problem[k].w, tasks->columns * sizeof(double));
        tasks->problem[k].best_loss = tasks->problem[k].loss;
    }
}

void tasks_recall(void *state)
{
    const struct tasks *tasks = state;
    for (size_t k = 0; k < tasks->problems; k++)
        memcpy(tasks->problem[k].w, tasks->problem[k].best_w, tasks->columns * sizeof(double));
}
