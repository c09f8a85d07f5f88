/* A model's recent losses, kept as sums over blocks of examples.
 *
 * The recent loss is the mean over the last 16 blocks, or over the newer half of a young model's,
 * which leaves its first errors behind. The baseline is the median of what the recent loss was at
 * the end of each kept block but the first few, so the two are alike on a steady stream.
 *
 * Setbacks go by quantiles, so that no single label can raise an alarm or blunt later ones. With m
 * and h the median and the 90th percentile of the kept blocks, a setback begins when the median of
 * the last three is above
 *
 *     m + max(3 (h - m), |m| / 4) */
#ifndef SAEW_MODEL_LOSS_MONITOR_H
#define SAEW_MODEL_LOSS_MONITOR_H

#include "base/archive.h"
#include "saew/status.h"

enum {
    MONITOR_BLOCKS = 128
};

/* Weighted sums of losses. The last two are NAN where they are not known. */
struct loss_sums {
    double weight;
    double predictions, estimate, constant;
};

/* All zeros has seen nothing. */
struct loss_monitor {
    struct loss_sums open;
    uint64_t examples; /* in the open block */
    uint64_t blocks;   /* closed so far */
    struct loss_sums block[MONITOR_BLOCKS];
    uint64_t estimate_since; /* the first block that speaks of the present estimate */
    double threshold;
    bool worse;
    uint64_t setbacks;
};

/* `rarity` is the examples that it takes to see one event. A block waits for a few of them. */
void monitor_add(struct loss_monitor *monitor, struct loss_sums sums, uint64_t examples,
                 double rarity);

/* Another estimate is published, to which the losses so far do no justice. */
void monitor_replace_estimate(struct loss_monitor *monitor);

/* Over the kept blocks from number `first` on. With none, over the recent ones. */
struct model_losses monitor_losses_since(const struct loss_monitor *monitor, uint64_t first);

/* Fills in the recent, baseline and constant's losses, `setbacks` and `worse_than_constant`. */
void monitor_describe(const struct loss_monitor *monitor, struct model_status *status);

void monitor_transfer(struct loss_monitor *monitor, struct archive *archive);

#endif
