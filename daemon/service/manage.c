/* The ops that look after models: drop, forget, tune and backup, and the daemon's own refit. */
#include "base/error.h"
#include "daemon/service/ops.h"

int handle_drop(struct request *request)
{
    struct registry *models = &request->service->models;
    struct entry *entry = request->entry;
    const int code = request_journal(request);
    if (code)
        return code;
    request_log(request, "dropped %s", entry->name);
    const uint64_t version = saew_model_version(entry->model);
    if (version >= models->next_version)
        models->next_version = version + 1;
    registry_remove(models, entry);
    request->entry = NULL;
    entry->group = request->service->group;
    if (request->sender.origin == FROM_JOURNAL)
        entry_free(entry);
    else
        registry_note_drop(models, entry);
    return SAEW_OK;
}

int handle_forget(struct request *request)
{
    saew_name name;
    int code = request_read_producer(request, &name);
    if (code)
        return code;
    struct producer *producer = producers_find(&request->entry->producers, name);
    if (!producer)
        return SAEW_OK;
    code = request_check_owner(request, producer);
    if (!code)
        code = request_journal(request);
    if (!code)
        producers_remove(&request->entry->producers, producer);
    return code;
}

int handle_tune(struct request *request)
{
    struct entry *entry = request->entry;
    bool if_useful = false;
    if (request_optional_bool(request, FIELD_IF_USEFUL, &if_useful))
        return SAEW_INVALID;
    /* Taking a job is cheap, and says why there is nothing to refit. */
    struct refit_job *job = NULL;
    const int code = model_refit_take(entry->model, config_refit_limit(request->service->config),
                                      &job, request->error);
    if (code)
        return code;
    refit_job_free(job);
    entry->refit.requested |= !if_useful || model_refit_pays(entry->model, true);
    struct model_status status;
    model_status(entry->model, &status);
    wire_put_integer(request->reply, "refits", status.refits);
    return SAEW_OK;
}

int handle_refit(struct request *request)
{
    const msgpack_object *result = request->fields.at[FIELD_RESULT];
    if (!result || result->type != MSGPACK_OBJECT_BIN)
        return error_set(request->error, SAEW_INVALID, "result: must be binary data");
    const int code = model_prepare_refit(request->entry->model, result->via.bin.ptr,
                                         result->via.bin.size, request->error);
    /* After an upgrade, a refit of the earlier release may no longer fit. The next replaces it. */
    if (code && code != SAEW_NO_MEMORY && request_is_replay(request))
        return SAEW_OK;
    return code ? code : request_commit(request);
}

int handle_backup(struct request *request)
{
    const struct storage_hooks *hooks = &request->service->hooks;
    const msgpack_object *const *at = request->fields.at;
    uint64_t id = 0;
    uint64_t offset = 0;
    if ((at[FIELD_BACKUP] || at[FIELD_OFFSET]) &&
        (wire_read_integer(at[FIELD_BACKUP], "backup", &id, request->error) ||
         request_optional_integer(request, FIELD_OFFSET, &offset)))
        return SAEW_INVALID;
    if (request->sender.scope)
        return error_set(request->error, SAEW_DENIED,
                         "a backup holds every model, and this key is limited to some: use save");
    if (!hooks->backup)
        return error_set(request->error, SAEW_STORAGE,
                         "there is nothing to back up: saewd runs with --in-memory");
    if (request->service->replication.duty == DUTY_WAITING)
        return request_check_duty(request);
    if (id == 0)
        request_log(request, "began a backup");
    return hooks->backup(hooks->compactor, id, offset, request->reply, request->error);
}
