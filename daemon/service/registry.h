/* The daemon's models, by name. */
#ifndef SAEWD_SERVICE_REGISTRY_H
#define SAEWD_SERVICE_REGISTRY_H

#include "daemon/service/producers.h"
#include "daemon/service/warnings.h"
#include "model/host.h"

#define LONGEST_MODEL_NAME 64

/* Rows or gradients, and the values in them. */
struct input_size {
    uint64_t vectors, values;
};

/* The versions from `start` to before `end`. */
struct version_range {
    uint64_t start, end;
};

/* A model under its name. Only a request that keeps it busy may keep a pointer to it from one
 * turn of the loop to the next. */
struct entry {
    char name[LONGEST_MODEL_NAME + 1];
    saew_model *model;
    struct producers producers;
    struct input_size input;          /* so far */
    struct version_range before_leap; /* what its first steps were numbered: see handle_leap() */

    /* The rest is not stored. Times are the loop's, in milliseconds. */
    size_t memory, footprint; /* as counted in the registry's totals */
    size_t working;           /* of its learners, in the footprint */
    struct warnings warnings;
    bool held; /* by a request that saves or replaces it, so nothing else may change it */
    uint64_t duplicates;
    uint64_t group; /* of its last change */
    struct {
        bool changed; /* since it was published */
        bool wanted;  /* by a new subscriber */
        uint64_t sent_at;
        uint64_t held_until; /* groups below this must be confirmed before its last one leaves */
        size_t size;         /* bytes, the last time */
        uint64_t took;       /* nanoseconds, the last time */
    } publish;
    struct {
        bool requested, running;
        bool ready; /* its result waits for a long request to end, and goes before the next */
        uint64_t ended_at, step; /* of the last one, and the model's step when it was taken */
        saew_error error;        /* of the last one */
        uint64_t fed_at;         /* Unix seconds of the latest examples since then, or 0 */
    } refit;
    struct {
        uint64_t step, due_at; /* of the last one; Unix seconds of the next */
        bool adrift;           /* a replay has found that the gradients were another learner's */
    } checkpoint;
    saew_error waiting_error; /* why the rows that are due could not be learned */
    struct history *history;  /* the live page's: one allocation, or NULL */
    uint64_t sampled_step;    /* up to which the history has taken note */
    struct entry *next_dropped;
};

/* All zeros is an empty registry. */
struct registry {
    struct entry **entries; /* sorted by name */
    size_t count;
    uint64_t next_version; /* above every version of every dropped model */
    struct entry *dropped; /* models whose last estimate is still to be published, oldest first */
    size_t memory, footprint; /* of the entries: see budget.h */
    bool changed;             /* an entry's `publish.changed` was set; the publisher clears it */
};

static inline bool entry_is_busy(const struct entry *entry)
{
    return entry->held || model_is_learning(entry->model);
}

static inline uint64_t entry_first_version(const struct entry *entry)
{
    return saew_model_version(entry->model) - saew_model_step(entry->model);
}

/* The present number of the point that was handed out under `version`. */
static inline uint64_t entry_point_version(const struct entry *entry, uint64_t version)
{
    const struct version_range before = entry->before_leap;
    return version >= before.start && version < before.end
               ? version - before.start + entry_first_version(entry)
               : version;
}

bool is_model_name(saew_name name);
struct entry *registry_find(const struct registry *models, saew_name name);

/* The first model whose name sorts after `name`, or NULL. */
struct entry *registry_next(const struct registry *models, saew_name name);

/* The entry owns `model`, which is freed if there is no memory. */
struct entry *entry_new(saew_model *model);

/* Makes room for one more entry, or returns false. */
bool registry_reserve(struct registry *models);

/* Takes the entry. The name must be valid and new, and room must have been reserved. */
void registry_add(struct registry *models, saew_name name, struct entry *entry);

/* The caller then owns the entry. */
void registry_remove(struct registry *models, struct entry *entry);
void entry_free(struct entry *entry);

/* Leaves a removed entry for the publisher, which sends its last estimate and frees it. */
void registry_note_drop(struct registry *models, struct entry *entry);

/* Frees all models, and leaves the registry empty. */
void registry_clear(struct registry *models);

/* Notes that an entry has something new to publish. */
static inline void registry_touch(struct registry *models, struct entry *entry)
{
    models->changed |= !entry->publish.changed;
    entry->publish.changed = true;
}

#endif
