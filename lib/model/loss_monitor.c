#include "model/loss_monitor.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_EXAMPLES = 64,
    BLOCKS_PER_BASELINE = 16, /* sorting them after each would slow learning */
};

static const double HIGH_QUANTILE = 0.9;
static const double SPREADS = 3;
static const double LEAST_RISE = 0.25;

static int compare(const void *left, const void *right)
{
    const double a = *(const double *)left;
    const double b = *(const double *)right;
    return (a > b) - (a < b);
}

static void update_baseline(struct loss_monitor *monitor)
{
    const size_t count = monitor->blocks < MONITOR_BLOCKS ? monitor->blocks : MONITOR_BLOCKS;
    double sorted[MONITOR_BLOCKS];
    memcpy(sorted, monitor->block, sizeof sorted);
    qsort(sorted, count, sizeof *sorted, compare);
    const double median = sorted[count / 2];
    const double high = sorted[(size_t)(HIGH_QUANTILE * (double)count)];
    monitor->baseline = median;
    monitor->threshold = median + fmax(SPREADS * (high - median), LEAST_RISE * fabs(median));
}

static bool is_worse(const struct loss_monitor *monitor)
{
    int above = 0;
    for (uint64_t back = 1; back <= 3; back++)
        above += monitor->block[(monitor->blocks - back) % MONITOR_BLOCKS] > monitor->threshold;
    return above >= 2;
}

void monitor_add(struct loss_monitor *monitor, double loss_sum, double weight, uint64_t examples)
{
    monitor->sum += loss_sum;
    monitor->weight += weight;
    monitor->examples += examples;
    if (monitor->examples < BLOCK_EXAMPLES)
        return;
    monitor->block[monitor->blocks++ % MONITOR_BLOCKS] = monitor->sum / monitor->weight;
    monitor->sum = monitor->weight = 0;
    monitor->examples = 0;
    const bool worse = monitor->blocks > BLOCKS_PER_BASELINE && is_worse(monitor);
    monitor->setbacks += worse && !monitor->worse;
    monitor->worse = worse;
    if (monitor->blocks % BLOCKS_PER_BASELINE == 0)
        update_baseline(monitor);
}

double monitor_baseline(const struct loss_monitor *monitor)
{
    return monitor->blocks >= BLOCKS_PER_BASELINE ? monitor->baseline : NAN;
}

void monitor_transfer(struct loss_monitor *monitor, struct archive *archive)
{
    archive_f64(archive, &monitor->sum, 1);
    archive_f64(archive, &monitor->weight, 1);
    archive_u64(archive, &monitor->examples, 1);
    archive_u64(archive, &monitor->blocks, 1);
    archive_f64(archive, monitor->block,
                monitor->blocks < MONITOR_BLOCKS ? monitor->blocks : MONITOR_BLOCKS);
    archive_f64(archive, &monitor->baseline, 1);
    archive_f64(archive, &monitor->threshold, 1);
    archive_flag(archive, &monitor->worse);
    archive_u64(archive, &monitor->setbacks, 1);
}
