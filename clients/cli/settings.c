#include "settings.h"

#include <stdlib.h>

#include "clients/records/text/decimal.h"

option_spec model_options[MODEL_MOST_OPTIONS];
struct choices_text smooth_loss_choices;

/* What stands behind each of model_options. */
static struct flag {
    const struct model_option *option;
    char name[32], help[160];
    struct choices_text choices;
} flags[MODEL_MOST_OPTIONS];

static option_spec describe(struct flag *flag)
{
    static const option_kind KIND[] = {
        [SETTING_REAL] = OPTION_NUMBER,   [SETTING_COUNT] = OPTION_COUNT,
        [SETTING_SWITCH] = OPTION_FLAG,   [SETTING_CHOICE] = OPTION_CHOICE,
        [SETTING_FEATURES] = OPTION_TEXT, [SETTING_WEIGHTS] = OPTION_TEXT};
    const struct model_option *option = flag->option;
    option_spec spec = {flag->name, option->of_bytes ? OPTION_SIZE : KIND[option->type],
                        option->value, flag->help};
    const bool turns_off = option->type == SETTING_SWITCH && option->fallback != 0;
    snprintf(flag->name, sizeof flag->name, "%s%s", turns_off ? "no-" : "", option->name);
    for (char *at = flag->name; (at = strchr(at, '_'));)
        *at = '-';
    if (option->choice) {
        flag->choices = choices_with_bars(option->choice);
        spec.value = flag->choices.text;
        snprintf(flag->help, sizeof flag->help, "%s (default: %s)", option->help,
                 option->choice((size_t)option->fallback));
    } else if (option->value && option->range && option_in_range(option, option->fallback)) {
        snprintf(flag->help, sizeof flag->help, "%s (default: %.15g)", option->help,
                 option->fallback);
    } else {
        spec.help = option->help;
    }
    return spec;
}

void settings_describe(void)
{
    size_t count = 0;
    for (const struct model_option *option = MODEL_OPTIONS; option->name; option++) {
        if (option->help) {
            flags[count].option = option;
            model_options[count] = describe(&flags[count]);
            count++;
        }
    }
    smooth_loss_choices = choices_with_bars(loss_smooth_choice);
}

int settings_begin(model_settings *settings, const arguments *given, saew_error *error)
{
    settings->loss = argument_text(given, "loss", NULL);
    const char *path = argument_text(given, "start", NULL);
    if (!path)
        return SAEW_OK;
    const int code = export_load(&settings->start, path, error);
    if (!code && settings->start.classes)
        return error_set(
            error, SAEW_INVALID,
            "--start takes no multinomial model; to go on learning one, feed it to a daemon");
    if (!code && !settings->loss)
        settings->loss = loss_name(settings->start.loss.kind);
    return code;
}

static void add(model_settings *settings, const char *name, saew_option option)
{
    option.name = name;
    settings->list[settings->count++] = option;
}

static int add_keep(model_settings *settings, const arguments *given, bool by_name,
                    saew_error *error)
{
    map_init(&settings->kept);
    const int code = keep_find(&settings->kept, given, settings->source, error);
    if (code)
        return code;
    const size_t size = settings->kept.count;
    settings->keep_index = calloc(size, sizeof *settings->keep_index);
    settings->keep_name = calloc(size, sizeof *settings->keep_name);
    if (!settings->keep_index || !settings->keep_name)
        return error_no_memory(error);
    for (uint32_t slot = 0; slot < size; slot++) {
        const saew_name name = settings->keep_name[slot] = map_name(&settings->kept, slot);
        if (!by_name && decimal_scan_index(name.text, text_end(name),
                                           &settings->keep_index[slot]) != text_end(name))
            return error_set(error, USAGE_ERROR, "--keep takes an index here, not '%.*s'",
                             QUOTED(name));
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
    settings->factors = start->products.listed;
    if (by_name)
        settings->factors.index = NULL;
    else
        settings->factors.name = NULL;
    if (settings->factors.size)
        add(settings, MODEL_FACTORS_OPTION, (saew_option){.vector = &settings->factors});
    enum loss_kind kind = 0;
    if (start->weights.size)
        add(settings, "start", (saew_option){.vector = &settings->start_vector});
    add(settings, "start_intercept", (saew_option){.number = start->intercept});
    if (start->loss.tau > 0 && loss_from_name(settings->loss, &kind) && LOSSES[kind].has_tau &&
        !argument_given(given, "tau"))
        add(settings, "tau", (saew_option){.number = start->loss.tau});
    return SAEW_OK;
}

int settings_finish(model_settings *settings, const arguments *given, bool by_name,
                    saew_error *error)
{
    for (const struct flag *flag = flags; flag->option; flag++) {
        const struct model_option *option = flag->option;
        const char *text = strcmp(option->name, "loss") == 0
                               ? settings->loss
                               : argument_text(given, flag->name, NULL);
        if (!text || option_is_vector(option))
            continue;
        if (option->type == SETTING_CHOICE)
            add(settings, option->name, (saew_option){.text = text});
        else if (option->type == SETTING_SWITCH)
            add(settings, option->name, (saew_option){.number = option->fallback == 0});
        else
            add(settings, option->name,
                (saew_option){.number = argument_number(given, flag->name, 0)});
    }
    if (argument_given(given, AUTO_CROSS))
        add(settings, "cross", (saew_option){.text = "auto"});
    const loaded_export *start = &settings->start;
    const bool inherits = !argument_given(given, "loss") && !link_suits(start->link, start->loss);
    const char *link = argument_text(given, "link", inherits ? link_choice(start->link) : NULL);
    if (link)
        add(settings, "link", (saew_option){.text = link});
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
    map_free(&settings->kept);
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
    for (const struct flag *flag = flags; flag->option; flag++)
        if (!flag->option->of_loss && argument_given(given, flag->name))
            return true;
    return argument_given(given, AUTO_CROSS);
}

bool settings_keep_rows(const arguments *given)
{
    return !argument_given(given, "no-layer") && argument_count(given, "window", 1) > 0;
}
