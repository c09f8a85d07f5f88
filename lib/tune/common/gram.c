/* Setting up a Hessian, and making its Gram matrix. */
#include <cblas.h>
#include <lapack.h>

#include "tune/common/conjugate.h"
#include "tune/common/hessian.h"
#include "tune/common/tune.h"

/* A column whose variance is below this share of its mean square is taken to be constant. */
static const double LEAST_VARIANCE = 1e-12;

int hessian_new(struct hessian *hessian, struct run *run, const struct design *design)
{
    const size_t widest = design->columns < LARGEST_GRAM ? design->columns : LARGEST_GRAM;
    *hessian = (struct hessian){.run = run, .design = design};
    hessian->curvature = run_doubles(run, design->rows);
    hessian->by_row = run_doubles(run, design->rows);
    hessian->column = run_allocate(run, design->columns, sizeof *hessian->column);
    hessian->place = run_allocate(run, design->columns, sizeof *hessian->place);
    hessian->mean = run_doubles(run, design->columns);
    hessian->diagonal = run_doubles(run, design->columns);
    hessian->ridge = run_doubles(run, design->columns);
    hessian->scratch = run_doubles(run, CONJUGATE_VECTORS * design->columns);
    hessian->gram = run_doubles(run, widest * widest);
    hessian->row_place = run_allocate(run, widest + 1, sizeof *hessian->row_place);
    hessian->row_value = run_doubles(run, widest + 1);
    hessian->tile_size = widest * GRAM_TILE_ROWS;
    hessian->tile = run_doubles(run, hessian->tile_size);
    return run->code;
}

void hessian_prepare(struct hessian *hessian, const double *ridge, double damping)
{
    hessian->has_gram = false;
    hessian->entries = hessian->dense = 0;
    hessian->total = cblas_dasum((int)hessian->design->rows, hessian->curvature, 1);
    for (size_t k = 0; k < hessian->size; k++) {
        const size_t j = hessian->column[k];
        double sum, squares;
        design_column_moments(hessian->design, j, hessian->curvature, &sum, &squares);
        hessian->mean[k] = sum / hessian->total;
        const double variance = squares - sum * hessian->mean[k];
        hessian->ridge[k] = ridge[j] + damping * variance + LEAST_VARIANCE * squares;
        /* A column that these rows lack has no gradient either: any curvature serves. */
        if (squares == 0 && ridge[j] == 0)
            hessian->ridge[k] = LEAST_VARIANCE * hessian->total;
        hessian->diagonal[k] = variance + hessian->ridge[k];
        hessian->entries += design_column(hessian->design, j).size;
        hessian->dense += j < hessian->design->dense_columns;
    }
    run_spend(hessian->run, 2 * (double)hessian->entries);
}

static double gram_work(const struct hessian *hessian)
{
    const double rows = (double)hessian->design->rows, dense = (double)hessian->dense;
    const double sparse = (double)hessian->entries - rows * dense;
    const double scan =
        sparse > 0 ? (double)hessian->design->by_row.start[hessian->design->rows] : 0;
    return rows * dense * (2 + MATRIX_WORK * dense / 2) + sparse * (dense + sparse / rows) + scan +
           2 * (double)hessian->size * (double)hessian->size;
}

/* Adds a row's products that have a sparse factor. Each lands on one side of the diagonal. */
static void add_sparse_row(struct hessian *hessian, size_t row, size_t dense)
{
    uint32_t *place = hessian->row_place;
    double *value = hessian->row_value;
    const struct sparse x = compressed_line(&hessian->design->by_row, row);
    size_t count = 0;
    for (size_t k = 0; k < x.size; k++) {
        place[count] = hessian->place[x.slot[k]] - 1;
        value[count] = x.value[k];
        count += hessian->place[x.slot[k]] != 0;
    }
    const double root = sqrt(hessian->curvature[row]);
    const double *dense_value = hessian->tile + row % GRAM_TILE_ROWS;
    for (size_t a = 0; a < count; a++) {
        double *line = hessian->gram + place[a] * hessian->size;
        const double weighted = hessian->curvature[row] * value[a];
        for (size_t b = 0; b <= a; b++)
            line[place[b]] += weighted * value[b];
        for (size_t b = 0; b < dense; b++)
            line[b] += root * value[a] * dense_value[b * GRAM_TILE_ROWS];
    }
}

static void add_tile(struct hessian *hessian, size_t first, size_t count, size_t dense)
{
    double root[GRAM_TILE_ROWS];
    for (size_t i = 0; i < count; i++)
        root[i] = sqrt(hessian->curvature[first + i]);
    for (size_t k = 0; k < dense; k++) {
        const double *column = design_column(hessian->design, hessian->column[k]).value + first;
        for (size_t i = 0; i < count; i++)
            hessian->tile[k * GRAM_TILE_ROWS + i] = root[i] * column[i];
    }
    cblas_dsyrk(CblasColMajor, CblasUpper, CblasTrans, (int)dense, (int)count, 1, hessian->tile,
                GRAM_TILE_ROWS, 1, hessian->gram, (int)hessian->size);
    for (size_t i = 0; i < count && dense < hessian->size; i++)
        if (root[i] > 0)
            add_sparse_row(hessian, first + i, dense);
}

static void make_gram(struct hessian *hessian)
{
    const size_t size = hessian->size, rows = hessian->design->rows, dense = hessian->dense;
    const double work = gram_work(hessian) / (double)rows;
    double *gram = hessian->gram;
    memset(gram, 0, size * size * sizeof *gram);
    for (size_t k = 0; k < size; k++)
        hessian->place[hessian->column[k]] = (uint32_t)k + 1;
    for (size_t first = 0; first < rows && !hessian->run->code; first += GRAM_TILE_ROWS) {
        const size_t count = rows - first < GRAM_TILE_ROWS ? rows - first : GRAM_TILE_ROWS;
        add_tile(hessian, first, count, dense);
        run_spend(hessian->run, work * (double)count);
    }
    for (size_t a = 0; a < size; a++) {
        hessian->place[hessian->column[a]] = 0;
        for (size_t b = 0; b <= a; b++) {
            const double sum = gram[a * size + b] + (a == b ? 0 : gram[b * size + a]);
            gram[a * size + b] = gram[b * size + a] =
                sum - hessian->total * hessian->mean[a] * hessian->mean[b];
        }
    }
    hessian->has_gram = true;
}

void hessian_expect(struct hessian *hessian, double products)
{
    if (hessian->has_gram || hessian->size == 0 || hessian->size > LARGEST_GRAM)
        return;
    const double saving = 2 * (double)hessian->entries - hessian_gram_product_work(hessian);
    if (products * saving > gram_work(hessian))
        make_gram(hessian);
}

/* The unexplained variances are the squares on the diagonal of the Cholesky factor. */
double hessian_dense_independence(struct hessian *hessian)
{
    const struct design *design = hessian->design;
    if (design->dense_columns > LARGEST_GRAM)
        return 0;
    memcpy(hessian->curvature, design->weight, design->rows * sizeof *design->weight);
    hessian->size = 0;
    for (uint32_t j = 0; j < design->dense_columns; j++) {
        double sum, squares;
        design_column_moments(design, j, design->weight, &sum, &squares);
        if (squares > 0)
            hessian->column[hessian->size++] = j;
    }
    if (hessian->size < 2)
        return 1;
    memset(hessian->scratch, 0, design->dense_columns * sizeof *hessian->scratch);
    hessian_prepare(hessian, hessian->scratch, 0);
    make_gram(hessian);
    hessian->has_gram = false;
    const lapack_int size = (lapack_int)hessian->size;
    lapack_int failed = 0;
    LAPACK_dpotrf("U", &size, hessian->gram, &size, &failed);
    double least = failed ? 0 : 1;
    for (size_t k = 0; k < hessian->size && !failed; k++)
        least = fmin(least, pow(hessian->gram[k * hessian->size + k], 2) / hessian->diagonal[k]);
    return least;
}
