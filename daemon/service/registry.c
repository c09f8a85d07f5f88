#include "daemon/service/registry.h"

#include <ctype.h>
#include <stdlib.h>

#include "daemon/base/names.h"

bool is_model_name(saew_name name)
{
    for (size_t i = 0; i < name.length; i++) {
        const unsigned char c = (unsigned char)name.text[i];
        if (!isalnum(c) && (i == 0 || (c != '_' && c != '.' && c != '-')))
            return false;
    }
    return name.length > 0 && name.length <= LONGEST_MODEL_NAME;
}

static int compare_to_entry(saew_name name, const struct entry *entry)
{
    const saew_name other = name_of(entry->name);
    return compare_names(&name, &other);
}

/* The number of models whose names sort before `name`, or equal it. */
static size_t upper_bound(const struct registry *models, saew_name name)
{
    size_t low = 0;
    for (size_t high = models->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (compare_to_entry(name, models->entries[middle]) < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

struct entry *registry_find(const struct registry *models, saew_name name)
{
    const size_t end = upper_bound(models, name);
    struct entry *entry = end > 0 ? models->entries[end - 1] : NULL;
    return entry && compare_to_entry(name, entry) == 0 ? entry : NULL;
}

struct entry *registry_next(const struct registry *models, saew_name name)
{
    const size_t end = upper_bound(models, name);
    return end < models->count ? models->entries[end] : NULL;
}

struct entry *entry_new(saew_model *model)
{
    struct entry *entry = calloc(1, sizeof *entry);
    if (!entry) {
        saew_model_free(model);
        return NULL;
    }
    entry->model = model;
    entry->sampled_step = saew_model_step(model);
    producers_init(&entry->producers);
    return entry;
}

bool registry_reserve(struct registry *models)
{
    struct entry **entries =
        reallocarray(models->entries, models->count + 1, sizeof(struct entry *));
    models->entries = entries ? entries : models->entries;
    return entries != NULL;
}

void registry_add(struct registry *models, saew_name name, struct entry *entry)
{
    const size_t place = upper_bound(models, name);
    memcpy(entry->name, name.text, name.length);
    registry_touch(models, entry);
    memmove(&models->entries[place + 1], &models->entries[place],
            (models->count++ - place) * sizeof(struct entry *));
    models->entries[place] = entry;
}

void registry_remove(struct registry *models, struct entry *entry)
{
    const size_t end = upper_bound(models, name_of(entry->name));
    memmove(&models->entries[end - 1], &models->entries[end],
            (models->count-- - end) * sizeof(struct entry *));
    models->memory -= entry->memory;
    models->footprint -= entry->footprint;
}

void entry_free(struct entry *entry)
{
    saew_model_free(entry->model);
    producers_destroy(&entry->producers);
    free(entry->history);
    free(entry);
}

void registry_note_drop(struct registry *models, struct entry *entry)
{
    struct entry **last = &models->dropped;
    while (*last)
        last = &(*last)->next_dropped;
    *last = entry;
}

void registry_clear(struct registry *models)
{
    for (size_t i = 0; i < models->count; i++)
        entry_free(models->entries[i]);
    while (models->dropped) {
        struct entry *entry = models->dropped;
        models->dropped = entry->next_dropped;
        entry_free(entry);
    }
    free(models->entries);
    *models = (struct registry){0};
}
