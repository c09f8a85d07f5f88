#include "daemon/service/budget.h"

#include "base/error.h"
#include "daemon/base/log.h"
#include "daemon/base/units.h"

/* What a model's window takes for a row, and for each of its values. */
#define KEPT_ROW_BYTES 32
#define KEPT_VALUE_BYTES 12
/* With the budget spent, a model whose window is full may hold up to
 * granted + granted / LEEWAY_PART + LEEWAY_BYTES. The window frees old rows in steps, not one for
 * each new row, and learning needs scratch space. */
#define LEEWAY_PART 8
#define LEEWAY_BYTES MIB

static size_t entry_memory(const struct entry *entry)
{
    return sizeof *entry + model_memory(entry->model) + entry->producers.memory;
}

static void recount(struct registry *models, struct entry *entry)
{
    const size_t memory = entry_memory(entry);
    models->memory += memory - entry->memory;
    entry->memory = memory;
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

struct model_limits budget_limits(const struct request *request)
{
    if (request_is_replay(request))
        return MODEL_NO_LIMITS;
    const struct config *config = request->service->config;
    const size_t held = request->entry ? model_memory(request->entry->model) : 0;
    const size_t used = request->service->models.memory;
    return (struct model_limits){
        .name_bytes = config->max_name,
        .coordinates = config->max_coordinates,
        .work = config->max_work,
        .memory = held + (used < config->max_memory ? config->max_memory - used : 0),
    };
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
    if (entry_memory(entry) > freed && !budget_has_room(request, entry_memory(entry) - freed))
        return error_set(request->error, SAEW_LIMIT,
                         "the memory budget has no room for a model of %zu bytes (max-memory)",
                         entry_memory(entry));
    return SAEW_OK;
}

int budget_install(struct request *request, saew_name name, struct entry *entry)
{
    struct registry *models = &request->service->models;
    struct entry *replaced = registry_find(models, name);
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
    entry->granted = entry->memory;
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

static bool can_take_rows_in_place(const struct entry *entry, size_t bytes)
{
    struct model_status status;
    model_status(entry->model, &status);
    const bool is_full = status.step > status.window_rows;
    if (!status.layer || (is_full && status.window_rows == 0))
        return true; /* it keeps none */
    const size_t leeway = entry->granted / LEEWAY_PART + LEEWAY_BYTES;
    return is_full && entry->memory + bytes <= entry->granted + leeway;
}

int budget_admit_rows(struct request *request, const saew_matrix *x)
{
    const size_t bytes = x->rows * KEPT_ROW_BYTES + x->entries.size * KEPT_VALUE_BYTES;
    if (budget_has_room(request, bytes))
        request->entry->granted = request->entry->memory;
    else if (!can_take_rows_in_place(request->entry, bytes))
        return error_set(request->error, SAEW_LIMIT,
                         "x: keeping these rows would pass the memory budget (max-memory); "
                         "a model with a smaller window takes less");
    return SAEW_OK;
}
