#include "daemon/service/dispatch.h"

#include "base/error.h"
#include "daemon/base/units.h"
#include "daemon/service/budget.h"
#include "daemon/service/ops.h"

#define EVERY_OP (WITH(OP) | WITH(ID) | WITH(PACKED))
#define COORDINATES (WITH(INDEX) | WITH(NAME))
#define SEQUENCED (WITH(PRODUCER) | WITH(SEQ))
/* The model knows its options, and refuses the ones that it does not. */
#define ANY_FIELD (~(field_set)0)

enum model_use {
    NO_MODEL,
    EXISTING_MODEL,
    OPTIONAL_MODEL,
    ANY_MODEL,
};

static const struct op {
    const char *name;
    op_handler *handle;
    enum role role; /* the least that a client needs */
    bool internal;  /* only the daemon sends it, and clients are told that there is no such op */
    enum model_use model;
    field_set fields;
} ops[] = {
    /* clang-format off */
    {"gradient", handle_gradient, ROLE_WRITER, .model = EXISTING_MODEL,
     .fields = COORDINATES | SEQUENCED | WITH(VALUE) | WITH(VERSION) | WITH(COUNT) |
               WITH(LOSS_SUM) | WITH(NEXT) | WITH(INTERCEPT)},
    {"examples", handle_examples, ROLE_WRITER, .model = EXISTING_MODEL,
     .fields = SEQUENCED | WITH(X) | WITH(Y) | WITH(WEIGHT) | WITH(OFFSET) | WITH(COUNT) |
               WITH(PREDICT)},
    {"point", handle_point, ROLE_READ_ONLY, .model = EXISTING_MODEL, .fields = COORDINATES},
    {"predict", handle_predict, ROLE_READ_ONLY, .model = EXISTING_MODEL,
     .fields = WITH(X) | WITH(OFFSET)},
    {"estimate", handle_estimate, ROLE_READ_ONLY, .model = EXISTING_MODEL},
    {"status", handle_status, ROLE_READ_ONLY, .model = OPTIONAL_MODEL, .fields = WITH(PRODUCER)},
    {"schema", handle_schema, ROLE_READ_ONLY, .model = EXISTING_MODEL},
    {"set_schema", handle_set_schema, ROLE_WRITER, .model = EXISTING_MODEL,
     .fields = WITH(SCHEMA) | WITH(REPLACES)},
    {"create", handle_create, ROLE_WRITER, .model = ANY_MODEL, .fields = ANY_FIELD},
    {"forget", handle_forget, ROLE_WRITER, .model = EXISTING_MODEL, .fields = WITH(PRODUCER)},
    {"tune", handle_tune, ROLE_WRITER, .model = EXISTING_MODEL},
    {"copy", handle_copy, ROLE_WRITER, .model = EXISTING_MODEL, .fields = WITH(TO) | WITH(REPLACE)},
    {"save", handle_save, ROLE_ADMIN, .model = EXISTING_MODEL,
     .fields = WITH(TRANSFER) | WITH(OFFSET)},
    {"load", handle_load, ROLE_ADMIN, .model = ANY_MODEL,
     .fields = WITH(TRANSFER) | WITH(OFFSET) | WITH(SIZE) | WITH(DATA) | WITH(REPLACE)},
    {"drop", handle_drop, ROLE_ADMIN, .model = EXISTING_MODEL},
    {"backup", handle_backup, ROLE_ADMIN, .model = NO_MODEL, .fields = WITH(BACKUP) | WITH(OFFSET)},
    {"refit", handle_refit, .internal = true, .model = EXISTING_MODEL, .fields = WITH(RESULT)},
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
    if (!is_from_client(request) || role >= op->role)
        return SAEW_OK;
    if (role == ROLE_NONE)
        return error_set(request->error, SAEW_DENIED, "this key is no longer in the client list");
    return error_set(request->error, SAEW_DENIED, "%s needs the role %s, and this key is %s",
                     op->name, op->role == ROLE_ADMIN ? "admin" : "writer",
                     role == ROLE_WRITER ? "a writer" : "read-only");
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
    service->reader.max_items = is_from_client(request) ? service->config->max_items : SIZE_MAX;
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
}

static int run(struct request *request)
{
    const struct op *op = find_op(request);
    if (!op)
        return SAEW_INVALID;
    int code = check_role(request, op);
    if (!code)
        code = check_fields(request, op);
    if (!code)
        code = find_model(request, op->model);
    if (code)
        return code;
    begin_reply(request, true);
    code = op->handle(request);
    if (request->entry)
        budget_count(request->service, request->entry);
    if (code || wire_end(request->reply, request->error) == SAEW_OK)
        return code;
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

int dispatch_request(struct service *service, const void *bytes, size_t size, struct sender sender,
                     struct wire_writer *reply, saew_error *error)
{
    struct request request = {.service = service,
                              .bytes = bytes,
                              .size = size,
                              .sender = sender,
                              .reply = reply,
                              .error = error};
    int code = decode(&request);
    if (!code)
        code = run(&request);
    if (code == SAEW_NO_MEMORY ||
        (code == SAEW_LIMIT && strstr(error->message, MODEL_BUDGET_WORDS)))
        budget_refuse(&request, code);
    if (code)
        write_refusal(&request, error);
    return code;
}

void dispatch_refusal(struct service *service, const void *bytes, size_t size,
                      const saew_error *error, struct wire_writer *reply)
{
    struct request request = {.service = service, .bytes = bytes, .size = size, .reply = reply};
    decode(&request);
    write_refusal(&request, error);
}
