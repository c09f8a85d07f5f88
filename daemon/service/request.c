#include "daemon/service/request.h"

#include <stdarg.h>

#include "base/error.h"
#include "daemon/base/log.h"
#include "daemon/base/names.h"
#include "daemon/service/scope.h"

#define FIELD_KEY(name, key) {.text = (key), .length = sizeof(key) - 1},
static const saew_name field_names[FIELDS] = {EACH_FIELD(FIELD_KEY)};

static enum field field_of(const msgpack_object *key)
{
    if (key->type != MSGPACK_OBJECT_STR)
        return FIELDS;
    const msgpack_object_str text = key->via.str;
    enum field field = 0;
    for (; field < FIELDS; field++) {
        const saew_name name = field_names[field];
        if (name.length == text.size && name.text[0] == text.ptr[0] &&
            memcmp(name.text, text.ptr, text.size) == 0)
            break;
    }
    return field;
}

void fields_collect(struct fields *fields, const msgpack_object *map)
{
    *fields = (struct fields){0};
    for (uint32_t i = 0; i < map->via.map.size; i++) {
        const msgpack_object_kv *pair = &map->via.map.ptr[i];
        const enum field field = field_of(&pair->key);
        if (field == FIELDS) {
            fields->unknown = fields->unknown ? fields->unknown : &pair->key;
        } else if (fields->at[field]) {
            fields->repeated = fields->repeated ? fields->repeated : field_names[field].text;
        } else {
            fields->at[field] = &pair->val;
            fields->present |= (field_set)1 << field;
        }
    }
}

int fields_check(const struct fields *fields, field_set allowed, saew_error *error)
{
    if (fields->repeated)
        return error_set(error, SAEW_INVALID, "%s: is given twice", fields->repeated);
    const field_set misplaced = fields->present & ~allowed;
    if (!misplaced && !fields->unknown)
        return SAEW_OK;
    saew_name name = {0};
    if (misplaced)
        name = field_names[__builtin_ctzll(misplaced)];
    else if (wire_read_text(fields->unknown, "a field's name", &name, error))
        return SAEW_INVALID;
    return error_set(error, SAEW_INVALID, "%s: there is no such field here", wire_quote(name).text);
}

int request_read_map(struct request *request, enum field field, field_set allowed,
                     struct fields *fields)
{
    const msgpack_object *map = request->fields.at[field];
    const char *name = field_names[field].text;
    *fields = (struct fields){0};
    if (!map || map->type != MSGPACK_OBJECT_MAP)
        return error_set(request->error, SAEW_INVALID, "%s: %s", name,
                         map ? "must be a map" : "is missing");
    fields_collect(fields, map);
    const int code = fields_check(fields, allowed, request->error);
    return code ? error_wrap(request->error, code, "%s", name) : SAEW_OK;
}

int request_optional_bool(struct request *request, enum field field, bool *value)
{
    const msgpack_object *object = request->fields.at[field];
    return object ? wire_read_bool(object, field_names[field].text, value, request->error)
                  : SAEW_OK;
}

int request_optional_integer(struct request *request, enum field field, uint64_t *value)
{
    const msgpack_object *object = request->fields.at[field];
    return object ? wire_read_integer(object, field_names[field].text, value, request->error)
                  : SAEW_OK;
}

int request_optional_real(struct request *request, enum field field, double *value)
{
    const msgpack_object *object = request->fields.at[field];
    return object ? wire_read_real(object, field_names[field].text, value, request->error)
                  : SAEW_OK;
}

int request_read_producer(struct request *request, saew_name *name)
{
    if (wire_read_text(request->fields.at[FIELD_PRODUCER], "producer", name, request->error))
        return SAEW_INVALID;
    if (name->length > LONGEST_PRODUCER_NAME)
        return error_set(request->error, SAEW_LIMIT, "producer: is longer than %d bytes",
                         LONGEST_PRODUCER_NAME);
    if (name->length == 0)
        return error_set(request->error, SAEW_INVALID, "producer: is empty");
    return SAEW_OK;
}

int request_check_owner(struct request *request, const struct producer *producer)
{
    const uint64_t key = request->sender.stamp.key;
    if (!producer || !producer->key || !key || producer->key == key)
        return SAEW_OK;
    return error_set(request->error, SAEW_DENIED, "producer: '%s' belongs to another key",
                     wire_quote(producer->name).text);
}

int request_read_model(struct request *request, enum field field, saew_name *name)
{
    const char *key = field_names[field].text;
    if (wire_read_text(request->fields.at[field], key, name, request->error))
        return SAEW_INVALID;
    if (!is_model_name(*name))
        return error_set(request->error, SAEW_INVALID,
                         "%s: '%s' does not match [A-Za-z0-9][A-Za-z0-9_.-]{0,63}", key,
                         wire_quote(*name).text);
    if (!scope_has(request->sender.scope, *name))
        return error_set(request->error, SAEW_DENIED, "%s: this key may use only %s, and not '%s'",
                         key, wire_quote(name_of(request->sender.scope)).text,
                         wire_quote(*name).text);
    if (set_aside_has(&request->service->set_aside, *name))
        return error_set(request->error, SAEW_CONFLICT,
                         "%s: '%s' is set aside, because a request to it crashed the daemon; its "
                         "data is under " SET_ASIDE_FOLDER " in the state directory",
                         key, wire_quote(*name).text);
    return SAEW_OK;
}

void request_log(const struct request *request, const char *format, ...)
{
    if (request->sender.origin != FROM_CLIENT)
        return;
    char deed[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(deed, sizeof deed, format, arguments);
    va_end(arguments);
    log_print(LOG_INFO, "%s, by %s", deed,
              request->sender.label ? request->sender.label : "a client with no key");
}

uint64_t request_first_version(struct request *request, uint64_t fresh)
{
    struct stamp *stamp = &request->sender.stamp;
    if (!request_is_replay(request) || !stamp->learner)
        stamp->version = fresh;
    return stamp->version;
}

int request_check_duty(struct request *request)
{
    const struct service *service = request->service;
    if (request_is_replay(request) || service_takes_changes(service))
        return SAEW_OK;
    if (service->replication.duty == DUTY_PRIMARY)
        return error_set(request->error, SAEW_UNCONFIRMED,
                         "%zu standbys are following, and a change needs %ju (min-standbys)",
                         service->replication.standbys, (uintmax_t)service->config->min_standbys);
    if (service->replication.is_pending)
        return error_set(request->error, SAEW_UNCONFIRMED,
                         "this daemon is about to be the primary");
    return error_set(request->error, SAEW_STANDBY, "this daemon %s; use the primary",
                     service->replication.duty == DUTY_STANDBY
                         ? "is a standby, and only answers reads"
                     : service->config->follow ? "is a standby that has yet to join its primary"
                                               : "is no longer the primary");
}

int request_journal(struct request *request)
{
    const struct storage_hooks *hooks = &request->service->hooks;
    int code = request_check_duty(request);
    if (!code && hooks->journal && !request_is_replay(request))
        code = hooks->journal(hooks->store, request->bytes, request->size, request->sender.stamp,
                              request->error);
    request->applied = code == SAEW_OK;
    return code;
}

int request_check_class_values(const struct request *request, size_t values, const char *what)
{
    const size_t classes = model_class_count(request->entry->model);
    if (values * classes <= config_message_limit(request->service->config) / sizeof(double))
        return SAEW_OK;
    return error_set(
        request->error, SAEW_LIMIT,
        "%zu %s for each of %zu classes do not fit in a message (max-message): ask for fewer",
        values, what, classes);
}

int request_commit(struct request *request)
{
    const int code = request_journal(request);
    if (code) {
        model_abandon(request->entry->model);
        return code;
    }
    model_commit_slice(request->entry->model, request->prediction);
    registry_touch(&request->service->models, request->entry);
    return SAEW_OK;
}

bool request_learn_slice(struct request *request)
{
    saew_model *model = request->entry->model;
    return !model_is_learning(model) || model_commit_slice(model, request->prediction);
}
