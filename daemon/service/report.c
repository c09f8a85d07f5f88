/* The ops that describe models: estimate and status. */
#include "daemon/service/report.h"

#include <math.h>

#include "base/error.h"
#include "daemon/base/names.h"
#include "daemon/service/late.h"
#include "daemon/service/ops.h"
#include "daemon/service/scope.h"

void report_vector(struct wire_writer *writer, const saew_vector *vector, enum wire_form form)
{
    if (!vector->name && !vector->index)
        wire_put_integers(writer, "index", NULL, 0, form != WIRE_PLAIN);
    wire_put_vector(writer, vector, form);
}

static void put_if_known(struct wire_writer *writer, const char *key, double value)
{
    if (isfinite(value))
        wire_put_real(writer, key, value);
}

static void put_summary(struct wire_writer *writer, const struct entry *entry,
                        const struct model_status *status)
{
    wire_put_string(writer, "model", entry->name);
    wire_put_integer(writer, "version", status->version);
    wire_put_integer(writer, "step", status->step);
    wire_put_integer(writer, "session", status->session);
    wire_put_real(writer, "radius", status->radius);
    wire_put_string(writer, "loss", loss_name(status->loss.kind));
    if (loss_entry(status->loss)->has_tau)
        wire_put_real(writer, "tau", status->loss.tau);
    if (status->link != LINK_AUTO)
        wire_put_string(writer, "link", link_choice(status->link));
    put_if_known(writer, "recent_loss", status->recent_loss);
}

int report_estimate(struct entry *entry, enum wire_form form, struct wire_writer *writer,
                    saew_error *error)
{
    struct model_status status;
    model_status(entry->model, &status);
    saew_vector weights;
    double intercept = 0;
    saew_classes classes;
    int code = saew_model_classes(entry->model, &classes, error);
    if (!code)
        code = saew_model_estimate(entry->model, &weights, &intercept, error);
    saew_vector factors;
    if (code || (code = saew_model_factors(entry->model, &factors, error)))
        return code;
    put_summary(writer, entry, &status);
    wire_put_real(writer, "intercept", intercept);
    if (loss_entry(status.loss)->many_classes)
        wire_put_classes(writer, &classes, form);
    report_vector(writer, &weights, form);
    if (factors.size) {
        wire_open_map(writer, "factors");
        wire_put_coordinates(writer, &factors, form != WIRE_PLAIN);
        wire_close(writer);
    }
    if (model_schema(entry->model).length)
        wire_put_text(writer, "schema", model_schema(entry->model));
    return SAEW_OK;
}

static int put_detail(struct request *request)
{
    saew_vector weights;
    saew_detail detail;
    const int code =
        saew_model_estimate_with(request->entry->model, &weights, NULL, &detail, request->error);
    if (code)
        return code;
    wire_put_reals(request->reply, "low", detail.low, weights.size, request->form);
    wire_put_reals(request->reply, "high", detail.high, weights.size, request->form);
    wire_put_reals(request->reply, "importance", detail.importance, weights.size, request->form);
    return SAEW_OK;
}

int handle_estimate(struct request *request)
{
    bool detail = false;
    int code = request_optional_bool(request, FIELD_DETAIL, &detail);
    if (!code)
        code = report_estimate(request->entry, request->form, request->reply, request->error);
    return code || !detail ? code : put_detail(request);
}

static void put_staleness(struct wire_writer *writer, const struct model_status *status)
{
    wire_put_integer(writer, "stale", status->stale);
    wire_put_integer(writer, "ignored", status->ignored);
    wire_put_integer(writer, "last_lag", status->last_lag);
    wire_put_real(writer, "mean_lag", status->mean_lag);
    wire_put_integer(writer, "largest_lag", status->largest_lag);
}

static void put_layer(struct wire_writer *writer, const struct entry *entry,
                      const struct model_status *status)
{
    wire_put_bool(writer, "layer", status->layer);
    wire_put_integer(writer, "window", status->window);
    wire_put_integer(writer, "window_rows", status->window_rows);
    wire_put_integer(writer, "refits", status->refits);
    wire_put_bool(writer, "refitting", entry->refit.running || entry->refit.requested);
    if (entry->refit.error.code)
        wire_put_string(writer, "refit_error", entry->refit.error.message);
    wire_open_array(writer, "candidates");
    for (size_t i = 0; i < status->candidate_count; i++) {
        const struct model_candidate *candidate = &status->candidate[i];
        wire_open_map(writer, NULL);
        wire_put_string(writer, "name", candidate->name);
        wire_put_real(writer, "weight", candidate->weight);
        put_if_known(writer, "loss", candidate->loss);
        wire_put_bool(writer, "published", candidate->published);
        wire_close(writer);
    }
    wire_close(writer);
}

static void put_late(struct wire_writer *writer, const struct entry *entry,
                     const struct model_status *status)
{
    if (status->negative_rate < 1)
        wire_put_real(writer, "negative_rate", status->negative_rate);
    wire_put_integer(writer, LATE_COUNT_NAMES[ROWS_WAITING], status->late.of[ROWS_WAITING]);
    if (status->label_wait == 0)
        return;
    wire_put_real(writer, "label_wait", status->label_wait);
    put_if_known(writer, "default_label", status->default_label);
    wire_put_integer(writer, "time", (uint64_t)model_clock(entry->model).now);
    for (int k = ROWS_WAITING + 1; k < LATE_COUNTS; k++)
        wire_put_integer(writer, LATE_COUNT_NAMES[k], status->late.of[k]);
    if (entry->waiting_error.code)
        wire_put_string(writer, "waiting_error", entry->waiting_error.message);
}

static void put_model(struct wire_writer *writer, const struct entry *entry)
{
    struct model_status status;
    model_status(entry->model, &status);
    put_summary(writer, entry, &status);
    wire_put_string(writer, "schedule", status.schedule);
    wire_put_string(writer, "input", status.input);
    wire_put_string(writer, "coordinates", status.coordinates);
    wire_put_bool(writer, "learns_intercept", status.learns_intercept);
    put_if_known(writer, "error_bound", status.error_bound);
    put_if_known(writer, "progressive_loss", status.progressive_loss);
    put_if_known(writer, "baseline_loss", status.baseline_loss);
    put_if_known(writer, "constant_loss", status.constant_loss);
    wire_put_integer(writer, "setbacks", status.setbacks);
    wire_put_integer(writer, "features", status.features);
    if (loss_entry(status.loss)->many_classes)
        wire_put_integer(writer, "class_count", status.classes);
    wire_put_integer(writer, "evicted", status.evicted);
    wire_put_integer(writer, "left_out", status.left_out);
    wire_put_integer(writer, "memory", entry->memory);
    wire_put_integer(writer, "producers", entry->producers.count);
    wire_put_integer(writer, "duplicates", entry->duplicates);
    wire_put_integer(writer, "clipped", status.clipped);
    wire_put_integer(writer, "restarts", status.restarts);
    put_staleness(writer, &status);
    put_layer(writer, entry, &status);
    put_late(writer, entry, &status);
    wire_open_array(writer, "warnings");
    for (size_t i = 0; i < status.warning_count; i++)
        wire_put_string(writer, NULL, status.warning[i]);
    wire_close(writer);
}

static void put_replication(struct wire_writer *writer, const struct service *service)
{
    static const char *const duties[] = {
        [DUTY_PRIMARY] = "primary", [DUTY_STANDBY] = "standby", [DUTY_WAITING] = "waiting"};
    const struct replication_status *status = &service->replication;
    wire_put_string(writer, "duty", duties[status->duty]);
    wire_put_integer(writer, "position", status->position);
    wire_put_integer(writer, "standbys", status->standbys);
    wire_put_integer(writer, "min_standbys", service->config->min_standbys);
    wire_put_real(writer, "standby_lag", status->lag);
    if (status->error.code)
        wire_put_string(writer, "follow_error", status->error.message);
}

static void put_daemon(struct wire_writer *writer, const struct service *service)
{
    wire_put_integer(writer, "protocol", WIRE_PROTOCOL);
    wire_put_string(writer, "release", PACKAGE_VERSION);
    wire_put_string(writer, "kernel", model_kernel_name());
    wire_put_string(writer, "publish", service->publish_endpoint);
    wire_put_integer(writer, "uptime", service->uptime);
    wire_put_integer(writer, "requests", service->counters.requests);
    wire_put_integer(writer, "refused", service->counters.refused);
    wire_put_integer(writer, "dropped_replies", service->counters.dropped_replies);
    wire_put_integer(writer, "published", service->counters.published);
    wire_put_integer(writer, "total_memory", service->models.memory);
    wire_put_integer(writer, "max_memory", service->config->max_memory);
    wire_put_integer(writer, "memory_refusals", service->counters.memory_refusals);
    wire_put_integer(writer, "max_message", config_message_limit(service->config));
    wire_put_string(writer, "storage", service->storage.mode);
    if (service->storage.error.code)
        wire_put_string(writer, "storage_error", service->storage.error.message);
    wire_put_integer(writer, "journal_bytes", service->storage.journal_bytes);
    wire_put_integer(writer, "commits", service->storage.commits);
    wire_put_integer(writer, "snapshots", service->storage.snapshots);
    if (service->storage.snapshot_error.code)
        wire_put_string(writer, "snapshot_error", service->storage.snapshot_error.message);
    put_replication(writer, service);
}

static int put_last_seq(struct request *request)
{
    if (!request->entry)
        return error_set(request->error, SAEW_INVALID, "producer: needs a model");
    saew_name name;
    const int code = request_read_producer(request, &name);
    if (code)
        return code;
    const struct producer *producer = producers_find(&request->entry->producers, name);
    wire_put_integer(request->reply, "last_seq", producer ? producer->last_seq : 0);
    wire_put_integer(request->reply, "producer_step", producer ? producer->step : 0);
    if (producer && producer->gap_size) {
        wire_put_integer(request->reply, "gap_size", producer->gap_size);
        if (producer->gap_start != GAPS_UNKNOWN)
            wire_put_integer(request->reply, "gap_start", producer->gap_start);
    }
    return request_check_owner(request, producer);
}

int handle_ping(struct request *request)
{
    (void)request;
    return SAEW_OK;
}

static void put_set_aside(struct request *request)
{
    const struct set_aside *list = &request->service->set_aside;
    wire_open_array(request->reply, "set_aside");
    for (size_t i = 0; i < list->count; i++)
        if (scope_has(request->sender.scope, name_of(list->names[i])))
            wire_put_string(request->reply, NULL, list->names[i]);
    wire_close(request->reply);
}

int handle_status(struct request *request)
{
    const struct service *service = request->service;
    struct wire_writer *reply = request->reply;
    put_daemon(reply, service);
    if (request->entry) {
        put_model(reply, request->entry);
    } else {
        put_set_aside(request);
        wire_open_array(reply, "models");
        for (size_t i = 0; i < service->models.count; i++) {
            if (!scope_has(request->sender.scope, name_of(service->models.entries[i]->name)))
                continue;
            wire_open_map(reply, NULL);
            put_model(reply, service->models.entries[i]);
            wire_close(reply);
        }
        wire_close(reply);
    }
    return request->fields.at[FIELD_PRODUCER] ? put_last_seq(request) : SAEW_OK;
}
