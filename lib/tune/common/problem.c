#include "tune/common/problem.h"

#include <cblas.h>
#include <lapack.h>

enum {
    TILE_ROWS = 512, /* taken into the QR factorisation at a time */
    QR_BLOCK = 16,
    POWER_STEPS = 20,
    LIST_COST = 8, /* of a value in a list, where one in a matrix costs 1 */
};

/* The power method approaches the eigenvalue from below. */
static const double POWER_SLACK = 1.1;

static double matrix_error(struct tasks *tasks, const struct subset *subset, const double *w,
                           double label_factor, double *gradient)
{
    const int height = (int)subset->height, columns = (int)tasks->columns;
    double *residual = tasks->by_row;
    memcpy(residual, subset->matrix + subset->height * tasks->columns,
           subset->height * sizeof *residual);
    cblas_dgemv(CblasColMajor, CblasNoTrans, height, columns, 1, subset->matrix, height, w, 1,
                -label_factor, residual, 1);
    if (gradient)
        cblas_dgemv(CblasColMajor, CblasTrans, height, columns, 2, subset->matrix, height, residual,
                    1, 0, gradient, 1);
    run_spend(tasks->run, (double)height * columns);
    return cblas_ddot(height, residual, 1, residual, 1);
}

static double list_error(struct tasks *tasks, const double *mean, const struct subset *subset,
                         const double *w, double label_factor, double *gradient)
{
    const struct design *design = subset->design;
    const int columns = (int)tasks->columns;
    const double offset = cblas_ddot(columns, mean, 1, w, 1) - label_factor * mean[columns];
    double error = 0, total_slope = 0;
    if (gradient)
        memset(gradient, 0, tasks->columns * sizeof *gradient);
    for (size_t k = 0; k < subset->rows; k++) {
        const size_t i = subset->row[k];
        double residual;
        design_multiply(design, i, 1, w, &residual);
        residual -= offset + label_factor * design->y[i];
        const double slope = 2 * residual * design->weight[i] / subset->weight;
        error += slope * residual / 2;
        total_slope += slope;
        if (gradient)
            design_accumulate(design, i, 1, &slope, gradient);
    }
    if (gradient)
        cblas_daxpy(columns, -total_slope, mean, 1, gradient, 1);
    run_spend(tasks->run,
              2 * (double)(subset->rows * design_size(design)) / (double)design->rows + columns);
    return error;
}

double problem_error(struct tasks *tasks, const struct problem *problem,
                     const struct subset *subset, const double *w, double label_factor,
                     double *gradient)
{
    if (subset->row)
        return list_error(tasks, problem->mean, subset, w, label_factor, gradient);
    return matrix_error(tasks, subset, w, label_factor, gradient);
}

/* Puts a row, centred and weighted, into a matrix whose columns are `stride` apart. */
static void write_row(struct tasks *tasks, const double *mean, const struct subset *subset,
                      size_t row, double *out, size_t stride)
{
    const double root = sqrt(subset->design->weight[row] / subset->weight);
    design_expand(subset->design, row, tasks->by_column);
    tasks->by_column[tasks->columns] = subset->design->y[row];
    for (size_t j = 0; j <= tasks->columns; j++)
        out[j * stride] = root * (tasks->by_column[j] - mean[j]);
}

/* More rows than columns are replaced by the triangle of their QR factorisation. */
static void fill_triangle(struct tasks *tasks, const double *mean, struct subset *subset,
                          const uint32_t *row)
{
    const lapack_int width = (lapack_int)subset->height, stride = TILE_ROWS, trapezoid = 0;
    const lapack_int block = width < QR_BLOCK ? width : QR_BLOCK;
    if (!tasks->tile)
        tasks->tile = run_doubles(tasks->run, subset->height * (TILE_ROWS + 2 * QR_BLOCK));
    for (size_t first = 0; first < subset->rows && !tasks->run->code; first += TILE_ROWS) {
        double *reflectors = tasks->tile + subset->height * TILE_ROWS;
        const size_t left = subset->rows - first;
        const lapack_int count = left < TILE_ROWS ? (lapack_int)left : TILE_ROWS;
        for (lapack_int k = 0; k < count; k++)
            write_row(tasks, mean, subset, row[first + k], tasks->tile + k, TILE_ROWS);
        lapack_int info;
        LAPACK_dtpqrt(&count, &width, &trapezoid, &block, subset->matrix, &width, tasks->tile,
                      &stride, reflectors, &block, reflectors + subset->height * QR_BLOCK, &info);
        run_spend(tasks->run, (double)count * width * width / 4);
    }
}

/* Returns false with no memory. */
static bool subset_make(struct subset *subset, struct tasks *tasks, const double *mean,
                        struct subset list)
{
    const size_t width = tasks->columns + 1, height = list.rows < width ? list.rows : width;
    const size_t entries = list.rows * (1 + design_size(list.design) / list.design->rows);
    *subset = (struct subset){.rows = list.rows, .design = list.design};
    for (size_t k = 0; k < list.rows; k++)
        subset->weight += list.design->weight[list.row[k]];
    if (tasks->form == TASKS_SPARSE && LIST_COST * entries < height * width) {
        uint32_t *row = run_allocate(tasks->run, list.rows, sizeof *row);
        subset->row = row ? memcpy(row, list.row, list.rows * sizeof *row) : NULL;
        return row != NULL;
    }
    subset->height = height;
    subset->matrix = run_allocate(tasks->run, height, width * sizeof *subset->matrix);
    if (!subset->matrix)
        return false;
    if (list.rows > width)
        fill_triangle(tasks, mean, subset, list.row);
    for (size_t k = 0; list.rows <= width && k < list.rows; k++)
        write_row(tasks, mean, subset, list.row[k], subset->matrix + k, height);
    return true;
}

static void find_means(double *mean, struct subset list)
{
    const struct design *design = list.design;
    /* Labels are measured from the first, so that equal ones leave no rounding behind. */
    const double first_label = design->y[list.row[0]];
    double total = 0;
    for (size_t k = 0; k < list.rows; k++) {
        const size_t i = list.row[k];
        design_accumulate(design, i, 1, &design->weight[i], mean);
        mean[design->columns] += design->weight[i] * (design->y[i] - first_label);
        total += design->weight[i];
    }
    cblas_dscal((int)design->columns + 1, 1 / total, mean, 1);
    mean[design->columns] += first_label;
}

/* The largest eigenvalue of the Hessian, by the power method. */
static double find_smoothness(struct tasks *tasks, struct problem *problem)
{
    double *x = problem->best_w, *product = tasks->by_column, length = 1;
    for (size_t j = 0; j < tasks->columns; j++)
        x[j] = run_uniform(tasks->run) - 0.5;
    for (int step = 0; step < POWER_STEPS && length > 0; step++) {
        problem_error(tasks, problem, &problem->train, x, 0, product);
        length = cblas_dnrm2((int)tasks->columns, product, 1);
        for (size_t j = 0; j < tasks->columns && length > 0; j++)
            x[j] = product[j] / length;
    }
    memset(x, 0, tasks->columns * sizeof *x);
    return POWER_SLACK * length;
}

void problem_make(struct problem *problem, struct tasks *tasks, struct subset train,
                  struct subset validation)
{
    struct run *run = tasks->run;
    problem->mean = run_doubles(run, tasks->columns + 1);
    problem->w = run_doubles(run, tasks->columns);
    problem->best_w = run_doubles(run, tasks->columns);
    if (run->code)
        return;
    find_means(problem->mean, train);
    if (!subset_make(&problem->train, tasks, problem->mean, train) ||
        (validation.rows && !subset_make(&problem->validation, tasks, problem->mean, validation)))
        return;
    problem->variance = problem_error(tasks, problem, &problem->train, problem->w, 1, NULL);
    if (validation.rows)
        problem->baseline =
            problem_error(tasks, problem, &problem->validation, problem->w, 1, NULL);
    problem->smoothness = find_smoothness(tasks, problem);
}
