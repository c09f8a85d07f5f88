#include "model/options.h"

#include <stdlib.h>

#include "base/error.h"
#include "features/stage.h"
#include "model/host.h"

struct settings settings_defaults(void)
{
    struct settings settings = {0};
    for (const struct model_option *option = MODEL_OPTIONS; option->name; option++)
        option_set(option, &settings, option->fallback);
    return settings;
}

void settings_free(struct settings *settings)
{
    for (const struct model_option *option = MODEL_OPTIONS; option->name; option++)
        if (option_is_vector(option))
            sparse_free(option_vector(option, settings));
}

const char *quotable(const char *text)
{
    enum {
        LONGEST = 64
    };
    for (size_t at = 0; text[at]; at++)
        if (at == LONGEST || text[at] < ' ' || text[at] > '~')
            return "...";
    return text;
}

static int check_type(const struct model_option *option, const saew_option *given,
                      saew_error *error)
{
    const char *wanted = option->type == SETTING_CHOICE ? "text"
                         : option_is_vector(option)     ? "a vector"
                                                        : "a number";
    const char *got = given->text ? "text" : given->vector ? "a vector" : "a number";
    if (strcmp(wanted, got) == 0)
        return SAEW_OK;
    return error_set(error, SAEW_INVALID, "%s must be %s, not %s", option->name,
                     option->type == SETTING_SWITCH ? option->range->words : wanted, got);
}

static int parse_scalar(const struct model_option *option, const saew_option *given,
                        struct settings *settings, saew_error *error)
{
    size_t place = 0;
    if (option->choice && !choices_find(option->choice, given->text, &place))
        return error_set(error, SAEW_INVALID, "%s is \"%s\": it must be %s", option->name,
                         quotable(given->text), choices_in_words(option->choice).text);
    if (option->range && !option_in_range(option, given->number))
        return error_set(error, SAEW_INVALID, "%s is %g: it must be %s", option->name,
                         given->number, option->range->words);
    option_set(option, settings, option->choice ? (double)place : given->number);
    return SAEW_OK;
}

/* Sets all but the vectors, and lists what was given by its place in the table. */
static int parse_scalars(struct settings *settings, const saew_option *by_place[],
                         const saew_option *options, size_t count, saew_error *error)
{
    for (size_t i = 0; i < count; i++) {
        const char *name = options[i].name ? options[i].name : "";
        const struct model_option *option = option_named(name);
        if (strcmp(name, MODEL_FACTORS_OPTION) == 0)
            continue;
        if (!option)
            return error_set(error, SAEW_INVALID, "unknown option \"%s\"", quotable(name));
        if (by_place[option - MODEL_OPTIONS])
            return error_set(error, SAEW_INVALID, "%s is given twice", name);
        by_place[option - MODEL_OPTIONS] = &options[i];
        if (check_type(option, &options[i], error) ||
            parse_scalar(option, &options[i], settings, error))
            return SAEW_INVALID;
    }
    for (size_t k = 0; MODEL_OPTIONS[k].name; k++) {
        const struct model_option *option = &MODEL_OPTIONS[k];
        if (by_place[k] && option->refusal && option->refusal(settings))
            return error_set(error, SAEW_INVALID, "%s %s", option->name, option->refusal(settings));
    }
    return SAEW_OK;
}

/* Gives the vector's coordinates slots, and adds up its repeats. */
static int parse_vector(const struct model_option *option, saew_vector given,
                        struct sparse_buffer *vector, struct map *table, struct table_room room,
                        saew_error *error)
{
    if (!sparse_reserve(vector, given.size))
        return error_no_memory(error);
    if (option->type == SETTING_FEATURES)
        given.value = vector->value.bytes; /* zeros */
    struct stage stage = {0};
    struct sparse merged = {0};
    const int code = stage_vector(&stage, table, room, &given, &merged, error);
    for (size_t i = 0; !code && i < merged.size; i++)
        sparse_append(vector, sparse_slot(merged, i), merged.value[i]);
    stage_free(&stage);
    return code ? error_wrap(error, code, "%s", option->name) : SAEW_OK;
}

static int check_listed(const struct model_option *option, const struct settings *settings,
                        saew_error *error)
{
    const struct schedule_entry *schedule = &SCHEDULES[settings->schedule];
    const struct sparse vector = sparse_view(option_vector(option, settings));
    const bool weights = option->type == SETTING_WEIGHTS;
    size_t listed = 0;
    for (size_t i = 0; i < vector.size; i++)
        listed += !weights || vector.value[i] != 0;
    if (!schedule->most_listed || listed <= schedule->most_listed)
        return SAEW_OK;
    return error_set(error, SAEW_LIMIT, "%s has %zu %s: the limit for schedule %s is %zu",
                     option->name, listed, weights ? "non-zeros" : "coordinates", schedule->name,
                     schedule->most_listed);
}

int settings_parse(struct settings *settings, struct map *table, struct table_room room,
                   const saew_option *options, size_t count, saew_error *error)
{
    const saew_option *by_place[MODEL_MOST_OPTIONS] = {0};
    *settings = settings_defaults();
    int code = parse_scalars(settings, by_place, options, count, error);
    const char *earlier = NULL;
    for (size_t k = 0; !code && MODEL_OPTIONS[k].name; k++) {
        const struct model_option *option = &MODEL_OPTIONS[k];
        if (!by_place[k] || !option_is_vector(option) || by_place[k]->vector->size == 0)
            continue;
        const saew_vector given = *by_place[k]->vector;
        if (earlier && table->named != (given.name != NULL))
            return error_set(error, SAEW_INVALID, "%s and %s must both use indices or both names",
                             option->name, earlier);
        earlier = option->name;
        code = parse_vector(option, given, option_vector(option, settings), table, room, error);
        if (!code)
            code = check_listed(option, settings, error);
    }
    settings->slots = table->count;
    return code;
}

static int compare_scalars(const struct model_option *option, double has, double asked,
                           saew_error *error)
{
    if (has == asked)
        return SAEW_OK;
    if (option->choice)
        return error_set(error, SAEW_CONFLICT, "the model exists with %s %s, not %s", option->name,
                         option->choice((size_t)has), option->choice((size_t)asked));
    if (isinf(has))
        return error_set(error, SAEW_CONFLICT, "the model exists with no %s", option->name);
    if (isinf(asked))
        return error_set(error, SAEW_CONFLICT, "the model exists with %s %.15g", option->name, has);
    return error_set(error, SAEW_CONFLICT, "the model exists with %s %.15g, not %.15g",
                     option->name, has, asked);
}

/* The slot in `to` of the feature that has this slot in `from`, or MAP_ABSENT. */
static uint32_t translate(const struct map *from, uint32_t slot, const struct map *to)
{
    return from->named ? map_find_name(to, map_name(from, slot))
                       : map_find_index(to, map_indices(from)[slot]);
}

/* The same features with the same values, in any order. */
static int compare_vectors(const struct model_option *option, const struct settings *own,
                           const struct map *own_table, const struct settings *other,
                           const struct map *other_table, saew_error *error)
{
    const struct sparse has = sparse_view(option_vector(option, own));
    const struct sparse asked = sparse_view(option_vector(option, other));
    const double **value_at = calloc(own->slots + 1, sizeof *value_at);
    if (!value_at)
        return error_no_memory(error);
    for (size_t i = 0; i < has.size; i++)
        value_at[has.slot[i]] = &has.value[i];
    bool same = has.size == asked.size;
    for (size_t i = 0; same && i < asked.size; i++) {
        const uint32_t slot = translate(other_table, asked.slot[i], own_table);
        same = slot < own->slots && value_at[slot] && *value_at[slot] == asked.value[i];
    }
    free(value_at);
    return same ? SAEW_OK
                : error_set(error, SAEW_CONFLICT, "the model exists with another %s", option->name);
}

int settings_compare(const struct settings *own, const struct map *own_table,
                     const struct settings *other, const struct map *other_table, saew_error *error)
{
    int code = SAEW_OK;
    for (const struct model_option *option = MODEL_OPTIONS; !code && option->name; option++)
        if (!option_is_vector(option))
            code =
                compare_scalars(option, option_get(option, own), option_get(option, other), error);
    for (const struct model_option *option = MODEL_OPTIONS; !code && option->name; option++)
        if (option_is_vector(option))
            code = compare_vectors(option, own, own_table, other, other_table, error);
    return code;
}
