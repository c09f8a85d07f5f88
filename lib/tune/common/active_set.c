/* An active-set step. While no sign changes, the Lasso's model on the non-zeros is a quadratic:
 *
 *     move = -H^-1 (gradient + lasso sign(w))
 *
 * The step stops where a weight reaches zero. That one is dropped, and the rest go on. */
#include <cblas.h>
#include <lapack.h>

#include "tune/common/hessian.h"

/* With more non-zeros than rows the Hessian is singular. With this share of its diagonal added,
 * the step follows a direction of no curvature up to the first zero. */
static const double DAMPING = 1e-11;

/* The non-zeros' places in the Hessian, and its Cholesky factor on them: lower, by rows. */
struct face {
    int size, stride;
    uint32_t *place;
    double *factor;
};

static double *factor_row(const struct face *face, int row)
{
    return face->factor + (size_t)row * (size_t)face->stride;
}

static bool factorise(struct face *face, const struct hessian *hessian)
{
    for (int a = 0; a < face->size; a++) {
        const size_t k = face->place[a];
        double *row = factor_row(face, a);
        for (int b = 0; b < a; b++)
            row[b] = hessian->gram[k * hessian->size + face->place[b]];
        row[a] = (1 + DAMPING) * hessian->diagonal[k];
    }
    const lapack_int size = face->size;
    lapack_int failed = 0;
    LAPACK_dpotrf("U", &size, face->factor, &size, &failed);
    run_spend(hessian->run, MATRIX_WORK * pow(face->size, 3) / 6);
    return !failed;
}

/* The rows below `gone` move up, and Givens rotations clear what is then above the diagonal. */
static void drop(struct face *face, int gone)
{
    face->size--;
    for (int a = gone; a < face->size; a++) {
        face->place[a] = face->place[a + 1];
        cblas_dcopy(a + 2, factor_row(face, a + 1), 1, factor_row(face, a), 1);
    }
    for (int a = gone; a < face->size; a++) {
        double *corner = factor_row(face, a) + a;
        double diagonal = corner[0], above = corner[1], cosine, sine;
        cblas_drotg(&diagonal, &above, &cosine, &sine);
        cblas_drot(face->size - a, corner, face->stride, corner + 1, face->stride, cosine, sine);
    }
}

/* Returns the weight that stopped the step short, or face->size if none did. */
static int step(const struct face *face, struct hessian *hessian, double *gradient,
                const double *lasso, double *w)
{
    double *move = hessian->row_value;
    for (int a = 0; a < face->size; a++) {
        const size_t k = face->place[a];
        move[a] = -gradient[k] - copysign(lasso[hessian->column[k]], w[k]);
    }
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasNoTrans, CblasNonUnit, face->size, face->factor,
                face->stride, move, 1);
    cblas_dtrsv(CblasRowMajor, CblasLower, CblasTrans, CblasNonUnit, face->size, face->factor,
                face->stride, move, 1);

    double length = 1;
    int stop = face->size;
    for (int a = 0; a < face->size; a++) {
        const size_t k = face->place[a];
        if (lasso[hessian->column[k]] > 0 && copysign(1, w[k]) * (w[k] + length * move[a]) < 0) {
            length = -w[k] / move[a];
            stop = a;
        }
    }
    for (int a = 0; a < face->size; a++) {
        const size_t k = face->place[a];
        const double change = a == stop ? -w[k] : length * move[a];
        w[k] += change;
        gradient[k] += hessian->ridge[k] * change;
        cblas_daxpy((int)hessian->size, change, hessian->gram + k * hessian->size, 1, gradient, 1);
    }
    run_spend(hessian->run,
              2 * (double)face->size * face->size + hessian_gram_product_work(hessian));
    return stop;
}

void hessian_active_set_step(struct hessian *hessian, double *gradient, const double *lasso,
                             double *w)
{
    struct face face = {.place = hessian->row_place, .factor = hessian->tile};
    const int most = (int)sqrt((double)hessian->tile_size);
    for (uint32_t k = 0; k < hessian->size && face.size < most; k++)
        if (w[k] != 0)
            face.place[face.size++] = k;
    face.stride = face.size;
    if (face.size == 0 || !factorise(&face, hessian))
        return;
    while (face.size > 0) {
        const int stop = step(&face, hessian, gradient, lasso, w);
        if (stop == face.size)
            return;
        drop(&face, stop);
    }
}
