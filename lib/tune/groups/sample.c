#include "tune/groups/sample.h"

#include <cblas.h>
#include <lapack.h>

enum {
    TILE_ROWS = 512, /* taken into a table's triangle at a time */
    QR_BLOCK = 16,
    POWER_STEPS = 20,
    LIST_COST = 8, /* of a value in a list, where one in a table costs 1 */
};

/* The power method approaches the eigenvalue from below. */
static const double POWER_SLACK = 1.1;

static double table_error(struct tasks *tasks, const struct sample *sample, const double *w,
                          double label_factor, double *gradient)
{
    const int lines = (int)sample->lines, columns = (int)tasks->columns;
    double *miss = tasks->by_line;
    memcpy(miss, sample->table + sample->lines * tasks->columns, sample->lines * sizeof *miss);
    cblas_dgemv(CblasColMajor, CblasNoTrans, lines, columns, 1, sample->table, lines, w, 1,
                -label_factor, miss, 1);
    if (gradient)
        cblas_dgemv(CblasColMajor, CblasTrans, lines, columns, 2, sample->table, lines, miss, 1, 0,
                    gradient, 1);
    run_spend(tasks->run, (double)lines * columns);
    return cblas_ddot(lines, miss, 1, miss, 1);
}

static double list_error(struct tasks *tasks, const double *mean, const struct sample *sample,
                         const double *w, double label_factor, double *gradient)
{
    const struct rows *rows = sample->source;
    const int columns = (int)tasks->columns;
    const double offset = cblas_ddot(columns, mean, 1, w, 1) - label_factor * mean[columns];
    double error = 0, total_slope = 0;
    if (gradient)
        memset(gradient, 0, tasks->columns * sizeof *gradient);
    for (size_t k = 0; k < sample->rows; k++) {
        const size_t i = sample->row[k];
        double miss;
        rows_multiply(rows, i, 1, w, &miss);
        miss -= offset + label_factor * rows->y[i];
        const double slope = 2 * miss * rows->weight[i] / sample->weight;
        error += slope * miss / 2;
        total_slope += slope;
        if (gradient)
            rows_accumulate(rows, i, 1, &slope, gradient);
    }
    if (gradient)
        cblas_daxpy(columns, -total_slope, mean, 1, gradient, 1);
    run_spend(tasks->run,
              2 * (double)(sample->rows * rows_size(rows)) / (double)rows->count + columns);
    return error;
}

double tasks_error(struct tasks *tasks, const struct problem *problem, const struct sample *sample,
                   const double *w, double label_factor, double *gradient)
{
    if (sample->row)
        return list_error(tasks, problem->mean, sample, w, label_factor, gradient);
    return table_error(tasks, sample, w, label_factor, gradient);
}

/* Puts a row, centred and weighted, in a line of a table with `stride` lines. */
static void write_line(struct tasks *tasks, const double *mean, const struct sample *sample,
                       size_t row, double *line, size_t stride)
{
    const double root = sqrt(sample->source->weight[row] / sample->weight);
    rows_expand(sample->source, row, tasks->by_column);
    tasks->by_column[tasks->columns] = sample->source->y[row];
    for (size_t j = 0; j <= tasks->columns; j++)
        line[j * stride] = root * (tasks->by_column[j] - mean[j]);
}

/* More rows than columns are replaced by the triangle of their QR factorisation. */
static void fill_triangle(struct tasks *tasks, const double *mean, struct sample *sample,
                          const uint32_t *row)
{
    const lapack_int width = (lapack_int)sample->lines, stride = TILE_ROWS, trapezoid = 0;
    const lapack_int block = width < QR_BLOCK ? width : QR_BLOCK;
    if (!tasks->tile)
        tasks->tile = run_doubles(tasks->run, sample->lines * (TILE_ROWS + 2 * QR_BLOCK));
    for (size_t first = 0; first < sample->rows && !tasks->run->code; first += TILE_ROWS) {
        double *reflectors = tasks->tile + sample->lines * TILE_ROWS;
        const size_t left = sample->rows - first;
        const lapack_int count = left < TILE_ROWS ? (lapack_int)left : TILE_ROWS;
        for (lapack_int k = 0; k < count; k++)
            write_line(tasks, mean, sample, row[first + k], tasks->tile + k, TILE_ROWS);
        lapack_int info;
        LAPACK_dtpqrt(&count, &width, &trapezoid, &block, sample->table, &width, tasks->tile,
                      &stride, reflectors, &block, reflectors + sample->lines * QR_BLOCK, &info);
        run_spend(tasks->run, (double)count * width * width / 4);
    }
}

/* Returns false with no memory. */
static bool sample_make(struct sample *sample, struct tasks *tasks, const double *mean,
                        struct row_list list, bool tables)
{
    const size_t width = tasks->columns + 1, lines = list.count < width ? list.count : width;
    const size_t entries = list.count * (1 + rows_size(list.source) / list.source->count);
    *sample = (struct sample){.rows = list.count, .source = list.source};
    for (size_t k = 0; k < list.count; k++)
        sample->weight += list.source->weight[list.row[k]];
    if (!tables && LIST_COST * entries < lines * width) {
        uint32_t *row = run_allocate(tasks->run, list.count, sizeof *row);
        sample->row = row ? memcpy(row, list.row, list.count * sizeof *row) : NULL;
        return row != NULL;
    }
    sample->lines = lines;
    sample->table = run_allocate(tasks->run, lines, width * sizeof *sample->table);
    if (!sample->table)
        return false;
    if (list.count > width)
        fill_triangle(tasks, mean, sample, list.row);
    for (size_t k = 0; list.count <= width && k < list.count; k++)
        write_line(tasks, mean, sample, list.row[k], sample->table + k, lines);
    return true;
}

static void find_means(double *mean, struct row_list list)
{
    const struct rows *rows = list.source;
    /* Labels are measured from the first, so that equal ones leave no rounding behind. */
    const double first_label = rows->y[list.row[0]];
    double total = 0;
    for (size_t k = 0; k < list.count; k++) {
        const size_t i = list.row[k];
        rows_accumulate(rows, i, 1, &rows->weight[i], mean);
        mean[rows->columns] += rows->weight[i] * (rows->y[i] - first_label);
        total += rows->weight[i];
    }
    cblas_dscal((int)rows->columns + 1, 1 / total, mean, 1);
    mean[rows->columns] += first_label;
}

static double find_smoothness(struct tasks *tasks, struct problem *problem)
{
    double *x = problem->best_w, *product = tasks->by_column, length = 1;
    for (size_t j = 0; j < tasks->columns; j++)
        x[j] = run_uniform(tasks->run) - 0.5;
    for (int step = 0; step < POWER_STEPS && length > 0; step++) {
        tasks_error(tasks, problem, &problem->train, x, 0, product);
        length = sqrt(cblas_ddot((int)tasks->columns, product, 1, product, 1));
        for (size_t j = 0; j < tasks->columns && length > 0; j++)
            x[j] = product[j] / length;
    }
    memset(x, 0, tasks->columns * sizeof *x);
    return POWER_SLACK * length;
}

void problem_make(struct problem *problem, struct tasks *tasks, struct row_list train,
                  struct row_list validation, bool tables)
{
    struct run *run = tasks->run;
    problem->mean = run_doubles(run, tasks->columns + 1);
    problem->w = run_doubles(run, tasks->columns);
    problem->best_w = run_doubles(run, tasks->columns);
    if (run->code)
        return;
    find_means(problem->mean, train);
    if (!sample_make(&problem->train, tasks, problem->mean, train, tables) ||
        (validation.count &&
         !sample_make(&problem->validation, tasks, problem->mean, validation, tables)))
        return;
    problem->variance = tasks_error(tasks, problem, &problem->train, problem->w, 1, NULL);
    if (validation.count)
        problem->baseline = tasks_error(tasks, problem, &problem->validation, problem->w, 1, NULL);
    problem->smoothness = find_smoothness(tasks, problem);
}
