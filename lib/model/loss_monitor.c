#include "model/loss_monitor.h"

#include <math.h>
#include <stdlib.h>

enum {
    BLOCK_EXAMPLES = 64,
    BLOCK_EVENTS = 4,
    LONGEST_BLOCK = 1 << 14,
    RECENT_BLOCKS = 16,
    BLOCKS_PER_THRESHOLD = 16, /* sorting them after each would slow learning */
};

static const double HIGH_QUANTILE = 0.9;
static const double SPREADS = 3;
static const double LEAST_RISE = 0.25;

/* An estimate is worse than the constant if it loses this share more, by so many standard errors.
 * One that has fitted pure noise as well as can be is within both. */
static const double LEAST_EXCESS = 0.05;
static const double CLEAR_EXCESS = 2;

static const struct loss_sums *block_at(const struct loss_monitor *monitor, uint64_t number)
{
    return &monitor->block[number % MONITOR_BLOCKS];
}

static uint64_t first_kept(const struct loss_monitor *monitor)
{
    return monitor->blocks < MONITOR_BLOCKS ? 0 : monitor->blocks - MONITOR_BLOCKS;
}

/* The first of the blocks that were recent when `end` had been closed. */
static uint64_t first_recent(uint64_t end)
{
    return end / 2 < RECENT_BLOCKS ? end / 2 : end - RECENT_BLOCKS;
}

static void add(struct loss_sums *sums, const struct loss_sums *more)
{
    sums->weight += more->weight;
    sums->predictions += more->predictions;
    sums->estimate += more->estimate;
    sums->constant += more->constant;
}

static struct loss_sums sum_blocks(const struct loss_monitor *monitor, uint64_t first, uint64_t end)
{
    struct loss_sums sums = {0};
    for (uint64_t number = first; number < end; number++)
        add(&sums, block_at(monitor, number));
    return sums;
}

static double mean_loss(const struct loss_sums *sums)
{
    return sums->predictions / sums->weight;
}

static int compare(const void *left, const void *right)
{
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

static void update_threshold(struct loss_monitor *monitor)
{
    double sorted[MONITOR_BLOCKS];
    const size_t count = monitor->blocks - first_kept(monitor);
    for (size_t i = 0; i < count; i++)
        sorted[i] = mean_loss(&monitor->block[i]);
    qsort(sorted, count, sizeof *sorted, compare);
    const double median = sorted[count / 2];
    const double high = sorted[(size_t)(HIGH_QUANTILE * (double)count)];
    monitor->threshold = median + fmax(SPREADS * (high - median), LEAST_RISE * fabs(median));
}

static bool is_worse(const struct loss_monitor *monitor)
{
    int above = 0;
    for (uint64_t back = 1; back <= 3; back++)
        above += mean_loss(block_at(monitor, monitor->blocks - back)) > monitor->threshold;
    return above >= 2;
}

void monitor_add(struct loss_monitor *monitor, struct loss_sums sums, uint64_t examples,
                 double rarity)
{
    add(&monitor->open, &sums);
    monitor->examples += examples;
    if (monitor->examples < BLOCK_EXAMPLES ||
        (monitor->examples < LONGEST_BLOCK && (double)monitor->examples < BLOCK_EVENTS * rarity))
        return;
    monitor->block[monitor->blocks++ % MONITOR_BLOCKS] = monitor->open;
    monitor->open = (struct loss_sums){0};
    monitor->examples = 0;
    const bool worse = monitor->blocks > BLOCKS_PER_THRESHOLD && is_worse(monitor);
    monitor->setbacks += worse && !monitor->worse;
    monitor->worse = worse;
    if (monitor->blocks % BLOCKS_PER_THRESHOLD == 0)
        update_threshold(monitor);
}

void monitor_replace_estimate(struct loss_monitor *monitor)
{
    monitor->estimate_since = monitor->blocks + 1;
}

struct model_losses monitor_losses_since(const struct loss_monitor *monitor, uint64_t first)
{
    const uint64_t end = monitor->blocks;
    const bool recent = first >= end;
    first = recent ? first_recent(end) : first < first_kept(monitor) ? first_kept(monitor) : first;
    struct loss_sums sums = sum_blocks(monitor, first, end);
    if (recent)
        add(&sums, &monitor->open);
    return sums.weight > 0
               ? (struct model_losses){mean_loss(&sums), sums.constant / sums.weight, end}
               : (struct model_losses){NAN, NAN, end};
}

static double baseline(const struct loss_monitor *monitor)
{
    if (monitor->blocks < RECENT_BLOCKS)
        return NAN;
    double recent[MONITOR_BLOCKS];
    size_t count = 0;
    for (uint64_t end = monitor->blocks;
         end >= RECENT_BLOCKS / 2 && first_recent(end) >= first_kept(monitor); end--) {
        const struct loss_sums sums = sum_blocks(monitor, first_recent(end), end);
        recent[count++] = mean_loss(&sums);
    }
    qsort(recent, count, sizeof *recent, compare);
    return recent[count / 2];
}

/* A paired test on the recent blocks. No single one can pass it, however wild. */
static bool is_worse_than_constant(const struct loss_monitor *monitor)
{
    double constant = 0, excess = 0, squares = 0;
    for (uint64_t number = first_recent(monitor->blocks); number < monitor->blocks; number++) {
        const struct loss_sums *block = block_at(monitor, number);
        if (number < monitor->estimate_since)
            continue;
        constant += block->constant;
        excess += block->estimate - block->constant;
        squares += pow(block->estimate - block->constant, 2);
    }
    return constant > 0 && excess > LEAST_EXCESS * constant &&
           excess > CLEAR_EXCESS * sqrt(squares);
}

void monitor_describe(const struct loss_monitor *monitor, struct model_status *status)
{
    const struct model_losses recent = monitor_losses_since(monitor, monitor->blocks);
    status->recent_loss = recent.loss;
    status->constant_loss = recent.constant_loss;
    status->baseline_loss = baseline(monitor);
    status->setbacks = monitor->setbacks;
    status->worse_than_constant = is_worse_than_constant(monitor);
}

static void transfer_sums(struct loss_sums *sums, struct archive *archive)
{
    archive_f64(archive, &sums->weight, 1);
    archive_f64(archive, &sums->predictions, 1);
    archive_f64(archive, &sums->estimate, 1);
    archive_f64(archive, &sums->constant, 1);
}

void monitor_transfer(struct loss_monitor *monitor, struct archive *archive)
{
    transfer_sums(&monitor->open, archive);
    archive_u64(archive, &monitor->examples, 1);
    archive_u64(archive, &monitor->blocks, 1);
    for (size_t i = 0; i < monitor->blocks - first_kept(monitor); i++)
        transfer_sums(&monitor->block[i], archive);
    archive_u64(archive, &monitor->estimate_since, 1);
    archive_f64(archive, &monitor->threshold, 1);
    archive_flag(archive, &monitor->worse);
    archive_u64(archive, &monitor->setbacks, 1);
}
