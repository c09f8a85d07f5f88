#include "ensemble/adagrad.h"

/* The first learner suits noisy dense data, and the third rare features. The last forgets its
 * gradients in about 50 rows, so its steps stay long and it follows fast drift. */
static const lanes STEP_SIZE = {0.35F, 1.2F, 3, 8};
static const lanes MEMORY = {1, 1, 1, 0.98F};

/* With two classes no margin is past the label, and on wide rows the implicit step is too timid.
 * One learner then counts this share of the curvature, and its direction takes the row's own slope.
 */
static const double BOLD_CURVATURE = 0.25;
enum {
    BOLD = 1
};

/* The squared slope assumed for the row at hand: that of the logistic loss at margin 0. */
static const lanes EXPECTED_SQUARED_SLOPE = {0.25F, 0.25F, 0.25F, 0.25F};

/* Keeps divisions defined, and decaying sums clear of slow subnormal numbers. */
static const float TINY = 1e-18F;

/* Scaled values and labels beyond these are outliers. The first only keeps floats in range; the
 * others bound what one row can do to the scales, the sums and the weights. */
static const double LARGEST_SCALED_VALUE = 1e9;
static const float LARGEST_COUNTED_VALUE = 4;
static const double LARGEST_RESIDUAL = 32;

/* A scale is the mean of this many values at most. It starts as if from a few, to settle gently. */
static const float SCALE_MEMORY = 65536;
static const float FIRST_COUNT = 4;

/* A feature starts again when this many values in a row are off its scale by this factor: its first
 * value was an outlier, or its unit has changed. */
static const float MISFIT_FACTOR = 256;
enum {
    MISFITS_TO_RESTART = 16
};

/* Smaller values have no inverse, and count as 0. */
static const double SMALLEST_VALUE = 1e-300;

/* Moving the labels' centre or unit jolts the margins. After the first rows, they move only when
 * they are off by this factor. */
static const double ANCHOR_SLACK = 4;
enum {
    ROWS_TO_ANCHOR = 32
};

static inline lanes root(lanes value)
{
    for (int t = 0; t < ADAGRADS; t++)
        value[t] = sqrtf(value[t]);
    return value;
}

static inline float scaled_value(const struct cell *cell, double value)
{
    const double scaled = value * cell->inverse_scale;
    if (__builtin_expect(fabs(scaled) <= LARGEST_SCALED_VALUE && cell->count > 0, true))
        return (float)scaled;
    return cell->count > 0 ? (float)clip(scaled, LARGEST_SCALED_VALUE)
                           : (float)((value > SMALLEST_VALUE) - (value < -SMALLEST_VALUE));
}

static inline float counted_size(float scaled)
{
    const float size = fabsf(scaled);
    return size < LARGEST_COUNTED_VALUE ? size : LARGEST_COUNTED_VALUE;
}

static inline lanes direction(const struct cell *cell, float scaled, lanes squared_slope)
{
    return scaled / root(cell->squares + (squared_slope * (scaled * scaled) + TINY));
}

struct sums {
    lanes output, sensitivity;
    float squared_norm;
};

static inline void add_feature(struct sums *sums, const struct cell *cell, double value)
{
    const float scaled = scaled_value(cell, value);
    sums->output += cell->weight * scaled;
    sums->sensitivity += direction(cell, scaled, EXPECTED_SQUARED_SLOPE) * scaled;
    sums->squared_norm += counted_size(scaled) * counted_size(scaled);
}

void adagrad_margins(struct adagrad *adagrad, const struct cell *cell, const struct row *row,
                     double *margin)
{
    struct sums sums = {0};
    for (size_t i = 0; i < row->size; i++) {
        cell_fetch_ahead(cell, row, i);
        add_feature(&sums, &cell[row->slot[i]], row->value[i]);
    }
    add_feature(&sums, &adagrad->intercept, 1);

    for (int t = 0; t < ADAGRADS; t++)
        margin[t] = row->offset + adagrad->centre + adagrad->unit * sums.output[t];
    adagrad->output = sums.output;
    adagrad->sensitivity = sums.sensitivity;
    adagrad->squared_norm = sums.squared_norm;
}

static void anchor_labels(struct adagrad *adagrad, const struct row_stats *stats, struct loss loss)
{
    const struct loss_entry *entry = loss_entry(loss);
    const bool early = stats->rows <= ROWS_TO_ANCHOR;
    const double spread = entry->of_residual ? sqrt(stats->squared_deviation.value) : 1;
    if (early || spread > ANCHOR_SLACK * adagrad->unit || spread * ANCHOR_SLACK < adagrad->unit)
        adagrad->unit = spread;
    double centre = entry->of_residual ? stats->label.value : 0;
    if (entry->log_link)
        centre = (stats->label.value > 0 ? log(stats->label.value) : 0) - stats->offset.value;
    if (early || fabs(centre - adagrad->centre) > ANCHOR_SLACK * adagrad->unit)
        adagrad->centre = centre;
}

/* A row in units of about 1: the loss is taken at the margin output + shift, with this label. */
struct scaled_row {
    double shift, label;
};

static struct scaled_row scale_row(const struct adagrad *adagrad, const struct row *row,
                                   const struct row_stats *stats, struct loss loss)
{
    const double origin = adagrad->centre + row->offset;
    if (loss_entry(loss)->of_residual)
        return (struct scaled_row){adagrad->unit > 0 ? (origin - row->label) / adagrad->unit : 0,
                                   0};
    if (!loss_entry(loss)->log_link)
        return (struct scaled_row){origin, row->label};
    /* Counts that are mostly 0 keep their unit, or every 1 would be an outlier. */
    const double unit = stats->label.value > 1 || !loss_accepts(loss, 0) ? stats->label.value : 1;
    return (struct scaled_row){origin - log(unit), row->label / unit};
}

struct steps {
    lanes length;
    lanes squared_slope;
    lanes assumed_squared_slope; /* for the direction */
};

/* The step lengths s g / (1 + s h d . x). Where the curvature at the output does not stop a step
 * from passing the label, as at a kink, it is cut there. */
static struct steps choose_steps(const struct adagrad *adagrad, struct loss loss,
                                 struct scaled_row row, double weight)
{
    const struct loss_entry *entry = loss_entry(loss);
    double at[ADAGRADS], unscaled[ADAGRADS];
    for (int t = 0; t < ADAGRADS; t++) { /* a loop of their own lets the exponentials overlap */
        at[t] = clip(adagrad->output[t] + row.shift, LARGEST_RESIDUAL);
        unscaled[t] = loss_slope(loss, at[t], row.label);
    }
    lanes slope = {0}, curvature = {0};
#pragma GCC unroll 4
    for (int t = 0; t < ADAGRADS; t++) {
        const double own = clip(entry->slope_scale * unscaled[t], LARGEST_RESIDUAL);
        const double scale = fabs(own) < LARGEST_RESIDUAL ? entry->slope_scale : own / unscaled[t];
        const double share = entry->two_classes && t == BOLD ? BOLD_CURVATURE : 1;
        slope[t] = (float)own;
        curvature[t] = (float)(share * scale * loss_curvature(loss, unscaled[t], row.label));
    }
    const lanes size = STEP_SIZE * (float)(weight / sqrt(adagrad->row_size.value));
    struct steps steps = {.length = size * slope / (1 + size * adagrad->sensitivity * curvature),
                          .squared_slope = (float)weight * slope * slope + TINY,
                          .assumed_squared_slope = EXPECTED_SQUARED_SLOPE};
    if (entry->best_margin) {
        const double best = entry->best_margin(row.label);
        for (int t = 0; t < ADAGRADS; t++)
            steps.length[t] =
                (float)clip(steps.length[t], fabs(at[t] - best) / adagrad->sensitivity[t]);
    }
    if (entry->two_classes)
        steps.assumed_squared_slope[BOLD] = steps.squared_slope[BOLD];
    return steps;
}

static void restart_feature(struct cell *cell, double value)
{
    cell->weight = cell->squares = (lanes){0};
    cell->inverse_scale = 1 / fabs(value);
    cell->count = FIRST_COUNT;
    cell->misfits = 0;
}

static inline __attribute__((always_inline)) void
step_feature(struct cell *restrict cell, const struct steps *restrict steps, double value)
{
    if (fabs(value) <= SMALLEST_VALUE)
        return;
    if (cell->count == 0)
        restart_feature(cell, value);
    const float scaled = scaled_value(cell, value), size = fabsf(scaled);
    const float counted = counted_size(size);
    cell->weight -= steps->length * direction(cell, scaled, steps->assumed_squared_slope);
    cell->squares = cell->squares * MEMORY + steps->squared_slope * (counted * counted);
    cell->inverse_scale *= 1 + (1 - counted) / cell->count;
    cell->count += (float)(cell->count < SCALE_MEMORY);

    if (size < MISFIT_FACTOR && size > 1 / MISFIT_FACTOR)
        cell->misfits = 0;
    else if (++cell->misfits >= MISFITS_TO_RESTART)
        restart_feature(cell, value);
}

void adagrad_learn(struct adagrad *adagrad, struct cell *cell, const struct row *row, double weight,
                   const struct row_stats *stats, struct loss loss)
{
    anchor_labels(adagrad, stats, loss);
    median_of_means_add(&adagrad->row_size, adagrad->squared_norm);
    const struct steps steps =
        choose_steps(adagrad, loss, scale_row(adagrad, row, stats, loss), weight);
    for (size_t i = 0; i < row->size; i++)
        step_feature(&cell[row->slot[i]], &steps, row->value[i]);
    step_feature(&adagrad->intercept, &steps, 1);
}

static void transfer_cell(struct cell *cell, struct archive *archive)
{
    archive_f32(archive, (float *)&cell->weight, ADAGRADS);
    archive_f32(archive, (float *)&cell->squares, ADAGRADS);
    archive_f64(archive, &cell->inverse_scale, 1);
    archive_f32(archive, &cell->count, 1);
    archive_u32(archive, &cell->misfits, 1);
}

void adagrad_transfer(struct adagrad *adagrad, struct cell *cell, size_t slots,
                      struct archive *archive)
{
    archive_finite(archive, &adagrad->centre, 1);
    archive_finite(archive, &adagrad->unit, 1);
    median_of_means_transfer(&adagrad->row_size, archive);
    transfer_cell(&adagrad->intercept, archive);
    for (size_t slot = 0; slot < slots && archive_ok(archive); slot++)
        transfer_cell(&cell[slot], archive);
}
