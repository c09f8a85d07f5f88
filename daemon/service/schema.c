/* The ops on a model's schema: text that the clients write and obey, and the daemon only keeps. */
#include "base/error.h"
#include "daemon/service/budget.h"
#include "daemon/service/ops.h"

int handle_schema(struct request *request)
{
    wire_put_text(request->reply, "schema", model_schema(request->entry->model));
    return SAEW_OK;
}

static int replace(struct request *request, saew_name schema)
{
    if (!wire_is_utf8(schema) || memchr(schema.text, '\0', schema.length))
        return error_set(request->error, SAEW_INVALID, "schema: must be UTF-8 with no NUL");
    if (schema.length > MODEL_SCHEMA_BYTES)
        return error_set(request->error, SAEW_LIMIT, "schema: is longer than the limit of %d MiB",
                         MODEL_SCHEMA_BYTES >> 20);
    if (!budget_has_room(request, schema.length))
        return error_set(request->error, SAEW_LIMIT,
                         "schema: the memory budget is spent (max-memory)");
    struct block copy = {0};
    if (!block_reserve(&copy, schema.length, 1))
        return error_no_memory(request->error);
    memcpy(copy.bytes, schema.text, schema.length);
    const int code = request_journal(request);
    if (code) {
        block_free(&copy);
        return code;
    }
    model_take_schema(request->entry->model, copy, schema.length);
    registry_touch(&request->service->models, request->entry);
    return SAEW_OK;
}

/* Compare and swap, so that of several first feeds one sets the schema and the others follow it. */
int handle_set_schema(struct request *request)
{
    const msgpack_object *const *at = request->fields.at;
    saew_name schema;
    saew_name replaces = {"", 0};
    if (wire_read_text(at[FIELD_SCHEMA], "schema", &schema, request->error) ||
        (at[FIELD_REPLACES] &&
         wire_read_text(at[FIELD_REPLACES], "replaces", &replaces, request->error)))
        return SAEW_INVALID;
    const saew_name kept = model_schema(request->entry->model);
    const bool matches =
        kept.length == replaces.length && memcmp(kept.text, replaces.text, kept.length) == 0;
    const int code = matches ? replace(request, schema) : SAEW_OK;
    return code ? code : handle_schema(request);
}
