#include "ensemble/start.h"

#include <stdlib.h>

#include "base/bounds.h"
#include "ensemble/median_of_means.h"
#include "tune/common/tune.h"

bool start_init(struct start *start, const struct settings *settings)
{
    const struct sparse given = sparse_view(&settings->start);
    *start = (struct start){.intercept = settings->start_intercept};
    for (size_t i = 0; i < given.size; i++)
        start->slots = given.slot[i] < start->slots ? start->slots : (size_t)given.slot[i] + 1;
    if (start->slots && !block_reserve(&start->weights, start->slots, sizeof(double)))
        return false;
    for (size_t i = 0; i < given.size; i++)
        ((double *)start->weights.bytes)[given.slot[i]] = given.value[i];
    return true;
}

bool start_copy(struct start *copy, const struct start *start)
{
    *copy = (struct start){.intercept = start->intercept, .slots = start->slots};
    if (!start->slots)
        return true;
    if (!block_reserve(&copy->weights, start->slots, sizeof(double)))
        return false;
    memcpy(copy->weights.bytes, start->weights.bytes, start->slots * sizeof(double));
    return true;
}

bool start_from_tuning(struct start *start, const saew_tuning *tuning, const struct start *base)
{
    const size_t slots = tuning->size ? tuning->index[tuning->size - 1] + 1 : 0;
    *start = (struct start){.intercept = tuning->intercept - base->intercept,
                            .slots = slots > base->slots ? slots : base->slots};
    if (!block_reserve(&start->weights, start->slots, sizeof(double)))
        return false;
    double *weight = start->weights.bytes;
    for (size_t slot = 0; slot < base->slots; slot++)
        weight[slot] = -start_weight(base, slot);
    for (size_t k = 0; k < tuning->size; k++)
        weight[tuning->index[k]] += tuning->weight[k];
    return true;
}

void start_free(struct start *start)
{
    block_free(&start->weights);
}

double start_margin(const struct start *start, const saew_matrix *x, size_t row)
{
    double margin = start->intercept;
    for (size_t at = x->indptr[row]; at < x->indptr[row + 1]; at++)
        margin += start_weight(start, x->entries.index[at]) * x->entries.value[at];
    return margin;
}

struct row start_shift(const struct start *start, struct row row)
{
    if (!start_is_given(start))
        return row;
    double offset = row.offset + start->intercept;
    for (size_t i = 0; i < row.size; i++)
        offset += start_weight(start, row.slot[i]) * row.value[i];
    row.offset = clip(offset, MODEL_LARGEST_VALUE);
    return row;
}

bool start_add_to(const struct start *start, saew_tuning **tuning)
{
    const saew_tuning *change = *tuning;
    const size_t most = change->size + start->slots;
    saew_tuning *sum = malloc(sizeof *sum + most * (sizeof *sum->index + sizeof *sum->weight));
    if (!sum)
        return false;
    *sum = (saew_tuning){.index = (uint64_t *)(sum + 1),
                         .weight = (double *)(sum + 1) + most,
                         .intercept = start->intercept + change->intercept,
                         .validation_loss = change->validation_loss};
    for (size_t slot = 0, k = 0; slot < start->slots || k < change->size; slot++) {
        const bool changed = k < change->size && change->index[k] == slot;
        sum->index[sum->size] = slot;
        sum->weight[sum->size] = start_weight(start, slot) + (changed ? change->weight[k++] : 0);
        sum->size += sum->weight[sum->size] != 0;
    }
    saew_tuning_free(*tuning);
    *tuning = sum;
    return true;
}

void start_free_slot(struct start *start, uint32_t slot)
{
    if (slot < start->slots)
        ((double *)start->weights.bytes)[slot] = 0;
}

void start_transfer(struct start *start, size_t slots, struct archive *archive)
{
    if (archive_loads_old(archive, PART_START, start))
        return;
    archive_finite(archive, &start->intercept, 1);
    archive_size(archive, &start->slots, slots, "the size of the ensemble's start");
    if (start->slots == 0 || !archive_ok(archive))
        return;
    if (block_reserve(&start->weights, start->slots, sizeof(double)))
        archive_finite(archive, start->weights.bytes, start->slots);
    else
        archive_no_memory(archive);
}
