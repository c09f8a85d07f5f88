#include "shared_schema.h"

#include <stdlib.h>

#include "export.h"
#include "output.h"

void shared_schema_free(shared_schema *shared)
{
    free(shared->text);
    json_decref(shared->json);
    shared->text = NULL;
    shared->json = NULL;
}

/* Ends the request that was begun, and takes the schema from its reply. */
static int ask(shared_schema *shared, saew_error *error)
{
    saew_name text;
    int code = client_ask(shared->client, error);
    if (!code)
        code = wire_read_text(wire_find(&shared->client->pipeline.reply, "schema"), "schema", &text,
                              error);
    if (code)
        return code;
    shared_schema_free(shared);
    if (!text.length)
        return SAEW_OK;
    shared->text = strndup(text.text, text.length);
    if (!shared->text)
        return error_no_memory(error);
    shared->json = export_parse_schema(shared->text);
    return shared->json ? SAEW_OK
                        : error_set(error, SAEW_INVALID, "the model's schema is not a JSON object");
}

int shared_schema_fetch(shared_schema *shared, saew_error *error)
{
    client_begin(shared->client, "schema");
    return ask(shared, error);
}

int shared_schema_offer(shared_schema *shared, const json_t *schema, bool *taken, saew_error *error)
{
    *taken = true;
    if (shared->refused || (schema ? json_equal(schema, shared->json) : !shared->json))
        return SAEW_OK;
    char *text = schema ? json_dumps(schema, JSON_COMPACT) : strdup("");
    if (!text)
        return error_no_memory(error);
    struct wire_writer *writer = client_begin(shared->client, "set_schema");
    wire_put_string(writer, "schema", text);
    wire_put_string(writer, "replaces", shared->text ? shared->text : "");
    const int code = ask(shared, error);
    shared->refused = code == SAEW_LIMIT;
    *taken = shared->refused || strcmp(text, shared->text ? shared->text : "") == 0;
    free(text);
    if (!shared->refused)
        return code;
    note("warning: the daemon cannot keep how this file is read (%s); give later files the same "
         "options",
         error->message);
    return SAEW_OK;
}

int shared_schema_add(shared_schema *shared, const row_source *source, saew_error *error)
{
    int code = SAEW_OK;
    for (bool taken = !source->reader; !taken && !code;) {
        json_t *schema = reader_schema_over(source->reader, shared->json);
        taken = !schema;
        if (schema)
            code = shared_schema_offer(shared, schema, &taken, error);
        json_decref(schema);
    }
    return code;
}

int shared_schema_add_fields(shared_schema *shared, json_t *fields, saew_error *error)
{
    int code = SAEW_OK;
    for (bool taken = !json_object_size(fields); !taken && !code;) {
        json_t *schema = shared->json ? json_copy(shared->json) : json_object();
        code = json_object_update_missing(schema, fields)
                   ? error_no_memory(error)
                   : shared_schema_offer(shared, schema, &taken, error);
        json_decref(schema);
    }
    return code;
}
