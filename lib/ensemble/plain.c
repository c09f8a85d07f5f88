/* Learning from examples with SAEW alone: each row's gradient at the current point is one step. */
#include <stdlib.h>

#include "ensemble/row.h"
#include "ensemble/row_weights.h"
#include "saew/affine.h"

/* Slopes are cut to this, so that a gradient and its square are finite whatever the point. */
static const double LARGEST_SLOPE = 1e60;

struct plain {
    struct row_learner base;
    struct affine affine;
    struct row_weights weights;
};

static double margin_at(const double *point, const double *value, size_t size)
{
    double sum[4] = {point[0], 0, 0, 0}; /* four chains, so that additions overlap */
    size_t i = 0;
    for (; i + 4 <= size; i += 4)
#pragma GCC unroll 4
        for (size_t k = 0; k < 4; k++)
            sum[k] += point[i + k + 1] * value[i + k];
    for (; i < size; i++)
        sum[0] += point[i + 1] * value[i];
    return (sum[0] + sum[1]) + (sum[2] + sum[3]);
}

static const uint32_t *fetch_row(struct plain *plain, const struct row_batch *rows, size_t row)
{
    if (rows->dense || row == rows->count)
        return NULL;
    return affine_slots(&plain->affine, row % 2, rows->slot + rows->start[row],
                        rows->start[row + 1] - rows->start[row]);
}

static double gradient_factor(struct plain *plain, const struct row_batch *rows, size_t row,
                              double margin, double *curvature)
{
    const double weight = row_weights_add(&plain->weights, row_weight(rows, row));
    const double slope = loss_slope(plain->affine.settings->loss, margin, rows->label[row]);
    *curvature = weight * loss_curvature(plain->affine.settings->loss, slope, rows->label[row]);
    return weight * (fabs(slope) <= LARGEST_SLOPE ? slope : copysign(LARGEST_SLOPE, slope));
}

/* The next row is fetched while the processor waits for this one's slope. */
static void plain_learn(struct row_learner *base, const struct row_batch *rows, double *margin)
{
    struct plain *plain = (struct plain *)base;
    struct learner *learner = plain->affine.learner;
    double *restrict scratch = plain->affine.value.bytes;
    const uint32_t *next = fetch_row(plain, rows, 0);
    for (size_t row = 0; row < rows->count; row++) {
        const size_t size = rows->start[row + 1] - rows->start[row];
        const double *restrict value = rows->value + rows->start[row];
        struct learner_gradient gradient = {
            .size = size + 1, .slot = next, .value = scratch, .count = 1};
        learner->ops->point(learner, gradient.slot, gradient.size, scratch);
        margin[row] = margin_at(scratch, value, size) + row_offset(rows, row);
        const bool counts = row_weight(rows, row) != 0;
        const double slope =
            counts ? gradient_factor(plain, rows, row, margin[row], &gradient.curvature) : 0;
        next = fetch_row(plain, rows, row + 1);
        if (!counts)
            continue;
        scratch[0] = slope;
#pragma omp simd
        for (size_t i = 0; i < size; i++)
            scratch[i + 1] = slope * value[i];
        learner->ops->update(learner, &gradient);
    }
}

static uint32_t plain_layout(void)
{
    return 1;
}

static void plain_free(struct row_learner *learner)
{
    affine_free(&((struct plain *)learner)->affine);
    free(learner);
}

static bool plain_reserve(struct row_learner *learner, size_t slots, const struct row_batch *rows)
{
    return affine_reserve(&((struct plain *)learner)->affine, slots, rows ? rows->widest : 0);
}

static struct sparse plain_estimate(struct row_learner *learner, double *intercept)
{
    return affine_estimate(&((struct plain *)learner)->affine, intercept);
}

static bool plain_assess(const struct row_learner *base, size_t output, struct sparse weights,
                         struct assessment *assessment)
{
    (void)output;
    return affine_assess(&((const struct plain *)base)->affine, weights, assessment);
}

static void plain_visit_support(struct row_learner *learner, weights_visitor *visit, void *context)
{
    double intercept = 0;
    visit(context, plain_estimate(learner, &intercept));
}

static void plain_free_slot(struct row_learner *learner, uint32_t slot)
{
    affine_free_slot(&((struct plain *)learner)->affine, slot);
}

static void plain_status(const struct row_learner *learner, struct model_status *status)
{
    affine_status(&((const struct plain *)learner)->affine, status);
}

static size_t plain_memory(const struct row_learner *learner)
{
    return sizeof(struct plain) + affine_memory(&((const struct plain *)learner)->affine);
}

static void plain_transfer(struct row_learner *learner, size_t slots, struct archive *archive)
{
    struct plain *plain = (struct plain *)learner;
    (void)slots;
    if (!archive_loads_old(archive, PART_ROW_WEIGHTS, &plain->weights))
        row_weights_transfer(&plain->weights, archive);
    plain->affine.learner->ops->transfer(plain->affine.learner, archive);
}

static const struct row_learner_ops PLAIN_OPS = {
    .layout = plain_layout,
    .free = plain_free,
    .reserve = plain_reserve,
    .learn = plain_learn,
    .estimate = plain_estimate,
    .assess = plain_assess,
    .visit_support = plain_visit_support,
    .free_slot = plain_free_slot,
    .status = plain_status,
    .memory = plain_memory,
    .transfer = plain_transfer,
};

struct row_learner *plain_new(const struct settings *settings)
{
    struct plain *plain = calloc(1, sizeof *plain);
    if (!plain)
        return NULL;
    plain->base = (struct row_learner){.ops = &PLAIN_OPS, .slot_bytes = AFFINE_SLOT_BYTES};
    if (affine_init(&plain->affine, settings, true))
        return &plain->base;
    plain_free(&plain->base);
    return NULL;
}
