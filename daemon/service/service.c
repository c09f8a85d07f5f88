/* The set of models. */
#include "daemon/service/service.h"

#include <stdlib.h>

#include "base/error.h"
#include "daemon/base/names.h"
#include "daemon/base/units.h"

#define FIRST_CAPACITY 16
/* What a model's window takes for a row, and for each of its values. */
#define KEPT_ROW_BYTES 32
#define KEPT_VALUE_BYTES 12
/* A full window gives back what it takes, in steps. So with the budget spent, its model may still
 * swell by one part in this many, and by its scratch space. */
#define LEEWAY_PART 8
#define LEEWAY_BYTES MIB

int service_init(struct service *service, const struct config *config, saew_error *error)
{
    *service = (struct service){
        .config = config, .publish_endpoint = config->publish, .storage.mode = "none"};
    return wire_reader_init(&service->reader) ? SAEW_OK : error_no_memory(error);
}

void entry_free(struct entry *entry)
{
    saew_model_free(entry->model);
    producers_destroy(&entry->producers);
    free(entry);
}

void service_clear(struct service *service)
{
    while (service->model_count > 0)
        entry_free(service->models[--service->model_count]);
    while (service->dropped) {
        struct entry *entry = service->dropped;
        service->dropped = entry->next_dropped;
        entry_free(entry);
    }
    service->next_version = 0;
    service->memory = 0;
}

void service_destroy(struct service *service)
{
    service_clear(service);
    free(service->models);
    wire_reader_destroy(&service->reader);
}

static bool is_letter_or_digit(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9');
}

bool is_model_name(saew_name name)
{
    if (name.length == 0 || name.length > LONGEST_MODEL_NAME || !is_letter_or_digit(name.text[0]))
        return false;
    for (size_t i = 1; i < name.length; i++) {
        const char c = name.text[i];
        if (!is_letter_or_digit(c) && c != '_' && c != '.' && c != '-')
            return false;
    }
    return true;
}

/* Where the name is, or would go. */
static size_t position_of(const struct service *service, saew_name name, bool *found)
{
    size_t low = 0;
    size_t high = service->model_count;
    *found = false;
    while (low < high) {
        const size_t middle = low + (high - low) / 2;
        const saew_name there = name_of(service->models[middle]->name);
        const int order = compare_names(&name, &there);
        if (order == 0) {
            *found = true;
            return middle;
        }
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

struct entry *service_find(const struct service *service, saew_name name)
{
    bool found = false;
    const size_t position = position_of(service, name, &found);
    return found ? service->models[position] : NULL;
}

static bool make_room(struct service *service)
{
    if (service->model_count < service->model_capacity)
        return true;
    const size_t capacity = service->model_capacity ? 2 * service->model_capacity : FIRST_CAPACITY;
    struct entry **models = reallocarray(service->models, capacity, sizeof(struct entry *));
    if (!models)
        return false;
    service->models = models;
    service->model_capacity = capacity;
    return true;
}

struct entry *service_add(struct service *service, saew_name name, saew_model *model)
{
    struct entry *entry = make_room(service) ? calloc(1, sizeof *entry) : NULL;
    if (!entry) {
        saew_model_free(model);
        return NULL;
    }
    memcpy(entry->name, name.text, name.length);
    entry->model = model;
    producers_init(&entry->producers);
    service_touch(service, entry);

    bool found = false;
    const size_t position = position_of(service, name, &found);
    memmove(&service->models[position + 1], &service->models[position],
            (service->model_count++ - position) * sizeof(struct entry *));
    service->models[position] = entry;
    service_count_memory(service, entry);
    return entry;
}

void service_remove(struct service *service, struct entry *entry)
{
    bool found = false;
    const size_t position = position_of(service, name_of(entry->name), &found);
    memmove(&service->models[position], &service->models[position + 1],
            (--service->model_count - position) * sizeof(struct entry *));
    service->memory -= entry->memory;
}

static void recount(struct service *service, struct entry *entry)
{
    const size_t memory = sizeof *entry + model_memory(entry->model) + entry->producers.memory;
    service->memory += memory - entry->memory;
    entry->memory = memory;
}

void service_count_memory(struct service *service, struct entry *entry)
{
    recount(service, entry);
    if (service->memory > service->config->max_memory) {
        model_free_scratch(entry->model);
        recount(service, entry);
    }
}

void service_trim(struct service *service)
{
    if (service->memory < service->config->max_memory / 2)
        return;
    for (size_t i = 0; i < service->model_count; i++) {
        model_free_scratch(service->models[i]->model);
        recount(service, service->models[i]);
    }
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

int service_admit_rows(const struct service *service, struct entry *entry, const saew_matrix *x,
                       enum role role, saew_error *error)
{
    const size_t bytes = x->rows * KEPT_ROW_BYTES + x->entries.size * KEPT_VALUE_BYTES;
    if (role == ROLE_REPLAY || service->memory + bytes <= service->config->max_memory)
        entry->granted = entry->memory;
    else if (!can_take_rows_in_place(entry, bytes))
        return error_set(error, SAEW_LIMIT,
                         "x: keeping these rows would pass the memory budget (max-memory); "
                         "a model with a smaller window takes less");
    return SAEW_OK;
}
