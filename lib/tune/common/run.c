#include "tune/common/run.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/error.h"

/* Some hundredths of a second: the longest that a request to cancel waits. */
static const double WORK_BETWEEN_REPORTS = 2e7;

struct run_block {
    struct run_block *next;
    struct block block;
};

struct run_map {
    struct run_map *next;
    struct map map;
};

struct run run_begin(const struct tune_settings *settings, saew_error *error)
{
    return (struct run){
        .settings = settings,
        .loss = {.kind = settings->loss},
        .error = error,
        .budget = settings->budget > 0 ? settings->budget : INFINITY,
        .best_loss = INFINITY,
    };
}

int run_end(struct run *run)
{
    for (; run->maps; run->maps = run->maps->next)
        map_free(&run->maps->map);
    while (run->blocks) {
        struct run_block *next = run->blocks->next;
        block_free(&run->blocks->block);
        free(run->blocks);
        run->blocks = next;
    }
    return run->code;
}

/* Counts memory against the limit. Returns whether the run can go on. */
static bool take_bytes(struct run *run, double bytes)
{
    const double limit = run->settings->memory > 0 ? run->settings->memory : (double)PTRDIFF_MAX;
    run->bytes += bytes;
    if (!run->code && run->bytes >= limit)
        run->code = error_set(run->error, SAEW_LIMIT,
                              "the data is too large for memory: tuning needs at least %.1f MiB "
                              "and may use %.1f MiB",
                              run->bytes / 0x1p20, limit / 0x1p20);
    return !run->code;
}

void *run_allocate(struct run *run, size_t count, size_t size)
{
    if (!take_bytes(run, (double)count * (double)size))
        return NULL;
    struct run_block *made = calloc(1, sizeof *made);
    if (!made || !block_reserve(&made->block, count * size, 1)) {
        free(made);
        run->code = error_no_memory(run->error);
        return NULL;
    }
    made->next = run->blocks;
    run->blocks = made;
    return made->block.bytes;
}

struct map *run_map(struct run *run)
{
    struct run_map *made = run_allocate(run, 1, sizeof *made);
    if (!made)
        return NULL;
    map_init(&made->map);
    made->next = run->maps;
    run->maps = made;
    return &made->map;
}

bool run_map_add_all(struct run *run, struct map *map, const saew_vector *keys, uint32_t *slot)
{
    const size_t before = map->count;
    if (map_add(map, keys, slot, SIZE_MAX) < keys->size)
        run->code = error_no_memory(run->error);
    return take_bytes(run, (double)(map->count - before) *
                               (MAP_SLOT_BYTES + MAP_SPARSEST * sizeof(uint32_t)));
}

uint32_t run_map_add(struct run *run, struct map *map, uint64_t key)
{
    uint32_t slot = 0;
    return run_map_add_all(run, map, &(saew_vector){.size = 1, .index = &key}, &slot) ? slot
                                                                                      : MAP_ABSENT;
}

void run_spend(struct run *run, double work)
{
    run->work += work;
    if (run->work >= run->next_report)
        run_report(run, 0, INFINITY);
}

void run_report(struct run *run, double fraction_done, double validation_loss)
{
    const struct tune_settings *settings = run->settings;
    run->fraction_done = fmax(run->fraction_done, fraction_done);
    run->best_loss = fmin(run->best_loss, validation_loss);
    run->next_report = run->work + WORK_BETWEEN_REPORTS;
    if (!run->code && settings->progress &&
        settings->progress(settings->context, run->fraction_done, run->best_loss))
        run->code = error_set(run->error, SAEW_CANCELLED, "tuning was cancelled");
}

void run_extend(struct run *run)
{
    run->budget = fmax(run->budget, run->work + run->settings->budget / 4);
}

double run_uniform(struct run *run)
{
    const uint64_t draw = run->random++;
    return (double)(XXH64(&draw, sizeof draw, run->settings->seed) >> 11) * 0x1p-53;
}

void run_shuffle(struct run *run, uint32_t *items, size_t count)
{
    for (size_t left = count; left > 1; left--) {
        const size_t drawn = (size_t)(run_uniform(run) * (double)left);
        const uint32_t item = items[drawn];
        items[drawn] = items[left - 1];
        items[left - 1] = item;
    }
}
