/* Prometheus's text format. It wants each metric's series together, so the models are all measured
 * first, one a step, and then written out metric by metric. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/base/names.h"
#include "daemon/base/units.h"
#include "daemon/http/body.h"

#define MODEL_METRICS 27

struct metric {
    const char *name; /* a counter's ends in "_total" */
    const char *help;
    double value; /* NAN if there is none */
};

/* A model's name needs no escaping in a label. */
struct measured {
    char name[LONGEST_MODEL_NAME + 1];
    double values[MODEL_METRICS];
};

struct scrape {
    bool measuring;
    struct metric metrics[MODEL_METRICS]; /* for their names and help */
    size_t metric;                        /* and `place` say which series is next */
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
    const struct replication_status *replication = &service->replication;
    const struct metric series[] = {
        {"uptime_seconds", "Time since the daemon was ready.", (double)service->uptime},
        {"models", "Models held.", (double)service->models.count},
        {"models_set_aside", "Models set aside because they crashed the daemon.",
         (double)service->set_aside.count},
        {"requests_total", "Requests answered.", (double)counters->requests},
        {"refused_requests_total", "Requests answered with an error.", (double)counters->refused},
        {"dropped_replies_total", "Replies to clients that had gone or did not read.",
         (double)counters->dropped_replies},
        {"published_estimates_total", "Estimates sent to subscribers.",
         (double)counters->published},
        {"memory_bytes", "Memory held by all models.", (double)service->models.memory},
        {"memory_limit_bytes", "The memory budget.", (double)service->config->max_memory},
        {"memory_refusals_total", "Requests refused for want of memory.",
         (double)counters->memory_refusals},
        {"snapshot_failing", "1 if the last snapshot failed.",
         storage->snapshot_error.code != SAEW_OK},
        {"storage_failing", "1 while storage refuses writes.", storage->error.code != SAEW_OK},
        {"journal_bytes", "Size of the journal since the last snapshot.",
         (double)storage->journal_bytes},
        {"journal_commits_total", "Writes to the journal.", (double)storage->commits},
        {"snapshots_total", "Snapshots taken.", (double)storage->snapshots},
        {"primary", "1 if this daemon is the primary.", replication->duty == DUTY_PRIMARY},
        {"term", "The term of the primary that it is or follows.", (double)replication->term},
        {"journal_position",
         "The number of the last commit, which a standby shares with its primary.",
         (double)replication->position},
        {"standbys", "Standbys that are following.", (double)replication->standbys},
        {"min_standbys", "Standbys that must hold a change.",
         (double)service->config->min_standbys},
        {"standby_lag_seconds", "How far the slowest standby, or this one, is behind the primary.",
         replication->lag},
    };
    write_heading(out, &(struct metric){"info", "The release, vector path and storage mode.", 1});
    fprintf(out, "saewd_info{release=\"%s\",kernel=\"%s\",storage=\"%s\"} 1\n", PACKAGE_VERSION,
            model_kernel_name(), storage->mode);
    for (size_t place = 0; place < COUNT_OF(series); place++) {
        write_heading(out, &series[place]);
        fprintf(out, "saewd_%s %.17g\n", series[place].name, series[place].value);
    }
}

static void measure(struct scrape *scrape, const struct entry *entry)
{
    struct model_status status;
    model_status(entry->model, &status);
    saew_vector weights;
    const bool estimated = saew_model_estimate(entry->model, &weights, NULL, NULL) == SAEW_OK;
    const struct metric series[] = {
        {"model_examples_total", "Examples learned: the model's step.", (double)status.step},
        {"model_session", "The current session, from 0.", (double)status.session},
        {"model_radius", "The radius of the l1 ball being searched.", status.radius},
        {"model_support", "Non-zero weights in the estimate.",
         estimated ? (double)weights.size : NAN},
        {"model_features", "Features held.", (double)status.features},
        {"model_evicted_features_total", "Features shed to keep to the memory budget.",
         (double)status.evicted},
        {"model_left_out_values_total", "Values of features that a full model had not admitted.",
         (double)status.left_out},
        {"model_recent_loss", "Mean loss of recent examples, before learning them.",
         status.recent_loss},
        {"model_progressive_loss", "Mean loss of all examples, before learning them.",
         status.progressive_loss},
        {"model_baseline_loss", "The usual recent loss: its median over some 8,000 examples.",
         status.baseline_loss},
        {"model_constant_loss", "Mean loss of an intercept alone on the recent examples.",
         status.constant_loss},
        {"model_worse_than_constant", "1 while the estimate is clearly worse than a constant.",
         status.worse_than_constant},
        {"model_setbacks_total", "Times that the loss rose far above its baseline.",
         (double)status.setbacks},
        {"model_memory_bytes", "Memory held by the model.", (double)entry->memory},
        {"model_producers", "Producers whose sequence numbers are remembered.",
         (double)entry->producers.count},
        {"model_duplicates_total", "Repeated messages that were not applied again.",
         (double)entry->duplicates},
        {"model_stale_gradients_total", "Gradients that came after their point had moved.",
         (double)status.stale},
        {"model_ignored_gradients_total", "Gradients too old to be given any weight.",
         (double)status.ignored},
        {"model_lag_examples",
         "Examples learned between the last gradient's point and its arrival.",
         (double)status.last_lag},
        {"model_clipped_gradients_total", "Gradients cut down for being far larger than the rest.",
         (double)status.clipped},
        {"model_restarts_total", "Times that drift made the learner drop the past.",
         (double)status.restarts},
        {"model_waiting_rows", "Rows that wait for their labels.",
         (double)status.late.of[ROWS_WAITING]},
        {"model_late_labels_total", "Labels that came after their row's wait had ended.",
         (double)status.late.of[LABELS_LATE]},
        {"model_unknown_labels_total", "Labels whose row never came.",
         (double)status.late.of[LABELS_UNKNOWN]},
        {"model_window_rows", "Rows kept for refitting.", (double)status.window_rows},
        {"model_refits_total", "Refits applied.", (double)status.refits},
        {"model_warnings", "Warnings in the model's status.", (double)status.warning_count},
    };
    _Static_assert(COUNT_OF(series) == MODEL_METRICS, "a scrape has room for each metric");
    struct measured *measured = &scrape->models[scrape->count++];
    for (size_t place = 0; place < MODEL_METRICS; place++) {
        scrape->metrics[place] = series[place];
        measured->values[place] = series[place].value;
    }
    memcpy(measured->name, entry->name, sizeof measured->name);
}

static void measure_next(struct scrape *scrape, const struct service *service, FILE *out)
{
    const char *last = scrape->count ? scrape->models[scrape->count - 1].name : "";
    const struct entry *entry = registry_next(&service->models, name_of(last));
    scrape->measuring = entry && scrape->count < scrape->capacity;
    if (scrape->measuring)
        measure(scrape, entry);
    else
        write_daemon(out, service);
}

static void write_next_series(struct scrape *scrape, FILE *out)
{
    const struct metric *metric = &scrape->metrics[scrape->metric];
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
        write_next_series(scrape, out);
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
