#include "daemon/service/budget.h"

#include "base/error.h"
#include "daemon/base/log.h"
#include "daemon/base/names.h"
#include "daemon/base/units.h"
#include "daemon/service/scope.h"

/* A model may grow to this share of what the others leave, so that the next one finds room too. */
#define SHARE (2.0 / 3)
/* This part of the memory is kept from keys with scopes, so that they cannot block an admin. */
#define UNSCOPED_PART 8
/* The working memory of one learner at most. The models may pass their budget by this much, so that
 * a small one still holds a model. It takes at most 1 / WORKING_PART of that model's share. */
#define SLACK_BYTES (8 * MIB)
#define WORKING_PART 8
/* The scratch for one request's crosses may be half of max-memory, or what a client's usual batch
 * needs with the most crosses. */
#define LEAST_CROSSING_BYTES (128 * MIB)
/* Input is like a model's last if it adds at most this part to the working memory. */
#define USUAL_PART 4
/* A model keeps scratch space for its next request, up to this part of the memory. */
#define KEPT_SCRATCH_PART 64
/* Such a request never waits for scratch memory, so that a large one holds up no usual client. */
#define SMALL_REQUEST_BYTES (128 * KIB)

static size_t less(size_t bytes, size_t taken)
{
    return bytes > taken ? bytes - taken : 0;
}

static size_t working_memory(const struct entry *entry, struct input_size more)
{
    const uint64_t vectors = entry->input.vectors + more.vectors;
    return model_working_memory(entry->model,
                                vectors ? (entry->input.values + more.values) / vectors : 0);
}

static size_t entry_footprint(const struct entry *entry)
{
    return sizeof *entry + entry->producers.memory + model_footprint(entry->model) +
           working_memory(entry, (struct input_size){0});
}

/* Learners do not count the room that they have reserved. Where that is most of a model, the
 * footprint is nearer the truth. */
static size_t entry_memory(const struct entry *entry)
{
    const size_t counted = sizeof *entry + model_memory(entry->model) + entry->producers.memory;
    const size_t footprint = entry_footprint(entry);
    return footprint < 2 * entry->working && footprint > counted ? footprint : counted;
}

static void recount(struct registry *models, struct entry *entry)
{
    entry->working = working_memory(entry, (struct input_size){0});
    const size_t memory = entry_memory(entry);
    models->memory += memory - entry->memory;
    entry->memory = memory;
    const size_t footprint = entry_footprint(entry);
    models->footprint += footprint - entry->footprint;
    entry->footprint = footprint;
}

void budget_count(struct service *service, struct entry *entry)
{
    recount(&service->models, entry);
    if (service->models.memory > service->config->max_memory ||
        entry->memory > entry->footprint + service->config->max_memory / KEPT_SCRATCH_PART) {
        model_free_scratch(entry->model);
        recount(&service->models, entry);
    }
}

void budget_trim(struct service *service)
{
    struct registry *models = &service->models;
    if (models->memory < service->config->max_memory / 2)
        return;
    for (size_t i = 0; i < models->count; i++) {
        model_free_scratch(models->entries[i]->model);
        recount(models, models->entries[i]);
    }
}

bool budget_has_room(const struct request *request, size_t bytes)
{
    const struct service *service = request->service;
    return request_is_replay(request) ||
           service->models.footprint + bytes <= service->config->max_memory;
}

bool budget_has_scratch(const struct service *service, size_t size)
{
    return size <= SMALL_REQUEST_BYTES || !service->task_bytes ||
           service->task_bytes + size <= config_queue_limit(service->config);
}

/* It goes by footprints, so that the same requests meet the same budgets, and no request's scratch
 * counts against another model. */
static size_t left_for(const struct request *request, const struct entry *entry, size_t slack)
{
    const struct service *service = request->service;
    const size_t others = service->models.footprint - (entry ? entry->footprint : 0);
    size_t whole = service->config->max_memory;
    whole -= request->sender.scope ? whole / UNSCOPED_PART : 0;
    return less(whole + slack, others);
}

static size_t share_for(const struct request *request, const struct entry *entry)
{
    return (size_t)(SHARE * (double)left_for(request, entry, 0));
}

int budget_check_crosses(struct request *request, const saew_matrix *x)
{
    const size_t half = request->service->config->max_memory / 2;
    const size_t most = half > LEAST_CROSSING_BYTES ? half : LEAST_CROSSING_BYTES;
    const size_t needed = model_crossing_memory(request->entry->model, x);
    if (needed <= most || request_is_replay(request))
        return SAEW_OK;
    return error_set(request->error, SAEW_LIMIT,
                     "the crosses of %zu rows would pass the " MODEL_BUDGET_WORDS
                     " (max-memory): send at most %zu at a time",
                     x->rows, x->rows / (needed / most + 1));
}

int budget_check_input(struct request *request, struct input_size size)
{
    const struct entry *entry = request->entry;
    const size_t working = working_memory(entry, size);
    /* A model that is past its budget goes on with input like its last, which older formats lack.
     */
    const bool is_usual = working <= entry->working + entry->working / USUAL_PART ||
                          (!entry->input.vectors && saew_model_step(entry->model));
    if (request_is_replay(request) || is_usual ||
        model_footprint(entry->model) + working <= left_for(request, entry, SLACK_BYTES))
        return SAEW_OK;
    return error_set(
        request->error, SAEW_LIMIT,
        "the " MODEL_BUDGET_WORDS " has no room for learners of %zu bytes (max-memory)", working);
}

/* The model's share, less its working memory. A small share is not eaten up by a single learner's.
 */
static size_t room_to_grow(const struct request *request)
{
    const size_t share = share_for(request, request->entry);
    const size_t working = request->entry ? request->entry->working : 0;
    const size_t most = working > SLACK_BYTES ? working : share / WORKING_PART;
    return less(share, working < most ? working : most);
}

struct model_limits budget_limits(struct request *request)
{
    struct model_limits limits = MODEL_NO_LIMITS;
    const struct config *config = request->service->config;
    if (!request_is_replay(request)) {
        request->sender.stamp.memory = room_to_grow(request);
        limits.name_bytes = config->max_name;
        limits.coordinates = config->max_coordinates;
        limits.work = config->max_work;
    }
    limits.memory = request->sender.stamp.memory;
    return limits;
}

/* A key with a scope may have the usual share of the places that the other models leave. */
static int admit_to_scope(const struct request *request)
{
    const struct registry *models = &request->service->models;
    size_t own = 0;
    for (size_t i = 0; i < models->count; i++)
        own += scope_has(request->sender.scope, name_of(models->entries[i]->name));
    const size_t left = request->service->config->max_models - (models->count - own);
    if ((double)own + 1 <= SHARE * (double)left)
        return SAEW_OK;
    return error_set(request->error, SAEW_LIMIT,
                     "this key has %zu models already, which is its share of max-models", own);
}

int budget_admit(struct request *request, const struct entry *entry, saew_name name)
{
    const struct service *service = request->service;
    const struct entry *replaced = registry_find(&service->models, name);
    if (request_is_replay(request))
        return SAEW_OK;
    if (!replaced && service->models.count >= service->config->max_models)
        return error_set(request->error, SAEW_LIMIT, "there are %zu models already (max-models)",
                         service->models.count);
    if (!replaced && request->sender.scope && admit_to_scope(request))
        return SAEW_LIMIT;
    const bool is_no_larger = replaced && entry_footprint(entry) <= replaced->footprint;
    if (!is_no_larger && entry_footprint(entry) > share_for(request, replaced))
        return error_set(request->error, SAEW_LIMIT,
                         "the memory budget has no room for a model of %zu bytes (max-memory)",
                         entry_footprint(entry));
    return SAEW_OK;
}

int budget_install(struct request *request, saew_name name, struct entry *entry)
{
    struct registry *models = &request->service->models;
    struct entry *replaced = registry_find(models, name);
    request->sender.stamp.learner = model_learner(entry->model);
    int code = budget_admit(request, entry, name);
    if (!code)
        code =
            registry_reserve(models) ? request_journal(request) : error_no_memory(request->error);
    if (code) {
        entry_free(entry);
        return code;
    }
    if (replaced) {
        registry_remove(models, replaced);
        entry_free(replaced);
    }
    registry_add(models, name, entry);
    budget_count(request->service, entry);
    return SAEW_OK;
}

int budget_refuse(struct request *request, int code)
{
    request->service->counters.memory_refusals++;
    if (log_due(&request->service->memory_logged_at))
        log_print(LOG_WARNING, "refused a request for '%s': %s", wire_quote(request->model).text,
                  request->error->message);
    return code;
}
