#include "daemon/service/checkpoint.h"

#include <math.h>

#include "base/error.h"
#include "daemon/base/log.h"
#include "daemon/base/names.h"
#include "daemon/base/units.h"
#include "daemon/service/ops.h"
#include "daemon/service/report.h"

/* The last checkpoint lacks at most 1 / GROWTH_PART as many examples as it has. */
#define GROWTH_PART 8
/* A large estimate is journalled less often than once a second, to keep to this rate. */
#define BYTES_A_SECOND (64 * KIB)
/* Of the largest weight. Another vector path rounds differently, and is still the same learner. */
#define TOLERANCE 1e-6
/* Only the paper's schedules have this layout. They are the same in every release. */
#define UNCHANGED_LEARNER 1

struct estimate {
    saew_vector weights;
    double intercept;
    saew_classes classes;
};

static int estimate_of(saew_model *model, struct estimate *estimate, saew_error *error)
{
    const int code = saew_model_classes(model, &estimate->classes, error);
    return code ? code
                : saew_model_estimate(model, &estimate->weights, &estimate->intercept, error);
}

static bool takes_gradients(const saew_model *model)
{
    struct model_status status;
    model_status(model, &status);
    return strcmp(status.input, "gradients") == 0;
}

void checkpoint_take(struct service *service, struct entry *entry)
{
    const uint64_t step = saew_model_step(entry->model);
    struct estimate estimate;
    if (!service->hooks.journal || step == entry->checkpoint.step ||
        model_is_learning(entry->model) || !takes_gradients(entry->model) ||
        estimate_of(entry->model, &estimate, NULL))
        return;
    struct wire_writer record = {0};
    wire_begin(&record);
    wire_put_string(&record, "op", "checkpoint");
    wire_put_string(&record, "model", entry->name);
    wire_put_integer(&record, "version", saew_model_version(entry->model));
    wire_put_real(&record, "intercept", estimate.intercept);
    if (estimate.classes.count)
        wire_put_classes(&record, &estimate.classes, WIRE_F64);
    report_vector(&record, &estimate.weights, WIRE_F64);
    saew_error error;
    if (!wire_end(&record, &error) &&
        !service->hooks.journal(service->hooks.store, record.buffer.data, record.buffer.size,
                                NO_STAMP, &error))
        entry->checkpoint.step = step;
    entry->checkpoint.due_at = service->now + record.buffer.size / BYTES_A_SECOND;
    wire_writer_destroy(&record);
}

void checkpoint_notice_gradient(struct service *service, struct entry *entry)
{
    if (saew_model_step(entry->model) - entry->checkpoint.step >
        entry->checkpoint.step / GROWTH_PART)
        checkpoint_take(service, entry);
}

void checkpoint_notice_time(struct service *service, struct entry *entry)
{
    if (service->now >= entry->checkpoint.due_at)
        checkpoint_take(service, entry);
}

static void set_adrift(struct entry *entry, const char *source)
{
    if (!entry->checkpoint.adrift)
        log_print(LOG_WARNING,
                  "%s: the journal's gradients were taken at another learner's points, so the "
                  "model goes on from the last estimate in the %s",
                  entry->name, source);
    entry->checkpoint.adrift = true;
}

int checkpoint_vet_gradient(struct request *request)
{
    struct entry *entry = request->entry;
    const uint64_t then = request->sender.stamp.learner, now = model_learner(entry->model);
    if (then && then != now) {
        set_adrift(entry, "journal");
    } else if (!then && now != UNCHANGED_LEARNER) {
        if (!request->service->config->discard_old_gradients)
            return error_set(
                request->error, SAEW_CONFLICT,
                "only the release before 0.4 that journalled the gradients of '%s' can learn them. "
                "Start it on this directory and stop it cleanly, then start this release. Or lose "
                "what they taught, with --discard-old-gradients",
                entry->name);
        set_adrift(entry, "snapshot");
    }
    if (entry->checkpoint.adrift)
        model_count_only(entry->model);
    return SAEW_OK;
}

void checkpoints_reset(struct service *service)
{
    for (size_t i = 0; i < service->models.count; i++) {
        struct entry *entry = service->models.entries[i];
        entry->checkpoint.step = saew_model_step(entry->model);
        entry->checkpoint.adrift = false;
    }
}

static bool same_features(const saew_vector *one, const saew_vector *other)
{
    if (one->size != other->size || (one->size && !one->name != !other->name))
        return false;
    for (size_t i = 0; i < one->size; i++)
        if (one->name ? compare_names(&one->name[i], &other->name[i]) != 0
                      : one->index[i] != other->index[i])
            return false;
    return true;
}

static bool are_close(const double *one, const double *other, size_t size)
{
    double largest = 0, gap = 0;
    for (size_t i = 0; i < size; i++) {
        largest = fmax(largest, fabs(one[i]));
        gap = fmax(gap, fabs(one[i] - other[i]));
    }
    return gap <= TOLERANCE * largest;
}

static bool agree(const struct estimate *one, const struct estimate *other)
{
    return same_features(&one->weights, &other->weights) &&
           one->classes.count == other->classes.count &&
           are_close(one->weights.value, other->weights.value, one->weights.size) &&
           are_close(&one->intercept, &other->intercept, 1) &&
           are_close(one->classes.intercept, other->classes.intercept, one->classes.count);
}

int handle_checkpoint(struct request *request)
{
    struct wire_reader *reader = &request->service->reader;
    saew_model *model = request->entry->model;
    struct estimate then = {0}, now;
    uint64_t version = 0;
    int code = request_optional_integer(request, FIELD_VERSION, &version);
    /* It may be of gradients whose commit had failed. */
    if (code || version != saew_model_version(model))
        return code;
    code = request_optional_real(request, FIELD_INTERCEPT, &then.intercept);
    if (!code && request->fields.at[FIELD_CLASSES])
        code = wire_read_classes(reader, &request->map, &then.classes, request->error);
    if (!code)
        code = wire_read_vector(reader, &request->map, &then.weights, request->error);
    if (code || (code = estimate_of(model, &now, request->error)))
        return code;
    if (agree(&then, &now))
        return SAEW_OK;
    set_adrift(request->entry, "journal");
    return model_restart(model, &then.weights, then.intercept, &then.classes, request->error);
}
