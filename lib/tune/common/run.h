/* What one tuning spends: its memory, which is freed all at once, and its work, which is counted in
 * multiply-adds so that a budget cuts it at the same place on every machine. */
#ifndef SAEW_TUNE_COMMON_RUN_H
#define SAEW_TUNE_COMMON_RUN_H

#include "base/map.h"
#include "loss/loss.h"
#include "tune/common/tune.h"

struct run {
    const struct tune_settings *settings;
    struct loss loss;
    saew_error *error;
    int code; /* the first failure, after which nothing more is allocated or solved */
    struct run_block *blocks;
    struct run_map *maps;
    double bytes;
    double work, budget, next_report;
    double fraction_done, best_loss;
    uint64_t random;
};

struct run run_begin(const struct tune_settings *settings, saew_error *error);

/* Frees the run's memory, and returns its code. */
int run_end(struct run *run);

/* Zeroed memory, or NULL once the run has failed: test the last of several, or run->code. */
void *run_allocate(struct run *run, size_t count, size_t size);

static inline double *run_doubles(struct run *run, size_t count)
{
    return run_allocate(run, count, sizeof(double));
}

/* An empty map that ends with the run, or NULL. Adding gives MAP_ABSENT once the run has failed. */
struct map *run_map(struct run *run);
uint32_t run_map_add(struct run *run, struct map *map, uint64_t key);
bool run_map_add_all(struct run *run, struct map *map, const saew_vector *keys, uint32_t *slot);

/* Counts work, and now and then gives the caller the chance to cancel. */
void run_spend(struct run *run, double work);

/* Tells the caller of a validation loss. Neither the fraction nor the best loss ever goes back. */
void run_report(struct run *run, double fraction_done, double validation_loss);

static inline bool run_may_go_on(const struct run *run)
{
    return run->code == SAEW_OK && run->work < run->budget;
}

/* Leaves at least a quarter of the budget for a last piece of work, even if all was spent. */
void run_extend(struct run *run);

/* A seeded random number from 0 up to, but not including, 1. */
double run_uniform(struct run *run);
void run_shuffle(struct run *run, uint32_t *items, size_t count);

#endif
