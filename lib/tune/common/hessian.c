/* The two solvers on a Hessian. Each starts through the rows unless its last solve was long, and
 * turns to the Gram matrix once that would have paid. */
#include "tune/common/hessian.h"

#include <cblas.h>

#include "tune/common/conjugate.h"

enum {
    /* Newton's next step takes up what these leave. A sweep of a Gram matrix is far cheaper. */
    MOST_ROW_SWEEPS = 100,
    MOST_GRAM_SWEEPS = 5000,

    /* Coordinate descent that takes longer than this is slowed by collinear columns. */
    SWEEPS_PER_ACTIVE_SET_STEP = 32,
};

static double product_work(const struct hessian *hessian)
{
    return hessian->has_gram ? hessian_gram_product_work(hessian) : 2 * (double)hessian->entries;
}

static double soft_threshold(double value, double threshold)
{
    return value > threshold ? value - threshold : value < -threshold ? value + threshold : 0;
}

/* Through the rows, what the moves so far add to the gradient is kept as D X move in `by_row` and
 * mean . move in `shift`. Returns twice the sweep's gain, or less. */
static double sweep(struct hessian *hessian, double *gradient, const double *lasso, double *shift,
                    double *w)
{
    const struct design *design = hessian->design;
    const size_t size = hessian->size;
    double gain = 0;
    for (size_t k = 0; k < size; k++) {
        const size_t j = hessian->column[k];
        const double diagonal = hessian->diagonal[k];
        double slope = gradient[k];
        if (!hessian->has_gram)
            slope += design_column_dot(design, j, hessian->by_row) -
                     hessian->total * hessian->mean[k] * *shift;
        const double next = soft_threshold(w[k] * diagonal - slope, lasso[j]) / diagonal;
        const double move = next - w[k];
        if (move == 0)
            continue;
        w[k] = next;
        gain += diagonal * move * move;
        gradient[k] += hessian->ridge[k] * move;
        if (hessian->has_gram) {
            cblas_daxpy((int)size, move, hessian->gram + k * size, 1, gradient, 1);
        } else {
            design_column_add_weighted(design, j, move, hessian->curvature, hessian->by_row);
            *shift += hessian->mean[k] * move;
        }
    }
    run_spend(hessian->run, product_work(hessian) + (double)size);
    return gain;
}

void hessian_descend(struct hessian *hessian, double *gradient, const double *lasso, double gain,
                     double *w)
{
    double shift = 0;
    memset(hessian->by_row, 0, hessian->design->rows * sizeof *hessian->by_row);
    hessian_expect(hessian, hessian->sweeps_expected);
    int sweeps = 1;
    for (; sweep(hessian, gradient, lasso, &shift, w) > gain; sweeps++) {
        if (!run_may_go_on(hessian->run) ||
            sweeps >= (hessian->has_gram ? MOST_GRAM_SWEEPS : MOST_ROW_SWEEPS))
            break;
        if (hessian->has_gram) {
            if (sweeps % SWEEPS_PER_ACTIVE_SET_STEP == 0)
                hessian_active_set_step(hessian, gradient, lasso, w);
            continue;
        }
        hessian_expect(hessian, sweeps);
        for (size_t k = 0; hessian->has_gram && k < hessian->size; k++)
            gradient[k] += design_column_dot(hessian->design, hessian->column[k], hessian->by_row) -
                           hessian->total * hessian->mean[k] * shift;
    }
    hessian->sweeps_expected = (hessian->sweeps_expected + sweeps) / 2;
}

static void multiply(void *context, const double *x, double *product)
{
    struct hessian *hessian = context;
    hessian_expect(hessian, fmax(hessian->products++, hessian->products_expected));
    const struct design *design = hessian->design;
    const int size = (int)hessian->size;
    if (hessian->has_gram) {
        cblas_dsymv(CblasColMajor, CblasUpper, size, 1, hessian->gram, size, x, 1, 0, product, 1);
    } else {
        const double shift = cblas_ddot(size, hessian->mean, 1, x, 1);
        memset(hessian->by_row, 0, design->rows * sizeof *hessian->by_row);
        for (int k = 0; k < size; k++)
            design_column_add(design, hessian->column[k], x[k], hessian->by_row);
        for (size_t i = 0; i < design->rows; i++)
            hessian->by_row[i] = (hessian->by_row[i] - shift) * hessian->curvature[i];
        for (int k = 0; k < size; k++)
            product[k] = design_column_dot(design, hessian->column[k], hessian->by_row);
    }
    for (int k = 0; k < size; k++)
        product[k] += hessian->ridge[k] * x[k];
    run_spend(hessian->run, product_work(hessian) + size);
}

void hessian_solve(struct hessian *hessian, const double *b, double share, double *x)
{
    const struct linear_system system = {
        .run = hessian->run,
        .size = hessian->size,
        .multiply = multiply,
        .context = hessian,
        /* With more columns than rows, diag(ridge)^-1 H is the identity plus a matrix of rank at
         * most the rows, so it takes about that many products. Its diagonal would take more. */
        .diagonal = hessian->size > hessian->design->rows ? hessian->ridge : hessian->diagonal,
        .scratch = hessian->scratch,
    };
    hessian->products = 0;
    conjugate_solve(&system, b, share, x);
    hessian->products_expected = (hessian->products_expected + hessian->products) / 2;
}
