#include "model/cross_refit.h"

#include <endian.h>
#include <stdlib.h>

#include "base/error.h"
#include "ensemble/refit_result.h"
#include "ensemble/window.h"
#include "features/cross_search.h"
#include "model/budget.h"
#include "model/cross_keys.h"

enum {
    MOST_CROSSES = 2048,
    HEADER_WORDS = 2,
};

struct job {
    struct refit_job base;
    struct refit_job *inner;
    struct cross_search search;
    struct block result;
};

static int by_slot(const void *a, const void *b)
{
    const uint64_t first = ((const struct refit_weight *)a)->slot;
    const uint64_t second = ((const struct refit_weight *)b)->slot;
    return (first > second) - (first < second);
}

/* The weights of a row learner's result, to be freed, or NULL with no memory. */
static struct refit_weight *read_weights(const void *result)
{
    const size_t size = refit_result_decode(result).size;
    struct refit_weight *weight = calloc(size + 1, sizeof *weight);
    for (size_t i = 0; weight && i < size; i++)
        weight[i] = refit_result_weight(result, i);
    return weight;
}

/* Writes that result with other weights, after `words` words. Returns the bytes in all, or 0. */
static size_t write_weights(struct block *into, size_t words, const void *result,
                            struct refit_weight *weight, size_t size)
{
    struct refit_result header = refit_result_decode(result);
    header.size = size;
    qsort(weight, size, sizeof *weight, by_slot);
    const size_t bytes = words * sizeof(uint64_t) + refit_result_bytes(size);
    if (!block_reserve(into, bytes, 1))
        return 0;
    refit_result_encode(&header, weight, (uint64_t *)into->bytes + words);
    return bytes;
}

/* Lists only the crosses that got a weight. */
static size_t encode(struct job *job, const void *inner)
{
    const size_t slots = job->search.slots, size = refit_result_decode(inner).size;
    if (!block_reserve(&job->result, HEADER_WORDS + size, sizeof(uint64_t)))
        return 0;
    struct refit_weight *weight = read_weights(inner);
    if (!weight)
        return 0;
    uint64_t *word = job->result.bytes;
    size_t count = 0;
    for (size_t i = 0; i < size; i++) {
        if (weight[i].slot < slots)
            continue;
        const struct cross cross = cross_set_list(&job->search.chosen)[weight[i].slot - slots];
        word[HEADER_WORDS + count] = htole64(pair_key(cross.left, cross.right));
        weight[i].slot = slots + count++;
    }
    word[0] = htole64(slots);
    word[1] = htole64(count);
    const size_t bytes = write_weights(&job->result, HEADER_WORDS + count, inner, weight, size);
    free(weight);
    return bytes;
}

static int run(struct refit_job *base, saew_progress *progress, void *context, const void **result,
               size_t *size, saew_error *error)
{
    struct job *job = (struct job *)base;
    const int code = job->inner->run(job->inner, progress, context, result, size, error);
    if (code)
        return code;
    *size = encode(job, *result);
    *result = job->result.bytes;
    return *size ? SAEW_OK : error_no_memory(error);
}

static void job_free(struct refit_job *base)
{
    struct job *job = (struct job *)base;
    if (job->inner)
        job->inner->free(job->inner);
    cross_search_free(&job->search);
    block_free(&job->result);
    free(job);
}

static enum slot_use use_of(const saew_model *model, uint32_t slot)
{
    if (cross_set_know(&model->crosses, slot))
        return cross_set_is_fixed(&model->crosses, slot) ? USE_ALONE : USE_NONE;
    return cross_may_have_factor(&model->table, slot, model->limits.name_bytes) ? USE_FACTOR
                                                                                : USE_ALONE;
}

static bool survey_features(const saew_model *model, struct cross_search *search)
{
    const struct map *table = &model->table;
    if (!block_reserve(&search->use, table->count, 1))
        return false;
    uint8_t *use = search->use.bytes;
    for (uint32_t slot = 0; slot < table->count; slot++) {
        use[slot] = use_of(model, slot);
        if (use[slot] != USE_NONE && !cross_key_claim(table, slot, &search->taken))
            return false;
    }
    return true;
}

int cross_refit_take(saew_model *model, size_t memory, struct refit_job **taken, saew_error *error)
{
    struct job *job = calloc(1, sizeof *job);
    if (!job)
        return error_no_memory(error);
    const size_t room = budget_spare_slots(model) + model->crosses.count;
    job->base = (struct refit_job){.run = run, .free = job_free};
    cross_search_init(&job->search, model->table.count, room < MOST_CROSSES ? room : MOST_CROSSES,
                      memory / 2);
    struct row_learner *learner = model->engine.row_learner;
    int code = learner->ops->take_refit(learner, memory / 2, &job->inner, error);
    if (!code && !survey_features(model, &job->search))
        code = error_no_memory(error);
    if (code) {
        job_free(&job->base);
        return code;
    }
    job->inner->widener = &job->search.base;
    *taken = &job->base;
    return SAEW_OK;
}

static uint64_t word_at(const void *bytes, size_t i)
{
    uint64_t word = 0;
    memcpy(&word, (const char *)bytes + i * sizeof word, sizeof word);
    return le64toh(word);
}

static bool is_still_factor(const saew_model *model, uint32_t slot, uint64_t rows_seen)
{
    return slot < model->pending.slots_before && !cross_set_know(&model->crosses, slot) &&
           cross_may_have_factor(&model->table, slot, SIZE_MAX) &&
           !window_evicted(model->engine.row_learner->window, slot, rows_seen + 1);
}

static bool has_other_factors(const struct cross *list, size_t count, struct cross cross)
{
    for (size_t k = 0; k < count; k++)
        if (list[k].slot == cross.slot)
            return pair_key(list[k].left, list[k].right) != pair_key(cross.left, cross.right);
    return false;
}

/* Gives a cross its slot, or MAP_ABSENT if a factor has been evicted since the job was taken, or if
 * its key now means something else. Returns false with no memory. */
static bool place(saew_model *model, struct cross *cross, uint64_t rows_seen)
{
    cross->slot = MAP_ABSENT;
    if (!is_still_factor(model, cross->left, rows_seen) ||
        !is_still_factor(model, cross->right, rows_seen))
        return true;
    struct cross_key key;
    cross_key_make(&key, &model->table, cross->left, cross->right);
    map_find(&model->table, &key.vector, &cross->slot);
    const struct cross_set *crosses = &model->crosses;
    if (cross->slot == MAP_ABSENT)
        return evictor_insist(&model->evictor, &model->table, &key.vector, &cross->slot);
    if (use_of(model, cross->slot) != USE_NONE ||
        has_other_factors(cross_set_list(crosses), crosses->count, *cross) ||
        has_other_factors(model->new_crosses.bytes, model->pending.cross_count, *cross))
        cross->slot = MAP_ABSENT;
    return true;
}

/* Places the crosses that have weights, and moves the weights there. Returns the bytes, or 0. */
static size_t translate(saew_model *model, const void *result, const void *inner)
{
    const struct refit_result header = refit_result_decode(inner);
    const size_t slots = word_at(result, 0);
    struct refit_weight *weight = read_weights(inner);
    bool placed = weight && block_reserve(&model->new_crosses, header.size, sizeof(struct cross));
    size_t size = 0;
    for (size_t i = 0; placed && i < header.size; i++) {
        if (weight[i].slot >= slots) {
            const uint64_t key = word_at(result, HEADER_WORDS + weight[i].slot - slots);
            struct cross cross = {.left = (uint32_t)(key >> 32), .right = (uint32_t)key};
            placed = place(model, &cross, header.rows_seen);
            weight[i].slot = cross.slot;
            if (cross.slot != MAP_ABSENT)
                ((struct cross *)model->new_crosses.bytes)[model->pending.cross_count++] = cross;
        } else if (map_is_vacant(&model->table, (uint32_t)weight[i].slot)) {
            continue; /* a cross may be about to take it */
        }
        if (weight[i].slot != MAP_ABSENT)
            weight[size++] = weight[i];
    }
    const size_t bytes = placed ? write_weights(&model->own_refit, 0, inner, weight, size) : 0;
    free(weight);
    return bytes;
}

int cross_refit_prepare(saew_model *model, const void **result, size_t *size, saew_error *error)
{
    const size_t words = *size / sizeof(uint64_t);
    if (words < HEADER_WORDS || word_at(*result, 0) > model->table.count ||
        word_at(*result, 1) >= words - HEADER_WORDS)
        return error_set(error, SAEW_INVALID, "the refit's result is not valid: its crosses");
    const size_t count = word_at(*result, 1), skipped = (HEADER_WORDS + count) * sizeof(uint64_t);
    const void *inner = (const char *)*result + skipped;
    if (refit_result_check(inner, *size - skipped, 1, &model->settings, word_at(*result, 0) + count,
                           model->counters.step, error))
        return SAEW_INVALID;
    *size = translate(model, *result, inner);
    *result = model->own_refit.bytes;
    struct row_learner *learner = model->engine.row_learner;
    const size_t slots = model->table.count;
    return *size && cross_set_reserve(&model->crosses, model->crosses.count + count, slots) &&
                   learner->ops->reserve(learner, slots, NULL) &&
                   (!model_is_full(model) || window_reserve_evictions(learner->window, slots))
               ? SAEW_OK
               : error_no_memory(error);
}

static void spare(void *crosses, struct sparse weights)
{
    for (size_t i = 0; i < weights.size; i++)
        if (weights.value[i] != 0)
            cross_set_spare(crosses, sparse_slot(weights, i));
}

static void forget_learned(void *context, uint32_t slot)
{
    struct row_learner *learner = context;
    learner->ops->free_slot(learner, slot);
}

void cross_refit_commit(saew_model *model)
{
    struct row_learner *learner = model->engine.row_learner;
    for (size_t k = 0; k < model->pending.cross_count; k++)
        cross_set_add(&model->crosses, ((const struct cross *)model->new_crosses.bytes)[k]);
    model->evictor.pending = (struct admissions){0};
    learner->ops->visit_support(learner, spare, &model->crosses);
    cross_set_retire(&model->crosses, forget_learned, learner);
}
