/* Finds the candidates that must be solved for together, and their correlation matrix.
 *
 * For the usual losses the gradients' covariance is proportional to the risk's Hessian, so the
 * sampled gradients show its shape. Gram-Schmidt takes the candidates one at a time, the most
 * promising first, and removes each from the rest, whose scores then tell what they would add. A
 * correlation that could be chance is left at zero: independent features stay exactly independent.
 */
#include <string.h>

#include "state.h"

/* A coordinate that is sampled less often than this has no correlation that can be told. */
static const double FEWEST_TOUCHES = 6;

/* The squared t-statistic from which a correlation counts. */
static const double SIGNIFICANT = 14;

/* The squared score from which a candidate off the support joins the block. */
static const double PROMISING = 5;

/* A sparse coordinate's frequency in the sample is only roughly that in the stream. This many
 * touches of its own keep it from seeming an exact combination of others. */
static const double RIDGE_TOUCHES = 2;

/* The least share of its variance that a coordinate keeps: well above rounding error. */
static const double LEAST_RESIDUAL = 1e-10;

enum {
    TABLE_BITS = 11,
    TABLE = 1 << TABLE_BITS
};

struct column {
    uint32_t candidate;
    bool taken;
    double *values; /* by sampled round, less what the block explains; of length 1 with `ridge` */
    double *factor; /* its row of the Cholesky factor */
    uint32_t touches;
    double ridge;
    double residual; /* the share of its variance that is left */
    double pull;     /* less what the block explains */
};

struct pool {
    size_t size, rows;
    struct column column[POOL];
};

size_t whiten_scratch(size_t slots)
{
    return (slots < POOL ? slots : POOL) * (SAMPLE_ROUNDS + KERNEL_LANES + WHITENED);
}

static void choose_pool(struct automatic *a, struct pool *pool)
{
    const struct candidate *candidates = a->candidates.bytes;
    const struct evidence *evidence = a->evidence.bytes;
    struct ranked *ranking = a->ranking.bytes;
    size_t count = 0;
    for (uint32_t i = 0; i < a->candidate_count; i++) {
        const double frequency = coordinate_of(a, i)->weight / a->stream.memory;
        const struct evidence *e = &evidence[i];
        const double worth = e->mean * e->mean + e->pull * e->pull;
        if (frequency * (double)a->sample.rounds >= FEWEST_TOUCHES && e->unit > 0)
            ranking[count++] = (struct ranked){candidates[i].roles & KEPT ? INFINITY : worth, i};
    }
    ranking_sort(ranking, count);
    pool->size = count < POOL ? count : POOL;
    /* An odd number of cache lines, so that the columns do not compete for the same ones. */
    pool->rows = ((a->sample.rounds + KERNEL_LANES - 1) / KERNEL_LANES | 1) * KERNEL_LANES;
    double *values = a->algebra.bytes;
    double *factors = values + pool->size * pool->rows;
    memset(values, 0, pool->size * (pool->rows + WHITENED) * sizeof *values);
    for (size_t j = 0; j < pool->size; j++)
        pool->column[j] = (struct column){.candidate = ranking[j].at,
                                          .values = values + j * pool->rows,
                                          .factor = factors + j * WHITENED,
                                          .residual = 1,
                                          .pull = evidence[ranking[j].at].pull};
}

static void copy_sample(const struct automatic *a, struct pool *pool)
{
    const struct candidate *candidates = a->candidates.bytes;
    struct entry {
        uint32_t slot;
        struct column *column;
    } table[TABLE] = {0};
    for (size_t j = 0; j < pool->size; j++) {
        const uint32_t slot = candidates[pool->column[j].candidate].slot;
        size_t at = slot % TABLE;
        while (table[at].column)
            at = (at + 1) % TABLE;
        table[at] = (struct entry){slot, &pool->column[j]};
    }

    const struct sample *sample = &a->sample;
    const uint32_t *slot = sample->slot.bytes;
    const double *value = sample->value.bytes;
    for (size_t r = 0; r < sample->rounds; r++)
        for (size_t i = sample->start[r]; i < sample->start[r + 1]; i++)
            for (size_t at = slot[i] % TABLE; table[at].column; at = (at + 1) % TABLE)
                if (table[at].slot == slot[i]) {
                    table[at].column->values[r] = value[i];
                    table[at].column->touches++;
                    break;
                }
}

static void normalise(const struct automatic *a, struct column *column, size_t rows)
{
    const double touches = column->touches;
    const double square = a->kernel->dot(column->values, column->values, rows);
    if (touches < FEWEST_TOUCHES / 2 || !(square > 0 && square < INFINITY)) {
        column->taken = true;
        return;
    }
    const double ridge = RIDGE_TOUCHES / touches * (1 - touches / (double)a->sample.rounds);
    column->ridge = ridge / (1 + ridge) + LEAST_RESIDUAL;
    const double scale = sqrt((1 - column->ridge) / square);
    for (size_t r = 0; r < rows; r += 2) {
        column->values[r] *= scale;
        column->values[r + 1] *= scale;
    }
}

static struct column *next_pivot(const struct automatic *a, struct pool *pool)
{
    const struct candidate *candidates = a->candidates.bytes;
    const struct evidence *evidence = a->evidence.bytes;
    struct column *best = NULL;
    double highest = PROMISING;
    for (size_t j = 0; j < pool->size; j++) {
        struct column *column = &pool->column[j];
        if (column->taken)
            continue;
        if (candidates[column->candidate].roles & SUPPORTED)
            return column;
        const double mean = evidence[column->candidate].mean;
        const double worth = mean * mean * 4 + column->pull * column->pull / column->residual;
        if (worth > highest) {
            highest = worth;
            best = column;
        }
    }
    return best;
}

static void eliminate(const struct automatic *a, struct pool *pool, struct column *pivot,
                      size_t order)
{
    const double rounds = (double)a->sample.rounds;
    const double significant = SIGNIFICANT / (SIGNIFICANT + fmax(rounds - 2, 0));
    pivot->taken = true;
    pivot->factor[order] = sqrt(pivot->residual);
    for (size_t j = 0; j < pool->size; j++) {
        struct column *column = &pool->column[j];
        if (column->taken)
            continue;
        const double product = a->kernel->dot(column->values, pivot->values, pool->rows);
        if (!(product * product > significant * column->residual * pivot->residual))
            continue;
        const double slope = product / pivot->residual;
        a->kernel->add(column->values, -slope, pivot->values, pool->rows);
        column->ridge += slope * slope * pivot->ridge;
        column->residual =
            column->ridge + a->kernel->dot(column->values, column->values, pool->rows);
        column->factor[order] = slope * pivot->factor[order];
        column->pull -= slope * pivot->pull;
    }
}

void whiten(struct automatic *a)
{
    struct candidate *candidates = a->candidates.bytes;
    struct whitening *block = &a->whitening;
    for (size_t m = 0; m < block->size; m++)
        candidates[block->member[m]].roles &= ~(uint32_t)IN_BLOCK;

    struct pool pool;
    choose_pool(a, &pool);
    copy_sample(a, &pool);
    for (size_t j = 0; j < pool.size; j++)
        normalise(a, &pool.column[j], pool.rows);

    const double *factor[WHITENED];
    size_t size = 0;
    for (struct column *pivot;
         size < WHITENED && size < 0.25 * a->sample.rounds + 4 && (pivot = next_pivot(a, &pool));
         size++) {
        eliminate(a, &pool, pivot, size);
        factor[size] = pivot->factor;
        block->member[size] = pivot->candidate;
        candidates[pivot->candidate].roles |= IN_BLOCK;
    }
    block->size = (uint32_t)size;
    double *matrix = block->matrix.bytes;
    for (size_t i = 0; i < size; i++)
        for (size_t j = 0; j <= i; j++)
            matrix[i * size + j] = matrix[j * size + i] =
                a->kernel->dot(factor[i], factor[j], WHITENED);

    const double flat = fmax(a->stream.flat[0] * (1 + 100 / sqrt(a->stream.flat[1] + 1e-9)), 0.15);
    if (flat < 1 && a->stream.flat[1] > 0) {
        double centre[WHITENED];
        double image[WHITENED];
        double square = 0;
        const struct evidence *evidence = a->evidence.bytes;
        for (size_t m = 0; m < size; m++)
            centre[m] =
                coordinate_of(a, block->member[m])->centre * evidence[block->member[m]].unit;
        solve_product(block, centre, image);
        for (size_t m = 0; m < size; m++)
            square += centre[m] * image[m];
        for (size_t i = 0; square > 0 && i < size; i++)
            for (size_t j = 0; j < size; j++)
                matrix[i * size + j] -= (1 - flat) * image[i] * image[j] / square;
    }

    /* The rest of the pool has been looked at, and is not to be judged again as if on its own. */
    for (size_t j = 0; j < pool.size; j++)
        if (!pool.column[j].taken && pool.column[j].residual < 1)
            ((struct evidence *)a->evidence.bytes)[pool.column[j].candidate].pull =
                pool.column[j].pull;
}
