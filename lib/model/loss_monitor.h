/* Tells when a model has got worse, from the mean losses of blocks of examples. It takes only
 * quantiles of them, so that no single label can raise an alarm or blunt later ones.
 *
 * With m and h the median and the 90th percentile of the kept blocks, a setback begins when the
 * median of the last three is above
 *
 *     m + max(3 (h - m), |m| / 4) */
#ifndef SAEW_MODEL_LOSS_MONITOR_H
#define SAEW_MODEL_LOSS_MONITOR_H

#include "base/archive.h"

enum {
    MONITOR_BLOCKS = 128
};

/* All zeros has seen nothing. */
struct loss_monitor {
    double sum, weight; /* of the open block */
    uint64_t examples;
    uint64_t blocks; /* closed so far */
    double block[MONITOR_BLOCKS];
    double baseline, threshold;
    bool worse;
    uint64_t setbacks;
};

void monitor_add(struct loss_monitor *monitor, double loss_sum, double weight, uint64_t examples);

/* m, or NAN while there are too few blocks. */
double monitor_baseline(const struct loss_monitor *monitor);

void monitor_transfer(struct loss_monitor *monitor, struct archive *archive);

#endif
