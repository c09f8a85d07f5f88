#include "daemon/service/state.h"

#include "base/error.h"
#include "common/store/model_file.h"
#include "daemon/base/names.h"
#include "daemon/service/budget.h"

struct sink {
    saew_write *write;
    void *context;
};

struct source {
    saew_read *read;
    void *context;
    uint64_t format;
};

static bool put_number(struct sink sink, uint64_t number)
{
    return sink.write(sink.context, &number, sizeof number) == 0;
}

static bool put_name(struct sink sink, saew_name name)
{
    return put_number(sink, name.length) && sink.write(sink.context, name.text, name.length) == 0;
}

static bool put_producers(struct sink sink, const struct producers *producers)
{
    bool written = put_number(sink, producers->count);
    const struct producer *at = TAILQ_FIRST(&producers->by_age);
    for (; at && written; at = TAILQ_NEXT(at, link))
        written = put_name(sink, at->name) && put_number(sink, at->last_seq) &&
                  put_number(sink, at->step) && put_number(sink, at->last_time) &&
                  put_number(sink, at->key) && put_number(sink, at->replaced_seq) &&
                  put_number(sink, at->replaced_step) && put_number(sink, at->lasting) &&
                  put_number(sink, at->gap_start) && put_number(sink, at->gap_size);
    return written;
}

bool state_save_entry(const struct entry *entry, saew_write *write, void *context)
{
    return saew_model_save(entry->model, write, context, NULL) == SAEW_OK &&
           put_producers((struct sink){write, context}, &entry->producers) &&
           write(context, &entry->input, sizeof entry->input) == 0 &&
           write(context, &entry->before_leap, sizeof entry->before_leap) == 0;
}

static bool put_entry(struct sink sink, const struct entry *entry)
{
    return put_name(sink, name_of(entry->name)) &&
           state_save_entry(entry, sink.write, sink.context);
}

int state_save(const struct service *service, saew_write *write, void *context, saew_error *error)
{
    const struct sink sink = {write, context};
    bool written =
        put_number(sink, service->models.next_version) && put_number(sink, service->models.count);
    for (size_t i = 0; i < service->models.count && written; i++)
        written = put_entry(sink, service->models.entries[i]);
    return written ? SAEW_OK : error_set(error, SAEW_STORAGE, "the state could not be written");
}

static bool get_number(struct source source, uint64_t *number)
{
    return source.read(source.context, number, sizeof *number) == 0;
}

/* Reads a name of 1 to `longest` bytes into `text`. */
static bool get_name(struct source source, char *text, size_t longest, saew_name *name)
{
    uint64_t length = 0;
    if (!get_number(source, &length) || length == 0 || length > longest)
        return false;
    *name = (saew_name){text, length};
    return source.read(source.context, text, length) == 0;
}

static int damaged(const char *what, saew_error *error)
{
    return error_set(error, SAEW_STORAGE, "the %s is damaged", what);
}

static int get_producers(struct source source, struct producers *producers, saew_error *error)
{
    uint64_t count = 0;
    if (!get_number(source, &count))
        return damaged("list of producers", error);
    for (uint64_t i = 0; i < count; i++) {
        char text[LONGEST_PRODUCER_NAME];
        saew_name name;
        if (!get_name(source, text, sizeof text, &name) || producers_find(producers, name))
            return damaged("name of a producer", error);
        struct producer *producer = producers_add(producers, name);
        if (!producer)
            return error_no_memory(error);
        uint64_t *numbers[] = {
            &producer->last_seq, &producer->step,         &producer->last_time,
            &producer->key,      &producer->replaced_seq, &producer->replaced_step,
            &producer->lasting,  &producer->gap_start,    &producer->gap_size};
        producer->lasting = 1; /* formats before 4 do not say which feeds have names */
        for (size_t k = 0; k < producer_numbers(source.format); k++)
            if (!get_number(source, numbers[k]))
                return damaged("list of producers", error);
    }
    return SAEW_OK;
}

int state_load_entry(struct entry **entry, uint64_t format, saew_read *read, void *context,
                     saew_error *error)
{
    saew_model *model = NULL;
    int code = saew_model_load(&model, read, context, error);
    if (code)
        return code;
    *entry = entry_new(model);
    if (!*entry)
        return error_no_memory(error);
    code = get_producers((struct source){read, context, format}, &(*entry)->producers, error);
    if (!code && closing_numbers(format) &&
        (read(context, &(*entry)->input, sizeof(struct input_size)) ||
         read(context, &(*entry)->before_leap, sizeof(struct version_range))))
        code = damaged("end of a model", error);
    if (code)
        entry_free(*entry);
    return code;
}

static int get_entry(struct source source, struct service *service, saew_error *error)
{
    char text[LONGEST_MODEL_NAME];
    saew_name name;
    if (!get_name(source, text, sizeof text, &name) || !is_model_name(name) ||
        registry_find(&service->models, name))
        return damaged("name of a model", error);
    if (!registry_reserve(&service->models))
        return error_no_memory(error);
    struct entry *entry = NULL;
    const int code = state_load_entry(&entry, source.format, source.read, source.context, error);
    if (code)
        return error_wrap(error, code, "model %s", wire_quote(name).text);
    entry->group = service->group; /* a standby may have yet to confirm what the snapshot has */
    registry_add(&service->models, name, entry);
    budget_count(service, entry);
    return code;
}

int state_load(struct service *service, uint64_t format, saew_read *read, void *context,
               saew_error *error)
{
    const struct source source = {read, context, format};
    uint64_t count = 0;
    if (!get_number(source, &service->models.next_version) || !get_number(source, &count))
        return damaged("list of models", error);
    int code = SAEW_OK;
    for (uint64_t i = 0; i < count && !code; i++)
        code = get_entry(source, service, error);
    return code;
}
