/* saew create, get and drop. */
#include <csv.h>
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "clients/cli/connection.h"
#include "clients/cli/output.h"
#include "clients/cli/settings.h"
#include "clients/cli/shared_schema.h"
#include "clients/cli/weight_table.h"
#include "commands.h"

static int create(const arguments *given, saew_error *error)
{
    model_settings settings = {0};
    saew_client *client = NULL;
    int code = settings_begin(&settings, given, error);
    const bool by_name = argument_given(given, "names") || settings_have_names(&settings, given);
    if (!code)
        code = settings_finish(&settings, given, by_name, error);
    if (!code)
        code = open_client(&client, given, given->operands[0], error);
    if (!code)
        code = saew_client_create(client, settings.list, settings.count, error);
    shared_schema shared = {.client = client};
    bool taken = false;
    if (!code)
        code = shared_schema_offer(&shared, json_object_get(settings.start.json, "layout"), &taken,
                                   error);
    shared_schema_free(&shared);
    saew_client_free(client);
    settings_release(&settings);
    return code;
}

static const option_spec create_options[] = {
    {"names", OPTION_FLAG, NULL, "features are names, even those of --keep that look like indices"},
    {"link", OPTION_CHOICE, "identity|logit|log",
     "for gradients of your own loss: what relates a prediction to its margin"},
    {"cross", OPTION_CHOICE, "auto", "find products of features that help; feed takes named ones"},
    {0},
};

const command create_command = {
    .name = "create",
    .summary = "create a model in the daemon",
    .operands = "MODEL",
    .min_operands = 1,
    .max_operands = 1,
    .description = "Creates MODEL. Every option has a default. Creating it again with the same "
                   "options succeeds and changes nothing. A model's name is up to 64 letters, "
                   "digits and the marks _ . - and starts with a letter or a digit.",
    .example = "saew create latency --loss quantile --tau 0.99 --max-nonzero 20\n"
               "saew create sales --start tuned.json",
    .options = {model_options, create_options, daemon_options},
    .run = create,
};

#define INTERCEPT_NAME "(intercept)"

/* A spreadsheet takes a cell that starts with one of these for a formula, even in quotes. A leading
 * apostrophe makes it text; one that is already there gets another, so that it can be undone. A
 * feature with the intercept's name gets one too. */
static bool needs_apostrophe(saew_name name)
{
    if (name.length == strlen(INTERCEPT_NAME) && !memcmp(name.text, INTERCEPT_NAME, name.length))
        return true;
    size_t first = 0;
    while (first + 1 < name.length && name.text[first] == ' ')
        first++;
    return name.length && strchr("=+-@\t\r\n'", name.text[first]);
}

static int print_csv_cell(saew_name name, saew_error *error)
{
    const size_t mark = needs_apostrophe(name);
    const size_t room = 2 * (mark + name.length) + 2;
    char *text = malloc(mark + name.length + room);
    if (!text)
        return error_no_memory(error);
    text[0] = '\'';
    memcpy(text + mark, name.text, name.length);
    char *cell = text + mark + name.length;
    const size_t length = csv_write(cell, room, text, mark + name.length);
    if (isatty(STDOUT_FILENO))
        print_text(stdout, cell, length);
    else
        fwrite(cell, 1, length, stdout);
    putchar(',');
    free(text);
    return SAEW_OK;
}

static int print_csv_row(saew_name name, double weight, saew_error *error)
{
    const int code = print_csv_cell(name, error);
    if (!code)
        printf("%.17g\n", weight);
    return code;
}

/* A row for each class of `weights`. With no `feature`, they are the intercepts. */
static int print_class_rows(const saew_name *feature, json_t *weights, saew_error *error)
{
    int code = SAEW_OK;
    for (void *at = json_object_iter(weights); at && !code;
         at = json_object_iter_next(weights, at)) {
        if (feature)
            code = print_csv_cell(*feature, error);
        else
            fputs("(intercept),", stdout);
        const saew_name class = {json_object_iter_key(at), json_object_iter_key_len(at)};
        if (!code)
            code = print_csv_row(class, json_number_value(json_object_iter_value(at)), error);
    }
    return code;
}

static int print_class_csv(const loaded_export *model, saew_error *error)
{
    puts("feature,class,weight");
    int code = print_class_rows(NULL, model->classes, error);
    const json_t *weights = json_object_get(model->json, "weights");
    for (size_t i = 0; !code && i < model->weights.size; i++) {
        const saew_name *name = &model->weights.name[i];
        code = print_class_rows(name, json_object_getn(weights, name->text, name->length), error);
    }
    return code;
}

static int print_csv(const loaded_export *model, saew_error *error)
{
    printf("feature,weight\n" INTERCEPT_NAME ",%.17g\n", model->intercept);
    int code = SAEW_OK;
    for (size_t i = 0; !code && i < model->weights.size; i++)
        code = print_csv_row(model->weights.name[i], model->weights.value[i], error);
    return code;
}

static int print_table(const loaded_export *model, bool always_detailed, saew_error *error)
{
    const uint64_t step = field_count(model->json, "step");
    const bool own_loss = !link_suits(model->link, model->loss);
    printf("%" PRIu64 " example%s, %s %s\n%zu feature%s, %s\n\n", step, plural(step),
           own_loss ? link_choice(model->link) : loss_name(model->loss.kind),
           own_loss ? "link" : "loss", model->weights.size, plural(model->weights.size),
           export_summary(model->json).text);
    return weight_table_print(model->json, always_detailed, error);
}

static int get(const arguments *given, saew_error *error)
{
    const bool as_json = argument_given(given, "json");
    const bool as_csv = argument_given(given, "csv");
    if (as_json && as_csv)
        return error_set(error, USAGE_ERROR, "choose one of --json and --csv");
    saew_client *client = NULL;
    loaded_export model = {0};
    json_t *exported = NULL;
    int code = open_client(&client, given, given->operands[0], error);
    if (!code)
        code = ask_detailed_export(client, &exported, error);
    if (!code)
        code = export_adopt(&model, exported, error);
    if (!code && as_json)
        code = print_json(json_incref(model.json), error);
    else if (!code && as_csv && model.classes)
        code = print_class_csv(&model, error);
    else if (!code)
        code = as_csv ? print_csv(&model, error)
                      : print_table(&model, argument_given(given, "detail"), error);
    export_free(&model);
    saew_client_free(client);
    return code;
}

static const option_spec get_options[] = {
    {"json", OPTION_FLAG, NULL, "print an export, for predict --export and --start"},
    {"csv", OPTION_FLAG, NULL, "print the columns feature and weight, the intercept first"},
    {"detail", OPTION_FLAG, NULL, DETAIL_HELP},
    {0},
};

const command get_command = {
    .name = "get",
    .summary = "print a model's estimate, as a table, JSON or CSV",
    .operands = "MODEL",
    .min_operands = 1,
    .max_operands = 1,
    .description = "Prints the sparse estimate of MODEL, as of the last acknowledged message. A "
                   "terminal has the most important features first, each with a 95% interval. In "
                   "CSV, a name that a spreadsheet would run as a formula, or that is the "
                   "intercept's, gets an apostrophe in front.",
    .example = "saew get clicks --json > model.json",
    .options = {get_options, daemon_options},
    .run = get,
};

static int drop(const arguments *given, saew_error *error)
{
    saew_client *client = NULL;
    int code = open_client(&client, given, given->operands[0], error);
    if (!code)
        code = saew_client_drop(client, error);
    saew_client_free(client);
    return code;
}

const command drop_command = {
    .name = "drop",
    .summary = "delete a model",
    .operands = "MODEL",
    .min_operands = 1,
    .max_operands = 1,
    .description = "Deletes MODEL and all that it has learned. Its subscribers are told.",
    .example = "saew drop clicks",
    .options = {daemon_options},
    .run = drop,
};
