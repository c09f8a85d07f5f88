#include "daemon/http/history.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

#include "daemon/base/units.h"

enum {
    KEPT_SAMPLES = 300,
    INTERVAL_MS = 1000,
    TURN_MS = 2,
    /* Counting the support takes an estimate. So that many or large models cost the loop 2% at
     * most, the sampler rests this many times as long as it worked, and samples grow sparser. */
    REST_FACTOR = 49,
};

struct sample {
    uint64_t time;
    uint64_t step;
    struct model_losses losses; /* of the rows since the sample before */
    double baseline_loss, radius;
    size_t support;
    uint64_t setbacks;
};

struct history {
    size_t count; /* of all samples so far; the ring keeps the last */
    struct sample ring[KEPT_SAMPLES];
};

static const struct sample *latest(const struct history *history)
{
    return history->count ? &history->ring[(history->count - 1) % KEPT_SAMPLES] : NULL;
}

/* It takes the place of one from the same second. */
static void add_sample(struct history *history, const saew_model *model, uint64_t now,
                       size_t support)
{
    if (history->count && latest(history)->time / SECOND == now / SECOND)
        history->count--;
    const struct sample *before = latest(history);
    struct model_status status;
    model_status(model, &status);
    const struct sample sample = {
        .time = now,
        .step = status.step,
        .losses = model_losses_since(model, before ? before->losses.mark : UINT64_MAX),
        .baseline_loss = status.baseline_loss,
        .radius = status.radius,
        .support = support,
        .setbacks = status.setbacks};
    history->ring[history->count++ % KEPT_SAMPLES] = sample;
}

static bool has_learned(const struct entry *entry)
{
    return saew_model_step(entry->model) != entry->sampled_step;
}

void history_update(struct entry *entry, uint64_t now)
{
    if (!has_learned(entry))
        return;
    if (!entry->history)
        entry->history = calloc(1, sizeof *entry->history);
    saew_vector weights;
    if (!entry->history || saew_model_estimate(entry->model, &weights, NULL, NULL))
        return;
    add_sample(entry->history, entry->model, now, weights.size);
    entry->sampled_step = saew_model_step(entry->model);
}

static void write_real(double value, FILE *out)
{
    if (isfinite(value))
        fprintf(out, "%.4g,", value);
    else
        fputs("null,", out);
}

void history_write(const struct history *history, uint64_t now, FILE *out)
{
    const size_t end = history ? history->count : 0;
    const size_t first = end > KEPT_SAMPLES ? end - KEPT_SAMPLES : 0;
    fputc('[', out);
    for (size_t number = first; number < end; number++) {
        const struct sample *sample = &history->ring[number % KEPT_SAMPLES];
        fprintf(out, "%s[%.2f,%ju,", number == first ? "" : ",",
                (double)(now - sample->time) / SECOND, (uintmax_t)sample->step);
        write_real(sample->losses.loss, out);
        write_real(sample->radius, out);
        fprintf(out, "%zu,", sample->support);
        write_real(sample->baseline_loss, out);
        write_real(sample->losses.constant_loss, out);
        fprintf(out, "%ju]", (uintmax_t)sample->setbacks);
    }
    fputc(']', out);
}

/* Unlike the clock's time, it leaves out what a busy machine gave to other processes. */
static uint64_t processor_time(void)
{
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static void take_turn(uv_timer_t *timer)
{
    struct sampler *sampler = timer->data;
    const uint64_t start = processor_time();
    uint64_t worked = 0;
    while (sampler->next < sampler->models->count && worked < TURN_MS * MILLISECOND) {
        struct entry *entry = sampler->models->entries[sampler->next++];
        if (has_learned(entry)) {
            history_update(entry, uv_hrtime());
            worked = processor_time() - start;
        }
    }
    uint64_t rest = worked * REST_FACTOR / MILLISECOND;
    if (sampler->next >= sampler->models->count) {
        sampler->next = 0;
        rest = rest > INTERVAL_MS ? rest : INTERVAL_MS;
    }
    uv_timer_start(timer, take_turn, rest, 0);
}

void sampler_start(struct sampler *sampler, uv_loop_t *loop, const struct registry *models)
{
    for (size_t place = 0; place < models->count; place++)
        models->entries[place]->sampled_step = saew_model_step(models->entries[place]->model);
    sampler->models = models;
    uv_timer_init(loop, &sampler->timer);
    sampler->timer.data = sampler;
    uv_timer_start(&sampler->timer, take_turn, INTERVAL_MS, 0);
}
