#include "daemon/service/dispatch.h"

#include <stdlib.h>

#include "base/error.h"
#include "daemon/base/names.h"
#include "daemon/base/units.h"
#include "daemon/service/budget.h"
#include "daemon/service/ops.h"

#define EVERY_OP (WITH(OP) | WITH(ID) | WITH(PACKED))
#define COORDINATES (WITH(INDEX) | WITH(NAME))
#define SEQUENCED (WITH(PRODUCER) | WITH(SEQ) | WITH(AFTER) | WITH(LASTING) | WITH(REFILL))
/* The model knows its options, and refuses the ones that it does not. */
#define ANY_FIELD (~(field_set)0)

/* Longer requests are not decoded twice just to see whether they are pings. */
#define LONGEST_PING 64

enum model_use {
    NO_MODEL,
    EXISTING_MODEL,
    OPTIONAL_MODEL,
    ANY_MODEL,
};

enum effect {
    BY_ROLE,  /* an op that a read-only key may send reads models, and any other changes them */
    READS,    /* though it needs more of a role */
    OVERSEES, /* it is about the daemon, so it is answered whatever the duty and the standbys */
};

static const struct op {
    const char *name;
    op_handler *handle;
    enum role role; /* the least that a client needs */
    bool internal;  /* only the daemon sends it, and clients are told that there is no such op */
    enum model_use model;
    enum effect effect;
    field_set fields;
} ops[] = {
    /* clang-format off */
    {"gradient", handle_gradient, ROLE_WRITER, .model = EXISTING_MODEL,
     .fields = COORDINATES | SEQUENCED | WITH(VALUE) | WITH(VERSION) | WITH(COUNT) |
               WITH(LOSS_SUM) | WITH(NEXT) | WITH(INTERCEPT) | WITH(CLASSES) | WITH(INTERCEPTS)},
    {"examples", handle_examples, ROLE_WRITER, .model = EXISTING_MODEL,
     .fields = SEQUENCED | WITH(X) | WITH(Y) | WITH(WEIGHT) | WITH(OFFSET) | WITH(COUNT) |
               WITH(CLASSES) | WITH(PREDICT)},
    {"observe", handle_observe, ROLE_WRITER, .model = EXISTING_MODEL,
     .fields = SEQUENCED | WITH(X) | WITH(ROW_ID) | WITH(TIME) | WITH(WEIGHT) | WITH(OFFSET) |
               WITH(COUNT)},
    {"label", handle_label, ROLE_WRITER, .model = EXISTING_MODEL,
     .fields = SEQUENCED | WITH(ROW_ID) | WITH(Y) | WITH(TIME)},
    {"advance", handle_advance, ROLE_WRITER, .model = EXISTING_MODEL, .fields = SEQUENCED},
    {"point", handle_point, ROLE_READ_ONLY, .model = EXISTING_MODEL, .fields = COORDINATES},
    {"predict", handle_predict, ROLE_READ_ONLY, .model = EXISTING_MODEL,
     .fields = WITH(X) | WITH(OFFSET)},
    {"estimate", handle_estimate, ROLE_READ_ONLY, .model = EXISTING_MODEL, .fields = WITH(DETAIL)},
    {"status", handle_status, ROLE_READ_ONLY, .model = OPTIONAL_MODEL, .effect = OVERSEES,
     .fields = WITH(PRODUCER)},
    {"ping", handle_ping, ROLE_READ_ONLY, .model = NO_MODEL, .effect = OVERSEES},
    {"schema", handle_schema, ROLE_READ_ONLY, .model = EXISTING_MODEL},
    {"set_schema", handle_set_schema, ROLE_WRITER, .model = EXISTING_MODEL,
     .fields = WITH(SCHEMA) | WITH(REPLACES)},
    {"create", handle_create, ROLE_WRITER, .model = ANY_MODEL, .fields = ANY_FIELD},
    {"forget", handle_forget, ROLE_WRITER, .model = EXISTING_MODEL, .fields = WITH(PRODUCER)},
    {"tune", handle_tune, ROLE_WRITER, .model = EXISTING_MODEL, .fields = WITH(IF_USEFUL)},
    {"copy", handle_copy, ROLE_WRITER, .model = EXISTING_MODEL, .fields = WITH(TO) | WITH(REPLACE)},
    {"save", handle_save, ROLE_ADMIN, .model = EXISTING_MODEL, .effect = READS,
     .fields = WITH(TRANSFER) | WITH(OFFSET)},
    {"load", handle_load, ROLE_ADMIN, .model = ANY_MODEL,
     .fields = WITH(TRANSFER) | WITH(OFFSET) | WITH(SIZE) | WITH(DATA) | WITH(REPLACE)},
    {"drop", handle_drop, ROLE_ADMIN, .model = EXISTING_MODEL},
    {"backup", handle_backup, ROLE_ADMIN, .model = NO_MODEL, .effect = OVERSEES,
     .fields = WITH(BACKUP) | WITH(OFFSET)},
    {"follow", handle_follow, ROLE_STANDBY, .model = NO_MODEL, .effect = OVERSEES,
     .fields = WITH(STANDBY)},
    {"promote", handle_promote, ROLE_ADMIN, .model = NO_MODEL, .effect = OVERSEES},
    {"leap", handle_leap, .internal = true, .model = NO_MODEL, .effect = OVERSEES,
     .fields = WITH(VERSION)},
    {"refit", handle_refit, .internal = true, .model = EXISTING_MODEL, .fields = WITH(RESULT)},
    {"clock", handle_clock, .internal = true, .model = EXISTING_MODEL, .fields = WITH(TIME)},
    {"learn_due", handle_learn_due, .internal = true, .model = EXISTING_MODEL},
    {"checkpoint", handle_checkpoint, .internal = true, .model = EXISTING_MODEL,
     .fields = COORDINATES | WITH(VALUE) | WITH(VERSION) | WITH(INTERCEPT) | WITH(CLASSES) |
               WITH(INTERCEPTS) | WITH(SIZES)},
    /* clang-format on */
};

static bool is_from_client(const struct request *request)
{
    return request->sender.origin == FROM_CLIENT;
}

static const struct op *find_op(struct request *request)
{
    saew_name name;
    if (wire_read_text(request->fields.at[FIELD_OP], "op", &name, request->error))
        return NULL;
    for (const struct op *op = ops; op < ops + COUNT_OF(ops); op++)
        if (wire_is(name, op->name) && !(op->internal && is_from_client(request)))
            return op;
    error_set(request->error, SAEW_INVALID, "op: there is no '%s'", wire_quote(name).text);
    return NULL;
}

static int check_role(const struct request *request, const struct op *op)
{
    const enum role role = request->sender.role;
    if (!is_from_client(request) ||
        (role >= op->role && (role != ROLE_WRITER || op->role != ROLE_STANDBY)))
        return SAEW_OK;
    if (role == ROLE_NONE)
        return error_set(request->error, SAEW_DENIED, "this key is no longer in the client list");
    return error_set(request->error, SAEW_DENIED, "%s needs the role %s, and this key is %s",
                     op->name,
                     op->role == ROLE_ADMIN    ? "admin"
                     : op->role == ROLE_WRITER ? "writer"
                                               : "standby",
                     role == ROLE_WRITER    ? "a writer"
                     : role == ROLE_STANDBY ? "a standby's"
                                            : "read-only");
}

/* A producer's `last_seq` is as good as an acknowledgement. */
static bool only_oversees(const struct request *request, const struct op *op)
{
    return op->effect == OVERSEES && !request->fields.at[FIELD_PRODUCER];
}

static int check_duty(struct request *request, const struct op *op)
{
    const bool changes = op->effect == BY_ROLE && op->role > ROLE_READ_ONLY;
    const bool is_hidden = request->service->replication.duty == DUTY_WAITING;
    const bool shows_model = op->effect != OVERSEES || request->fields.at[FIELD_MODEL];
    return changes || (is_hidden && shows_model) ? request_check_duty(request) : SAEW_OK;
}

static int find_model(struct request *request, enum model_use use)
{
    const msgpack_object *field = request->fields.at[FIELD_MODEL];
    if (use == NO_MODEL || (use == OPTIONAL_MODEL && !field))
        return SAEW_OK;
    const int code = request_read_model(request, FIELD_MODEL, &request->model);
    if (code)
        return code;
    struct entry *entry = request->entry = registry_find(&request->service->models, request->model);
    if (entry)
        model_set_limits(entry->model, budget_limits(request));
    if (entry && !request_is_replay(request)) {
        request->sender.stamp.learner = model_learner(entry->model);
        request->sender.stamp.version = saew_model_version(entry->model);
    }
    if (entry || use == ANY_MODEL)
        return SAEW_OK;
    return error_set(request->error, SAEW_NO_MODEL, "model: there is no '%s'",
                     wire_quote(request->model).text);
}

static int check_fields(struct request *request, const struct op *op)
{
    if (op->fields == ANY_FIELD)
        request->fields.unknown = NULL;
    const field_set allowed = EVERY_OP | op->fields | (op->model == NO_MODEL ? 0 : WITH(MODEL));
    bool packed = false;
    if (fields_check(&request->fields, allowed, request->error) ||
        request_optional_bool(request, FIELD_PACKED, &packed))
        return SAEW_INVALID;
    request->form = packed ? WIRE_F64 : WIRE_PLAIN;
    return SAEW_OK;
}

static int decode(struct request *request)
{
    struct service *service = request->service;
    service->reader.max_items =
        is_from_client(request) ? config_item_limit(service->config) : SIZE_MAX;
    const int code =
        wire_decode(&service->reader, request->bytes, request->size, &request->map, request->error);
    if (!code)
        fields_collect(&request->fields, &request->map);
    return code;
}

static void begin_reply(const struct request *request, bool ok)
{
    wire_begin(request->reply);
    wire_put_bool(request->reply, "ok", ok);
    if (request->fields.at[FIELD_ID])
        wire_put_object(request->reply, "id", request->fields.at[FIELD_ID]);
    const struct replication_status *replication = &request->service->replication;
    if (replication->term)
        wire_put_integer(request->reply, "term", replication->term);
    if (replication->duty != DUTY_PRIMARY)
        wire_put_bool(request->reply, "standby", true);
}

/* A request with slices left to do, with the memory that it was decoded into. */
struct task {
    struct request request;
    struct wire_reader reader;
    saew_error error;
    size_t size; /* as counted in the service's `task_bytes` */
    /* The sender's label and scope, since the client list may be read again between slices. */
    char sender_text[];
};

static bool is_busy(const struct entry *entry)
{
    return entry && (entry_is_busy(entry) || entry->refit.ready);
}

/* Whether a model that the request would change or copy is busy. */
static bool must_wait(const struct request *request, struct handling *handling)
{
    const struct entry *busy = request->entry;
    saew_name to;
    if (!is_busy(busy) && request->fields.at[FIELD_TO] &&
        !wire_read_text(request->fields.at[FIELD_TO], "to", &to, NULL))
        busy = registry_find(&request->service->models, to);
    handling->waits = is_busy(busy);
    if (handling->waits)
        memcpy(handling->awaited, busy->name, sizeof handling->awaited);
    return handling->waits;
}

bool dispatch_still_waits(const struct service *service, const struct handling *handling)
{
    return handling->awaited_news > service->replication.news ||
           !budget_has_scratch(service, handling->awaited_size) ||
           is_busy(registry_find(&service->models, name_of(handling->awaited)));
}

static size_t text_size(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

static const char *copy_text(char *room, const char *text)
{
    return text ? memcpy(room, text, text_size(text)) : NULL;
}

/* NULL with no memory. The task takes the service's reader, and the service gets a new one. */
static struct task *task_new(const struct request *request)
{
    const char *label = request->sender.label, *scope = request->sender.scope;
    struct task *task = malloc(sizeof *task + text_size(label) + text_size(scope));
    struct wire_reader fresh;
    if (!task || !wire_reader_init(&fresh)) {
        free(task);
        return NULL;
    }
    *task = (struct task){
        .request = *request, .reader = request->service->reader, .size = request->size};
    task->request.error = &task->error;
    task->request.sender.label = copy_text(task->sender_text, label);
    task->request.sender.scope = copy_text(task->sender_text + text_size(label), scope);
    request->service->task_bytes += task->size;
    request->service->reader = fresh;
    return task;
}

static int end_reply(struct request *request)
{
    if (wire_end(request->reply, request->error) == SAEW_OK)
        return SAEW_OK;
    if (!request->applied)
        return SAEW_NO_MEMORY;
    /* There is no memory for the whole reply, but what was applied must be acknowledged. */
    begin_reply(request, true);
    wire_end(request->reply, NULL);
    return SAEW_OK;
}

static void write_refusal(struct request *request, const saew_error *error)
{
    saew_name message = {error->message, strlen(error->message)};
    while (!wire_is_utf8(message)) /* it may have been cut inside a character */
        message.length--;
    begin_reply(request, false);
    wire_put_string(request->reply, "error", wire_code_name(error->code));
    wire_put_text(request->reply, "message", message);
    if (error->code == SAEW_SEQUENCE)
        wire_put_integer(request->reply, "last_seq", request->last_seq);
    wire_end(request->reply, NULL);
}

static int refuse_if(struct request *request, int code)
{
    if (code == SAEW_NO_MEMORY ||
        (code == SAEW_LIMIT && strstr(request->error->message, MODEL_BUDGET_WORDS)))
        budget_refuse(request, code);
    if (code)
        write_refusal(request, request->error);
    return code;
}

static void release(struct request *request)
{
    if (request->release)
        request->release(request);
}

static int conclude(struct request *request)
{
    const int code = request->conclude(request);
    release(request);
    if (request->applied)
        registry_touch(&request->service->models, request->entry);
    if (request->applied && request->release)
        request->entry->group = request->service->group;
    if (request->entry)
        budget_count(request->service, request->entry);
    request->reply->failed |= code && request->applied;
    return code && !request->applied ? code : end_reply(request);
}

static void end_task(struct handling *handling)
{
    struct task *task = handling->task;
    task->request.service->task_bytes -= task->size;
    wire_reader_destroy(&task->reader);
    free(task);
    handling->task = NULL;
}

bool dispatch_continue(struct handling *handling, struct wire_writer *reply, int *code)
{
    struct request *request = &handling->task->request;
    if (!request->slice(request))
        return false;
    request->reply = reply;
    begin_reply(request, true);
    *code = refuse_if(request, conclude(request));
    if (request->release)
        handling->group = request->service->group;
    end_task(handling);
    return true;
}

bool dispatch_cancel(struct handling *handling)
{
    if (!handling->task->request.release)
        return false;
    release(&handling->task->request);
    end_task(handling);
    return true;
}

static int run(struct request *request, struct handling *handling)
{
    const struct op *op = find_op(request);
    if (!op)
        return SAEW_INVALID;
    int code = check_role(request, op);
    if (!code)
        code = check_fields(request, op);
    if (!code)
        code = check_duty(request, op);
    if (handling) {
        handling->shows_no_model = code || only_oversees(request, op);
        handling->is_report = !code && op->role == ROLE_STANDBY;
    }
    if (!code)
        code = find_model(request, op->model);
    if (code || (handling && op->role > ROLE_READ_ONLY && must_wait(request, handling)))
        return code;
    begin_reply(request, true);
    code = op->handle(request);
    struct entry *entry = request->entry;
    if (entry && request->applied)
        entry->group = request->service->group;
    if (entry)
        budget_count(request->service, entry);
    if (entry && handling && op->role == ROLE_READ_ONLY) {
        handling->only_reads = true;
        handling->group = entry->group;
    }
    if (code)
        release(request);
    if (code || !request->conclude)
        return code ? code : end_reply(request);
    while (!request->slice(request))
        if (handling && (handling->task = task_new(request)))
            return SAEW_OK;
    return conclude(request);
}

int dispatch_request(struct service *service, const void *bytes, size_t size, struct sender sender,
                     struct wire_writer *reply, saew_error *error)
{
    return dispatch_begin(service, bytes, size, sender, reply, NULL, error);
}

int dispatch_begin(struct service *service, const void *bytes, size_t size, struct sender sender,
                   struct wire_writer *reply, struct handling *handling, saew_error *error)
{
    struct request request = {.service = service,
                              .bytes = bytes,
                              .size = size,
                              .sender = sender,
                              .reply = reply,
                              .error = error};
    if (handling && !budget_has_scratch(service, size)) {
        *handling = (struct handling){.waits = true, .awaited_size = size};
        return SAEW_OK;
    }
    int code = decode(&request);
    if (!code)
        code = run(&request, handling);
    return refuse_if(&request, code);
}

bool dispatch_ping(struct service *service, const void *bytes, size_t size,
                   struct wire_writer *reply)
{
    struct request request = {.service = service, .bytes = bytes, .size = size, .reply = reply};
    saew_name op;
    if (size > LONGEST_PING || decode(&request) ||
        wire_read_text(request.fields.at[FIELD_OP], "op", &op, NULL) || !wire_is(op, "ping"))
        return false;
    begin_reply(&request, true);
    wire_put_bool(reply, "working", true);
    wire_end(reply, NULL);
    return true;
}

void dispatch_refusal(struct service *service, const void *bytes, size_t size,
                      const saew_error *error, struct wire_writer *reply)
{
    struct request request = {.service = service, .bytes = bytes, .size = size, .reply = reply};
    decode(&request);
    write_refusal(&request, error);
}
