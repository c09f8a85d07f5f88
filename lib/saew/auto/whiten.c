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

/* The squared score from which a candidate off the support joins the block. Its average point
 * counts for more than its pull, as the others must make up for it. */
static const double PROMISING = 5;
static const double MEAN_WEIGHT = 4;

/* The block has this many members, and one more for so many sampled rounds. */
static const double FIRST_MEMBERS = 4;
static const double ROUNDS_PER_MEMBER = 4;

/* Shares of a variance: one with less left is correlated with the block, or nearly a combination.
 */
static const double ENTANGLED = 0.8;
static const double NEARLY_DEPENDENT = 0.05;

/* A sparse coordinate's frequency in the sample is only roughly that in the stream. This many
 * touches of its own keep it from seeming an exact combination of others. */
static const double RIDGE_TOUCHES = 2;

/* The least share of its variance that a coordinate keeps: well above rounding error. */
static const double LEAST_RESIDUAL = 1e-10;
static const double NEXT_TO_NOTHING = 1e-6;

enum {
    TABLE_BITS = 11,
    TABLE = 1 << TABLE_BITS
};

struct column {
    uint32_t candidate;
    uint32_t touches;
    bool taken, dense;
    double *values;  /* by sampled round, less what the block explains */
    double *factor;  /* its row of the Cholesky factor */
    double square;   /* the sum of its squares, before they were scaled to 1 with `ridge` */
    double ridge;    /* variance of its own, in no round */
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

bool whiten_can_judge(const struct automatic *a, size_t candidate)
{
    const double touches = coordinate_of(a, candidate)->weight * (double)a->sample.rounds;
    return touches >= FEWEST_TOUCHES * a->stream.memory.total;
}

static void choose_pool(struct automatic *a, struct pool *pool)
{
    const struct candidate *candidates = a->candidates.bytes;
    const struct evidence *evidence = a->evidence.bytes;
    struct ranked *ranking = a->ranking.bytes;
    size_t count = 0;
    for (uint32_t i = 0; i < a->candidate_count; i++) {
        const struct evidence *e = &evidence[i];
        const double worth = e->mean * e->mean + e->pull * e->pull;
        if (whiten_can_judge(a, i) && e->unit > 0)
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
    column->dense = touches >= (double)a->sample.rounds;
    column->square = square;
    const double ridge = column->dense ? 0 : RIDGE_TOUCHES / touches;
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
        const double worth =
            MEAN_WEIGHT * mean * mean + column->pull * column->pull / column->residual;
        if (worth > highest) {
            highest = worth;
            best = column;
        }
    }
    return best;
}

/* Nothing is left of it but the least residuals, its own and those that it took on. */
static bool redundant(const struct column *column)
{
    return column->residual < lesser(2 * column->ridge, NEXT_TO_NOTHING);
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
        column->pull = redundant(column) ? 0 : column->pull - slope * pivot->pull;
    }
}

/* The stored energy, for each unit of weight, that one unit of the sample's squares stands for. */
static double energy_per_square(const struct automatic *a, const struct pool *pool)
{
    double logs = 0;
    double dense = 0;
    for (size_t j = 0; j < pool->size; j++)
        if (pool->column[j].dense) {
            logs +=
                log(coordinate_of(a, pool->column[j].candidate)->energy / pool->column[j].square);
            dense++;
        }
    return exp(logs / greater(dense, 1)) / a->stream.memory.total;
}

/* Returns whether it stopped for want of promising candidates, rather than of room. */
static bool gather_members(struct automatic *a, struct pool *pool, const double **factor)
{
    struct candidate *candidates = a->candidates.bytes;
    struct whitening *block = &a->whitening;
    const double room =
        lesser(WHITENED, FIRST_MEMBERS + (double)a->sample.rounds / ROUNDS_PER_MEMBER);
    const double energy = energy_per_square(a, pool);
    double least = 1;
    while (block->size < room) {
        struct column *pivot = next_pivot(a, pool);
        if (!pivot)
            break;
        const size_t m = block->size++;
        eliminate(a, pool, pivot, m);
        factor[m] = pivot->factor;
        block->member[m] = pivot->candidate;
        block->energy[m] = pivot->dense ? pivot->square * energy : 0;
        candidates[pivot->candidate].roles |= redundant(pivot) ? IN_BLOCK | REDUNDANT : IN_BLOCK;
        least = lesser(least, pivot->residual);
    }
    if (least > NEARLY_DEPENDENT)
        memset(block->energy, 0, sizeof block->energy);
    return block->size < WHITENED;
}

/* The rest of the pool is zero in the projection, so the block takes over its average point. */
static void settle_rest(struct automatic *a, const struct pool *pool, const double **factor,
                        bool complete)
{
    struct whitening *block = &a->whitening;
    double sum[WHITENED] = {0};
    block->entangled = 0;
    for (size_t j = 0; j < pool->size; j++) {
        const struct column *column = &pool->column[j];
        struct evidence *e = (struct evidence *)a->evidence.bytes + column->candidate;
        if (column->taken || column->residual == 1)
            continue;
        const uint32_t roles =
            ((const struct candidate *)a->candidates.bytes)[column->candidate].roles;
        if (!(roles & SUPPORTED))
            a->kernel->add(sum, e->mean, column->factor, WHITENED);
        block->entangled |= complete && column->residual < ENTANGLED;
        if (fabs(column->pull) < fabs(e->pull))
            e->pull = column->pull;
    }
    for (size_t m = 0; m < block->size; m++)
        block->carried[m] = a->kernel->dot(sum, factor[m], WHITENED);
}

void whiten(struct automatic *a)
{
    struct candidate *candidates = a->candidates.bytes;
    struct whitening *block = &a->whitening;
    for (size_t m = 0; m < block->size; m++)
        candidates[block->member[m]].roles &= ~(uint32_t)(IN_BLOCK | REDUNDANT);
    block->size = 0;
    candidates_weigh(a);

    struct pool pool;
    choose_pool(a, &pool);
    copy_sample(a, &pool);
    for (size_t j = 0; j < pool.size; j++)
        normalise(a, &pool.column[j], pool.rows);

    const double *factor[WHITENED] = {0};
    const bool complete = gather_members(a, &pool, factor);
    double *matrix = block->matrix.bytes;
    for (size_t i = 0; i < block->size; i++)
        for (size_t j = 0; j <= i; j++)
            matrix[i * block->size + j] = matrix[j * block->size + i] =
                a->kernel->dot(factor[i], factor[j], WHITENED);
    candidates_rescale_block(a);
    settle_rest(a, &pool, factor, complete);
}
