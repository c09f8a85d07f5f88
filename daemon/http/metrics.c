/* Prometheus's text format. It wants each metric's samples together, so the models are all measured
 * first, one a piece, and then written out metric by metric. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/base/names.h"
#include "daemon/http/body.h"

struct metric {
    const char *name; /* a counter's ends in "_total" */
    const char *help;
};

enum model_metric {
    EXAMPLES,
    SESSION,
    RADIUS,
    SUPPORT,
    FEATURES,
    RECENT_LOSS,
    PROGRESSIVE_LOSS,
    MEMORY,
    PRODUCERS,
    DUPLICATES,
    STALE,
    IGNORED,
    LAG,
    CLIPPED,
    RESTARTS,
    WINDOW,
    REFITS,
    WARNINGS,
    MODEL_METRICS,
};

static const struct metric model_metrics[MODEL_METRICS] = {
    [EXAMPLES] = {"model_examples_total", "Examples learned: the model's step."},
    [SESSION] = {"model_session", "The current session, from 0."},
    [RADIUS] = {"model_radius", "The radius of the l1 ball being searched."},
    [SUPPORT] = {"model_support", "Non-zero weights in the estimate."},
    [FEATURES] = {"model_features", "Features seen."},
    [RECENT_LOSS] = {"model_recent_loss", "Mean loss of recent examples, before learning them."},
    [PROGRESSIVE_LOSS] = {"model_progressive_loss",
                          "Mean loss of all examples, before learning them."},
    [MEMORY] = {"model_memory_bytes", "Memory held by the model."},
    [PRODUCERS] = {"model_producers", "Producers whose sequence numbers are remembered."},
    [DUPLICATES] = {"model_duplicates_total", "Repeated messages that were not applied again."},
    [STALE] = {"model_stale_gradients_total", "Gradients that came after their point had moved."},
    [IGNORED] = {"model_ignored_gradients_total", "Gradients too old to be given any weight."},
    [LAG] = {"model_lag_examples",
             "Examples learned between the last gradient's point and its arrival."},
    [CLIPPED] = {"model_clipped_gradients_total",
                 "Gradients cut down for being far larger than the rest."},
    [RESTARTS] = {"model_restarts_total", "Times that drift made the learner drop the past."},
    [WINDOW] = {"model_window_rows", "Rows kept for refitting."},
    [REFITS] = {"model_refits_total", "Refits applied."},
    [WARNINGS] = {"model_warnings", "Warnings in the model's status."},
};

/* A model's name needs no escaping in a label. */
struct measured {
    char name[LONGEST_MODEL_NAME + 1];
    double values[MODEL_METRICS]; /* NAN where there is none */
};

struct scrape {
    bool measuring;
    size_t metric; /* and `place` say which sample is next */
    size_t place;
    size_t count;
    size_t capacity;
    struct measured models[];
};

static void write_heading(FILE *out, const struct metric *metric)
{
    fprintf(out, "# HELP saewd_%s %s\n# TYPE saewd_%s %s\n", metric->name, metric->help,
            metric->name, strstr(metric->name, "_total") ? "counter" : "gauge");
}

static void write_daemon(FILE *out, const struct service *service)
{
    const struct counters *counters = &service->counters;
    const struct storage_status *storage = &service->storage;
    const struct {
        struct metric metric;
        uint64_t value;
    } samples[] = {
        {{"uptime_seconds", "Time since the daemon was ready."}, service->uptime},
        {{"models", "Models held."}, service->models.count},
        {{"requests_total", "Requests answered."}, counters->requests},
        {{"refused_requests_total", "Requests answered with an error."}, counters->refused},
        {{"dropped_replies_total", "Replies to clients that had gone or did not read."},
         counters->dropped_replies},
        {{"published_estimates_total", "Estimates sent to subscribers."}, counters->published},
        {{"memory_bytes", "Memory held by all models."}, service->models.memory},
        {{"memory_limit_bytes", "The memory budget."}, service->config->max_memory},
        {{"storage_failing", "1 while storage refuses writes."}, storage->error.code != SAEW_OK},
        {{"journal_bytes", "Size of the journal since the last snapshot."}, storage->journal_bytes},
        {{"journal_commits_total", "Writes to the journal."}, storage->commits},
        {{"snapshots_total", "Snapshots taken."}, storage->snapshots},
    };
    write_heading(out, &(struct metric){"info", "The release, vector path and storage mode."});
    fprintf(out, "saewd_info{release=\"%s\",kernel=\"%s\",storage=\"%s\"} 1\n", PACKAGE_VERSION,
            model_kernel_name(), storage->mode);
    for (size_t place = 0; place < sizeof samples / sizeof *samples; place++) {
        write_heading(out, &samples[place].metric);
        fprintf(out, "saewd_%s %ju\n", samples[place].metric.name, (uintmax_t)samples[place].value);
    }
}

static void measure(const struct entry *entry, struct measured *measured)
{
    struct model_status status;
    model_status(entry->model, &status);
    saew_vector weights;
    const bool estimated = saew_model_estimate(entry->model, &weights, NULL, NULL) == SAEW_OK;
    *measured = (struct measured){.values = {
                                      [EXAMPLES] = (double)status.step,
                                      [SESSION] = (double)status.session,
                                      [RADIUS] = status.radius,
                                      [SUPPORT] = estimated ? (double)weights.size : NAN,
                                      [FEATURES] = (double)status.features,
                                      [RECENT_LOSS] = status.recent_loss,
                                      [PROGRESSIVE_LOSS] = status.progressive_loss,
                                      [MEMORY] = (double)entry->memory,
                                      [PRODUCERS] = (double)entry->producers.count,
                                      [DUPLICATES] = (double)entry->duplicates,
                                      [STALE] = (double)status.stale,
                                      [IGNORED] = (double)status.ignored,
                                      [LAG] = (double)status.last_lag,
                                      [CLIPPED] = (double)status.clipped,
                                      [RESTARTS] = (double)status.restarts,
                                      [WINDOW] = (double)status.window_rows,
                                      [REFITS] = (double)status.refits,
                                      [WARNINGS] = (double)status.warning_count,
                                  }};
    memcpy(measured->name, entry->name, sizeof measured->name);
}

static void measure_next(struct scrape *scrape, const struct service *service, FILE *out)
{
    const char *last = scrape->count ? scrape->models[scrape->count - 1].name : "";
    const struct entry *entry = registry_next(&service->models, name_of(last));
    scrape->measuring = entry && scrape->count < scrape->capacity;
    if (scrape->measuring)
        measure(entry, &scrape->models[scrape->count++]);
    else
        write_daemon(out, service);
}

static void write_next_sample(struct scrape *scrape, FILE *out)
{
    const struct metric *metric = &model_metrics[scrape->metric];
    const struct measured *model = &scrape->models[scrape->place];
    if (scrape->place == 0)
        write_heading(out, metric);
    if (isfinite(model->values[scrape->metric]))
        fprintf(out, "saewd_%s{model=\"%s\"} %.17g\n", metric->name, model->name,
                model->values[scrape->metric]);
    if (++scrape->place == scrape->count) {
        scrape->place = 0;
        scrape->metric++;
    }
}

static enum progress step_scrape(void *state, const struct service *service, FILE *out)
{
    struct scrape *scrape = state;
    if (scrape->measuring)
        measure_next(scrape, service, out);
    else if (scrape->count && scrape->metric < MODEL_METRICS)
        write_next_sample(scrape, out);
    else
        return BODY_DONE;
    return BODY_GOES_ON;
}

struct MHD_Response *metrics_body(const struct site *site)
{
    const size_t capacity = site->service->models.count;
    struct scrape *scrape = malloc(sizeof *scrape + capacity * sizeof *scrape->models);
    if (scrape)
        *scrape = (struct scrape){.measuring = true, .capacity = capacity};
    return body_new(site, step_scrape, scrape);
}
