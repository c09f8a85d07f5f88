#include "ensemble/adagrad.h"

/* The first tracker suits noisy dense data, and the third rare features. The last forgets its
 * gradients in about 50 rows, so its steps stay long and it follows fast drift. */
static const double STEP_SIZE[TRACKERS] = {0.35, 1.2, 3, 8};
static const float MEMORY[TRACKERS] = {1, 1, 1, 0.98F};

/* The squared slope assumed for the row at hand: that of the logistic loss at margin 0. */
static const float EXPECTED_SQUARED_SLOPE = 0.25F;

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

/* Cells are fetched this many values ahead, one at a time: a processor drops a burst of hints. */
enum {
    PREFETCH_DISTANCE = 64
};

/* A feature of the row at hand. The intercept comes last. */
struct entry {
    float direction[TRACKERS];
};

bool tracker_reserve(struct tracker *tracker, size_t widest)
{
    return block_reserve(&tracker->entries, widest + 1, sizeof(struct entry));
}

void tracker_free(struct tracker *tracker)
{
    block_free(&tracker->entries);
}

static inline float scaled_value(const struct cell *cell, double value)
{
    if (cell->count == 0)
        return (float)((value > SMALLEST_VALUE) - (value < -SMALLEST_VALUE));
    return (float)clip(value * cell->inverse_scale, LARGEST_SCALED_VALUE);
}

static inline float counted_size(float scaled)
{
    const float size = fabsf(scaled);
    return size < LARGEST_COUNTED_VALUE ? size : LARGEST_COUNTED_VALUE;
}

struct sums {
    float output[TRACKERS], reach[TRACKERS];
    float squared_norm;
};

static inline void add_feature(struct sums *restrict sums, struct entry *restrict entry,
                               const struct cell *restrict cell, double value)
{
    const float scaled = scaled_value(cell, value);
    const float expected = EXPECTED_SQUARED_SLOPE * scaled * scaled + TINY;
    for (int t = 0; t < TRACKERS; t++) {
        entry->direction[t] = scaled / sqrtf(cell->squares[t] + expected);
        sums->output[t] += cell->weight[t] * scaled;
        sums->reach[t] += entry->direction[t] * scaled;
    }
    sums->squared_norm += counted_size(scaled) * counted_size(scaled);
}

void tracker_margins(struct tracker *tracker, const struct cell *cell, const struct row *row,
                     double *margin)
{
    struct entry *entry = tracker->entries.bytes;
    struct sums sums = {0};
    for (size_t i = 0; i < row->size; i++) {
        if (i + PREFETCH_DISTANCE < row->size + row->following)
            __builtin_prefetch(&cell[row->slot[i + PREFETCH_DISTANCE]], 1);
        add_feature(&sums, &entry[i], &cell[row->slot[i]], row->value[i]);
    }
    add_feature(&sums, &entry[row->size], &tracker->intercept, 1);

    for (int t = 0; t < TRACKERS; t++) {
        tracker->output[t] = sums.output[t];
        tracker->reach[t] = sums.reach[t];
        margin[t] = tracker->centre + tracker->unit * sums.output[t];
    }
    tracker->squared_norm = sums.squared_norm;
}

static void anchor_labels(struct tracker *tracker, const struct stream *stream, struct loss loss)
{
    if (!loss_entry(loss)->of_residual) {
        tracker->unit = 1;
        return;
    }
    const double spread = sqrt(stream->squared_deviation.value);
    const bool early = stream->rows <= ROWS_TO_ANCHOR;
    if (early || spread > ANCHOR_SLACK * tracker->unit || spread * ANCHOR_SLACK < tracker->unit)
        tracker->unit = spread;
    if (early || fabs(stream->label.value - tracker->centre) > ANCHOR_SLACK * tracker->unit)
        tracker->centre = stream->label.value;
}

struct steps {
    float length[TRACKERS];
    float squared_slope[TRACKERS];
};

/* The slope is scaled to be about 1/2 on a poor prediction, whatever the loss. The curvature makes
 * the step implicit: however long, it ends where the row's own loss is least. */
static struct steps choose_steps(const struct tracker *tracker, struct loss loss, double label,
                                 double weight)
{
    const double shrink = weight / sqrt(tracker->row_size.value);
    const double target = tracker->unit > 0 ? (label - tracker->centre) / tracker->unit : 0;
    const struct loss_entry *entry = loss_entry(loss);
    const double against = entry->of_residual ? 0 : label;
    struct steps steps;
    for (int t = 0; t < TRACKERS; t++) {
        const double output = tracker->output[t];
        const double at = clip(entry->of_residual ? output - target : output, LARGEST_RESIDUAL);
        const double unscaled = loss_slope(loss, at, against);
        const double slope = entry->slope_scale * unscaled;
        const double curvature = entry->slope_scale * loss_curvature(loss, unscaled, against);
        const double size = STEP_SIZE[t] * shrink;
        double length = size * slope / (1 + size * tracker->reach[t] * curvature);
        if (entry->of_residual && !entry->curvature)
            length = clip(length, fabs(at) / tracker->reach[t]);
        steps.length[t] = (float)length;
        steps.squared_slope[t] = (float)(weight * slope * slope) + TINY;
    }
    return steps;
}

static void restart_feature(struct cell *cell, double value)
{
    for (int t = 0; t < TRACKERS; t++)
        cell->weight[t] = cell->squares[t] = 0;
    cell->inverse_scale = 1 / fabs(value);
    cell->count = FIRST_COUNT;
    cell->misfits = 0;
}

static inline void step_feature(struct cell *restrict cell, const struct entry *restrict entry,
                                const struct steps *restrict steps, double value)
{
    if (fabs(value) <= SMALLEST_VALUE)
        return;
    if (cell->count == 0)
        restart_feature(cell, value);
    const float size = fabsf(scaled_value(cell, value));
    const float counted = counted_size(size);
    for (int t = 0; t < TRACKERS; t++) {
        cell->weight[t] -= steps->length[t] * entry->direction[t];
        cell->squares[t] =
            cell->squares[t] * MEMORY[t] + steps->squared_slope[t] * counted * counted;
    }
    cell->inverse_scale *= 1 + (1 - counted) / cell->count;
    cell->count += cell->count < SCALE_MEMORY ? 1.0F : 0.0F;

    if (size < MISFIT_FACTOR && size > 1 / MISFIT_FACTOR)
        cell->misfits = 0;
    else if (++cell->misfits >= MISFITS_TO_RESTART)
        restart_feature(cell, value);
}

void tracker_learn(struct tracker *tracker, struct cell *cell, const struct row *row, double weight,
                   const struct stream *stream, struct loss loss)
{
    anchor_labels(tracker, stream, loss);
    typical_add(&tracker->row_size, tracker->squared_norm);
    const struct steps steps = choose_steps(tracker, loss, row->label, weight);
    const struct entry *entry = tracker->entries.bytes;
    for (size_t i = 0; i < row->size; i++)
        step_feature(&cell[row->slot[i]], &entry[i], &steps, row->value[i]);
    step_feature(&tracker->intercept, &entry[row->size], &steps, 1);
}

static void transfer_cell(struct cell *cell, struct archive *archive)
{
    archive_f32(archive, cell->weight, TRACKERS);
    archive_f32(archive, cell->squares, TRACKERS);
    archive_f64(archive, &cell->inverse_scale, 1);
    archive_f32(archive, &cell->count, 1);
    archive_u32(archive, &cell->misfits, 1);
}

void tracker_transfer(struct tracker *tracker, struct cell *cell, size_t slots,
                      struct archive *archive)
{
    archive_finite(archive, &tracker->centre, 1);
    archive_finite(archive, &tracker->unit, 1);
    typical_transfer(&tracker->row_size, archive);
    transfer_cell(&tracker->intercept, archive);
    for (size_t slot = 0; slot < slots && archive_ok(archive); slot++)
        transfer_cell(&cell[slot], archive);
}
