/* The training loss's Hessian on a set of columns, with the intercept eliminated:
 *
 *     H = X' D X - total * mean mean' + diag(ridge)
 *
 * where D holds the rows' curvatures, `total` is their sum and `mean` the columns' means under
 * them. It is used through the rows, or as a Gram matrix where that costs less. */
#ifndef SAEW_TUNE_COMMON_HESSIAN_H
#define SAEW_TUNE_COMMON_HESSIAN_H

#include "tune/common/design.h"
#include "tune/common/run.h"

/* What a multiply-add costs within a product of dense matrices, where one in a loop costs 1. */
static const double MATRIX_WORK = 0.1;

struct hessian {
    struct run *run;
    const struct design *design;

    /* The caller fills these, with the columns in rising order, then calls hessian_prepare(). */
    double *curvature;
    uint32_t *column;
    size_t size;

    /* By place in `column`. */
    double *mean, *diagonal, *ridge;
    double total;
    size_t entries;
    size_t dense; /* the columns of the design's block, which come first */

    double *gram; /* without the ridge */
    bool has_gram;
    double *tile, *row_value; /* scratch */
    size_t tile_size;
    uint32_t *row_place;
    uint32_t *place; /* by column: 1 + its place, while the Gram matrix is made */

    double sweeps_expected, products_expected, products;
    double *by_row;
    double *scratch;
};

int hessian_new(struct hessian *hessian, struct run *run, const struct design *design);

/* `ridge` is by column. `damping` adds that share of the diagonal to it. */
void hessian_prepare(struct hessian *hessian, const double *ridge, double damping);

/* Products with the Gram matrix run on vector instructions, four multiply-adds for one. */
static inline double hessian_gram_product_work(const struct hessian *hessian)
{
    return (double)hessian->size * (double)hessian->size / 4;
}

/* Makes the Gram matrix if so many products would cost more through the rows. */
void hessian_expect(struct hessian *hessian, double products);

/* How far the design's dense columns are from collinear: the least share of one's variance that
 * those before it leave unexplained, or 0 if they are too many to tell. It uses the Hessian as
 * scratch. */
double hessian_dense_independence(struct hessian *hessian);

/* Moves `w` to the minimum over w' of
 *
 *     gradient . (w' - w) + (w' - w)' H (w' - w) / 2 + sum_k lasso[column_k] |w'_k|
 *
 * by coordinate descent, until a sweep gains less than `gain`. Overwrites `gradient`. */
void hessian_descend(struct hessian *hessian, double *gradient, const double *lasso, double gain,
                     double *w);

/* A step of the same descent, on the Gram matrix, to the minimum with the signs that `w` has. It
 * moves as many non-zeros as its scratch can hold, which is some hundreds. */
void hessian_active_set_step(struct hessian *hessian, double *gradient, const double *lasso,
                             double *w);

/* Solves H x = b by conjugate gradients, until the squared residual is `share` of what it was. */
void hessian_solve(struct hessian *hessian, const double *b, double share, double *x);

#endif
