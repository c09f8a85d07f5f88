#include "ensemble/sparse_candidate.h"

#include <stdlib.h>
#include <wchar.h>

#include "ensemble/refit_result.h"

bool candidate_reserve_refit(struct sparse_candidate *sparse, size_t size)
{
    return sparse_reserve(&sparse->weights, size) &&
           block_reserve(&sparse->assessments, size, sizeof(struct assessment));
}

void candidate_free(struct sparse_candidate *sparse)
{
    sparse_free(&sparse->weights);
    block_free(&sparse->assessments);
}

static void candidate_clear(struct sparse_candidate *sparse, struct cell *cell, double intercept)
{
    const uint32_t *slot = sparse->weights.slot.bytes;
    for (size_t i = 0; i < sparse->weights.size; i++)
        cell[slot[i]].sparse[sparse->kind] = 0;
    sparse->weights.size = 0;
    sparse->intercept = intercept;
}

static void candidate_append(struct sparse_candidate *sparse, struct cell *cell, uint32_t slot,
                             double value)
{
    sparse_append(&sparse->weights, slot, value);
    cell[slot].sparse[sparse->kind] = value;
}

void candidate_copy(struct sparse_candidate *sparse, struct cell *cell, struct sparse weights,
                    double intercept)
{
    candidate_clear(sparse, cell, intercept);
    for (size_t i = 0; i < weights.size; i++)
        if (weights.value[i] != 0)
            candidate_append(sparse, cell, weights.slot[i], weights.value[i]);
}

void candidate_take_refit(struct sparse_candidate *sparse, struct cell *cell,
                          const struct window *window, const void *result)
{
    const struct refit_result decoded = refit_result_decode(result);
    candidate_clear(sparse, cell, decoded.intercept);
    for (size_t i = 0; i < decoded.size; i++) {
        const struct refit_weight weight = refit_result_weight(result, i);
        if (window_evicted(window, (uint32_t)weight.slot, decoded.rows_seen))
            continue;
        ((struct assessment *)sparse->assessments.bytes)[sparse->weights.size] = weight.assessment;
        candidate_append(sparse, cell, (uint32_t)weight.slot, weight.value);
    }
}

void candidates_forget(struct sparse_candidate *sparse, struct cell *cell, uint32_t slot)
{
    _Static_assert(sizeof(wchar_t) == sizeof slot, "wmemchr looks for a slot");
    for (int kind = 0; kind < SPARSE_KINDS; kind++) {
        const struct sparse_buffer *weights = &sparse[kind].weights;
        const wchar_t *first = weights->slot.bytes;
        if (cell[slot].sparse[kind] != 0)
            ((double *)weights->value.bytes)[wmemchr(first, (wchar_t)slot, weights->size) - first] =
                0;
    }
    cell[slot] = (struct cell){0};
}

static int by_slot(const void *a, const void *b)
{
    const uint32_t first = *(const uint32_t *)a, second = *(const uint32_t *)b;
    return (first > second) - (first < second);
}

void candidate_assess(const struct sparse_candidate *sparse, struct sparse weights,
                      struct assessment *assessment)
{
    const struct sparse own = sparse_view(&sparse->weights);
    for (size_t i = 0; i < weights.size; i++) {
        const uint32_t *at = bsearch(weights.slot + i, own.slot, own.size, sizeof *at, by_slot);
        const double spread = assessment[i].spread;
        assessment[i] = at ? ((const struct assessment *)sparse->assessments.bytes)[at - own.slot]
                           : unassessed(weights.value[i]);
        assessment[i].spread = assessment[i].spread > 0 ? assessment[i].spread : spread;
    }
}

/* Format 3 is the first to have them. */
static void transfer_assessments(struct sparse_candidate *sparse, struct archive *archive)
{
    const struct sparse weights = sparse_view(&sparse->weights);
    if (archive_loading(archive) && !candidate_reserve_refit(sparse, weights.size)) {
        archive_no_memory(archive);
        return;
    }
    struct assessment *assessment = sparse->assessments.bytes;
    for (size_t i = 0; i < weights.size; i++) {
        if (archive_format(archive) < 3) {
            assessment[i] = unassessed(weights.value[i]);
            continue;
        }
        archive_f64(archive, &assessment[i].unbiased, 1);
        archive_f64(archive, &assessment[i].error, 1);
        archive_f64(archive, &assessment[i].spread, 1);
        archive_require(archive, assessment_is_valid(assessment[i]), "a weight's error or spread");
    }
}

void candidate_transfer(struct sparse_candidate *sparse, struct cell *cell, size_t slots,
                        struct archive *archive)
{
    if (archive_loading(archive))
        candidate_clear(sparse, cell, 0);
    size_t size = sparse->weights.size;
    archive_finite(archive, &sparse->intercept, 1);
    archive_size(archive, &size, slots, "a sparse candidate's size");
    archive_sparse(archive, &sparse->weights, size, slots);
    const struct sparse weights = sparse_view(&sparse->weights);
    for (size_t i = 0; archive_loading(archive) && i < weights.size; i++)
        cell[weights.slot[i]].sparse[sparse->kind] = weights.value[i];
    if (sparse->kind == SPARSE_REFIT)
        transfer_assessments(sparse, archive);
}
