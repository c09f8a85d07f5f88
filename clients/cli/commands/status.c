/* saew status. */
#include "clients/cli/connection.h"
#include "clients/cli/output.h"
#include "clients/cli/shared_schema.h"
#include "commands.h"

enum {
    LABEL_WIDTH = 18,
    CELL_WIDTH = 12,
};

static void print_value(const json_t *value, int width)
{
    if (json_is_string(value)) {
        const int padding = width - (int)json_string_length(value);
        printf("%*s", padding > 0 ? padding : 0, "");
        print_text(stdout, json_string_value(value), json_string_length(value));
    } else if (json_is_integer(value)) {
        printf("%*" JSON_INTEGER_FORMAT, width, json_integer_value(value));
    } else if (json_is_real(value)) {
        printf("%*.6g", width, json_real_value(value));
    } else {
        printf("%*s", width, json_is_true(value) ? "yes" : json_is_false(value) ? "no" : "-");
    }
}

static void print_fields(json_t *status)
{
    for (void *at = json_object_iter(status); at; at = json_object_iter_next(status, at)) {
        const json_t *value = json_object_iter_value(at);
        const int length = (int)json_object_iter_key_len(at);
        if (json_is_array(value) || json_is_object(value))
            continue;
        if (!strcmp(json_object_iter_key(at), "model"))
            putchar('\n');
        print_text(stdout, json_object_iter_key(at), (size_t)length);
        printf("%*s", length < LABEL_WIDTH ? LABEL_WIDTH - length : 1, "");
        print_value(value, 0);
        putchar('\n');
    }
}

/* The last column holds names, and is as wide as it needs to be. */
static void print_rows(const json_t *rows, const char *const *columns)
{
    if (!json_array_size(rows))
        return;
    putchar('\n');
    for (const char *const *column = columns; *column; column++)
        printf(column[1] ? "%*s  " : "%*s\n", column[1] ? CELL_WIDTH : 0, *column);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        for (const char *const *column = columns; *column; column++) {
            print_value(json_object_get(json_array_get(rows, i), *column),
                        column[1] ? CELL_WIDTH : 0);
            fputs(column[1] ? "  " : "\n", stdout);
        }
    }
}

static void print_each(const char *label, const json_t *list)
{
    for (size_t i = 0; i < json_array_size(list); i++) {
        printf("\n%s: ", label);
        print_value(json_array_get(list, i), 0);
        putchar('\n');
    }
}

static void print_status(json_t *status)
{
    static const char *const model_columns[] = {"step",          "features", "loss", "recent_loss",
                                                "constant_loss", "model",    NULL};
    static const char *const candidate_columns[] = {"weight", "loss", "published", "name", NULL};
    print_fields(status);
    print_rows(json_object_get(status, "models"), model_columns);
    print_rows(json_object_get(status, "candidates"), candidate_columns);
    print_each("warning", json_object_get(status, "warnings"));
    print_each("set aside after it crashed the daemon", json_object_get(status, "set_aside"));
}

/* The daemon only keeps the schema, so its status does not say what a model predicts. A schema that
 * cannot be read is no reason to withhold the rest. */
static void add_target(saew_client *client, json_t *status)
{
    shared_schema shared = {.client = client};
    if (!shared_schema_fetch(&shared, &(saew_error){0})) {
        json_t *column = json_object_get(shared.json, "target");
        json_object_set(status, "target",
                        column ? column : json_object_get(shared.json, "target_name"));
        json_object_set(status, "positive", json_object_get(shared.json, "positive"));
    }
    shared_schema_free(&shared);
}

static int run(const arguments *given, saew_error *error)
{
    saew_client *client = NULL;
    json_t *status = NULL;
    int code = open_client(&client, given, given->operands[0], error);
    if (!code)
        code = ask_status(client, NULL, &status, error);
    if (!code && given->operands[0])
        add_target(client, status);
    if (!code && argument_given(given, "json"))
        code = print_json(json_incref(status), error);
    else if (!code)
        print_status(status);
    json_decref(status);
    saew_client_free(client);
    return code;
}

static const option_spec options[] = {
    {"json", OPTION_FLAG, NULL, "print every field, as JSON"},
    {0},
};

const command status_command = {
    .name = "status",
    .summary = "show the state of the daemon, or of one model",
    .operands = "[MODEL]",
    .max_operands = 1,
    .description = "Shows the daemon's counters, vector path and storage, and lists its models. "
                   "For MODEL it shows what it predicts, its session, radius, loss and staleness, "
                   "the candidates "
                   "that it mixes, and any warnings.",
    .example = "saew status\nsaew status clicks --json",
    .options = {options, daemon_options},
    .run = run,
};
