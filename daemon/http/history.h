/* Each model's short history, for the live page's curves. It has a sample for each of the last
 * 300 seconds in which the model learned, and is freed with the model's entry. */
#ifndef SAEWD_HTTP_HISTORY_H
#define SAEWD_HTTP_HISTORY_H

#include <stdio.h>
#include <uv.h>

#include "daemon/service/registry.h"

/* Visits the models once a second, whether or not anyone is watching. */
struct sampler {
    uv_timer_t timer;
    const struct registry *models;
    size_t next;
};

/* What the models have learned until now is left out. Closing `timer` stops the sampler. */
void sampler_start(struct sampler *sampler, uv_loop_t *loop, const struct registry *models);

/* Takes a sample if the model has learned since the last, and there is memory for it. `now` is
 * as uv_hrtime counts. */
void history_update(struct entry *entry, uint64_t now);

/* Writes a JSON array of [seconds ago, step, loss, radius, support, baseline, constant's loss,
 * setbacks], from the oldest. The two losses are of the rows since the sample before. */
void history_write(const struct history *history, uint64_t now, FILE *out);

#endif
