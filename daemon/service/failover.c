/* The ops follow and promote, which daemon/replication/ carries out, and the daemon's own leap. */
#include "base/error.h"
#include "daemon/service/checkpoint.h"
#include "daemon/service/ops.h"

static int check_whole_store(struct request *request, const char *op)
{
    if (request->sender.scope)
        return error_set(request->error, SAEW_DENIED,
                         "%s is about every model, and this key is limited to some", op);
    if (!request->service->hooks.follow)
        return error_set(request->error, SAEW_STORAGE,
                         "%s needs a journal, and saewd runs with --in-memory", op);
    return SAEW_OK;
}

int handle_follow(struct request *request)
{
    const struct storage_hooks *hooks = &request->service->hooks;
    const int code = check_whole_store(request, "follow");
    return code ? code
                : hooks->follow(hooks->replication, request->fields.at[FIELD_STANDBY],
                                request->sender.connection, request->error);
}

int handle_promote(struct request *request)
{
    const struct service *service = request->service;
    int code = check_whole_store(request, "promote");
    if (code)
        return code;
    if (service->replication.duty != DUTY_PRIMARY && !service->replication.is_pending)
        request_log(request, "began a promotion");
    code = service->hooks.promote(service->hooks.replication, request->error);
    if (!code)
        wire_put_integer(request->reply, "position", service->replication.position);
    return code;
}

/* A new term's first record. The daemon before may have handed out versions that this one never
 * reached, and all lie below `version`, so every model goes on from there. A gradient on its way
 * still counts if this daemon knows its point, and is otherwise ignored. */
int handle_leap(struct request *request)
{
    struct service *service = request->service;
    struct registry *models = &service->models;
    uint64_t least = 0;
    if (request_optional_integer(request, FIELD_VERSION, &least))
        return SAEW_INVALID;
    if (!request_is_replay(request) &&
        service->hooks.journal(service->hooks.store, request->bytes, request->size,
                               request->sender.stamp, request->error))
        return request->error->code;
    for (size_t i = 0; i < models->count; i++) {
        struct entry *entry = models->entries[i];
        const struct version_range before = {entry_first_version(entry),
                                             saew_model_version(entry->model) + 1};
        if (!model_renumber(entry->model, least > before.end ? least : before.end, NULL))
            entry->before_leap = before;
        registry_touch(models, entry);
    }
    if (least > models->next_version)
        models->next_version = least;
    checkpoints_reset(service);
    return SAEW_OK;
}
