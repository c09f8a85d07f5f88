#include "tune/common/contrasts.h"

#include <cblas.h>

enum {
    /* Parents are found on this many values. The rows are shuffled, so the first will do. */
    SAMPLE = 128,
    FEWEST_VALUES = 8,
    /* Comparing more dense columns would cost as much as the fit. */
    MOST_DENSE = 512,
};

/* The share of a column's squares that its parents leave. Above the first, the Lasso manages by
 * itself. Below the second it is rounding, and the column is a copy. */
static const double MOST_LEFT = 1e-3, LEAST_LEFT = 1e-13;

/* A second parent is sought if the first leaves less than this. */
static const double LEFT_FOR_SECOND = 0.7;

/* A contrast is this much smaller than its column was. That raises its penalty, so that two
 * measurements of one thing do not get opposite weights by chance. */
static const double CONTRAST_SIZE = 0.3;

/* stored = factor * (column - slope[0] * parent[0] - slope[1] * parent[1]) */
struct contrast {
    size_t parent[2];
    double slope[2], factor;
};

static double dot(const struct design *design, size_t a, size_t b)
{
    const struct sparse x = design_column(design, a);
    return cblas_ddot((int)(x.size < SAMPLE ? x.size : SAMPLE), x.value, 1,
                      design_column(design, b).value, 1);
}

static bool share_rows(const struct design *design, size_t a, size_t b)
{
    const struct sparse x = design_column(design, a), y = design_column(design, b);
    return !x.slot ||
           (y.slot && x.size == y.size && !memcmp(x.slot, y.slot, x.size * sizeof *x.slot));
}

/* Takes the parent at `place` that leaves the least of the column, and returns that share. A
 * product has values in the same rows as its parents. */
static double choose_parent(const struct data *data, size_t column, struct sparse candidates,
                            size_t place, struct contrast *best)
{
    const struct design *design = &data->train;
    const size_t first = best->parent[0];
    const double first_slope = place ? best->slope[0] : 0, own = dot(design, column, column);
    const double first_squares = dot(design, first, first);
    double least = 1;
    for (size_t at = 0; at < candidates.size; at++) {
        const size_t k = sparse_slot(candidates, at);
        if (k >= column || data->column[k].deviation == 0 || !share_rows(design, column, k))
            continue;
        const double shared = place ? dot(design, first, k) / first_squares : 0;
        const double all = dot(design, k, k), squares = all - shared * shared * first_squares;
        const double product = dot(design, column, k) - first_slope * shared * first_squares;
        const double slope = product / squares;
        const double left = 1 - (first_slope * first_slope * first_squares + slope * product) / own;
        if (squares > MOST_LEFT * all && left < least) {
            least = left;
            best->parent[place] = k;
            best->slope[0] = first_slope - slope * shared;
            best->slope[place] = slope;
        }
    }
    return least;
}

static double left_at(const struct design *design, size_t column, const struct contrast *contrast,
                      size_t at)
{
    return design_column(design, column).value[at] -
           contrast->slope[0] * design_column(design, contrast->parent[0]).value[at] -
           contrast->slope[1] * design_column(design, contrast->parent[1]).value[at];
}

static void set_value(struct design *design, size_t column, size_t at, double value)
{
    if (column < design->dense_columns) {
        design->block[column * design->rows + at] = value;
        return;
    }
    const size_t entry = design->by_column.start[column] + at;
    size_t in_row = design->by_row.start[design->by_column.slot[entry]];
    while (design->by_row.slot[in_row] != column)
        in_row++;
    design->by_column.value[entry] = design->by_row.value[in_row] = value;
}

/* Leaves the factor at 0 unless all the rows bear out the sample. */
static void replace(struct design *design, size_t column, struct contrast *contrast)
{
    const struct sparse x = design_column(design, column);
    double left = 0;
    for (size_t at = 0; at < x.size; at++)
        left += pow(left_at(design, column, contrast, at), 2);
    left /= cblas_ddot((int)x.size, x.value, 1, x.value, 1);
    if (!(left > LEAST_LEFT && left < MOST_LEFT))
        return;
    contrast->factor = CONTRAST_SIZE / sqrt(left);
    for (size_t at = 0; at < x.size; at++)
        set_value(design, column, at, contrast->factor * left_at(design, column, contrast, at));
}

void contrasts_make(struct data *data, struct run *run)
{
    struct design *design = &data->train;
    data->contrast = run_allocate(run, design->columns, sizeof *data->contrast);
    for (size_t j = 0; data->contrast && j < design->columns; j++) {
        const struct sparse x = design_column(design, j);
        if (x.size < FEWEST_VALUES || design->level[j] != 0 || data->column[j].deviation == 0 ||
            (!x.slot && design->dense_columns > MOST_DENSE))
            continue;
        const struct sparse candidates =
            x.slot ? compressed_line(&design->by_row, x.slot[0]) : (struct sparse){.size = j};
        struct contrast *contrast = &data->contrast[j];
        *contrast = (struct contrast){.parent = {j, j}};
        double left = choose_parent(data, j, candidates, 0, contrast);
        if (left >= MOST_LEFT && left < LEFT_FOR_SECOND)
            left = choose_parent(data, j, candidates, 1, contrast);
        if (left < MOST_LEFT)
            replace(design, j, contrast);
    }
}

/* A parent may be a contrast itself, but comes earlier. */
void contrasts_undo(const struct data *data, double *w)
{
    for (size_t j = data->train.columns; data->contrast && j-- > 0;) {
        const struct contrast *contrast = &data->contrast[j];
        if (contrast->factor == 0)
            continue;
        w[j] *= contrast->factor;
        for (size_t k = 0; k < 2; k++)
            w[contrast->parent[k]] -= contrast->slope[k] * w[j];
    }
}
