#include "ensemble/sparse_pair.h"

#include <stdlib.h>
#include <wchar.h>

#include "ensemble/refit_result.h"

bool pair_reserve(struct sparse_pair *pair, size_t slots)
{
    return block_reserve(&pair->cells, slots, sizeof(struct cell)) &&
           sparse_reserve(&pair->weights[SPARSE_ESTIMATE], slots);
}

bool pair_reserve_refit(struct sparse_pair *pair, size_t size)
{
    return sparse_reserve(&pair->weights[SPARSE_REFIT], size) &&
           block_reserve(&pair->assessments, size, sizeof(struct assessment));
}

/* Room beyond the weights is never touched, and takes no memory. */
size_t pair_memory(const struct sparse_pair *pair)
{
    const size_t refit = pair->weights[SPARSE_REFIT].size;
    return pair->cells.size + refit * sizeof(struct assessment) +
           (refit + pair->weights[SPARSE_ESTIMATE].size) * (sizeof(uint32_t) + sizeof(double));
}

void pair_free(struct sparse_pair *pair)
{
    block_free(&pair->cells);
    for (int kind = 0; kind < SPARSE_KINDS; kind++)
        sparse_free(&pair->weights[kind]);
    block_free(&pair->assessments);
}

static double *cell_weight(const struct sparse_pair *pair, int kind, uint32_t slot)
{
    return &((struct cell *)pair->cells.bytes)[slot].sparse[kind];
}

static void clear(struct sparse_pair *pair, int kind, double intercept)
{
    const struct sparse weights = sparse_view(&pair->weights[kind]);
    for (size_t i = 0; i < weights.size; i++)
        *cell_weight(pair, kind, weights.slot[i]) = 0;
    pair->weights[kind].size = 0;
    pair->intercept[kind] = intercept;
}

void pair_copy_estimate(struct sparse_pair *pair, struct sparse weights, double intercept)
{
    clear(pair, SPARSE_ESTIMATE, intercept);
    for (size_t i = 0; i < weights.size; i++)
        if (weights.value[i] != 0)
            sparse_append(&pair->weights[SPARSE_ESTIMATE], weights.slot[i],
                          *cell_weight(pair, SPARSE_ESTIMATE, weights.slot[i]) = weights.value[i]);
}

void pair_take_refit(struct sparse_pair *pair, const struct window *window, const void *result)
{
    const struct refit_result decoded = refit_result_decode(result);
    struct sparse_buffer *weights = &pair->weights[SPARSE_REFIT];
    clear(pair, SPARSE_REFIT, decoded.intercept);
    for (size_t i = 0; i < decoded.size; i++) {
        const struct refit_weight weight = refit_result_weight(result, i);
        const uint32_t slot = (uint32_t)weight.slot;
        if (window_evicted(window, slot, decoded.rows_seen))
            continue;
        ((struct assessment *)pair->assessments.bytes)[weights->size] = weight.assessment;
        sparse_append(weights, slot, *cell_weight(pair, SPARSE_REFIT, slot) = weight.value);
    }
}

void pair_forget(struct sparse_pair *pair, uint32_t slot)
{
    _Static_assert(sizeof(wchar_t) == sizeof slot, "wmemchr looks for a slot");
    for (int kind = 0; kind < SPARSE_KINDS; kind++) {
        const struct sparse_buffer *weights = &pair->weights[kind];
        const wchar_t *first = weights->slot.bytes;
        if (*cell_weight(pair, kind, slot) != 0)
            ((double *)weights->value.bytes)[wmemchr(first, (wchar_t)slot, weights->size) - first] =
                0;
    }
    ((struct cell *)pair->cells.bytes)[slot] = (struct cell){0};
}

static int by_slot(const void *a, const void *b)
{
    const uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

static struct assessment refit_assessment(const struct sparse_pair *pair, uint32_t slot,
                                          double weight)
{
    const struct sparse own = sparse_view(&pair->weights[SPARSE_REFIT]);
    const uint32_t *at = own.size ? bsearch(&slot, own.slot, own.size, sizeof *at, by_slot) : NULL;
    return at ? ((const struct assessment *)pair->assessments.bytes)[at - own.slot]
              : unassessed(weight);
}

void pair_assess_refit(const struct sparse_pair *pair, struct sparse weights,
                       struct assessment *assessment)
{
    for (size_t i = 0; i < weights.size; i++) {
        const double spread = assessment[i].spread;
        assessment[i] = refit_assessment(pair, weights.slot[i], weights.value[i]);
        assessment[i].spread = assessment[i].spread > 0 ? assessment[i].spread : spread;
    }
}

/* The two errors are within about this factor of each other wherever both mean something. */
static const double FAR_SURER = 3;

void pair_lend_assessments(const struct sparse_pair *pair, struct sparse weights,
                           struct assessment *assessment)
{
    for (size_t i = 0; i < weights.size; i++) {
        const struct assessment lent = refit_assessment(pair, weights.slot[i], weights.value[i]);
        if (FAR_SURER * lent.error < assessment[i].error) {
            assessment[i].unbiased = lent.unbiased;
            assessment[i].error = lent.error;
        }
    }
}

static void transfer_assessments(struct sparse_pair *pair, struct archive *archive)
{
    const struct sparse weights = sparse_view(&pair->weights[SPARSE_REFIT]);
    if (archive_loading(archive) && !pair_reserve_refit(pair, weights.size)) {
        archive_no_memory(archive);
        return;
    }
    if (archive_loads_old(archive, PART_ASSESSMENTS, pair))
        return;
    struct assessment *assessment = pair->assessments.bytes;
    for (size_t i = 0; i < weights.size; i++) {
        archive_f64(archive, &assessment[i].unbiased, 1);
        archive_f64(archive, &assessment[i].error, 1);
        archive_f64(archive, &assessment[i].spread, 1);
        archive_require(archive, assessment_is_valid(assessment[i]), "a weight's error or spread");
    }
}

void pair_transfer(struct sparse_pair *pair, size_t slots, struct archive *archive)
{
    for (int kind = 0; kind < SPARSE_KINDS; kind++) {
        if (archive_loading(archive))
            clear(pair, kind, 0);
        size_t size = pair->weights[kind].size;
        archive_finite(archive, &pair->intercept[kind], 1);
        archive_size(archive, &size, slots, "a sparse candidate's size");
        archive_sparse(archive, &pair->weights[kind], size, slots);
        const struct sparse weights = sparse_view(&pair->weights[kind]);
        for (size_t i = 0; archive_loading(archive) && i < weights.size; i++)
            *cell_weight(pair, kind, weights.slot[i]) = weights.value[i];
    }
    transfer_assessments(pair, archive);
}
