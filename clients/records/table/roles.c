#include "roles.h"

#include "schema.h"

/* Whether the user's `wanted` names the column, or an object or list that holds it. */
static bool is_named(struct columns *columns, const struct column *column, saew_name wanted)
{
    const saew_name name = text_of_json(column->name);
    const bool is_inside = columns->extensible && name.length > wanted.length &&
                           name.text[wanted.length] == '.' &&
                           memcmp(name.text, wanted.text, wanted.length) == 0;
    const struct column *exact = column_find(columns, wanted);
    if (is_inside || exact)
        return is_inside || exact == column;
    return text_equals(text_fold(name, &columns->scratch[0]),
                       text_fold(wanted, &columns->scratch[1]));
}

/* Indexes the names in a list such as --ignore's, each with whether a column has matched it yet.
 * Each line is split at commas, unless the whole of it is a column's name. As in is_named(), a name
 * that no column has exactly matches in any letter case. */
static bool list_load(struct columns *columns, struct column_list *list, const char *text)
{
    *list = (struct column_list){json_object(), json_object()};
    saew_name rest = text_of(text ? text : "");
    int failed = !list->exact || !list->folded;
    while (rest.length && !failed) {
        saew_name line = rest;
        const bool is_whole = column_find(columns, text_take_until(&line, '\n'));
        const saew_name name = is_whole ? text_take_until(&rest, '\n') : text_take_item(&rest);
        if (!name.length)
            continue;
        const saew_name key = text_fold(name, &columns->scratch[0]);
        failed = json_object_setn_new_nocheck(list->exact, name.text, name.length, json_false()) ||
                 (!column_find(columns, name) &&
                  json_object_setn_new_nocheck(list->folded, key.text, key.length, json_false()));
    }
    return !failed;
}

static bool mark_matched(json_t *names, saew_name name)
{
    return json_object_getn(names, name.text, name.length) &&
           !json_object_setn_new_nocheck(names, name.text, name.length, json_true());
}

static bool is_listed(struct columns *columns, const struct column *column, struct column_list list)
{
    if (!json_object_size(list.exact))
        return false;
    const saew_name name = text_of_json(column->name);
    bool listed = mark_matched(list.exact, name);
    listed |= mark_matched(list.folded, text_fold(name, &columns->scratch[0]));
    for (size_t at = 0; columns->extensible && at < name.length; at++)
        listed |= name.text[at] == '.' && mark_matched(list.exact, (saew_name){name.text, at});
    return listed;
}

static saew_name wanted_name(const struct columns *columns, const char *option, const char *key)
{
    return option ? text_of(option)
                  : text_of_json(json_object_get(columns->parser->options.schema, key));
}

/* Refuses an option that would have the model's features made in another way from now on. */
static int refuse_change(const struct column *column, const char *flag, saew_error *error)
{
    return error_set(error, SAEW_CONFLICT,
                     "%s names \"%.*s\", which the model reads as a feature of type %s; leave the "
                     "option out, or start a new model",
                     flag, QUOTED(text_of_json(column->name)), kind_names[column->kind]);
}

static int choose_kind(struct column *column, enum kind kind, const char *flag, saew_error *error)
{
    if (column->inherited && column->kind != kind)
        return refuse_change(column, flag, error);
    column->kind = kind;
    column->chosen = true;
    return SAEW_OK;
}

static void find_sources(struct columns *columns, struct column *column)
{
    const struct crosses *crosses = &columns->parser->crosses;
    column->sources = 0;
    for (size_t place = 0; place < crosses->sources && column->role == COLUMN_FEATURE; place++)
        if (is_named(columns, column, text_of_json(crosses->source[place].name)))
            column->sources |= (source_set)1 << place;
}

int roles_assign(struct columns *columns, struct column *column, saew_error *error)
{
    const struct reader_options *options = &columns->parser->options;
    int code = schema_apply(columns, column, error);
    if (!code && is_listed(columns, column, columns->categorical))
        code = choose_kind(column, KIND_CATEGORY, "--categorical", error);
    if (!code && is_listed(columns, column, columns->texts))
        code = choose_kind(column, KIND_TEXT, "--text", error);
    if (code)
        return code;
    if (is_listed(columns, column, columns->ignored))
        column->role = COLUMN_IGNORED;
    const saew_name wanted[] = {
        [COLUMN_TARGET] = wanted_name(columns, options->target, "target"),
        [COLUMN_WEIGHT] = wanted_name(columns, options->weight, "weight"),
        [COLUMN_COUNT] = wanted_name(columns, options->count, "count"),
        [COLUMN_OFFSET] = wanted_name(columns, options->offset, "offset"),
        [COLUMN_EXPOSURE] = wanted_name(columns, options->exposure, "exposure"),
        [COLUMN_TASK] = text_of(options->task ? options->task : ""),
        [COLUMN_ID] = text_of(options->id ? options->id : ""),
        [COLUMN_TIME] = text_of(options->time ? options->time : ""),
    };
    for (enum column_role role = COLUMN_TIME; role >= COLUMN_TARGET; role--)
        if (wanted[role].length && is_named(columns, column, wanted[role]))
            column->role = options->features_only && role < COLUMN_OFFSET ? COLUMN_IGNORED : role;
    if (column->role == COLUMN_TARGET && options->labels_apart) {
        column->role = COLUMN_IGNORED;
        column->extra = true;
        return SAEW_OK;
    }
    if (column->role >= COLUMN_COUNT && column->role <= COLUMN_EXPOSURE)
        columns->needed_roles |= 1U << column->role;
    if (column->inherited && column->role != COLUMN_FEATURE && !options->features_only)
        return refuse_change(column, column->role == COLUMN_IGNORED ? "--ignore" : "an option",
                             error);
    find_sources(columns, column);
    if (columns->target || options->features_only)
        schema_doubt_column(columns, column);
    return SAEW_OK;
}

/* The column's place, or the count of columns if there is none. */
static size_t place_of(struct columns *columns, saew_name wanted)
{
    size_t place = 0;
    while (place < columns->count && !is_named(columns, columns->at[place], wanted))
        place++;
    return place;
}

static int require(struct columns *columns, const char *whose, saew_name wanted, saew_error *error)
{
    if (!wanted.length || place_of(columns, wanted) < columns->count)
        return SAEW_OK;
    return column_refuse_absent(columns, whose, wanted, error);
}

/* A JSON key may turn up after the sample, so there an unmatched name may only be noted. */
static int require_listed(struct columns *columns, const char *flag, struct column_list list,
                          saew_error *error)
{
    for (void *at = json_object_iter(list.exact); at; at = json_object_iter_next(list.exact, at)) {
        const saew_name wanted = text_of(json_object_iter_key(at));
        const saew_name key = text_fold(wanted, &columns->scratch[0]);
        if (json_is_true(json_object_iter_value(at)) ||
            json_is_true(json_object_getn(list.folded, key.text, key.length)))
            continue;
        if (!columns->extensible)
            return column_refuse_absent(columns, flag, wanted, error);
        if (list.exact == columns->ignored.exact)
            parser_note(columns->parser, "the first rows have no \"%.*s\" (%s)", QUOTED(wanted),
                        flag);
        else if (parser_miss_name(columns->parser, flag, wanted, error))
            return SAEW_INVALID;
    }
    return SAEW_OK;
}

/* Held-out rows may rightly have no weights, but their figures are then of another kind. */
static void doubt_unweighted(struct columns *columns, const char *given, const char *role)
{
    const struct reader_options *options = &columns->parser->options;
    const saew_name name = wanted_name(columns, given, role);
    if (options->scoring && !options->labels_apart && name.length &&
        place_of(columns, name) == columns->count)
        parser_note(columns->parser,
                    "warning: the model was trained with a %s in \"%.*s\", which these rows lack, "
                    "so each has a %s of 1",
                    role, QUOTED(name), role);
}

static int require_columns(struct columns *columns, saew_error *error)
{
    const struct reader_options *options = &columns->parser->options;
    int code = require(columns, "--task", text_of(options->task ? options->task : ""), error);
    if (!code)
        code = require(columns, "--id", text_of(options->id ? options->id : ""), error);
    if (!code)
        code = require(columns, "--time", text_of(options->time ? options->time : ""), error);
    if (!code)
        code = require(columns, "--offset", wanted_name(columns, options->offset, "offset"), error);
    if (!code)
        code = require(columns, "--exposure", wanted_name(columns, options->exposure, "exposure"),
                       error);
    if (code || options->features_only)
        return code;
    if (!options->labels_apart)
        code = require(columns, "--target", wanted_name(columns, options->target, "target"), error);
    if (!code)
        code = require(columns, "--weight", text_of(options->weight ? options->weight : ""), error);
    if (!code)
        code = require(columns, "--count", text_of(options->count ? options->count : ""), error);
    if (!code) {
        doubt_unweighted(columns, options->weight, "weight");
        doubt_unweighted(columns, options->count, "count");
    }
    if (!code && !options->schema)
        code = require_listed(columns, "--ignore", columns->ignored, error);
    if (!code)
        code = require_listed(columns, "--text", columns->texts, error);
    return code ? code : require_listed(columns, "--categorical", columns->categorical, error);
}

/* A schema that names no labels, as one from Python, leaves them to a column that it lacks. */
static bool may_hold_labels(const struct column *column)
{
    return column->extra ||
           (column->role == COLUMN_FEATURE && !column->inherited && column->kind != KIND_TEXT);
}

static struct column *default_target(struct columns *columns)
{
    static const char *const usual[] = {"target", "label", "y"};
    for (size_t choice = 0; choice < sizeof usual / sizeof *usual; choice++) {
        const size_t place = place_of(columns, text_of(usual[choice]));
        if (place < columns->count && may_hold_labels(columns->at[place]))
            return columns->at[place];
    }
    for (size_t place = columns->first_row_columns; place-- > 0;)
        if (may_hold_labels(columns->at[place]))
            return columns->at[place];
    return NULL;
}

static int choose_target(struct columns *columns, saew_error *error)
{
    for (size_t place = 0; place < columns->count; place++) {
        struct column *column = columns->at[place];
        if (column->role != COLUMN_TARGET)
            continue;
        if (columns->target)
            return error_set(error, SAEW_INVALID,
                             "--target names both \"%.*s\" and \"%.*s\", and only one label a row "
                             "is supported",
                             QUOTED(text_of_json(columns->target->name)),
                             QUOTED(text_of_json(column->name)));
        columns->target = column;
    }
    const saew_name trained = wanted_name(columns, NULL, "target");
    const size_t place = trained.length ? place_of(columns, trained) : columns->count;
    if (columns->target && place < columns->count && columns->at[place] != columns->target)
        return error_set(
            error, SAEW_INVALID,
            "the model's labels are in \"%.*s\"; leave --target out, or start a new model",
            QUOTED(trained));
    if (columns->target)
        return SAEW_OK;
    columns->target = default_target(columns);
    if (!columns->target)
        return error_set(error, SAEW_INVALID, "no column is left for the labels; give --target");
    columns->target->role = COLUMN_TARGET;
    parser_note(columns->parser, "the labels are in \"%.*s\"; --target names another column",
                QUOTED(text_of_json(columns->target->name)));
    return SAEW_OK;
}

/* A column keeps its own name, in whatever letter case it was typed. */
static saew_name spell_source(void *context, saew_name typed)
{
    struct columns *columns = context;
    const size_t place = place_of(columns, typed);
    if (place == columns->count)
        return typed;
    const saew_name name = text_of_json(columns->at[place]->name);
    const bool is_inside = name.length > typed.length && name.text[typed.length] == '.';
    return is_inside ? typed : name;
}

static int settle_crosses(struct columns *columns, saew_error *error)
{
    struct parser *parser = columns->parser;
    int code = crosses_load(&parser->crosses, &parser->options, spell_source, columns, error);
    source_set found = 0;
    for (size_t place = 0; place < columns->count; place++) {
        find_sources(columns, columns->at[place]);
        found |= columns->at[place]->sources;
    }
    for (size_t place = 0; place < parser->crosses.sources && !code; place++) {
        const saew_name name = text_of_json(parser->crosses.source[place].name);
        if (found >> place & 1 || !parser->options.cross)
            continue;
        if (place_of(columns, name) < columns->count)
            return error_set(error, SAEW_INVALID,
                             "--cross names \"%.*s\", which is not among the features",
                             QUOTED(name));
        code = columns->extensible ? parser_miss_name(parser, "--cross", name, error)
                                   : column_refuse_absent(columns, "--cross", name, error);
    }
    return code;
}

int roles_settle(struct columns *columns, saew_error *error)
{
    const struct reader_options *options = &columns->parser->options;
    if (!list_load(columns, &columns->ignored, options->ignore) ||
        !list_load(columns, &columns->categorical, options->categorical) ||
        !list_load(columns, &columns->texts, options->text))
        return error_no_memory(error);
    if (!columns->count)
        return SAEW_OK;
    int code = SAEW_OK;
    for (size_t place = 0; place < columns->count && !code; place++)
        code = roles_assign(columns, columns->at[place], error);
    if (!code)
        code = require_columns(columns, error);
    if (!code)
        code = schema_require(columns, error);
    if (!code && !options->features_only && !options->labels_apart)
        code = choose_target(columns, error);
    for (size_t place = 0; place < columns->count && !code && !options->features_only; place++)
        schema_doubt_column(columns, columns->at[place]);
    return code ? code : settle_crosses(columns, error);
}
