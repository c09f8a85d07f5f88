#include "daemon/service/budget.h"

#include "base/error.h"
#include "daemon/base/log.h"

/* A model may grow to this share of what the others leave, so that the next one finds room too. */
#define SHARE (2.0 / 3)

static size_t entry_memory(const struct entry *entry)
{
    return sizeof *entry + model_memory(entry->model) + entry->producers.memory;
}

static size_t entry_footprint(const struct entry *entry)
{
    return sizeof *entry + model_footprint(entry->model) + entry->producers.memory;
}

static void recount(struct registry *models, struct entry *entry)
{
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
    if (service->models.memory > service->config->max_memory) {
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
           service->models.memory + bytes <= service->config->max_memory;
}

/* It goes by footprints, so that the same requests meet the same budgets. Should the models really
 * hold more than the whole budget, none may grow. */
static size_t share_for(const struct service *service, const struct entry *entry)
{
    const size_t others = service->models.footprint - (entry ? entry->footprint : 0);
    const size_t whole = service->config->max_memory;
    return others < whole && service->models.memory <= whole
               ? (size_t)(SHARE * (double)(whole - others))
               : 0;
}

struct model_limits budget_limits(struct request *request)
{
    struct model_limits limits = MODEL_NO_LIMITS;
    const struct config *config = request->service->config;
    if (!request_is_replay(request)) {
        request->sender.stamp.memory = share_for(request->service, request->entry);
        limits.name_bytes = config->max_name;
        limits.coordinates = config->max_coordinates;
        limits.work = config->max_work;
    }
    limits.memory = request->sender.stamp.memory;
    return limits;
}

static int admit(struct request *request, const struct entry *entry, const struct entry *replaced)
{
    const struct service *service = request->service;
    if (request_is_replay(request))
        return SAEW_OK;
    if (!replaced && service->models.count >= service->config->max_models)
        return error_set(request->error, SAEW_LIMIT, "there are %zu models already (max-models)",
                         service->models.count);
    const size_t freed = replaced ? replaced->memory : 0;
    const bool is_no_larger = replaced && entry_footprint(entry) <= replaced->footprint;
    if (!is_no_larger &&
        (entry_footprint(entry) > share_for(service, replaced) ||
         (entry_memory(entry) > freed && !budget_has_room(request, entry_memory(entry) - freed))))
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
    int code = admit(request, entry, replaced);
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
