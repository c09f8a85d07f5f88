#include "settings.h"

#include <stdlib.h>

static struct choices_text loss_choices;
struct choices_text smooth_loss_choices;

const option_spec model_options[] = {
    {"loss", OPTION_CHOICE, loss_choices.text,
     "the loss (default: squared; logistic for a file whose labels are words)"},
    {"tau", OPTION_NUMBER, "LEVEL", "the quantile, between 0 and 1 (default: 0.5)"},
    {"max-nonzero", OPTION_COUNT, "N", "the most features in the estimate"},
    {"keep", OPTION_TEXT, "FEATURE", "never drop this feature from the estimate; may be repeated"},
    {"start", OPTION_TEXT, "FILE", "start from what get, fit or tune printed with --json"},
    {"no-layer", OPTION_FLAG, NULL,
     "learn examples with SAEW alone, without aggregation or refits"},
    {"window", OPTION_COUNT, "ROWS", "recent rows kept for refits (default: 40000; 0 keeps none)"},
    {"schedule", OPTION_CHOICE, "auto|fixed|confidence|grid",
     "how sessions are set (default: auto, which needs none of the constants below)"},
    {"dimension", OPTION_COUNT, "N", "the number of features, d"},
    {"radius", OPTION_NUMBER, "U", "the first l1 radius"},
    {"alpha", OPTION_NUMBER, "A", "the curvature of the risk"},
    {"exponent", OPTION_NUMBER, "R", "fixed: the exponent of that curvature, 2 or more"},
    {"length-factor", OPTION_NUMBER, "C", "fixed: a factor on the length of sessions"},
    {"gradient-bound", OPTION_NUMBER, "B", "confidence: a bound on the gradients' values"},
    {"delta", OPTION_NUMBER, "P", "confidence: the chance that its error bound fails"},
    {0},
};

void settings_describe(void)
{
    loss_choices = choices_with_bars(loss_choice);
    smooth_loss_choices = choices_with_bars(loss_smooth_choice);
}

int settings_begin(model_settings *settings, const arguments *given, saew_error *error)
{
    settings->loss = argument_text(given, "loss", NULL);
    const char *path = argument_text(given, "start", NULL);
    if (!path)
        return SAEW_OK;
    const int code = export_load(&settings->start, path, error);
    if (!code && !settings->loss)
        settings->loss = loss_name(settings->start.loss.kind);
    return code;
}

/* The protocol spells an option with underscores. */
static void add(model_settings *settings, const char *flag, saew_option option)
{
    char *name = settings->names[settings->count];
    for (size_t i = 0; flag[i]; i++)
        name[i] = (char)(flag[i] == '-' ? '_' : flag[i]);
    option.name = name;
    settings->list[settings->count++] = option;
}

static int add_keep(model_settings *settings, const arguments *given, bool by_name,
                    saew_error *error)
{
    settings->keep_index = calloc(given->option_count, sizeof *settings->keep_index);
    settings->keep_name = calloc(given->option_count, sizeof *settings->keep_name);
    if (!settings->keep_index || !settings->keep_name)
        return error_no_memory(error);
    size_t size = 0;
    size_t position = 0;
    for (const char *text; (text = argument_next(given, "keep", &position)); size++) {
        settings->keep_name[size] = (saew_name){text, strlen(text)};
        if (!by_name && !parse_count(text, &settings->keep_index[size]))
            return error_set(error, USAGE_ERROR, "--keep takes an index here, not '%s'", text);
    }
    settings->keep = (saew_vector){size, NULL, by_name ? NULL : settings->keep_index,
                                   by_name ? settings->keep_name : NULL};
    add(settings, "keep", (saew_option){.vector = &settings->keep});
    return SAEW_OK;
}

static int add_start(model_settings *settings, const arguments *given, bool by_name,
                     saew_error *error)
{
    const loaded_export *start = &settings->start;
    if (!by_name && !start->by_index)
        return error_set(error, SAEW_CONFLICT, "%s has features by name, but the data by index",
                         argument_text(given, "start", ""));
    settings->start_vector = start->weights;
    if (by_name)
        settings->start_vector.index = NULL;
    else
        settings->start_vector.name = NULL;
    enum loss_kind kind = 0;
    if (start->weights.size)
        add(settings, "start", (saew_option){.vector = &settings->start_vector});
    add(settings, "start-intercept", (saew_option){.number = start->intercept});
    if (start->loss.tau > 0 && loss_from_name(settings->loss, &kind) && LOSSES[kind].has_tau &&
        !argument_given(given, "tau"))
        add(settings, "tau", (saew_option){.number = start->loss.tau});
    return SAEW_OK;
}

int settings_finish(model_settings *settings, const arguments *given, bool by_name,
                    saew_error *error)
{
    for (const option_spec *spec = model_options; spec->name; spec++)
        if ((spec->kind == OPTION_NUMBER || spec->kind == OPTION_COUNT) &&
            argument_given(given, spec->name))
            add(settings, spec->name,
                (saew_option){.number = argument_number(given, spec->name, 0)});
    if (settings->loss)
        add(settings, "loss", (saew_option){.text = settings->loss});
    if (argument_given(given, "schedule"))
        add(settings, "schedule", (saew_option){.text = argument_text(given, "schedule", NULL)});
    if (argument_given(given, "no-layer"))
        add(settings, "layer", (saew_option){.number = 0});
    int code = SAEW_OK;
    if (argument_given(given, "keep"))
        code = add_keep(settings, given, by_name, error);
    if (!code && settings->start.json)
        code = add_start(settings, given, by_name, error);
    return code;
}

void settings_release(model_settings *settings)
{
    export_free(&settings->start);
    free(settings->keep_index);
    free(settings->keep_name);
}

bool settings_have_names(const model_settings *settings, const arguments *given)
{
    size_t position = 0;
    uint64_t index = 0;
    for (const char *text; (text = argument_next(given, "keep", &position));)
        if (!parse_count(text, &index))
            return true;
    return settings->start.json && !settings->start.by_index;
}

bool settings_shape_learner(const arguments *given)
{
    for (const option_spec *spec = model_options; spec->name; spec++)
        if (argument_given(given, spec->name) && strcmp(spec->name, "loss") != 0 &&
            strcmp(spec->name, "tau") != 0)
            return true;
    return false;
}
