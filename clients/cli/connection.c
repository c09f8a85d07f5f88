#include "connection.h"

#include <stdlib.h>

#include "output.h"

enum {
    KEY_FILE_SIZE = 4096,
    MOST_LINK_OPTIONS = 4,
};

const option_spec daemon_options[] = {
    {"daemon", OPTION_TEXT, "ENDPOINT",
     "where saewd listens, or A,B with standbys (default: $SAEW_DAEMON, or your own daemon, or the "
     "system's)"},
    {"timeout", OPTION_NUMBER, "SECONDS",
     "how long to wait for the daemon (default: 3 to reach it, then 30, to ride out a restart)"},
    {"key", OPTION_TEXT, "FILE", "this client's secret key (default: $SAEW_KEY)"},
    {"server-key", OPTION_TEXT, "FILE", "the daemon's public key (default: $SAEW_SERVER_KEY)"},
    {0},
};

const option_spec publish_options[] = {
    {"publish", OPTION_TEXT, "ENDPOINT",
     "where saewd publishes, or A,B (default: $SAEW_PUBLISH, or where the daemon says it does)"},
    {0},
};

typedef struct link_options {
    char secret_key[WIRE_KEY_LENGTH + 1];
    char server_key[WIRE_KEY_LENGTH + 1];
    saew_option list[MOST_LINK_OPTIONS];
    size_t count;
} link_options;

static const char *setting(const arguments *given, const char *option, const char *variable)
{
    const char *inherited = getenv(variable);
    return argument_text(given, option, inherited && *inherited ? inherited : NULL);
}

static int read_key(const char *path, const char *kind, char *key, saew_error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return error_set(error, SAEW_INVALID, "cannot open %s: %s", path, strerror(errno));
    char text[KEY_FILE_SIZE] = "";
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    if (wire_find_key(text, kind, key))
        return SAEW_OK;
    return error_set(error, SAEW_INVALID,
                     "%s holds no %s; --key takes a .key file of 'saew keygen', and --server-key "
                     "a .pub file",
                     path, kind);
}

static int read_keys(link_options *options, const arguments *given, saew_error *error)
{
    const char *secret = setting(given, "key", "SAEW_KEY");
    const char *server = setting(given, "server-key", "SAEW_SERVER_KEY");
    if (!secret && !server)
        return SAEW_OK;
    if (!secret || !server)
        return error_set(error, USAGE_ERROR, "--key and --server-key go together");
    options->list[options->count++] = (saew_option){"secret_key", .text = options->secret_key};
    options->list[options->count++] = (saew_option){"server_key", .text = options->server_key};
    const int code = read_key(secret, "secret-key", options->secret_key, error);
    return code ? code : read_key(server, "public-key", options->server_key, error);
}

static int open_client_at(saew_client **client, const arguments *given, const char *endpoint,
                          const char *model, saew_error *error)
{
    link_options options = {0};
    *client = NULL;
    if (argument_given(given, "timeout")) {
        const double seconds = argument_number(given, "timeout", 0);
        if (seconds <= 0) {
            error_set(error, USAGE_ERROR, "--timeout must be above 0");
            return USAGE_ERROR;
        }
        options.list[options.count++] = (saew_option){"timeout", .number = seconds};
        options.list[options.count++] = (saew_option){"connect_timeout", .number = seconds};
    }
    const int code = read_keys(&options, given, error);
    return code ? code
                : saew_client_new(client, endpoint, model, options.list, options.count, error);
}

int open_client(saew_client **client, const arguments *given, const char *model, saew_error *error)
{
    return open_client_at(client, given, setting(given, "daemon", "SAEW_DAEMON"), model, error);
}

/* The daemon may have bound a wildcard address, so over TCP only its port is taken. */
static int add_publish_endpoint(const arguments *given, const char *daemon, char **list,
                                saew_error *error)
{
    saew_client *client = NULL;
    json_t *status = NULL;
    int code = open_client_at(&client, given, daemon, NULL, error);
    if (!code)
        code = ask_status(client, NULL, &status, error);
    if (!code) {
        const char *listen = client->pipeline.link.endpoint.text;
        const char *publish = field_text(status, "publish");
        const size_t scheme = strlen("tcp:");
        const bool tcp = !strncmp(listen, "tcp:", scheme) && !strncmp(publish, "tcp:", scheme);
        char *before = *list;
        if (asprintf(list, "%s%s%.*s%s", before ? before : "", before ? "," : "",
                     tcp ? (int)(strrchr(listen, ':') - listen) : 0, listen,
                     tcp ? strrchr(publish, ':') : publish) < 0) {
            *list = NULL;
            code = error_no_memory(error);
        }
        free(before);
    }
    json_decref(status);
    saew_client_free(client);
    return code;
}

static int ask_publish_endpoints(const arguments *given, char **list, saew_error *error)
{
    const char *daemons = setting(given, "daemon", "SAEW_DAEMON");
    const size_t count = wire_endpoint_count(daemons);
    if (count < 2)
        return add_publish_endpoint(given, daemons, list, error);
    int code = SAEW_OK;
    for (size_t place = 0; place < count; place++) {
        code = add_publish_endpoint(given, wire_endpoint_at(daemons, place).text, list, error);
        if (code && code != SAEW_TIMEOUT)
            return code;
        if (code)
            note("%s. It will not be heard, unless --publish lists it", error->message);
    }
    return *list ? SAEW_OK : code;
}

int open_subscriber(saew_subscriber **subscriber, const arguments *given, const char *model,
                    saew_error *error)
{
    link_options options = {0};
    const char *endpoint = setting(given, "publish", "SAEW_PUBLISH");
    char *asked = NULL;
    *subscriber = NULL;
    int code = read_keys(&options, given, error);
    if (!code && !endpoint)
        code = ask_publish_endpoints(given, &asked, error);
    if (!code)
        code = saew_subscriber_new(subscriber, endpoint ? endpoint : asked, model, options.list,
                                   options.count, error);
    free(asked);
    return code;
}

/* What JSON cannot hold becomes null. */
static json_t *to_json(const msgpack_object *object)
{
    json_t *value = NULL;
    if (object->type == MSGPACK_OBJECT_BOOLEAN) {
        value = json_boolean(object->via.boolean);
    } else if (object->type == MSGPACK_OBJECT_POSITIVE_INTEGER) {
        value = json_integer(object->via.i64);
    } else if (object->type == MSGPACK_OBJECT_FLOAT64) {
        value = json_real(object->via.f64);
    } else if (object->type == MSGPACK_OBJECT_STR) {
        value = json_stringn(object->via.str.ptr, object->via.str.size);
    } else if (object->type == MSGPACK_OBJECT_ARRAY) {
        value = json_array();
        for (size_t i = 0; i < object->via.array.size; i++)
            json_array_append_new(value, to_json(&object->via.array.ptr[i]));
    } else if (object->type == MSGPACK_OBJECT_MAP) {
        value = json_object();
        for (size_t i = 0; i < object->via.map.size; i++) {
            const msgpack_object_kv *pair = &object->via.map.ptr[i];
            saew_name key = {0};
            if (!wire_read_text(&pair->key, "key", &key, NULL))
                json_object_setn_new(value, key.text, key.length, to_json(&pair->val));
        }
    }
    return value ? value : json_null();
}

int ask_status(saew_client *client, const char *producer, json_t **status, saew_error *error)
{
    struct wire_writer *writer = client_begin(client, "status");
    if (producer)
        wire_put_string(writer, "producer", producer);
    /* A feed that resumed from where a standby has it would send some rows twice. */
    client->pipeline.needs_primary |= producer != NULL;
    *status = NULL;
    const int code = client_ask(client, error);
    if (code)
        return code;
    *status = to_json(&client->pipeline.reply);
    json_object_del(*status, "ok");
    json_object_del(*status, "id");
    if (field_count(*status, "max_message"))
        client->max_message = field_count(*status, "max_message");
    return SAEW_OK;
}

int fetch_export(saew_client *client, loaded_export *loaded, saew_error *error)
{
    const saew_reply *estimate = NULL;
    const int code = saew_client_estimate(client, &estimate, error);
    if (code)
        return code;
    json_t *exported = export_reply(estimate);
    return exported ? export_adopt(loaded, exported, error) : error_no_memory(error);
}

int ask_detailed_export(saew_client *client, json_t **exported, saew_error *error)
{
    const saew_reply *estimate = NULL;
    saew_detail detail;
    const int code = saew_client_estimate_with(client, &estimate, &detail, error);
    if (code)
        return code;
    *exported =
        export_with_detail(export_reply(estimate), &estimate->classes, &estimate->vector, &detail);
    return *exported ? SAEW_OK : error_no_memory(error);
}

bool publisher_can_be_asked(const arguments *given)
{
    if (argument_given(given, "publish"))
        return argument_given(given, "daemon");
    return !setting(given, "publish", "SAEW_PUBLISH") ||
           (setting(given, "daemon", "SAEW_DAEMON") && !argument_given(given, "daemon"));
}

const char *field_text(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

uint64_t field_count(const json_t *object, const char *key)
{
    return (uint64_t)json_integer_value(json_object_get(object, key));
}
