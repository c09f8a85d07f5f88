#include "ensemble/grid.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/block.h"
#include "ensemble/mixer.h"
#include "ensemble/row_weights.h"

enum {
    LEVELS = 3,    /* of U, d0 and alpha */
    EXPONENTS = 2, /* r and r + 1 */
    MEMBERS = LEVELS * LEVELS * LEVELS * EXPONENTS,

    /* The estimates are read this often, which costs about as much as learning one row. */
    REFRESH_ROWS = 8,
};

_Static_assert((int)MEMBERS == (int)GRID_MEMBERS, "the table of schedules counts them");

/* The model's own radius and alpha are the least of the grid, and its max_nonzero the most. */
static const double RADIUS_FACTOR[LEVELS] = {1, 8, 64};
static const double ALPHA_FACTOR[LEVELS] = {1, 10, 100};
static const size_t SPARSITY_DIVISOR[LEVELS] = {1, 4, 16};
enum {
    DEFAULT_MAX_NONZERO = 128
};

/* One coordinate of every member's estimate. */
struct weights {
    double of[MEMBERS];
};

struct grid {
    struct row_learner base;
    struct loss loss;
    struct settings settings[MEMBERS];
    struct row_learner *member[MEMBERS];
    size_t best;

    struct weights intercept;
    struct block weights; /* by slot */
    size_t used;          /* those from here on are 0 */

    struct row_weights row_weights;
    struct mixer mixer;
    struct mixer_candidate candidate[MEMBERS];
};

static struct settings member_settings(const struct settings *settings, size_t k)
{
    const size_t most = settings->max_nonzero ? settings->max_nonzero : DEFAULT_MAX_NONZERO;
    struct settings member = *settings;
    member.schedule = SCHEDULE_FIXED;
    member.constants.exponent += (double)(k % EXPONENTS);
    k /= EXPONENTS;
    member.constants.alpha *= ALPHA_FACTOR[k % LEVELS];
    k /= LEVELS;
    member.max_nonzero = 1 + (most - 1) / SPARSITY_DIVISOR[k % LEVELS];
    k /= LEVELS;
    member.constants.radius *= RADIUS_FACTOR[k];
    return member;
}

static void grid_free(struct row_learner *base)
{
    struct grid *grid = (struct grid *)base;
    for (size_t k = 0; k < MEMBERS && grid->member[k]; k++)
        grid->member[k]->ops->free(grid->member[k]);
    block_free(&grid->weights);
    free(grid);
}

static bool grid_reserve(struct row_learner *base, size_t slots, const struct row_batch *rows)
{
    struct grid *grid = (struct grid *)base;
    for (size_t k = 0; k < MEMBERS; k++)
        if (!grid->member[k]->ops->reserve(grid->member[k], slots, rows))
            return false;
    return block_reserve(&grid->weights, slots, sizeof(struct weights));
}

static void read_estimates(struct grid *grid)
{
    struct weights *weights = grid->weights.bytes;
    memset(weights, 0, grid->used * sizeof *weights);
    for (size_t k = 0; k < MEMBERS; k++) {
        const struct sparse estimate =
            grid->member[k]->ops->estimate(grid->member[k], &grid->intercept.of[k]);
        for (size_t i = 0; i < estimate.size; i++) {
            weights[estimate.slot[i]].of[k] = estimate.value[i];
            if (estimate.slot[i] >= grid->used)
                grid->used = (size_t)estimate.slot[i] + 1;
        }
        if (mixer_loss(&grid->mixer, k) < mixer_loss(&grid->mixer, grid->best))
            grid->best = k;
    }
}

static double learn_row(struct grid *grid, const struct row_batch *one_row)
{
    const struct row row = row_at(one_row, 0);
    const struct weights *weights = grid->weights.bytes;
    struct weights margin = grid->intercept;
    for (size_t i = 0; i < row.size; i++)
        for (size_t k = 0; k < MEMBERS; k++)
            margin.of[k] += weights[row.slot[i]].of[k] * row.value[i];
    for (size_t k = 0; k < MEMBERS; k++)
        margin.of[k] = clip(margin.of[k] + row.offset, LARGEST_MARGIN);
    const double mixture = mixer_mix(&grid->mixer, margin.of);
    if (row.weight == 0)
        return mixture;

    const double weight = row_weights_add(&grid->row_weights, row.weight);
    mixer_record(&grid->mixer, grid->loss, margin.of, mixture, row.label, weight);
    mixer_learn(&grid->mixer, grid->loss, margin.of, mixture, row.label, weight);
    for (size_t k = 0; k < MEMBERS; k++)
        grid->member[k]->ops->learn(grid->member[k], one_row, &margin.of[k]);
    if (grid->mixer.rows % REFRESH_ROWS == 0)
        read_estimates(grid);
    return mixture;
}

static void grid_learn(struct row_learner *base, const struct row_batch *rows, double *margin)
{
    for (size_t i = 0; i < rows->count; i++) {
        const struct row_batch one_row = row_batch_slice(rows, i, 1);
        margin[i] = learn_row((struct grid *)base, &one_row);
    }
}

static struct sparse grid_estimate(struct row_learner *base, double *intercept)
{
    const struct grid *grid = (struct grid *)base;
    return grid->member[grid->best]->ops->estimate(grid->member[grid->best], intercept);
}

static void grid_visit_support(struct row_learner *base, weights_visitor *visit, void *context)
{
    double intercept = 0;
    visit(context, grid_estimate(base, &intercept));
}

static void grid_free_slot(struct row_learner *base, uint32_t slot)
{
    struct grid *grid = (struct grid *)base;
    for (size_t k = 0; k < MEMBERS; k++)
        grid->member[k]->ops->free_slot(grid->member[k], slot);
    ((struct weights *)grid->weights.bytes)[slot] = (struct weights){0};
}

static void grid_status(const struct row_learner *base, struct model_status *status)
{
    const struct grid *grid = (const struct grid *)base;
    grid->member[grid->best]->ops->status(grid->member[grid->best], status);
    for (size_t k = 0; k < MEMBERS; k++) {
        const struct settings *settings = &grid->settings[k];
        struct model_candidate *listed = &status->candidate[status->candidate_count++];
        mixer_describe(&grid->mixer, k, listed);
        snprintf(listed->name, sizeof listed->name, "U=%.3g d0=%.6g alpha=%.3g r=%.3g",
                 settings->constants.radius, (double)settings->max_nonzero,
                 settings->constants.alpha, settings->constants.exponent);
        listed->published = k == grid->best;
    }
}

static size_t grid_memory(const struct row_learner *base)
{
    const struct grid *grid = (const struct grid *)base;
    return sizeof *grid + grid->weights.size +
           MEMBERS * grid->member[0]->ops->memory(grid->member[0]);
}

static void grid_transfer(struct row_learner *base, size_t slots, struct archive *archive)
{
    struct grid *grid = (struct grid *)base;
    for (size_t k = 0; k < MEMBERS; k++)
        grid->member[k]->ops->transfer(grid->member[k], slots, archive);
    archive_size(archive, &grid->best, MEMBERS - 1, "the grid's best learner");
    archive_finite(archive, grid->intercept.of, MEMBERS);
    archive_size(archive, &grid->used, slots, "the size of the grid's estimates");
    for (size_t slot = 0; slot < grid->used; slot++)
        archive_finite(archive, ((struct weights *)grid->weights.bytes)[slot].of, MEMBERS);
    row_weights_transfer(&grid->row_weights, archive);
    mixer_transfer(&grid->mixer, archive);
}

static const struct row_learner_ops GRID_OPS = {
    .free = grid_free,
    .reserve = grid_reserve,
    .learn = grid_learn,
    .estimate = grid_estimate,
    .visit_support = grid_visit_support,
    .free_slot = grid_free_slot,
    .status = grid_status,
    .memory = grid_memory,
    .transfer = grid_transfer,
};

static bool add_members(struct grid *grid, const struct settings *settings)
{
    for (size_t k = 0; k < MEMBERS; k++) {
        grid->settings[k] = member_settings(settings, k);
        grid->member[k] = plain_new(&grid->settings[k]);
        if (!grid->member[k])
            return false;
        grid->base.slot_bytes += grid->member[k]->slot_bytes + sizeof(double);
        mixer_admit(&grid->mixer, k, 1);
    }
    return true;
}

struct row_learner *grid_new(const struct settings *settings)
{
    struct grid *grid = calloc(1, sizeof *grid);
    if (!grid)
        return NULL;
    grid->base.ops = &GRID_OPS;
    grid->loss = settings->loss;
    mixer_init(&grid->mixer, grid->candidate, MEMBERS, 1);
    if (!add_members(grid, settings) || !grid_reserve(&grid->base, settings->slots, NULL)) {
        grid_free(&grid->base);
        return NULL;
    }
    read_estimates(grid);
    return &grid->base;
}
