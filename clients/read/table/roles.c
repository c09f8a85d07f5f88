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
 * The list is split at commas, unless the whole of it is a column's name. As in is_named(), a name
 * that no column has exactly matches in any letter case. */
static bool list_load(struct columns *columns, struct column_list *list, const char *text)
{
    *list = (struct column_list){json_object(), json_object()};
    saew_name rest = text_of(text ? text : "");
    const char separator = column_find(columns, rest) ? '\0' : ',';
    int failed = !list->exact || !list->folded;
    while (rest.length && !failed) {
        const saew_name name = text_trim(text_take_until(&rest, separator));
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

int roles_assign(struct columns *columns, struct column *column, saew_error *error)
{
    const struct reader_options *options = &columns->parser->options;
    const int code = schema_apply(columns, column, error);
    if (code)
        return code;
    if (is_listed(columns, column, columns->categorical))
        column->kind = KIND_CATEGORY;
    if (is_listed(columns, column, columns->ignored))
        column->role = COLUMN_IGNORED;
    const saew_name wanted[] = {
        [COLUMN_TARGET] = wanted_name(columns, options->target, "target"),
        [COLUMN_WEIGHT] = wanted_name(columns, options->weight, "weight"),
        [COLUMN_COUNT] = wanted_name(columns, options->count, "count"),
        [COLUMN_OFFSET] = wanted_name(columns, options->offset, "offset"),
        [COLUMN_EXPOSURE] = wanted_name(columns, options->exposure, "exposure"),
        [COLUMN_TASK] = text_of(options->task ? options->task : ""),
    };
    for (enum column_role role = COLUMN_TASK; role >= COLUMN_TARGET; role--)
        if (wanted[role].length && is_named(columns, column, wanted[role]))
            column->role = options->features_only && role < COLUMN_OFFSET ? COLUMN_IGNORED : role;
    if (column->role >= COLUMN_COUNT && column->role <= COLUMN_EXPOSURE)
        columns->needed_roles |= 1U << column->role;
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

/* A JSON key may turn up after the sample, so there an unmatched name is only noted. */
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
        parser_note(columns->parser, "the first rows have no \"%.*s\" (%s)", QUOTED(wanted), flag);
    }
    return SAEW_OK;
}

static int require_columns(struct columns *columns, saew_error *error)
{
    const struct reader_options *options = &columns->parser->options;
    int code = require(columns, "--task", text_of(options->task ? options->task : ""), error);
    if (!code)
        code = require(columns, "--offset", wanted_name(columns, options->offset, "offset"), error);
    if (!code)
        code = require(columns, "--exposure", wanted_name(columns, options->exposure, "exposure"),
                       error);
    if (code || options->features_only)
        return code;
    code = require(columns, "--target", wanted_name(columns, options->target, "target"), error);
    if (!code)
        code = require(columns, "--weight", text_of(options->weight ? options->weight : ""), error);
    if (!code)
        code = require(columns, "--count", text_of(options->count ? options->count : ""), error);
    if (!code && !options->schema)
        code = require_listed(columns, "--ignore", columns->ignored, error);
    return code ? code : require_listed(columns, "--categorical", columns->categorical, error);
}

static struct column *default_target(struct columns *columns)
{
    static const char *const usual[] = {"target", "label", "y"};
    for (size_t choice = 0; choice < sizeof usual / sizeof *usual; choice++) {
        const size_t place = place_of(columns, text_of(usual[choice]));
        if (place < columns->count && columns->at[place]->role == COLUMN_FEATURE)
            return columns->at[place];
    }
    for (size_t place = columns->first_row_columns; place-- > 0;)
        if (columns->at[place]->role == COLUMN_FEATURE)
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

int roles_settle(struct columns *columns, saew_error *error)
{
    const struct reader_options *options = &columns->parser->options;
    if (!list_load(columns, &columns->ignored, options->ignore) ||
        !list_load(columns, &columns->categorical, options->categorical))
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
    return code || options->features_only ? code : choose_target(columns, error);
}
